// A job's entry in the run log.
import type { JobResult } from "../../../schemas/job.ts";
import type { ModelInput } from "../../../schemas/model.ts";
import { finalFitOf, finalModelOf } from "../../../schemas/results.ts";
import type { RunRecord } from "../../../schemas/run.ts";
import { Problem } from "../../formats/nonmem/records.ts";
import { changesOf, clipped, effectText, type Run, type RunRequest } from "./changes.ts";

function modelName(model?: ModelInput): string {
  if (!model) return "Model from the data";
  if ("nonmem" in model) {
    const [problem] = new Problem(model.nonmem).all("PROBLEM");
    return clipped(problem?.text.split("\n", 1)[0].trim() || "Control stream");
  }
  const { compartments, elimination, parameters, response } = model;
  const absorption = model.absorption ?? (parameters.KA && "first-order");
  return [
    compartments ? `${compartments} compartment${compartments > 1 ? "s" : ""}` : "Own equations",
    absorption && `${absorption} absorption`,
    parameters.LAG && "lag",
    elimination !== "linear" && `${elimination} elimination`,
    response && `${response} response`,
  ]
    .filter(Boolean)
    .join(", ");
}

function runFitOf(result: JobResult): RunRecord["fit"] {
  const fit = finalFitOf(result);
  // frem's OFV includes its covariates, and so has no basis in common with any other.
  if (!fit) return "baseOfv" in result ? { status: result.status, ofv: result.ofv } : undefined;
  const { status, ofv, parameterCount, aic, bic, method, identity, relations, covariates } = fit;
  const basis = identity?.observations && `${method} ${identity.observations}`;
  const effects = relations.map(effectText);
  return { status, ofv, parameterCount, aic, bic, basis, effects, covariates, covariance: fit.covariance?.kind };
}

/** The record of a job that has now ended in `result`. */
export function withResult(run: RunRecord, result: JobResult): RunRecord {
  const found = finalModelOf({}, result);
  return { ...run, model: found ? modelName(found) : run.model, fit: runFitOf(result) };
}

/** Requests are as `JobRequest` parses them, with their inputs inline. A job that is not done has no `result`. */
export function runOf(request: RunRequest, result?: JobResult, parent?: Run): RunRecord {
  const run = { model: modelName(request.model), changes: parent ? changesOf(request, parent) : [] };
  return result ? withResult(run, result) : run;
}
