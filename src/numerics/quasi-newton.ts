// BFGS within bounds, one iteration at a time over plain state, so that a search can stop and go on elsewhere.
import { choleskyInto, difference, dot, solveInto, times, workingArray } from "./linear.ts";

/** An evaluation may yield requests to the caller of the search, so that its work can be done elsewhere. */
export interface Surface<Request = never, Answer = never> {
  lower: Float64Array;
  upper: Float64Array;
  /** The longest move of each coordinate in one step; 0 holds it. */
  reach: Float64Array;
  /** After a step that promises a larger fall than this, the Hessian comes from `probe` and not from a BFGS update. */
  far: number;
  /** The longest step, as s′Hs. */
  radius: number;
  /** By how much the value may be off. */
  noise: number;
  /** Fills the gradient, and an approximate Hessian if asked. `expected`, the fall hoped for, sets the accuracy. */
  probe(
    point: Float64Array,
    gradient: Float64Array,
    expected: number,
    hessian?: Float64Array,
  ): Generator<Request, number, Answer>;
  /** The point last evaluated becomes the current one. */
  accept(): void;
  /** A rough Hessian at the current point that costs no evaluation. */
  curvature(point: Float64Array): Float64Array;
}

type Bounds = Pick<Surface, "lower" | "upper" | "reach">;

interface Probe {
  point: Float64Array;
  value: number;
  gradient: Float64Array;
}

export interface Search extends Probe {
  hessian: Float64Array;
  iterations: number;
  /** The value when the Hessian was last discarded because the search had halted, and halts since any progress. */
  valueAtRestart: number;
  failures: number;
  /** The latest points that a step overshot to. Beside a kink they have the slopes of its other sides. */
  overshot: Probe[];
}

export type Progress = "running" | "converged" | "stalled";

/** A search has converged when the quadratic model promises less than this, and a fresh Hessian less than `CHECK`. */
const TOLERANCE = 1e-5;
const CHECK = 1e-3;
const MAX_FAILURES = 4;
const MAX_OVERSHOT = 12;
/** Along a coordinate whose reach is 1, as a share of the fall that a step promises. */
const RIDGE = 0.2;

function direction(
  { point, gradient }: Pick<Search, "point" | "gradient">,
  hessian: Float64Array,
  { lower, upper, reach }: Bounds,
): Float64Array | undefined {
  const size = point.length;
  const step = new Float64Array(size);
  const isBlocked = (k: number) =>
    reach[k] === 0 || (point[k] <= lower[k] && step[k] < 0) || (point[k] >= upper[k] && step[k] > 0);
  let moving: number[] = [];
  for (let k = 0; k < size; k++) {
    step[k] = -gradient[k];
    if (!isBlocked(k)) moving.push(k);
  }
  const factor = workingArray(size * size);
  const reduced = workingArray(size);
  for (;;) {
    const count = moving.length;
    for (let a = 0; a < count; a++) {
      reduced[a] = -gradient[moving[a]];
      for (let b = 0; b <= a; b++) factor[a * count + b] = hessian[moving[a] * size + moving[b]];
    }
    if (!choleskyInto(factor, factor, count)) return undefined;
    solveInto(reduced, factor, count);
    for (let k = 0; k < size; k++) step[k] = 0;
    for (let a = 0; a < count; a++) step[moving[a]] = reduced[a];
    if (!moving.some(isBlocked)) return step;
    moving = moving.filter((k) => !isBlocked(k));
  }
}

/**
 * Far from the optimum the Hessian is rough, and a step along a direction that it takes for flat overshoots into a
 * valley that takes many steps to leave. A ridge holds the step back, and vanishes with the fall that is promised
 * (Yamashita & Fukushima 2001, Computing Suppl 15:239). A step beyond the radius is shortened anyway.
 */
function heldBack(search: Search, surface: Omit<Surface, "probe">, step: Float64Array): Float64Array {
  const promise = -0.5 * dot(step, search.gradient);
  if (promise <= surface.far || 2 * promise > surface.radius) return step;
  const hessian = search.hessian.slice();
  for (const [k, reach] of surface.reach.entries())
    if (reach > 0) hessian[k * step.length + k] += (RIDGE * promise) / reach ** 2;
  return direction(search, hessian, surface) ?? step;
}

/** With Powell's damping, which keeps the matrix positive definite where the surface is not convex. */
export function update(
  { hessian, point, gradient }: Pick<Search, "hessian" | "point" | "gradient">,
  next: Float64Array,
  nextGradient: Float64Array,
): void {
  const size = point.length;
  const step = difference(next, point);
  const change = difference(nextGradient, gradient);
  const predicted = times(hessian, step);
  const assumed = dot(step, predicted);
  let seen = dot(step, change);
  if (!(assumed > 0 && Number.isFinite(seen))) return;
  if (seen < 0.2 * assumed) {
    const share = (0.8 * assumed) / (assumed - seen);
    for (let k = 0; k < size; k++) change[k] = share * change[k] + (1 - share) * predicted[k];
    seen = 0.2 * assumed;
  }
  for (let i = 0; i < size; i++) {
    for (let j = 0; j < size; j++)
      hessian[i * size + j] += (change[i] * change[j]) / seen - (predicted[i] * predicted[j]) / assumed;
  }
}

/** The length of a step at which coordinate k meets its bound. */
const roomOf = (point: Float64Array, step: Float64Array, k: number, { lower, upper }: Bounds) =>
  step[k] === 0 ? Infinity : ((step[k] > 0 ? upper[k] : lower[k]) - point[k]) / step[k];

function longestAlong(point: Float64Array, step: Float64Array, bounds: Bounds): number {
  let length = 1;
  for (let k = 0; k < step.length; k++)
    if (step[k] !== 0) length = Math.min(length, roomOf(point, step, k, bounds), bounds.reach[k] / Math.abs(step[k]));
  return length;
}

/** A coordinate that meets its bound lands exactly on it. */
function moved(point: Float64Array, step: Float64Array, length: number, bounds: Bounds): Float64Array {
  const next = new Float64Array(point.length);
  for (let k = 0; k < next.length; k++) {
    const bound = step[k] > 0 ? bounds.upper[k] : bounds.lower[k];
    next[k] = length < roomOf(point, step, k, bounds) ? point[k] + length * step[k] : bound;
  }
  return next;
}

/** False if no point along `step` is lower. */
function* advance<Request, Answer>(
  search: Search,
  surface: Surface<Request, Answer>,
  step: Float64Array,
): Generator<Request, boolean, Answer> {
  const { point, value } = search;
  const slope = dot(step, search.gradient);
  let length = Math.min(longestAlong(point, step, surface), Math.sqrt(surface.radius / -slope));
  let beyond: [Float64Array, Float64Array] | undefined;
  for (let trial = 0; trial < 30; trial++) {
    const next = moved(point, step, length, surface);
    const gradient = new Float64Array(point.length);
    const hessian = -0.5 * slope * length > surface.far ? new Float64Array(point.length ** 2) : undefined;
    const reached = yield* surface.probe(next, gradient, -slope * length, hessian);
    if (reached <= value + 1e-4 * length * slope + 0.01 * TOLERANCE + surface.noise) {
      surface.accept();
      // A step that ends before a kink sees no change of slope, so the update uses the rejected point past the kink.
      const [to, slopes] = beyond && dot(step, gradient) < 0.9 * slope ? beyond : [next, gradient];
      if (hessian) search.hessian = hessian;
      else update(search, to, slopes);
      Object.assign(search, { point: next, value: reached, gradient });
      return true;
    }
    if (reached < Infinity && dot(step, gradient) > 0) {
      beyond = [next, gradient];
      search.overshot = [...search.overshot.slice(1 - MAX_OVERSHOT), { point: next, value: reached, gradient }];
    }
    length *= Math.max(0.1, (-0.5 * length * slope) / (reached - value - length * slope));
    if (-slope * length < 0.1 * TOLERANCE) break;
  }
  if (beyond) update(search, ...beyond);
  return false;
}

export function startSearch(point: Float64Array, value: number, gradient: Float64Array, hessian: Float64Array): Search {
  return { point, value, gradient, hessian, iterations: 0, valueAtRestart: Infinity, failures: 0, overshot: [] };
}

/**
 * On a kink no gradient vanishes, but a mean of those from its sides does. This is the least fall that such a mean
 * promises, with a charge for slopes that were taken far away (Kiwiel 1985, Methods of Descent for Nondifferentiable
 * Optimization, chapter 3), by the method of Frank and Wolfe.
 */
function promiseOnKink(search: Search, hessian: Float64Array, surface: Bounds): number {
  const { point } = search;
  const sides = [search, ...search.overshot].map(({ point: there, value, gradient }) => {
    const way = difference(point, there);
    const error = Math.abs(search.value - value - dot(gradient, way));
    return { gradient, charge: Math.max(error, dot(way, times(hessian, way))) };
  });
  const fall = (gradient: Float64Array) =>
    -0.5 * dot(gradient, direction({ point, gradient }, hessian, surface) ?? gradient.map(() => Number.NaN));
  // The method is slow to take weight away again, so the nearest slopes come first.
  sides.sort((a, b) => a.charge - b.charge);
  let mean = sides[0];
  for (let sweep = 0; sweep < 5 * MAX_OVERSHOT; sweep++) {
    for (const { gradient, charge } of sides) {
      const at = (share: number) => ({
        gradient: mean.gradient.map((slope, k) => slope + share * (gradient[k] - slope)),
        charge: mean.charge + share * (charge - mean.charge),
      });
      const [here, half, there] = [0, 0.5, 1].map(at).map((it) => fall(it.gradient) + it.charge);
      const share = (3 * here - 4 * half + there) / (4 * (here - 2 * half + there));
      if (share > 0) mean = at(Math.min(share, 1));
    }
  }
  return fall(mean.gradient) + mean.charge;
}

export function* iterate<Request, Answer>(
  search: Search,
  surface: Surface<Request, Answer>,
): Generator<Request, Progress, Answer> {
  const promise = (step?: Float64Array) => (step ? -0.5 * dot(step, search.gradient) : Infinity);
  search.iterations++;
  const step = direction(search, search.hessian, surface);
  const isFlat = promise(step) < TOLERANCE + surface.noise / 2;
  if (step && !isFlat) {
    const before = search.value;
    const hasMoved = yield* advance(search, surface, heldBack(search, surface, step));
    search.failures = hasMoved && before - search.value > 0.1 * TOLERANCE ? 0 : search.failures + 1;
    if (search.failures < MAX_FAILURES) return "running";
  }
  // An outdated BFGS Hessian can promise too little, so a fresh one must confirm convergence or fail to make progress.
  const fresh = surface.curvature(search.point);
  const left = promise(direction(search, fresh, surface));
  if (left < CHECK) return "converged";
  if (search.valueAtRestart - search.value < CHECK)
    return isFlat || left < 10 * CHECK || promiseOnKink(search, fresh, surface) < 10 * CHECK ? "converged" : "stalled";
  Object.assign(search, { hessian: fresh, valueAtRestart: search.value, failures: 0 });
  return "running";
}
