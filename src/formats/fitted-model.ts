// A fit that is passed back. Its effects keep their centres and levels, whatever data they now meet.
import type { Estimates } from "../../schemas/common.ts";
import type { InlineData } from "../../schemas/data.ts";
import { effectOf, type FittedRelation } from "../../schemas/effect.ts";
import type { PastFit } from "../../schemas/fit.ts";
import { InputError, refuse, within } from "../../schemas/input-error.ts";
import type { ModelInput } from "../../schemas/model.ts";
import { throwFault } from "../data/cells.ts";
import type { Dataset } from "../data/dataset.ts";
import { pairKey, type ResolvedEffect, resolveEffect, resolveEstimable, withEffects } from "../model/effects.ts";
import { assemble, blockValues, type Model, withInitial } from "../model/model.ts";
import { isActive, type Matrix } from "../model/slots.ts";
import { type Triangle, triangle } from "../numerics/linear.ts";
import { type Analysis, readAnalysis } from "./analysis.ts";

/** A fit's relations include the model's own effects. */
export const withoutEffects = (model: ModelInput): ModelInput =>
  "nonmem" in model ? model : { ...model, effects: [] };

function resolve(relation: FittedRelation, dataset: Dataset, estimate: boolean): ResolvedEffect {
  const { covariate, form, code, coefficients, fixed = false, additive = false } = relation;
  if (estimate || form === "categorical")
    return (estimate ? resolveEstimable : resolveEffect)(effectOf(relation), dataset);
  // Nothing is searched, so the data need not span the covariate: they may be one patient's.
  const count = form === "custom" && code ? coefficients.length : form === "hockey-stick" ? 2 : 1;
  if (coefficients.length !== count || (form === "custom") !== (code !== undefined))
    throw new InputError("invalid-request", "Give the relation as the fit returned it");
  if (!dataset.table.has(covariate)) throwFault(`The data have no column ${covariate}`, { pointer: "/data" });
  within("/data", () => dataset.table.numbers(covariate));
  const open = coefficients.map((initial) => ({ initial, lower: -Infinity, upper: Infinity }));
  return { ...relation, fixed, additive, coefficients: open };
}

/** A JSON model has an η for each occasion that its data have, and all of a parameter's share one variance. */
function omegaFor(input: ModelInput, size: number, omega: Triangle): Triangle {
  const parameters = "nonmem" in input ? [] : Object.values(input.parameters);
  const [first, varying] = [parameters.filter(({ iiv }) => iiv).length, parameters.filter(({ iov }) => iov).length];
  const [before, now] = [omega.length, size].map((count) => (count - first) / varying);
  if (!Number.isInteger(before) || before < 1) return omega;
  const sourceOf = (k: number) => first + Math.floor((k - first) / now) * before;
  return triangle(size, (i, j) => (i < first ? omega[i][j] : i === j ? omega[sourceOf(i)][sourceOf(i)] : 0));
}

/**
 * The model's own values where a fit's cannot serve as initial ones. These set the scale of a search, so a variance that
 * has vanished, or a θ on its lower bound, would never leave 0 again.
 */
function scaleOf(model: Model, estimates: Estimates): Estimates {
  const { theta, initial } = model;
  const matrixOf = (kind: Matrix) =>
    assemble(model[kind], (index) => {
      const block = model[kind].blocks[index];
      return blockValues((block.fixed || !isActive(model, kind, block) ? estimates : initial)[kind], block);
    });
  return {
    theta: estimates.theta.map((value, k) => (theta[k].fixed || value > theta[k].lower ? value : initial.theta[k])),
    omega: matrixOf("omega"),
    sigma: matrixOf("sigma"),
  };
}

export interface Fitted extends Analysis {
  /** With a fit: the initial values for a search that starts from it. */
  scale?: Estimates;
}

/** `analysis` is of a model `withoutEffects`. To `estimate` again, the effects get the bounds that these data give. */
export function withPastFit(
  analysis: Analysis,
  input: ModelInput,
  { estimates, relations }: PastFit,
  estimate = false,
): Fitted {
  const effects = relations.map((relation, k) =>
    within(`/fit/relations/${k}`, () => resolve(relation, analysis.dataset, estimate)),
  );
  const twice = effects.findIndex((effect, k) => effects.findIndex((it) => pairKey(it) === pairKey(effect)) < k);
  if (twice >= 0) refuse(`/fit/relations/${twice}`, `${pairKey(effects[twice])} is given twice`);
  const model = within("/fit/relations", () => withEffects(analysis.model, effects));
  const omega = omegaFor(input, model.omega.names.length, estimates.omega);
  const fitted = withInitial(model, { ...estimates, omega }, "/fit/estimates");
  return { ...analysis, effects, model: fitted, scale: scaleOf(model, fitted.initial) };
}

interface Request {
  model: ModelInput;
  fit?: PastFit;
  effects?: unknown[];
  options?: { initial?: unknown };
}

export function checkPastFit({ fit, effects, options }: Request): void {
  if (fit && (effects?.length || options?.initial))
    refuse("/fit", "A fit holds its effects and estimates; give it, or effects and options.initial");
}

/** A request's model and data, with its `fit` if it has one. */
export function readFitted(request: Request & { data: InlineData }, estimate = false): Fitted {
  const { model, data, fit } = request;
  checkPastFit(request);
  return fit ? withPastFit(readAnalysis(withoutEffects(model), data), model, fit, estimate) : readAnalysis(model, data);
}
