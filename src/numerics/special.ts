// Functions that likelihoods and their derivatives need.
import logcdf from "@stdlib/stats-base-dists-normal-logcdf";

export const logNormalCdf = (x: number): number => logcdf(x, 0, 1);

const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730];

/** The (n + 1)th derivative of ln Γ at x > 0: the recurrence up to 15, then Abramowitz & Stegun 6.3.18 and 6.4.11. */
export function polygamma(n: number, x: number): number {
  if (!(x > 0)) return Number.NaN;
  let factorial = 1;
  for (let k = 2; k <= n; k++) factorial *= k;
  let sum = 0;
  let z = x;
  for (; z < 15; z++) sum += z ** -(n + 1);
  sum += (n ? z ** -n / n : -Math.log(z)) + z ** -(n + 1) / 2;
  for (let k = 1, term = (n + 1) / 2 / z ** (n + 2); k <= BERNOULLI.length; k++) {
    sum += BERNOULLI[k - 1] * term;
    term *= ((2 * k + n) * (2 * k + n + 1)) / ((2 * k + 1) * (2 * k + 2) * z * z);
  }
  return (n % 2 ? factorial : -factorial) * sum;
}
