// The coefficients that a search tests, as they stand in the full model.
import { InputError } from "../../../schemas/input-error.ts";
import { cached } from "../../data/table.ts";
import { naturalCovariance } from "../../estimation/covariance/covariance.ts";
import { scalesOf, startingAt, thetasOf } from "../../model/effect-design.ts";
import { effectKey, type ResolvedEffect } from "../../model/effects.ts";
import { cholesky, dot, entry, inverse, matrix, solveInto, submatrix } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import { startFrom } from "../../workflow/candidate.ts";
import type { Fitted } from "../../workflow/fit-cache.ts";
import { ask, type Procedure } from "../../workflow/procedure.ts";
import { coordinatesOf } from "./folds.ts";
import { fitFull, type Search } from "./search.ts";
import { effectsOf, fullStates, openTerms, type States } from "./space.ts";
import { curvature } from "./tasks/curvature.ts";

export interface TestedTerm {
  /** Index into the space. */
  term: number;
  effects: ResolvedEffect[];
  /** Its coefficients, as indexes into θ and into the list of all tested coefficients. */
  thetas: number[];
  places: number[];
  /** What standardises each. */
  scales: number[];
}

/** The terms of a model that are not forced. `known` saves working out their scales for each of many models. */
export function testedTerms(
  { cache, space }: Search,
  states: States = fullStates(space),
  known = new Map<string, number[]>(),
): TestedTerm[] {
  const { model, dataset } = cache.workspace;
  const all = effectsOf(space, states);
  const thetas = thetasOf(all, model.theta.length + all.flatMap(({ coefficients }) => coefficients).length);
  let next = 0;
  return openTerms(space)
    .filter((term) => states[term])
    .map((term) => {
      const effects = space[term].states[states[term] - 1];
      const own = effects.flatMap((effect) => thetas[all.indexOf(effect)]);
      const scales = effects.flatMap((effect) => cached(known, effectKey(effect), () => scalesOf(effect, dataset)));
      return { term, effects, thetas: own, places: own.map(() => next++), scales };
    });
}

/** The full model with its tested coefficients starting at 0, which puts them on a linear scale around no effect. */
export const fullFromZero = ({ space }: Search): ResolvedEffect[] =>
  space.flatMap(({ states, forced }) => states[states.length - 1].map((it) => (forced ? it : startingAt(it, []))));

/** A normal approximation to the likelihood of the tested coefficients. */
export interface Normal {
  estimates: number[];
  covariance: Float64Array;
}

/** By R⁻¹, which Wald's approximation needs (Kowalski & Hutmacher 2001), or else by the expected information. */
export function* fullEstimates(search: Search): Procedure<Normal & { full: Fitted; terms: TestedTerm[] }> {
  const { cache, warnings } = search;
  const full = yield* fitFull(search);
  const terms = testedTerms(search);
  const thetas = terms.flatMap((term) => term.thetas);
  const fit = yield* cache.examine(full, "r");
  const own = { full, terms, estimates: thetas.map((k) => fit.estimates.theta[k]) };
  const natural =
    fit.covariance && naturalCovariance(coordinatesOf(cache.workspace, full.effects), fit.point, fit.covariance);
  if (natural && thetas.every((k) => natural[k][k] > 0))
    return { ...own, covariance: matrix(thetas.length, (i, j) => entry(natural, thetas[i], thetas[j])) };
  warnings.add("The full model has no R matrix for all its coefficients, so their expected information stands in.");
  const at = startFrom(full, full.effects, true);
  const [{ information }] = yield* ask(curvature, [{ effects: full.effects, at, thetas }]);
  const covariance = inverse(information, thetas.length);
  if (!covariance) throw new InputError("fit-failed", "The data cannot tell the full model's effects apart");
  return { ...own, covariance };
}

/** Wald's statistic for these coefficients being 0, and what that would make of the others. */
export function withoutPlaces({ estimates, covariance }: Normal, places: readonly number[]) {
  const size = estimates.length;
  const factor = cholesky(submatrix(covariance, size, places), places.length);
  const solved = (values: number[]) => {
    const x = new Float64Array(values);
    factor ? solveInto(x, factor, places.length) : x.fill(0);
    return x;
  };
  const own = places.map((k) => estimates[k]);
  const rest = (): Normal => {
    const cross = range(size).map((i) => places.map((k) => covariance[i * size + k]));
    const slopes = cross.map(solved);
    return {
      estimates: estimates.map((estimate, i) => estimate - dot(slopes[i], own)),
      covariance: matrix(size, (i, j) => covariance[i * size + j] - dot(slopes[i], cross[j])),
    };
  };
  return { statistic: dot(own, solved(own)), rest };
}
