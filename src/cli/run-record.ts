// A results folder's entry in the run log: run.json, which holds a job's status.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JobResult, JobStatus } from "../../schemas/job.ts";
import type { Annotations } from "../../schemas/run.ts";
import type { Run } from "../tools/runs/changes.ts";
import { Failure } from "./failure.ts";
import { readFields, readReport } from "./inputs.ts";

export const isResults = (folder: string): boolean => existsSync(join(folder, "report.json"));

export function requireResults(folder: string): string {
  if (!isResults(folder)) throw new Failure(`${folder} holds no results`);
  return folder;
}

const runIn = (folder: string): Run => ({
  request: readFields(join(folder, "request.json")) as unknown as Run["request"],
  result: existsSync(join(folder, "result.json")) ? (readFields(join(folder, "result.json")) as JobResult) : undefined,
});

const write = (folder: string, job: JobStatus) =>
  writeFileSync(join(folder, "run.json"), `${JSON.stringify(job, null, 2)}\n`);

/** An unpacked archive has no run.json, and a folder of release 0.1.0 no record at all. */
export async function readRun(folder: string): Promise<JobStatus> {
  const path = join(folder, "run.json");
  const job = existsSync(path) ? (readFields(path) as JobStatus) : readReport(requireResults(folder)).job;
  if (job.run) return job;
  const { request, result } = runIn(folder);
  return { ...job, run: (await import("../tools/runs/record.ts")).runOf(request, result) };
}

export async function recordRun(folder: string, job: JobStatus, parent?: string): Promise<void> {
  if (!parent) return write(folder, job);
  const { runOf } = await import("../tools/runs/record.ts");
  const { request, result } = runIn(folder);
  write(folder, { ...job, parent: (await readRun(parent)).id, run: runOf(request, result, runIn(parent)) });
}

/** An empty text removes a field. */
export async function annotate(folder: string, annotations: Annotations): Promise<void> {
  const given = Object.entries(annotations).filter(([, text]) => text !== undefined);
  write(folder, {
    ...(await readRun(folder)),
    ...Object.fromEntries(given.map(([name, text]) => [name, text || undefined])),
  });
}
