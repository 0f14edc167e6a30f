// Tasks that are answered within their request.

import type { FitRequest, FitResult, Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import type { ModelInput } from "../../../schemas/model.ts";
import type { ReplicateResult, StudyPlan, StudyRequest } from "../../../schemas/study.ts";
import { cached } from "../../data/table.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import { LongPass } from "../../prediction/pass-limit.ts";
import { fitWithin, requestedFit } from "../../tools/fit/fit.ts";
import { chunkTask } from "../../tools/study/chunk.ts";
import { studyHash } from "../../tools/study/job.ts";
import { specificationOf } from "../../tools/study/specification.ts";
import { Study } from "../../tools/study/study.ts";
import { REQUEST_BUDGET } from "../../workflow/budgets.ts";
import { Budget } from "../../workflow/task.ts";

/** What is large, or a study that holds data, is not kept. */
const KEPT = { models: 32, studies: 8, characters: 20_000 };
const models = new Map<string, ModelInput>();

/** The same object for the same model, which is then read only once. */
function known(model: ModelInput): ModelInput {
  const key = JSON.stringify(model);
  if (key.length > KEPT.characters) return model;
  if (models.size === KEPT.models && !models.has(key)) models.clear();
  return cached(models, key, () => Object.freeze({ ...model }));
}

export function fit(request: Inline<FitRequest>, budget = REQUEST_BUDGET): FitResult {
  try {
    return fitWithin(requestedFit({ ...request, model: known(request.model) }, sharedCompiler), budget);
  } catch (error) {
    throw error instanceof LongPass ? new LongPass("A job of kind fit spreads it over its lanes") : error;
  }
}

/** A burst sends one study thousands of times. */
const studies = new Map<string, { study: Study; hash?: string }>();

export interface ReplicateInput {
  study: Inline<StudyRequest, never>;
  scenario: number;
  index: number;
}

function opened(request: ReplicateInput["study"]) {
  const key = request.data ? "" : JSON.stringify(request);
  const own = studies.get(key) ?? { study: new Study(specificationOf(request), sharedCompiler) };
  if (!key || key.length > KEPT.characters || studies.has(key)) return own;
  if (studies.size === KEPT.studies) studies.clear();
  studies.set(key, own);
  return own;
}

export function studyPlan({ study: request }: Pick<ReplicateInput, "study">): StudyPlan {
  const { study } = opened(request);
  study.check();
  return { scenarios: study.scenarios, replicates: study.spec.replicates };
}

/** All work is done before the first await, where it is counted. */
export async function replicate({ study: request, scenario, index }: ReplicateInput): Promise<ReplicateResult> {
  const own = opened(request);
  const { study } = own;
  if (scenario >= study.scenarios.length) refuse("/scenario", `The scenarios are 0 to ${study.scenarios.length - 1}`);
  if (index >= study.spec.replicates) refuse("/index", `The replicates are 0 to ${study.spec.replicates - 1}`);
  const slice = chunkTask("").run(study, { scenario, first: index, count: 1 }, new Budget(REQUEST_BUDGET));
  if ("state" in slice)
    throw new InputError(
      "limit-exceeded",
      "This replicate needs more work than one request may do. Run the study as a job",
    );
  const [result] = slice.result;
  // A failure may be this sample's or the specification's; only the second is an error.
  if (Object.values(result.methods).some(({ status }) => status === "failed")) study.check();
  own.hash ??= await studyHash(study.spec);
  return { ...result, study: own.hash };
}
