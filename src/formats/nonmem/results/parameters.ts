// A fit's parameters as NONMEM lists them: every θ, then the whole lower triangles of Σ and of Ω.
import { EigenvalueDecomposition } from "ml-matrix";
import type { Estimates } from "../../../../schemas/common.ts";
import { dot, entry, inverse, matrix, type Triangle, triangle } from "../../../numerics/linear.ts";
import { range } from "../../../numerics/statistics.ts";

export interface Place {
  kind: keyof Estimates;
  /** From 0. A θ has its index in both. */
  i: number;
  j: number;
}

export function placesOf(estimates: Estimates): Place[] {
  const elements = (kind: "omega" | "sigma") =>
    estimates[kind].flatMap((row, i) => row.map((_, j) => ({ kind, i, j })));
  return [
    ...estimates.theta.map((_, i): Place => ({ kind: "theta", i, j: i })),
    ...elements("sigma"),
    ...elements("omega"),
  ];
}

export const labelOf = ({ kind, i, j }: Place): string =>
  kind === "theta" ? `THETA${i + 1}` : `${kind.toUpperCase()}(${i + 1},${j + 1})`;

export const flattened = ({ theta, omega, sigma }: Estimates): number[] => [...theta, ...sigma.flat(), ...omega.flat()];

/** The inverse of `flattened`, in the shape of `like`. */
export function unflattened(values: readonly number[], like: Estimates): Estimates {
  let next = like.theta.length;
  const [sigma, omega] = [like.sigma, like.omega].map(({ length }) => triangle(length, () => values[next++]));
  return { theta: values.slice(0, like.theta.length), omega, sigma };
}

/** Standard deviations on the diagonal, and correlations below it. */
export const scaledOf = (covariance: Triangle): Triangle =>
  triangle(covariance.length, (i, j) =>
    i === j
      ? Math.sqrt(covariance[i][i])
      : covariance[i][j] && covariance[i][j] / Math.sqrt(covariance[i][i] * covariance[j][j]),
  );

/** Ω and Σ in that form. The θ are 0. */
export const scaledEstimates = ({ theta, omega, sigma }: Estimates): Estimates => ({
  theta: theta.map(() => 0),
  omega: scaledOf(omega),
  sigma: scaledOf(sigma),
});

/** NaN for a parameter that has none. */
export const standardErrors = (covariance: Triangle): number[] =>
  covariance.map((row, k) => Math.sqrt(row[k]) || Number.NaN);

/** The standard errors of `scaledEstimates`, by the delta method. */
export function scaledErrors(estimates: Estimates, covariance: Triangle): number[] {
  const [values, scaled] = [estimates, scaledEstimates(estimates)].map(flattened);
  return placesOf(estimates).map(({ kind, i, j }, k) => {
    if (kind === "theta") return 0;
    if (covariance[k][k] === 0) return Number.NaN;
    if (i === j) return Math.sqrt(covariance[k][k]) / (2 * scaled[k]);
    const first = k - (i * (i + 1)) / 2 - j;
    const [a, b] = [i, j].map((n) => first + (n * (n + 3)) / 2);
    const slopes = [1 / (scaled[a] * scaled[b]), -scaled[k] / (2 * values[a]), -scaled[k] / (2 * values[b])];
    const rows = [k, a, b].map((m) => [k, a, b].map((n) => entry(covariance, m, n)));
    const pulled = rows.map((row) => dot(row, slopes));
    return Math.sqrt(Math.max(dot(pulled, slopes), 0));
  });
}

const withErrors = (covariance: Triangle) => range(covariance.length).filter((k) => covariance[k][k] > 0);

/** Of the estimates' correlation matrix, in ascending order. */
export function eigenvaluesOf(covariance: Triangle): number[] {
  const [kept, scaled] = [withErrors(covariance), scaledOf(covariance)];
  const rows = kept.map((i) => kept.map((j) => (i === j ? 1 : entry(scaled, i, j))));
  return new EigenvalueDecomposition(rows, { assumeSymmetric: true }).realEigenvalues.sort((a, b) => a - b);
}

/** Undefined if the covariance is singular, as a sandwich of fewer subjects than parameters is. */
export function precisionOf(covariance: Triangle): Triangle | undefined {
  const kept = withErrors(covariance);
  const square = matrix(kept.length, (i, j) => entry(covariance, kept[i], kept[j]));
  const inverted = inverse(square, kept.length);
  const places = range(covariance.length).map((k) => kept.indexOf(k));
  const at = (i: number, j: number) => (i < 0 || j < 0 ? 0 : (inverted?.[i * kept.length + j] ?? 0));
  return inverted && triangle(covariance.length, (i, j) => at(places[i], places[j]));
}
