// Tasks on another JSON model than the job's, with the job's data. Any task of a search can run on any design.
import { InputError } from "../../../schemas/input-error.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import { Dataset } from "../../data/dataset.ts";
import { cached } from "../../data/table.ts";
import { unidentified } from "../../estimation/covariance/identifiability.ts";
import type { FitState, Start } from "../../estimation/estimators/fit.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import type { LikelihoodSurface } from "../../estimation/estimators/surface.ts";
import { joinData, readModel } from "../../formats/analysis.ts";
import { jsonConventions } from "../../formats/json/records.ts";
import { exportAnalysis } from "../../formats/nonmem/export/control-stream.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { FitRun, workOf } from "../../workflow/fit-task.ts";
import { hashOf } from "../../workflow/hash.ts";
import { kindOf, type Procedure } from "../../workflow/procedure.ts";
import type { Task, TaskKind } from "../../workflow/task.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { SEARCH_TASKS } from "../search/tasks/index.ts";

const KEPT_WORKSPACES = 16;
const caches = new WeakMap<Workspace, { datasets: Map<string, Dataset>; workspaces: Map<string, Workspace> }>();

export function workspaceOf(job: Workspace, json: JsonModel): Workspace {
  const { datasets, workspaces } = cached(caches, job, () => ({ datasets: new Map(), workspaces: new Map() }));
  if (workspaces.size > KEPT_WORKSPACES) workspaces.clear();
  return cached(workspaces, hashOf(json), () => {
    const conventions = { ...jsonConventions(json), missingValue: job.dataset.conventions.missingValue };
    const dataset = cached(datasets, hashOf(conventions), () => new Dataset(job.dataset.table, conventions));
    const options = { ...job.options, initial: undefined };
    return new Workspace(joinData(readModel(json, dataset), dataset), options, job.seed, job.compiler);
  });
}

export interface Outcome {
  fit?: Fit;
  /** Why the model cannot win. */
  fault?: string;
  /** The parameters at fault, if it has converged. */
  doubts?: string[];
}

export function faultOf({ status, onBound, messages }: Fit, names: (name: string) => string): string | undefined {
  if (status !== "converged") return `It did not converge. ${messages.at(-1)}`;
  return onBound.length ? `On a bound: ${onBound.map(names).join(", ")}.` : undefined;
}

/** OMEGA(2,2) says nothing in a list of models that number their η differently. */
export const plainNames =
  ({ omega, sigma }: Workspace["model"]) =>
  (name: string) =>
    name
      .replace(/^OMEGA\((\d+).*/, (_, k) => `the variance of ${omega.names[k - 1]}`)
      .replace(/^SIGMA\((\d+).*/, (_, k) => `the ${sigma.names[k - 1]} error`);

function judged(workspace: Workspace, surface: LikelihoodSurface, fit: Fit): Outcome {
  if (fit.ofv === null) workspace.check();
  const fault = faultOf(fit, plainNames(workspace.model));
  if (fit.status !== "converged") return { fit, fault };
  const loose = unidentified(surface, fit);
  const reasons = [fault, loose.length && `The data do not determine ${loose.join(", ")}.`];
  return { fit, doubts: [...fit.onBound, ...loose], fault: reasons.filter(Boolean).join(" ") || undefined };
}

/**
 * A positive θ that has moved by this factor is on its way to a simpler model, such as a compartment that fills at
 * once. The rest of that way makes the equations stiff, and would take most of a search's time.
 */
const RUNAWAY = 300;

/** A variance that starts near 0 may grow as far as one that starts here. */
const USUAL_VARIANCE = 0.1;

/**
 * A structure that cannot follow the samples may stretch an η until some subjects' rates are absurd. Their equations are
 * then so stiff that this one fit takes hundreds of times the rest of the search.
 */
function runaway({ model, coordinates }: LikelihoodSurface, search: Search, parentOfv = Infinity): string | undefined {
  const { theta, omega } = coordinates.toEstimates(search.point);
  const wide = omega.findIndex((row, k) => row[k] > RUNAWAY * Math.max(model.initial.omega[k][k], USUAL_VARIANCE));
  if (wide >= 0 && search.value > parentOfv)
    return `It was given up, since the variance of ${model.omega.names[wide]} runs off to infinity.`;
  const ratios = theta.map((value, k) => (model.theta[k].lower >= 0 && value > 0 ? value / model.initial.theta[k] : 1));
  const k = ratios.findIndex((ratio) => ratio > RUNAWAY || ratio < 1 / RUNAWAY);
  return k < 0
    ? undefined
    : `It was given up, since ${model.theta[k].name} runs off to ${ratios[k] > 1 ? "infinity" : 0}.`;
}

/** A design that the data do not allow is a result, and no fault of the request. */
export const trial: TaskKind<Workspace, { start?: Start; isPilot?: boolean; parentOfv?: number }, Outcome, FitState> = {
  name: "trial",
  run(workspace, { start, isPilot, parentOfv }, budget, state) {
    try {
      const run = new FitRun(workspace, { ...workOf({ effects: [] }, start), isPilot }, state);
      const { fitter, surface } = run;
      const step = (): Outcome | undefined => {
        if (fitter.run(0)) return judged(workspace, surface, run.outcome());
        // A cold fit has further starts to try.
        const search = start?.etas && fitter.checkpoint().search;
        const fault = search && runaway(surface, search, parentOfv);
        return fault ? { fit: { ...run.outcome(), status: "failed" }, fault } : undefined;
      };
      return budget.repeat(step, () => fitter.checkpoint());
    } catch (error) {
      if (error instanceof InputError) return { result: { fault: `${error.message}.` } };
      throw error;
    }
  },
  lost: (_, __, fault) => ({ fault }),
};

export const controlStream: TaskKind<Workspace, Fit["estimates"], { nonmem: string | null; warnings: string[] }> = {
  name: "control-stream",
  run({ analysis, model }, initial) {
    try {
      const { nonmem } = exportAnalysis({ ...analysis, model: { ...model, initial } });
      return { result: { nonmem, warnings: [] } };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { result: { nonmem: null, warnings: [`There is no control stream. ${error.message}.`] } };
    }
  },
};

const INNER = { tasks: [...SEARCH_TASKS, trial, controlStream] };

export const onModel: TaskKind<Workspace, { model: JsonModel; task: Task }, unknown, unknown> = {
  name: "on-model",
  run: (job, { model, task }, budget, state) =>
    kindOf(INNER, task).run(workspaceOf(job, model), task.input, budget, state),
  fits: ({ task }) => kindOf(INNER, task).fits?.(task.input) ?? 1,
  lost: (job, { model, task }, reason) => kindOf(INNER, task).lost?.(workspaceOf(job, model), task.input, reason),
};

/** The procedure, with all its tasks on `model`. */
export function* on<Result>(model: JsonModel, procedure: Procedure<Result>): Procedure<Result> {
  let step = procedure.next();
  while (!step.done) {
    const wave = step.value.map(({ kind, input, take }) => ({
      kind: onModel.name,
      input: { model, task: { kind, input } },
      take,
    }));
    step = procedure.next(yield wave);
  }
  return step.value;
}
