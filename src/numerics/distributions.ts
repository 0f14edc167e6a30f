import gammainc from "@stdlib/math-base-special-gammainc";
import gammaln from "@stdlib/math-base-special-gammaln";
import cdf from "@stdlib/stats-base-dists-normal-cdf";
import quantile from "@stdlib/stats-base-dists-normal-quantile";

export const logGamma = (x: number): number => gammaln(x);
export const normalCdf = (x: number): number => cdf(x, 0, 1);
export const normalQuantile = (p: number): number => quantile(p, 0, 1);
/** Half the width of a 95% interval, in standard errors. */
export const Z95 = normalQuantile(0.975);

/** By the expansion in 1/df of Abramowitz & Stegun 26.7.5. From 3 degrees of freedom, within 0.2% up to p = 0.975. */
export function studentQuantile(p: number, df: number): number {
  const z = normalQuantile(p);
  const x = z * z;
  const terms = [
    (x + 1) / 4,
    ((5 * x + 16) * x + 3) / 96,
    (((3 * x + 19) * x + 17) * x - 15) / 384,
    ((((79 * x + 776) * x + 1482) * x - 1920) * x - 945) / 92160,
  ];
  return z * (1 + terms.reduceRight((rest, term) => (term + rest) / df, 0));
}

/** ln P(χ² > x). It stays finite where the probability underflows, so that very strong effects do not tie. */
export function logChiSquareTail(x: number, df: number): number {
  if (x <= 0) return 0;
  const shape = df / 2;
  const half = x / 2;
  const tail = df === 1 ? 2 * normalCdf(-Math.sqrt(x)) : df === 2 ? Math.exp(-half) : gammainc(half, shape, true, true);
  if (tail > 1e-280) return Math.log(tail);
  // Asymptotic series of Γ(a, z), Abramowitz & Stegun 6.5.32; here z is far above a.
  let series = 1;
  for (let k = 1, term = 1; k <= 12; k++) {
    term *= (shape - k) / half;
    series += term;
  }
  return (shape - 1) * Math.log(half) - half + Math.log(series) - gammaln(shape);
}
