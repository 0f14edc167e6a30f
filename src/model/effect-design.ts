// Effects as one number for each subject, for the methods that standardise or regress.
import type { FittedRelation } from "../../schemas/effect.ts";
import type { Dataset } from "../data/dataset.ts";
import { range, standardDeviation } from "../numerics/statistics.ts";
import { basisOf, factorOf } from "./effect-forms.ts";
import type { ResolvedEffect } from "./effects.ts";

/** Each subject's mean of `f` over its records that have the covariate; `missing` for a subject with none. */
export function subjectMeans(dataset: Dataset, name: string, f = (x: number) => x, missing = 0): Float64Array {
  const view = { name, covariate: true, at: "record" } as const;
  const values = dataset.values(view);
  const varies = dataset.varies(view);
  const { starts } = dataset;
  return new Float64Array(dataset.subjects).map((_, subject) => {
    let total = 0;
    let count = 0;
    for (let k = starts[subject]; k < (varies ? starts[subject + 1] : starts[subject] + 1); k++) {
      if (Number.isNaN(values[k])) continue;
      total += f(values[k]);
      count++;
    }
    return count ? total / count : missing;
  });
}

/** The SD of each coefficient's basis function, between and within subjects together, by which it is standardised. */
export function scalesOf(effect: ResolvedEffect, dataset: Dataset): number[] {
  return basisOf(effect).map((f) => {
    const means = subjectMeans(dataset, effect.covariate, f);
    const squares = subjectMeans(dataset, effect.covariate, (x) => f(x) ** 2);
    const within = squares.reduce((total, square, k) => total + square - means[k] ** 2, 0) / means.length;
    return Math.sqrt(standardDeviation(means) ** 2 + Math.max(within, 0));
  });
}

/** What a fitted effect adds to its parameter's logarithm, or to its logit. */
export function shiftOf(relation: FittedRelation): (x: number) => number {
  const factor = factorOf(relation);
  return (x) => (relation.additive ? factor(x) - 1 : Math.log(factor(x)));
}

/** Whether coefficients of 0 are allowed and mean no effect. */
export const canVanish = (effect: ResolvedEffect): boolean =>
  !effect.fixed && !effect.code && effect.coefficients.every(({ lower, upper }) => lower <= 0 && 0 <= upper);

/** The effect with other initial values. */
export const startingAt = (effect: ResolvedEffect, values: readonly number[]): ResolvedEffect => ({
  ...effect,
  coefficients: effect.coefficients.map((own, k) => ({ ...own, initial: values[k] ?? 0 })),
});

/** For each effect, the indexes of its coefficients in a θ of this length, whose last elements they are. */
export function thetasOf(effects: readonly ResolvedEffect[], length: number): number[][] {
  let next = effects.reduce((first, effect) => first - effect.coefficients.length, length);
  return effects.map(({ coefficients }) => range(coefficients.length).map(() => next++));
}
