// Finished studies' metrics in KV. Each key is written once, so a late or cached read is never a wrong one.
import type { JobStatus } from "../../../schemas/job.ts";
import type { ScenarioMetrics } from "../../../schemas/study.ts";

/** A value holds 25 MiB. Larger metrics are served by their job alone. */
const MAX_CHARACTERS = 8_000_000;

/** Includes the time, since an Idempotency-Key that is used again gives a deleted job's id to a new one. */
const keyOf = ({ id, created }: JobStatus) => `study.${id}.${Date.parse(created)}`;

export async function putStudy(kv: KVNamespace, job: JobStatus, scenarios: ScenarioMetrics[]): Promise<void> {
  const text = JSON.stringify({ format: 1, scenarios });
  if (text.length <= MAX_CHARACTERS) await kv.put(keyOf(job), text);
}

export async function getStudy(kv: KVNamespace, job: JobStatus): Promise<ScenarioMetrics[] | undefined> {
  return (await kv.get<{ scenarios: ScenarioMetrics[] }>(keyOf(job), "json"))?.scenarios;
}

export const deleteStudy = (kv: KVNamespace, job: JobStatus): Promise<void> => kv.delete(keyOf(job));
