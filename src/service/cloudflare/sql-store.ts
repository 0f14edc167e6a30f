// Text under keys in a Durable Object's SQLite, cut into parts because a row holds at most 2 MB.
import type { Store } from "../jobs/journal.ts";
import { streamOf } from "../jobs/text-stream.ts";
import { type Payload, partsOf } from "./payload.ts";

/** In UTF-16 units, of up to 3 bytes each. */
const PART = 500_000;

export class SqlStore implements Store {
  private readonly sql: SqlStorage;
  private exists: boolean;

  /** Reading creates nothing, so asking for an id that does not exist stores nothing. */
  constructor(private readonly storage: DurableObjectStorage) {
    this.sql = storage.sql;
    this.exists = this.sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'parts'").toArray().length > 0;
  }

  get(key: string): string | undefined {
    if (!this.exists) return undefined;
    const parts = this.sql.exec<{ text: string }>("SELECT text FROM parts WHERE key = ? ORDER BY part", key).toArray();
    return parts.length ? parts.map(({ text }) => text).join("") : undefined;
  }

  /** A long text is read only as fast as it is sent. */
  payload(key: string): Payload | undefined {
    return this.has(key, 1) ? streamOf(this.parts(key)) : this.get(key);
  }

  has(key: string, part = 0): boolean {
    return (
      this.exists && this.sql.exec("SELECT 1 FROM parts WHERE key = ? AND part = ?", key, part).toArray().length > 0
    );
  }

  /** Of all values. */
  get characters(): number {
    return this.exists
      ? this.sql.exec<{ size: number }>("SELECT total(length(text)) AS size FROM parts").one().size
      : 0;
  }

  /** Writes with no await between them commit together. */
  put(key: string, value: string | Iterable<string>): void {
    if (!this.exists) this.sql.exec("CREATE TABLE parts (key TEXT, part INTEGER, text TEXT, PRIMARY KEY (key, part))");
    this.exists = true;
    this.delete(key);
    let part = 0;
    for (const piece of typeof value === "string" ? [value] : value)
      for (const text of partsOf(piece, PART)) this.sql.exec("INSERT INTO parts VALUES (?, ?, ?)", key, part++, text);
  }

  delete(key: string): void {
    this.sql.exec("DELETE FROM parts WHERE key = ?", key);
  }

  deleteUnder(prefix: string): void {
    this.sql.exec("DELETE FROM parts WHERE key GLOB ?", `${prefix}*`);
  }

  /** The whole object's storage, with its alarm. */
  async erase(): Promise<void> {
    this.exists = false;
    await this.storage.deleteAll();
  }

  private *parts(key: string): Generator<string> {
    const query = "SELECT text FROM parts WHERE key = ? AND part = ?";
    for (let part = 0; this.has(key, part); part++) yield this.sql.exec<{ text: string }>(query, key, part).one().text;
  }
}
