// What SIR samples, and where it starts.
import type { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import { dot } from "../../numerics/linear.ts";
import { range, sum } from "../../numerics/statistics.ts";
import type { Candidate } from "../../workflow/candidate.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { deltasAt } from "./sampling.ts";

export interface Target {
  candidate: Candidate;
  coordinates: Coordinates;
  fit: Fit;
  subjects: number;
}

/** A standard deviation keeps the sign of its estimate, since the other sign only mirrors the likelihood. */
export function isInside({ coordinates, fit }: Target, point: Float64Array): boolean {
  return coordinates.axes.every(
    ({ lower, upper }, k) =>
      lower <= point[k] && point[k] <= upper && !(coordinates.isDeviation(k) && point[k] < 0 !== fit.point[k] < 0),
  );
}

/**
 * The likelihood is taken as a density over θ, the standard deviations and the correlations. One over their logarithms
 * would pile up at 0 for a variance that the data barely show.
 *
 * Two terms keep a variance's distribution the same in a block as alone. A row of n elements of the Cholesky factor has
 * the volume rⁿ⁻¹ at length r. And each correlation that is integrated out favours the variance by (ω² + v)^½, where v
 * is the error of a subject's own estimate, found from SE(ω²) = (ω² + v)·√(2/N).
 */
export function logPriorOf(
  { coordinates, fit, subjects }: Target,
  covariance: (i: number, j: number) => number,
): (point: Float64Array) => number {
  const axes = range(coordinates.axes.length);
  const valuesOf = (row: number[], vector: Float64Array) => row.map((k) => vector[coordinates.axes[k].slot]);
  const elements = axes.flatMap((axis) => {
    const slot = coordinates.slotOf(axis);
    return slot.kind === "theta" ? [] : [{ ...slot, axis }];
  });
  const variances = elements
    .filter(({ row, column }) => row === column)
    .map((own) => {
      const block = elements.filter(({ kind, block }) => kind === own.kind && block === own.block);
      const row = block.filter((it) => it.row === own.row).map(({ axis }) => axis);
      const values = valuesOf(row, coordinates.toVector(fit.point));
      const slopes = row.map((k, a) => 2 * values[a] * coordinates.slopes(fit.point)[k]);
      const se = Math.sqrt(sum(row.flatMap((i, a) => row.map((j, b) => slopes[a] * covariance(i, j) * slopes[b]))));
      const partners = row.length + block.filter((it) => it.column === own.row).length - 2;
      return { row, partners, error: Math.max(se * Math.sqrt(subjects / 2) - dot(values, values), 0) };
    })
    .filter(({ partners }) => partners > 0);
  return (point) => {
    const vector = coordinates.toVector(point);
    let total = sum(coordinates.slopes(point).map(Math.log));
    for (const { row, partners, error } of variances) {
      const values = valuesOf(row, vector);
      const variance = dot(values, values);
      total -= ((row.length - 1) * Math.log(variance) + partners * Math.log(variance + error)) / 2;
    }
    return total;
  };
}

const STEPS = range(24).map((k) => 2 ** (k - 16));

/** The step along each axis that raises the OFV by about 1, or 0 if none does. */
function* probedSpreads(target: Target, axes: number[]): Procedure<number[]> {
  const { point } = target.fit;
  const probes = axes.flatMap((axis) => {
    const unit = target.coordinates.axes[axis].scaled ? 1 / 16 : Math.max(Math.abs(point[axis]), 1);
    return STEPS.flatMap((step) =>
      [-1, 1].map((sign) => ({ axis, step: unit * step, at: point.with(axis, point[axis] + sign * unit * step) })),
    ).filter(({ at }) => isInside(target, at));
  });
  const deltas = yield* deltasAt(
    target.candidate,
    target.fit,
    probes.map(({ at }) => at),
  );
  return axes.map((axis) => probes.find((probe, k) => probe.axis === axis && deltas[k] > 1)?.step ?? 0);
}

/** The covariance step's matrix, with a probed variance for each axis that it lacks. */
export function* firstCovariance(target: Target): Procedure<(i: number, j: number) => number> {
  const { point, covariance } = target.fit;
  const known = (i: number, j: number) => covariance?.[i * point.length + j] ?? 0;
  const lacking = range(point.length).filter((k) => !(known(k, k) > 0));
  const spreads = yield* probedSpreads(target, lacking);
  return (i, j) => known(i, j) + (i === j ? (spreads[lacking.indexOf(i)] ?? 0) ** 2 : 0);
}
