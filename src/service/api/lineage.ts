// What a new job takes from the one that it follows from.
import { InputError } from "../../../schemas/input-error.ts";
import type { JobRequest } from "../../../schemas/job.ts";
import type { JobSpec } from "../../tools/index.ts";
import { requestOf } from "../../tools/request.ts";
import { isSameData } from "../../tools/runs/changes.ts";
import { runOf } from "../../tools/runs/record.ts";
import type { Lineage } from "../jobs/service.ts";
import type { Call } from "./router.ts";

export async function lineageOf({ service, body }: Call<JobRequest>, spec: JobSpec, named?: string): Promise<Lineage> {
  const parent = named ?? (body.fit && "job" in body.fit ? body.fit.job : undefined);
  if (!parent) return {};
  const [status, earlier] = await Promise.all([service.jobStatus(parent), service.jobSpec(parent)]);
  if (!status || !earlier) throw new InputError("invalid-request", "The job that this one follows from does not exist");
  const result = status.state === "done" ? await service.jobText(parent, "result") : undefined;
  const [request, before] = [spec, earlier].map(requestOf);
  const run = runOf(request, undefined, { request: before, result: result && JSON.parse(result) });
  return { parent, run, ...(isSameData(request, before) && { dataName: status.dataName, units: status.units }) };
}
