// Text under keys in a Durable Object's SQLite, cut into parts because a row holds at most 2 MB.
import type { Store } from "../jobs/coordinator.ts";

/** In UTF-16 units, of up to 3 bytes each. */
const PART = 500_000;

export class SqlStore implements Store {
  private exists: boolean;

  /** Reading creates nothing, so asking for an id that does not exist leaves no object behind. */
  constructor(private readonly sql: SqlStorage) {
    this.exists = sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'parts'").toArray().length > 0;
  }

  get(key: string): string | undefined {
    if (!this.exists) return undefined;
    const parts = this.sql.exec<{ text: string }>("SELECT text FROM parts WHERE key = ? ORDER BY part", key).toArray();
    return parts.length ? parts.map(({ text }) => text).join("") : undefined;
  }

  has(key: string): boolean {
    return this.exists && this.sql.exec("SELECT 1 FROM parts WHERE key = ? AND part = 0", key).toArray().length > 0;
  }

  /** Writes with no await between them commit together. */
  put(key: string, value: string): void {
    if (!this.exists) this.sql.exec("CREATE TABLE parts (key TEXT, part INTEGER, text TEXT, PRIMARY KEY (key, part))");
    this.exists = true;
    this.delete(key);
    for (let part = 0, start = 0; start < value.length; part++) {
      // A surrogate pair must stay in one part.
      const end = start + PART + +((value.codePointAt(start + PART - 1) ?? 0) > 0xffff);
      this.sql.exec("INSERT INTO parts VALUES (?, ?, ?)", key, part, value.slice(start, end));
      start = end;
    }
  }

  delete(key: string): void {
    this.sql.exec("DELETE FROM parts WHERE key = ?", key);
  }
}
