// Whether the data determine a fit's θ, judged by the expected information. That costs one pass, and unlike the
// covariance step's differences it is not misled by the kinks of a lag time.
import { inverse } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import { runSteps } from "../estimators/passes.ts";
import type { Fit } from "../estimators/result.ts";
import type { LikelihoodSurface } from "../estimators/surface.ts";
import { NEAR } from "../likelihood/mode.ts";

/** Of a positive θ, the relative standard error. Of any θ, how much the others inflate its variance. */
const MOST = { rse: 1, inflation: 1e4 };

/** The names of the θ that are not determined, those on a bound apart. `surface` stands at the fit. */
export function unidentified(surface: LikelihoodSurface, { point, estimates }: Fit): string[] {
  const { coordinates, model } = surface;
  const size = point.length;
  const information = new Float64Array(size * size);
  runSteps(surface, surface.sweep(point, { kind: "current", tolerance: NEAR }, new Float64Array(size), information));
  const variances = inverse(information, size);
  const slopes = coordinates.slopes(point);
  return range(size).flatMap((k) => {
    const slot = coordinates.slotOf(k);
    if (slot.kind !== "theta" || coordinates.isOnBound(point, k)) return [];
    const variance = variances?.[k * size + k] ?? Infinity;
    const { name, lower } = model.theta[slot.index];
    const rse = lower >= 0 ? (Math.sqrt(2 * variance) * slopes[k]) / estimates.theta[slot.index] : 0;
    return rse > MOST.rse || variance * information[k * size + k] > MOST.inflation ? [name] : [];
  });
}
