// The way that a search took, for the reader of a fit.
import type { FitStatus, History } from "../../../schemas/fit.ts";
import { inverse, submatrix, times } from "../../numerics/linear.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { clamp, range, sum } from "../../numerics/statistics.ts";
import type { LikelihoodSurface } from "./surface.ts";

export interface Iterate extends Pick<Search, "point" | "gradient"> {
  iteration: number;
  evaluations: number;
  ofv: number;
}

/** Of a longer search only every second iteration is kept, or every fourth, and so on. */
const MOST_KEPT = 50;
const MOST_DIGITS = 12;

/** `path` with the point at which the search stands. */
export function withIterate(path: Iterate[], iteration: number, search: Search, surface: LikelihoodSurface): Iterate[] {
  const { evaluations, current } = surface.objective;
  const stride = 2 ** Math.max(Math.ceil(Math.log2(iteration / MOST_KEPT)), 0);
  const earlier = path.filter((it) => it.iteration < iteration && it.iteration % stride === 0);
  const { point, gradient, value } = search;
  return [...earlier, { iteration, evaluations, ofv: value - sum(current.lift), point, gradient }];
}

/** −log₁₀ of the largest relative change that a further Newton step would make, apart from parameters on a bound. */
function digitsAt(surface: LikelihoodSurface, { point, gradient }: Iterate): number | undefined {
  const { coordinates, reach } = surface;
  const moving = range(point.length).filter((k) => reach[k] > 0 && !coordinates.isOnBound(point, k));
  const variance = inverse(submatrix(surface.curvature(point), point.length, moving), moving.length);
  if (!variance || moving.length === 0) return undefined;
  const step = times(variance, new Float64Array(moving.map((k) => gradient[k])));
  // A θ that may be 0 is measured against its standard error, if that is larger than itself.
  const sizes = moving.map((k, a) =>
    coordinates.axes[k].scaled ? 1 : Math.max(Math.abs(point[k]), Math.sqrt(2 * variance[a * moving.length + a])),
  );
  return clamp(-Math.log10(Math.max(...sizes.map((size, a) => Math.abs(step[a]) / size))), 0, MOST_DIGITS);
}

/** A search that was cut short has no digits to speak of, and no work left for the inverse that they take. */
export function historyOf(surface: LikelihoodSurface, path: Iterate[], status: FitStatus): History {
  return {
    iterations: path.map(({ point, gradient, ...counts }) => ({
      ...counts,
      estimates: surface.coordinates.toEstimates(point),
      gradient: Array.from(gradient),
    })),
    digits: status === "exhausted" ? undefined : digitsAt(surface, path[path.length - 1]),
  };
}
