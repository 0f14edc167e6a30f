// What a fit has found, and what its user should know about that.

import type { Estimates } from "../../../schemas/common.ts";
import type { CovarianceKind, FitStatus } from "../../../schemas/fit.ts";
import { slotName } from "../../model/slots.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { range, sum } from "../../numerics/statistics.ts";
import { covarianceOf } from "../covariance/covariance.ts";
import type { Iterate } from "./history.ts";
import { ambiguityWarnings, type OtherOptimum, otherOptimaOf } from "./other-optima.ts";
import type { Optimum } from "./restarts.ts";
import type { LikelihoodSurface } from "./surface.ts";

export interface Fit {
  status: FitStatus;
  /** Null if the objective was not finite at any start. */
  ofv: number | null;
  /** The standard error of an OFV that is integrated numerically. */
  ofvError?: number;
  estimates: Estimates;
  etas: Float64Array;
  samples?: Float64Array;
  /** The estimates in the model's `Coordinates`, and their covariance there. */
  point: Float64Array;
  covariance?: Float64Array;
  /** With the sandwich, the diagonal of R⁻¹ too. */
  modelVariances?: Float64Array;
  onBound: string[];
  /** Where other attempts converged, from the lowest up. */
  otherOptima?: OtherOptimum[];
  messages: string[];
  iterations: number;
  evaluations: number;
  attempts: number;
  path?: Iterate[];
}

/** The part of a fit's state that its result is made of. */
export interface Standing {
  phase: "start" | "search" | "modes" | "covariance" | "done";
  status: FitStatus;
  search?: Search;
  optima?: Optimum[];
  /** The subjects with a better mode than the one that counts. */
  remote?: number[];
  attempts: number;
  iterations: number;
  path?: Iterate[];
  /** The covariance step: the changes of the scores. */
  changes?: Float64Array;
}

function doubtsOf({ dataset, objective }: LikelihoodSurface, remote: number[]): string[] {
  const { lift } = objective.current;
  const flat = sum(lift) > 0 ? range(dataset.subjects).filter((subject) => lift[subject] > 0.1) : [];
  const ids = (subjects: number[]) => subjects.slice(0, 11).map((it, k) => (k < 10 ? dataset.id(it) : "…"));
  const about = (subjects: number[], before: string, after: string) =>
    subjects.length ? [`${before} ID ${ids(subjects).join(", ")} ${after}`] : [];
  return [
    ...about(remote, "A better η exists for", "than a descent from 0 reaches. Set modeStarts (MCETA) to use it."),
    ...about(flat, "The mode of", "is nearly flat, so Laplace's approximation makes the OFV too low."),
  ];
}

function shortfallOf({ phase, status, search, attempts }: Standing, maxIterations: number): string[] {
  if (phase !== "done") return ["The work budget of one request ran out. A job of kind fit has no such limit."];
  if (!search) return ["The objective function is not finite at the starting values."];
  if (status === "failed") return [`The lowest of ${attempts} attempts stalled short of an optimum.`];
  return status === "exhausted" ? [`The search had not converged after ${maxIterations} iterations.`] : [];
}

/** The surface's current evaluation must be that of the state's search. */
export function resultOf(
  surface: LikelihoodSurface,
  state: Standing,
  initial: Estimates,
  settings: { estimate: boolean; covariance: CovarianceKind; maxIterations: number },
): Fit {
  const { coordinates, objective, model } = surface;
  const { search } = state;
  const point = search?.point ?? coordinates.toPoint(initial);
  const names = (test: (axis: number) => boolean) =>
    range(point.length)
      .filter(test)
      .map((k) => slotName(model, coordinates.slotOf(k)));
  const status = state.phase === "done" ? state.status : "exhausted";
  const wanted = settings.covariance !== "none" && (status === "converged" || status === "evaluated");
  const covariance = wanted && search ? covarianceOf(surface, search, state.changes, settings.covariance) : undefined;
  const ofv = search ? search.value - sum(objective.current.lift) : null;
  const otherOptima = search && otherOptimaOf(coordinates, search, state.optima ?? [], !!model.mixture);
  const inverted = settings.covariance === "s" ? "S" : "R";
  const messages = [
    ...ambiguityWarnings(ofv, otherOptima),
    ...names((k) => !objective.compiled.isUsed[k]).map((name) => `Nothing depends on ${name}, so it is not estimated.`),
    ...doubtsOf(surface, state.remote ?? []),
    ...names((k) => !!covariance?.plateau.includes(k)).map(
      (name) => `${name} lies on a plateau of the OFV: the data do not determine it, so it has no standard error.`,
    ),
    ...(covariance && !covariance.matrix
      ? [`There are no standard errors: the ${inverted} matrix is singular or not positive definite.`]
      : []),
    ...shortfallOf(state, settings.maxIterations),
  ];
  return {
    status,
    ofv,
    ofvError: Math.sqrt(sum(objective.current.errorVariance)) || undefined,
    estimates: settings.estimate ? coordinates.toEstimates(point) : initial,
    etas: objective.current.etas.slice(),
    samples: model.method === "exact" ? objective.current.statesWith() : undefined,
    point,
    covariance: covariance?.matrix,
    modelVariances: covariance?.modelVariances,
    onBound: settings.estimate ? names((k) => surface.isOnBound(point, k)) : [],
    otherOptima,
    messages,
    iterations: state.iterations,
    evaluations: objective.evaluations,
    attempts: state.attempts,
    path: state.path,
  };
}
