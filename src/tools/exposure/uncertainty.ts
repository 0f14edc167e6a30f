// How far the uncertainty of the estimates moves a group's exposures.
import { EXPOSURES, type ExposureRequest, type ExposureResult } from "../../../schemas/exposure.ts";
import { sampleOf, widenedCovariance } from "../../estimation/covariance/small-sample.ts";
import { percentileInterval, range, sorted } from "../../numerics/statistics.ts";
import type { Examined } from "../fit/examination.ts";
import { normalDraws } from "../sir/sampling.ts";

type Group = ExposureResult["groups"][number];
export type Spreads = Pick<Group, (typeof EXPOSURES)[number]>;

/** Simulated at each draw. They are the same at every one, so their chance cancels from the ratios below. */
export const SUBJECTS_PER_DRAW = 100;

const STATISTICS = ["mean", "lower", "median", "upper"] as const;

/** The estimates, and then draws around them; nothing without a covariance matrix. */
export function pointsOf({ fit, report }: Examined, request: ExposureRequest): Float64Array[] {
  const covariance = widenedCovariance(fit, sampleOf(report), request.confidence);
  const { point } = fit;
  return covariance ? [point, ...normalDraws(point, covariance, range(point.length), request.draws, request)] : [];
}

/** Each statistic of the whole group, times the ratios of the draws' to the estimates' in its first subjects. */
export function withIntervals(group: Group, [fitted, ...draws]: Spreads[], confidence: number): Group {
  const spreads = EXPOSURES.map((key) => {
    const intervals = STATISTICS.map((name) => {
      const scale = fitted[key][name] ? group[key][name] / fitted[key][name] : 1;
      return [name, percentileInterval(sorted(draws.map((it) => scale * it[key][name])), confidence)];
    });
    return [key, { ...group[key], intervals: Object.fromEntries(intervals) }];
  });
  return { ...group, ...Object.fromEntries(spreads) };
}
