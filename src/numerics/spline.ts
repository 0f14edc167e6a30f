import { quantile, range } from "./statistics.ts";

/**
 * The basis of a natural cubic spline with knots at evenly spaced quantiles of an ascending sample (Hastie, Tibshirani
 * & Friedman, The Elements of Statistical Learning, equations 5.4 and 5.5). Tied knots give a function that is 0.
 */
export function naturalSpline(ascending: Float64Array, df: number): ((x: number) => number)[] {
  const knots = range(df + 1).map((k) => quantile(ascending, k / df));
  const [first, last] = [knots[0], knots[df]];
  const cube = (x: number) => Math.max(x / (last - first), 0) ** 3;
  const bend = (k: number, x: number) => ((cube(x - knots[k]) - cube(x - last)) * (last - first)) / (last - knots[k]);
  const curved = range(df - 1).map((k) => (x: number) => bend(k, x) - bend(df - 1, x) || 0);
  return [(x) => (x - first) / (last - first), ...curved];
}
