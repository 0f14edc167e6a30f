import { DurableObject } from "cloudflare:workers";
import type { DatasetEntry } from "../../../schemas/account.ts";
import type { Problem } from "../../../schemas/problem.ts";
import { expiryOf, objectOf } from "./env.ts";
import { type Payload, unpack } from "./payload.ts";
import { SqlStore } from "./sql-store.ts";

interface DatasetRecord {
  format: 1;
  owner: string;
  entry: DatasetEntry;
}

/** One owner's copy of one data set. Unlike KV, it can be read as soon as it is written. */
export class DatasetObject extends DurableObject<Env> {
  private readonly store = new SqlStore(this.ctx.storage);

  /** The index is told first and cleared last, so that nothing is ever stored that its owner cannot find. */
  async put(owner: string, id: string, payload: Payload): Promise<Problem | undefined> {
    const json = await unpack(payload);
    const entry = { id, created: new Date().toISOString(), characters: json.length };
    const refusal = await objectOf(this.env, this.env.ACCOUNTS, owner).noteDataset(entry);
    if (refusal) return refusal;
    try {
      if (!this.store.has("record")) this.store.put("data", json);
    } catch (error) {
      await this.store.erase();
      await objectOf(this.env, this.env.ACCOUNTS, owner).forget(id);
      throw error;
    }
    this.store.put("record", JSON.stringify({ format: 1, owner, entry } satisfies DatasetRecord));
    await this.alarm();
    return undefined;
  }

  get(): Payload | undefined {
    return this.store.payload("data");
  }

  async delete(owner: string, id: string): Promise<boolean> {
    const existed = this.store.has("record");
    if (existed) await this.store.erase();
    return (await objectOf(this.env, this.env.ACCOUNTS, owner).forget(id)) || existed;
  }

  /** As JSON, if the data set belongs in the index with this id. */
  entryIn(account: string): string | undefined {
    const { record, env } = this;
    return record && `${objectOf(env, env.ACCOUNTS, record.owner).id}` === account
      ? JSON.stringify(record.entry)
      : undefined;
  }

  /** Lets go of its files. */
  close(): void {
    this.ctx.abort();
  }

  override async alarm(): Promise<void> {
    const { record } = this;
    if (!record) return;
    const expiry = expiryOf(this.env, record.entry.created);
    if (expiry <= Date.now()) await this.delete(record.owner, record.entry.id);
    else if (expiry < Infinity) await this.ctx.storage.setAlarm(expiry);
  }

  private get record(): DatasetRecord | null {
    return JSON.parse(this.store.get("record") ?? "null");
  }
}
