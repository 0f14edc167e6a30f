// A fit that was passed in, evaluated where it stands.

import type { FittedModel } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { isUsable } from "../../../schemas/results.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { subpopulationCount } from "../../model/mixture.ts";
import { OutOfWork, withCeiling } from "../../numerics/meter.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Fitter, type Start } from "./fit.ts";
import { LikelihoodSurface } from "./surface.ts";

/** Rounding the estimates to five digits moves the OFV by less than this, and another mode of one subject by far more. */
export const SAME_OFV = 0.02;

/** In instruction words. An export makes three such passes within its request. */
const CHECK_BUDGET = 2.5e9;
const TRIAL_SUBJECTS = 10;

const EVALUATION = {
  estimate: false,
  covariance: "none",
  seed: 1,
  retries: 0,
  maxIterations: 1,
  modeStarts: 0,
} as const;

/** Where the analysis's model, or one with further effects, starts: at the given fit, and at any given η. */
export function startOf(
  analysis: Pick<Analysis, "given" | "etas" | "subpopulations">,
  surface: LikelihoodSurface,
): Start {
  const { given } = analysis;
  const { model, dataset, objective } = surface;
  const mixed = analysis.etas && analysis.subpopulations;
  const [etas, rows] = [mixed?.etas ?? analysis.etas, dataset.subjects * (mixed ? subpopulationCount(model) : 1)];
  const estimates = given?.estimates ?? model.initial;
  const active = objective.compiled.activeEtas;
  const at = (k: number) => Math.floor(k / active.length) * model.omega.names.length + active[k % active.length];
  return {
    estimates: { ...estimates, theta: model.initial.theta.map((value, k) => estimates.theta[k] ?? value) },
    etas: etas && Float64Array.from({ length: rows * active.length }, (_, k) => etas[at(k)]),
    samples: given?.samples,
  };
}

function evaluate(analysis: Pick<Analysis, "model" | "dataset" | "given" | "etas">, compiler: Compiler) {
  const { model, dataset, given } = analysis;
  const surface = new LikelihoodSurface({ ...model, initial: given?.estimates ?? model.initial }, dataset, compiler);
  const fitter = new Fitter(surface, { ...startOf(analysis, surface), keepsModes: true }, EVALUATION);
  fitter.run(Infinity);
  return { surface, fit: fitter.result() };
}

/**
 * One pass over the subjects, with no search for other modes. Nothing if the data do not allow it, or if it would take
 * more than `budget`: so that no work is wasted, the cost is judged on the first few subjects.
 */
export function evaluateGiven(analysis: Analysis, compiler: Compiler, budget = CHECK_BUDGET) {
  const { dataset } = analysis;
  try {
    const few = range(Math.min(TRIAL_SUBJECTS, dataset.subjects));
    const share = (budget * few.length) / dataset.subjects;
    withCeiling(share, () => evaluate({ ...analysis, dataset: dataset.select(few) }, compiler));
    return evaluate(analysis, compiler);
  } catch (error) {
    if (error instanceof InputError || error instanceof OutOfWork) return undefined;
    throw error;
  }
}

/** On its own data a fit must give its own OFV. Without its hashes those data are only presumed, so that is a warning. */
export function checkOfv({ given }: Analysis, ofv: number | null): string[] {
  if (given?.ofv === undefined || Math.abs((ofv ?? Infinity) - given.ofv) <= SAME_OFV) return [];
  const { identity, etas } = given.fit;
  const fact = `The fit has an OFV of ${given.ofv.toFixed(3)}, but gives ${ofv?.toFixed(3) ?? "none"} here`;
  const cause = etas ? "Its estimates, relations or η have been changed or rounded" : "It lacks its subjects' η";
  if (identity) refuse("/fit", `${fact}, on its own data. ${cause}; send it as it was returned`);
  return [`${fact}. Either the model or the data are not its own, or it was stored without the η that it needs.`];
}

export function requireUsable({ status = "evaluated" }: Pick<FittedModel, "status"> = {}): void {
  if (!isUsable({ status }))
    throw new InputError("fit-failed", `The fit did not converge: its status is ${status}`, { pointer: "/fit" });
}

/** Only a caller that will `search` on from the fit may take one that has not converged. */
export function checked(analysis: Analysis, compiler: Compiler, search = false): Analysis {
  const { given, warnings } = analysis;
  if (!search) requireUsable(given?.fit);
  if (given?.ofv === undefined) return analysis;
  const evaluation = evaluateGiven(analysis, compiler);
  const unchecked = given.fit.identity ? ["These data are too large to check the fit's OFV beforehand."] : [];
  return { ...analysis, warnings: [...warnings, ...(evaluation ? checkOfv(analysis, evaluation.fit.ofv) : unchecked)] };
}
