import gammainc from "@stdlib/math-base-special-gammainc";
import gammaln from "@stdlib/math-base-special-gammaln";
import cdf from "@stdlib/stats-base-dists-normal-cdf";
import quantile from "@stdlib/stats-base-dists-normal-quantile";

export const logGamma = (x: number): number => gammaln(x);
export const normalCdf = (x: number): number => cdf(x, 0, 1);
export const normalQuantile = (p: number): number => quantile(p, 0, 1);

/** ln P(χ² > x). It stays finite where the probability underflows, so that very strong effects do not tie. */
export function logChiSquareTail(x: number, df: number): number {
  if (x <= 0) return 0;
  const shape = df / 2;
  const half = x / 2;
  const tail = gammainc(half, shape, true, true);
  if (tail > 1e-280) return Math.log(tail);
  // Asymptotic series of Γ(a, z), Abramowitz & Stegun 6.5.32; here z is far above a.
  let series = 1;
  for (let k = 1, term = 1; k <= 12; k++) {
    term *= (shape - k) / half;
    series += term;
  }
  return (shape - 1) * Math.log(half) - half + Math.log(series) - gammaln(shape);
}
