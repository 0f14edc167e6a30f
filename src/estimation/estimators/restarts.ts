// Where a fit starts again: after a failure, and where its optimum may be only a local one.

import { rolesOf } from "../../model/roles.ts";
import { dot, times } from "../../numerics/linear.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { clamp, range } from "../../numerics/statistics.ts";
import { KNEE } from "./coordinates.ts";
import { otherDelays, swappedRates } from "./other-kinetics.ts";
import { roughThetas, samplesByEndpoint } from "./rough-values.ts";
import { splits } from "./splits.ts";
import type { LikelihoodSurface } from "./surface.ts";

export interface Optimum {
  ofv: number;
  point: Float64Array;
}

export interface Restart {
  /** A fit makes each once. A delay's has the number of the delay and of the interval too. */
  kind: "plateau" | "bound" | "data" | "swap" | "spread" | "beyond" | "rival" | `${"delay" | "split"} ${string}`;
  point: Float64Array;
}

/** Below this curvature along a logarithmic coordinate, the search's own ridge decides that it has converged. */
const FLAT = 0.1;
/** The fall of the OFV that a score test must promise. */
const PROMISING = 0.1;
const SPREAD = 2;
/** The differences of OFV between neighbouring wrinkles. */
const WRINKLE = { least: 0.01, most: 0.5 };
/** A start is given up this far above the best, plus so many times the fall of its last step. */
const HOPELESS = { gap: 10, falls: 20, iterations: 3 };

/** Retries lie ever further from their centre. */
export function retryAround(surface: LikelihoodSurface, centre: Float64Array, seed: number, retry: number) {
  const { coordinates, lower, upper, reach } = surface;
  const random = new Random({ seed }, Purpose.retry).at(retry + 1);
  return coordinates.lifted(centre).map((x, k) => {
    const spread = reach[k] === 0 ? 0 : 0.1 * retry * (coordinates.axes[k].scaled ? 1 : Math.abs(x));
    return clamp(x + spread * random.normal(), lower[k], upper[k]);
  });
}

/**
 * A parameter that is far too small or large has hardly any effect, so that on a logarithmic scale the objective is
 * flat. The score test does not depend on the scale. Where it promises a fall, this takes its step along the parameter
 * itself, or along its inverse.
 */
function offPlateau(
  surface: LikelihoodSurface,
  { point, gradient }: Search,
  isCold: boolean,
): Float64Array | undefined {
  const { coordinates, lower, upper, reach } = surface;
  const moved = point.map((x, k) => {
    const { scaled, curved } = coordinates.axes[k];
    const isDeviation = coordinates.isDeviation(k);
    if (reach[k] === 0 || !(isDeviation || (isCold && scaled && coordinates.slotOf(k).kind === "theta"))) return x;
    const curvature = surface.scoreSquares(k, point) / 2;
    if (!(curvature < FLAT && gradient[k] ** 2 > 2 * PROMISING * curvature)) return x;
    const step = -gradient[k] / curvature / (curved ? Math.tanh(x) : 1);
    if (step < 0 && coordinates.isOnBound(point, k)) return x;
    const factor = (1 + (isDeviation ? 2 : 1) * Math.abs(step)) ** (Math.sign(step) / (isDeviation ? 2 : 1));
    const to = curved ? Math.asinh(factor * Math.sinh(x)) : x + Math.log(factor);
    return Number.isFinite(to) ? clamp(to, lower[k], upper[k]) : x;
  });
  return moved.some((x, k) => x !== point[k]) ? moved : undefined;
}

/**
 * Values from the data, for each θ that has not left a start at 0. Where one that has a role has no effect any more,
 * the others have made up for it, so all that have a role start afresh.
 */
function fromData(surface: LikelihoodSurface, best: Search, open: Float64Array): Float64Array | undefined {
  const { model, dataset, coordinates, reach } = surface;
  const { axes } = coordinates;
  const thetas = range(axes.length).filter((k) => reach[k] > 0 && coordinates.slotOf(k).kind === "theta");
  const hasRole = (k: number) => rolesOf(model)[axes[k].slot] !== undefined;
  const isFlat = (k: number) =>
    axes[k].scaled && !coordinates.isOnBound(best.point, k) && surface.scoreSquares(k, best.point) / 2 < FLAT;
  const isLost = thetas.some((k) => isFlat(k) && hasRole(k));
  const stuck = thetas.filter((k) => (best.point[k] === 0 && !axes[k].curved) || (isLost && hasRole(k)));
  if (stuck.length === 0) return undefined;
  const estimates = coordinates.toEstimates(open);
  const lacking = estimates.theta.map((value, index) =>
    stuck.some((k) => axes[k].slot === index) ? Number.NaN : value,
  );
  const initial = { ...estimates, theta: lacking };
  return coordinates.toPoint({
    ...estimates,
    theta: roughThetas({ ...model, initial }, dataset, samplesByEndpoint(dataset)),
  });
}

/** A wide residual error and a narrow η on a delay can hold each other up, with subjects on the wrong side of a sample. */
function spread({ coordinates, objective }: LikelihoodSurface, point: Float64Array): Float64Array | undefined {
  if (!objective.estimator.conditional.piece) return undefined;
  return point.map((x, k) => {
    if (!coordinates.isDeviation(k)) return x;
    const size = Math.abs(Math.sinh(x));
    const isOmega = coordinates.slotOf(k).kind === "omega";
    return Math.asinh(isOmega ? SPREAD * Math.max(size, 1 / KNEE.deviation) : size / SPREAD);
  });
}

/**
 * A subject's mode that slides along a ridge wrinkles the objective, and a search can come to rest in any of the
 * wrinkles. Where one has led to another just below it, this is as far again along the same valley.
 */
function beyond(surface: LikelihoodSurface, best: Search, optima: readonly Optimum[]): Float64Array | undefined {
  const other = optima.findLast(({ ofv }) => ofv - best.value > WRINKLE.least && ofv - best.value < WRINKLE.most);
  return other && best.point.map((x, k) => clamp(2 * x - other.point[k], surface.lower[k], surface.upper[k]));
}

/**
 * The starts to try beside the best point so far, at which the surface must stand. `tried` gains their kinds. From a
 * cold start, a variance or a rate of 0 is often only a local optimum; from any start it may be a saddle.
 */
export function restartsAround(
  surface: LikelihoodSurface,
  best: Search,
  isCold: boolean,
  { tried, optima }: { tried: string[]; optima: readonly Optimum[] },
): Restart[] {
  const { coordinates } = surface;
  const reopened = coordinates.reopened(best.point);
  const open = reopened ?? best.point;
  const ways: [Restart["kind"], () => Float64Array | undefined][] = [
    ["plateau", () => offPlateau(surface, best, isCold)],
    ["bound", () => (isCold || coordinates.isSaddle(best.point, best.gradient) ? reopened : undefined)],
  ];
  if (isCold)
    ways.push(
      ["data", () => fromData(surface, best, open)],
      ["swap", () => swappedRates(surface, open)],
      ["spread", () => spread(surface, open)],
      ["beyond", () => beyond(surface, best, optima)],
      ...otherDelays(surface, open),
      ...splits(surface, open).map((point, k): (typeof ways)[number] => [`split ${k}`, () => point]),
    );
  return ways.flatMap(([kind, find]) => {
    if (tried.includes(kind)) return [];
    const point = find();
    if (point || kind.startsWith("delay")) tried.push(kind);
    return point ? [{ kind, point }] : [];
  });
}

/** By how much the OFV rises from the optimum to this point, if it is quadratic. */
export function distance({ point, hessian }: Search, other: Float64Array): number {
  const way = other.map((x, k) => x - point[k]);
  return dot(way, times(hessian, way)) / 2;
}

/**
 * Whether to give up a restart whose last step fell by so much. One off a plateau is meant to go straight down. One at
 * other kinetics may be far above the best, or on its way back there.
 */
export function isHopeless({ kind }: Restart, search: Search, fall: number, best: Search): boolean {
  const gap = search.value - best.value;
  const isUnderWay = search.iterations >= HOPELESS.iterations;
  if (kind === "bound" || kind === "beyond") return false;
  if (kind === "plateau") return isUnderWay && gap > Math.max(fall, 0) - PROMISING / 10;
  if (isUnderWay && fall > 0 && gap > HOPELESS.gap + HOPELESS.falls * fall) return true;
  return gap > -PROMISING / 10 && distance(best, search.point) < 0.5;
}
