// Samples of a fit's parameters, in the coordinates of its search, where every sampled Ω is positive definite.
import type { Fit } from "../estimation/fit.ts";
import type { EvaluationWork, Variant } from "../estimation/workspace.ts";
import { dot, semidefiniteFactor, type Triangle, triangle } from "../numerics/linear.ts";
import { type Position, Purpose, Random } from "../numerics/random.ts";
import { mean, range, sum } from "../numerics/statistics.ts";
import { ask, type Procedure } from "./procedure.ts";

export interface SirIteration {
  samples: number;
  failed: number;
  effectiveSize: number;
  /** Below 0, a sample fits better than the estimates do. */
  lowestDelta: number;
}

const POINTS_PER_TASK = 125;
const PILOTS = 5;

/** From the normal distribution of the covariance step, along `axes`. Draws come in mirrored pairs, which halves their cost. */
export function normalDraws(
  point: Float64Array,
  covariance: Float64Array,
  axes: number[],
  count: number,
  position: Position,
): Float64Array[] {
  const size = point.length;
  const factor = semidefiniteFactor(triangle(axes.length, (i, j) => covariance[axes[i] * size + axes[j]]));
  const random = new Random(position, Purpose.draws).at(0);
  const offset = new Float64Array(axes.length);
  const all = new Float64Array(count * size);
  return range(count).map((k) => {
    if (k % 2 === 0) random.correlatedInto(offset, factor);
    const draw = all.subarray(k * size, (k + 1) * size);
    for (let a = 0; a < size; a++) draw[a] = point[a];
    for (let a = 0; a < axes.length; a++) draw[axes[a]] += k % 2 ? -offset[a] : offset[a];
    return draw;
  });
}

/** Where the distribution of ΔOFV is compared with χ². */
export const DELTA_PROBABILITIES = range(39).map((k) => (k + 1) / 40);

/** The OFV at each point less the fit's; ∞ where it cannot be evaluated. */
export function* deltasAt(variant: Variant, fit: Fit, points: Float64Array[], pilots = PILOTS): Procedure<number[]> {
  const around = { point: fit.point, etas: fit.etas };
  const values = yield* ask(
    range(Math.ceil(points.length / POINTS_PER_TASK)).map((task) => {
      const own = points.slice(task * POINTS_PER_TASK, (task + 1) * POINTS_PER_TASK);
      return { kind: "searched" as const, ...variant, around, points: own, pilots };
    }),
  );
  return values.flat().map((value) => value - (fit.ofv ?? 0));
}

function propose(centre: Float64Array, covariance: Triangle, count: number, random: Random) {
  const factor = semidefiniteFactor(covariance);
  return range(count).map(() => {
    const white = factor.map((row, k) => (row[k] > 0 ? random.normal() : 0));
    const point = centre.map((x, i) => factor[i].reduce((total, element, j) => total + element * white[j], x));
    return { point, distance: dot(white, white) };
  });
}

function covarianceOf(points: readonly Float64Array[]): Triangle {
  const centred = range(points[0].length).map((k) => {
    const own = points.map((point) => point[k] - points[0][k]);
    const centre = mean(own);
    return own.map((x) => x - centre);
  });
  return triangle(centred.length, (i, j) => dot(centred[i], centred[j]) / (points.length - 1));
}

export interface SirPlan {
  samples: number[];
  resamples: number[];
  isInside(point: Float64Array): boolean;
}

/** Iterated sampling importance resampling (Dosne, Bergstrand & Karlsson 2017, J Pharmacokinet Pharmacodyn 44:509). */
export function* sir(
  variant: Variant,
  fit: Fit,
  covariance: Float64Array,
  plan: SirPlan,
  position: Position,
): Procedure<{ points?: Float64Array[]; iterations: SirIteration[] }> {
  const size = fit.point.length;
  const around = { point: fit.point, etas: fit.etas };
  const iterations: SirIteration[] = [];
  let spread = triangle(size, (i, j) => covariance[i * size + j]);
  let centre = { point: fit.point, delta: 0 };
  let points: Float64Array[] = [];
  for (const [iteration, samples] of plan.samples.entries()) {
    const proposed = propose(centre.point, spread, samples, new Random(position, Purpose.draws).at(iteration)).filter(
      ({ point }) => plan.isInside(point),
    );
    const tasks = range(Math.ceil(proposed.length / POINTS_PER_TASK)).map((task): EvaluationWork => {
      const own = proposed.slice(task * POINTS_PER_TASK, (task + 1) * POINTS_PER_TASK);
      return { kind: "evaluations", ...variant, around, points: own.map(({ point }) => point) };
    });
    const values = ((yield tasks) as number[][]).flat();
    const weighed = proposed
      .map(({ point, distance }, k) => ({
        point,
        delta: values[k] - (fit.ofv ?? 0),
        logWeight: (distance - values[k] + (fit.ofv ?? 0)) / 2,
      }))
      .filter(({ delta }) => Number.isFinite(delta));
    const kept = Math.round((plan.resamples[iteration] * weighed.length) / samples);
    if (kept <= size) return { iterations };
    const top = Math.max(...weighed.map(({ logWeight }) => logWeight));
    const weights = weighed.map(({ logWeight }) => Math.exp(logWeight - top));
    const lowest = weighed.reduce((best, it) => (it.delta < best.delta ? it : best));
    iterations.push({
      samples,
      failed: samples - weighed.length,
      effectiveSize: sum(weights) ** 2 / dot(weights, weights),
      lowestDelta: lowest.delta,
    });
    // The largest of the log weights with Gumbel noise are a weighted sample without replacement.
    const random = new Random(position, Purpose.resampling).at(iteration);
    const keyed = weighed.map(({ point, logWeight }) => ({
      point,
      key: logWeight - Math.log(-Math.log(random.uniform())),
    }));
    points = keyed
      .sort((a, b) => b.key - a.key)
      .slice(0, kept)
      .map(({ point }) => point);
    spread = covarianceOf(points);
    if (lowest.delta < centre.delta) centre = lowest;
  }
  return { points, iterations };
}
