// The optima that a fit has met besides its best.
import type { Estimates } from "../../../schemas/common.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import type { Coordinates } from "./coordinates.ts";
import { distance, type Optimum } from "./restarts.ts";

export interface OtherOptimum {
  ofv: number;
  estimates: Estimates;
}

/** Optima are distinct if the OFV would rise by this much between them: about one standard error. */
const DISTINCT = 1;
/** No test at the 5% level tells an optimum this near from the best. */
const CLOSE = 3.84;
const SAME = 0.01;

/** From the lowest up; undefined if there are none. */
export function otherOptimaOf(
  coordinates: Coordinates,
  best: Search,
  met: Optimum[],
  isMixture = false,
): OtherOptimum[] | undefined {
  if (met.every(({ point }) => point === best.point)) return undefined;
  // The sign of a standard deviation means nothing.
  const plain = (point: Float64Array) => coordinates.toPoint(coordinates.toEstimates(point));
  const seen = [plain(best.point)];
  const others: OtherOptimum[] = [];
  for (const { ofv, point } of met.toSorted((a, b) => a.ofv - b.ofv)) {
    // Subpopulations that have only swapped their labels are the same optimum.
    if (isMixture && Math.abs(ofv - best.value) < SAME) continue;
    if (seen.some((it) => distance({ ...best, point: it }, plain(point)) <= DISTINCT)) continue;
    seen.push(plain(point));
    others.push({ ofv, estimates: coordinates.toEstimates(point) });
  }
  return others.length ? others : undefined;
}

/** The lowest of the others, if the data can hardly tell it from the best. */
export const closeRivalOf = (ofv: number | null, others: OtherOptimum[] = []): OtherOptimum | undefined =>
  others.find((it) => ofv !== null && it.ofv < ofv + CLOSE);

export const ambiguityWarnings = (ofv: number | null, others?: OtherOptimum[]): string[] =>
  closeRivalOf(ofv, others) ? ["Other estimates fit the data almost as well: see otherOptima."] : [];
