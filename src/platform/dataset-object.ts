import { DurableObject } from "cloudflare:workers";
import { SqlStore } from "./sql-store.ts";

/** One data set, named by the hash of its content. Unlike KV, it can be read as soon as it is written. */
export class DatasetObject extends DurableObject {
  private readonly store = new SqlStore(this.ctx.storage.sql);

  put(json: string): void {
    if (!this.store.has("data/1")) this.store.put("data/1", json);
  }

  get(): string | undefined {
    return this.store.get("data/1");
  }
}
