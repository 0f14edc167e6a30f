// How many subjects give a power. Nothing is extrapolated: the answer lies between sizes that were simulated.
import type { SampleSize, ScenarioMetrics } from "../../../schemas/study.ts";
import { normalQuantile, Z95 } from "../../numerics/distributions.ts";

export interface Point {
  subjects: number;
  found: number;
  /** With those whose analysis failed: such a trial does not find the effect. */
  replicates: number;
}

export function pointOf({ subjects, methods }: ScenarioMetrics, method: string): Point {
  const { found, replicates, failedReplicates } = methods[method];
  return { subjects, found, replicates: replicates + failedReplicates };
}

const LEAST_SUBJECTS = 4;
/** Two sizes are too far apart to interpolate between beyond this ratio, or beyond the smaller if one has 0 or 100%. */
const WIDEST = { ratio: 2.6, saturated: 1.6 };

/** Wilson's score limit (1927, JASA 22:209) at z; at 0, the rate, kept off 0 and 1. */
function powerAt({ found, replicates: n }: Point, z: number): number {
  const limit = (found + z ** 2 / 2 + z * Math.sqrt((found * (n - found)) / n + z ** 2 / 4)) / (n + z ** 2);
  return Math.min(Math.max(limit, 0.5 / (n + 1)), (n + 0.5) / (n + 1));
}

const curveOf = (points: readonly Point[]) =>
  points.filter(({ replicates }) => replicates > 0).sort((a, b) => a.subjects - b.subjects);

/** The place of the size from which on the target is met. Chance can make a smaller size meet it too. */
const reachedAt = (curve: Point[], target: number, z = 0) =>
  curve.findLastIndex((point) => powerAt(point, z) < target / 100) + 1;

/** The probit of a test's power is close to linear in √N. Null unless there are sizes on both sides. */
function crossing(curve: Point[], target: number, z: number): number | null {
  const reached = reachedAt(curve, target, z);
  if (reached === 0 || reached === curve.length) return null;
  const [low, high] = curve.slice(reached - 1).map((point) => ({
    root: Math.sqrt(point.subjects),
    probit: normalQuantile(powerAt(point, z)) - normalQuantile(target / 100),
  }));
  const root = low.root - (low.probit * (high.root - low.root)) / (high.probit - low.probit);
  return Math.ceil(root ** 2 - 1e-9);
}

export function subjectsFor(
  target: number,
  points: readonly Point[],
): Omit<SampleSize, "effect" | "correlation" | "method"> {
  const curve = curveOf(points);
  const reached = reachedAt(curve, target);
  return {
    status: reached === curve.length ? "not-reached" : reached === 0 ? "reached-already" : "bracketed",
    subjects: crossing(curve, target, 0),
    lower: crossing(curve, target, Z95),
    upper: crossing(curve, target, -Z95),
    curve: curve.map(({ subjects, found, replicates }) => ({
      subjects,
      power: (100 * found) / replicates,
      replicates,
    })),
  };
}

/** The size to simulate next, up to `most`; undefined if the target is bracketed closely, or cannot be. */
export function nextSize(target: number, points: readonly Point[], most: number): number | undefined {
  const curve = curveOf(points);
  const reached = reachedAt(curve, target);
  const [low, high]: (Point | undefined)[] = [curve[reached - 1], curve[reached]];
  if (!low) return high && high.subjects > LEAST_SUBJECTS ? Math.max(high.subjects >> 1, LEAST_SUBJECTS) : undefined;
  if (!high) return low.subjects < most ? Math.min(2 * low.subjects, most) : undefined;
  const isSaturated = low.found === 0 || high.found === high.replicates;
  const between = Math.round(Math.sqrt(low.subjects * high.subjects));
  const isWide = high.subjects / low.subjects > (isSaturated ? WIDEST.saturated : WIDEST.ratio);
  return isWide && between > low.subjects ? between : undefined;
}
