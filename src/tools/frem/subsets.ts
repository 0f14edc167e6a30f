// What a joint Ω says about any subset of its covariates, with no further fit.
import type { FremResult, SubsetResult } from "../../../schemas/frem.ts";
import { InputError } from "../../../schemas/input-error.ts";
import {
  choleskyInto,
  dot,
  entry,
  inverse,
  matrix,
  solveInto,
  type Triangle,
  times,
  triangle,
} from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";

/** The regression of the first `parameters` elements on the elements `given`: B = Ωpc Ωcc⁻¹, and Ωpp − B Ωcp. */
export function regression(
  omega: Triangle,
  parameters: number,
  given: readonly number[],
): { coefficients: Float64Array[]; residual: Triangle } {
  const covariance = matrix(given.length, (i, j) => entry(omega, given[i], given[j]));
  const precision = inverse(covariance, given.length) ?? covariance.fill(Number.NaN);
  const cross = range(parameters).map((p) => new Float64Array(given.map((k) => entry(omega, p, k))));
  const coefficients = cross.map((row) => times(precision, row));
  return { coefficients, residual: triangle(parameters, (i, j) => omega[i][j] - dot(coefficients[i], cross[j])) };
}

/** The roots of the diagonal of that residual, for one Ω after another and without the allocations. */
export function unexplainedBy(parameters: number, given: readonly number[]): (omega: Triangle) => number[] {
  const count = given.length;
  const [root, coefficients] = [new Float64Array(count * count), new Float64Array(count)];
  return (omega) => {
    for (let i = 0; i < count; i++) for (let j = 0; j <= i; j++) root[i * count + j] = entry(omega, given[i], given[j]);
    if (!choleskyInto(root, root, count)) root.fill(Number.NaN);
    return range(parameters).map((p) => {
      for (let i = 0; i < count; i++) coefficients[i] = entry(omega, p, given[i]);
      solveInto(coefficients, root, count);
      let variance = omega[p][p];
      for (let i = 0; i < count; i++) variance -= coefficients[i] * entry(omega, p, given[i]);
      return Math.sqrt(Math.max(variance, 0));
    });
  };
}

export function subsetOf({ omega, parameters, variables }: FremResult, covariates: readonly string[]): SubsetResult {
  const unknown = covariates.find((name) => !variables.some(({ covariate }) => covariate === name));
  if (unknown !== undefined) throw new InputError("invalid-request", `${unknown} is not a covariate of this model`);
  const chosen = range(variables.length).filter((k) => covariates.includes(variables[k].covariate));
  const { coefficients, residual } = regression(
    omega,
    parameters.length,
    chosen.map((k) => parameters.length + k),
  );
  return {
    coefficients: parameters.flatMap((parameter, p) =>
      chosen.map((k, at) => ({
        parameter,
        covariate: variables[k].covariate,
        level: variables[k].level,
        coefficient: coefficients[p][at],
      })),
    ),
    omega: residual,
  };
}
