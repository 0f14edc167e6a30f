// Tasks that are answered within their request.

import type { FitRequest, FitResult, Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import type { ReplicateResult } from "../../../schemas/study.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { LongPass } from "../../prediction/pass-limit.ts";
import { fitWithin, requestedFit } from "../../tools/fit/fit.ts";
import { chunkTask } from "../../tools/study/chunk.ts";
import type { StudyJob } from "../../tools/study/specification.ts";
import { Study } from "../../tools/study/study.ts";
import { REQUEST_BUDGET } from "../../workflow/budgets.ts";
import { Budget } from "../../workflow/task.ts";

/** Callers who send a model once tend to send it many times. Nothing of their data or results is kept. */
export const compiler = new Compiler();

export function fit(request: Inline<FitRequest>, budget = REQUEST_BUDGET): FitResult {
  try {
    return fitWithin(requestedFit(request, compiler), budget);
  } catch (error) {
    throw error instanceof LongPass ? new LongPass("A job of kind fit spreads it over its lanes") : error;
  }
}

export function replicate(job: StudyJob, scenario: number, index: number): ReplicateResult {
  const study = new Study(job.study, compiler);
  if (scenario >= study.scenarios.length) refuse("/scenario", `The scenarios are 0 to ${study.scenarios.length - 1}`);
  if (index >= job.study.replicates) refuse("/index", `The replicates are 0 to ${job.study.replicates - 1}`);
  const slice = chunkTask(job.hash).run(study, { scenario, first: index, count: 1 }, new Budget(REQUEST_BUDGET));
  if ("state" in slice)
    throw new InputError(
      "limit-exceeded",
      "This replicate needs more work than one request may do. Run the study as a job",
    );
  const [result] = slice.result;
  // A failure may be this sample's or the specification's; only the second is an error.
  if (Object.values(result.methods).some(({ status }) => status === "failed")) study.check();
  return result;
}
