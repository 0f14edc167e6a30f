// Samples of a fit's parameters, in the coordinates of its search, where every sampled Ω is positive definite.
import type { Fit } from "../../estimation/estimators/result.ts";
import { semidefiniteFactor, triangle } from "../../numerics/linear.ts";
import { type Position, Purpose, Random } from "../../numerics/random.ts";
import { chunks, range } from "../../numerics/statistics.ts";
import type { Candidate } from "../../workflow/candidate.ts";
import { ask, type Procedure } from "../../workflow/procedure.ts";
import { searched } from "./searched.ts";

const POINTS_PER_TASK = 125;
/** At so many points of each task, every subject is searched for other modes. */
const PILOTS = 5;

/** From the normal distribution of the covariance step, along `axes`. Draws come in mirrored pairs, which halves their cost. */
export const normalDraws = (...given: Parameters<typeof normalRows>): Float64Array[] =>
  rowsOf(normalRows(...given), given[0].length);

export const rowsOf = (all: Float64Array, size: number): Float64Array[] =>
  range(all.length / size).map((k) => all.subarray(k * size, (k + 1) * size));

/** The same draws in one array, for a study that would spend as long on an array for each. */
export function normalRows(
  point: Float64Array,
  covariance: Float64Array,
  axes: number[],
  count: number,
  position: Position,
): Float64Array {
  const size = point.length;
  const factor = semidefiniteFactor(triangle(axes.length, (i, j) => covariance[axes[i] * size + axes[j]]));
  const random = new Random(position, Purpose.draws).at(0);
  const offset = new Float64Array(axes.length);
  const all = new Float64Array(count * size);
  for (let k = 0, first = 0; k < count; k++, first += size) {
    const sign = k % 2 ? -1 : 1;
    if (sign > 0) random.correlatedInto(offset, factor);
    for (let a = 0; a < size; a++) all[first + a] = point[a];
    for (let a = 0; a < axes.length; a++) all[first + axes[a]] += sign * offset[a];
  }
  return all;
}

/** Where the distribution of ΔOFV is compared with χ². */
export const DELTA_PROBABILITIES = range(39).map((k) => (k + 1) / 40);

/** The OFV at each point less the fit's; ∞ where it cannot be evaluated. */
export function* deltasAt(
  candidate: Candidate,
  fit: Fit,
  points: Float64Array[],
  pilots = PILOTS,
): Procedure<number[]> {
  const around = { point: fit.point, etas: fit.etas, samples: fit.samples };
  const works = chunks(points, POINTS_PER_TASK).map((own) => ({ ...candidate, around, points: own, pilots }));
  const values = yield* ask(searched, works);
  return values.flat().map((value) => value - (fit.ofv ?? 0));
}
