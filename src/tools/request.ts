// From a checked request to the job that runs. Only a service can look up what a request names by its id.
import type { Inline, Inputs } from "../../schemas/fit.ts";
import { refuse } from "../../schemas/input-error.ts";
import type { JobRequest } from "../../schemas/job.ts";
import type { JobSpec } from "./index.ts";
import { studyJob } from "./study/job.ts";

export function inlineOnly<Request extends Inputs, Needed extends "model" | "data" = "model" | "data">(
  request: Request,
  needed = ["model", "data"] as Needed[],
): Inline<Request, Needed> {
  const { data, fit } = request;
  if (data && "id" in data) refuse("/data/id", "Only a service holds stored data sets. Give the data as text or rows");
  if (fit && "job" in fit) refuse("/fit/job", "Only a service holds jobs. Give the model, the data and the fit itself");
  for (const name of needed)
    if (!request[name]) refuse(`/${name}`, `Give the ${name}, or a job that has it as fit: { "job": ID }`);
  return request as Inline<Request, Needed>;
}

export async function specOf(labelled: JobRequest): Promise<JobSpec> {
  const { label, ...request }: JobRequest & { label?: string } = labelled;
  if (request.kind !== "study") {
    // The inputs stand where the schema puts them, also if they came from a job, since the order counts in the hash.
    const { kind, model, data, fit, ...rest } = inlineOnly(
      request,
      request.kind === "develop" ? ["data"] : ["model", "data"],
    );
    return { kind, model, data, fit, ...rest } as JobSpec;
  }
  const { kind: _, chunkSize, ...study } = request;
  return studyJob(inlineOnly(study, []), chunkSize);
}

/** The body of a POST to /v1/jobs that gives this job again. */
export const requestOf = (spec: JobSpec) =>
  spec.kind === "study" ? { kind: spec.kind, ...spec.study, chunkSize: spec.chunkSize } : spec;
