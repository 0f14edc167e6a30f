// Intervals from the covariance step that hold their level with few subjects. Standard errors stay NONMEM's.
import type { FitResult } from "../../../schemas/fit.ts";
import { normalQuantile, studentQuantile } from "../../numerics/distributions.ts";
import type { Coordinates } from "../estimators/coordinates.ts";
import type { Fit } from "../estimators/result.ts";

type Estimate = FitResult["theta"][number] & { row?: number; column?: number };

const LEAST_DF = 3;

/** The independent units behind an estimate, and how many coefficients they have to inform. */
export interface Sample {
  units: number;
  coefficients: number;
}

/** The η share the θ among them. Without η, the observations count in place of the subjects. */
export function sampleOf({ subjects, observations, theta, omega }: FitResult): Sample {
  const etas = omega.filter(({ row, column, estimate, fixed }) => row === column && (!fixed || estimate > 0)).length;
  const free = theta.filter(({ fixed }) => !fixed).length;
  return { units: etas ? subjects : observations, coefficients: Math.ceil(free / Math.max(etas, 1)) };
}

/**
 * How many standard errors an interval reaches to either side. Maximum likelihood takes a variance between N subjects
 * too low by (N − p)/N, and that variance is itself uncertain, so this is t·√(N/(N − p)), exact for a linear model.
 */
export function reachOf({ units, coefficients }: Sample, confidence: number): number {
  const df = Math.max(units - coefficients, LEAST_DF);
  return studentQuantile((1 + confidence) / 2, df) * Math.sqrt(1 + coefficients / df);
}

/**
 * R⁻¹'s standard error over the sandwich's. The sandwich is far too small for a coefficient that few subjects inform, as
 * of a rare level, since their residuals are fitted away. So no interval is narrower than that of R⁻¹.
 */
const errorRatio = ({ covariance, modelVariances, point }: Fit, axis: number) =>
  Math.sqrt((modelVariances?.[axis] ?? 0) / (covariance?.[axis * point.length + axis] || Infinity));

export function withModelErrors(theta: Estimate[], coordinates: Coordinates, fit: Fit): Estimate[] {
  const ratios = new Map<number, number>();
  for (const axis of fit.modelVariances?.keys() ?? []) {
    const slot = coordinates.slotOf(axis);
    if (slot.kind === "theta") ratios.set(slot.index, errorRatio(fit, axis));
  }
  return theta.map((own, k) => (own.se && ratios.get(k) ? { ...own, modelSe: own.se * (ratios.get(k) ?? 1) } : own));
}

/**
 * A variance's interval lies on the logarithmic scale, since its standard error grows with it. Beyond an RSE of 100% that
 * scale would send the upper limit to infinity.
 */
export function waldInterval({ estimate, se, modelSe = 0, row, column }: Estimate, reach: number) {
  if (!se) return null;
  const width = reach * Math.max(se, modelSe);
  if (!row || row !== column || estimate <= 0) return { lower: estimate - width, upper: estimate + width };
  return {
    lower: estimate * Math.exp(-width / estimate),
    upper: Math.max(estimate * Math.exp(Math.min(width / estimate, reach)), estimate + width),
  };
}

/** The covariance whose normal draws give such intervals. */
export function widenedCovariance(fit: Fit, sample: Sample, confidence: number): Float64Array | undefined {
  const size = fit.point.length;
  const common = reachOf(sample, confidence) / normalQuantile((1 + confidence) / 2);
  const factors = fit.point.map((_, axis) => common * Math.max(errorRatio(fit, axis), 1));
  return fit.covariance?.map((value, at) => value * factors[Math.floor(at / size)] * factors[at % size]);
}
