// Locally an owner's index is one file, which may be damaged. It is then made anew from the jobs and data sets.
import type { DatasetEntry } from "../../../schemas/account.ts";
import type { JobStatus } from "../../../schemas/job.ts";
import { pause } from "../jobs/pool.ts";
import { objectOf } from "./env.ts";
import { askLauncher, storedIds } from "./launcher.ts";
import { callObject, isDamaged } from "./object-calls.ts";

/** Each owner's latest. */
const renewals = new Map<string, { isUnderWay: boolean }>();
const POLL_MS = 20;

/** Replaces the index by an empty one that knows itself to be incomplete. */
async function renew(env: Env, owner: string): Promise<void> {
  const renewal = { isUnderWay: true };
  renewals.set(owner, renewal);
  const account = () => objectOf(env, env.ACCOUNTS, owner);
  const close = () => Promise.resolve(account().close()).catch(() => undefined);
  try {
    await close();
    await askLauncher(env, `erase/ACCOUNTS/${account().id}`);
    // A job may have opened the old file again meanwhile.
    await close();
    await callObject(env, () => account().markIncomplete());
  } finally {
    renewal.isUnderWay = false;
  }
}

/** One request's way to an owner's index. */
export class Index {
  private readonly earlier: object | undefined;

  constructor(
    private readonly env: Env,
    private readonly context: ExecutionContext,
    private readonly owner: string,
  ) {
    this.earlier = this.isBeingRenewed ? undefined : renewals.get(owner);
  }

  /** Since the request began. What failed meanwhile may have failed for that reason alone. */
  get isRenewed(): boolean {
    return renewals.get(this.owner) !== this.earlier;
  }

  ask<Result>(call: () => Promise<Result>): Promise<Result> {
    return this.once(call).catch(async (error) => {
      if (!this.isRenewed) {
        if (!isDamaged(error)) throw error;
        const renewal = renew(this.env, this.owner);
        this.context.waitUntil(renewal);
        await renewal;
      }
      return this.once(call);
    });
  }

  private get isBeingRenewed(): boolean {
    return !!renewals.get(this.owner)?.isUnderWay;
  }

  /** Halfway through a renewal the index would pass for empty. workerd ends a request that waits for nothing of its own. */
  private once<Result>(call: () => Promise<Result>): Promise<Result> {
    const whenWhole = async () => {
      while (this.isBeingRenewed) await pause(POLL_MS);
      return call();
    };
    return callObject(this.env, whenWhole, this.env.LAUNCHER && "index");
  }
}

type Entry = { status: JobStatus } | DatasetEntry;

const createdOf = (entry: Entry) => Date.parse(("status" in entry ? entry.status : entry).created);

/** An account's entries, the oldest first, and whether every object could be asked. */
export async function storedEntries(env: Env, account: string) {
  const entries: Entry[] = [];
  let isWhole = true;
  for (const binding of ["JOBS", "DATASETS"] as const)
    for (const id of await storedIds(env, binding)) {
      try {
        const json = await env[binding].get(env[binding].idFromString(id)).entryIn(account);
        if (json) entries.push(JSON.parse(json));
      } catch {
        isWhole = false;
      }
    }
  return { entries: entries.sort((a, b) => createdOf(a) - createdOf(b)), isWhole };
}
