// From a checked request to the job that runs. Only a service can look up what a request names by its id.
import type { DataInput, InlineData } from "../../schemas/data.ts";
import { refuse } from "../../schemas/input-error.ts";
import type { JobRequest } from "../../schemas/job.ts";
import type { JobSpec } from "./index.ts";
import { studyJob } from "./study/job.ts";

export const inlineOnly = (data: DataInput): InlineData =>
  "id" in data ? refuse("/data/id", "Only a service holds stored data sets. Give the data as text or rows") : data;

export async function specOf(request: JobRequest): Promise<JobSpec> {
  if (request.kind !== "study") return { ...request, data: inlineOnly(request.data) };
  const { kind: _, chunkSize, ...study } = request;
  return studyJob({ ...study, ...(study.data && { data: inlineOnly(study.data) }) }, chunkSize);
}
