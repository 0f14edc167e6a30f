// Locally an owner's index is one file, which may be damaged. It is then made anew from the jobs and data sets.
import type { DatasetEntry } from "../../../schemas/account.ts";
import type { JobStatus } from "../../../schemas/job.ts";
import { askLauncher, storedIds } from "./launcher.ts";

const renewals = new Map<string, Promise<void>>();

/** Replaces the index by an empty one that knows itself to be incomplete. */
export function renewIndex(env: Env, account: () => ReturnType<Env["ACCOUNTS"]["get"]>): Promise<void> {
  const id = `${account().id}`;
  const close = () => Promise.resolve(account().close()).catch(() => undefined);
  async function renew(): Promise<void> {
    await close();
    await askLauncher(env, `erase/ACCOUNTS/${id}`);
    // A job may have opened the old file again meanwhile.
    await close();
    await account().markIncomplete();
  }
  const renewal = renewals.get(id) ?? renew().finally(() => renewals.delete(id));
  renewals.set(id, renewal);
  return renewal;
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
