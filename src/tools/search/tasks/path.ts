// Penalised likelihood along a path of penalties, by proximal Newton steps (Lee, Sun & Saunders 2014, SIAM J Optim
// 24:1420). The penalty on a term is that of the group lasso, so its coefficients reach exactly 0 together.
import type { Start } from "../../../estimation/estimators/fit.ts";
import { dot } from "../../../numerics/linear.ts";
import { type Search, startSearch, update } from "../../../numerics/quasi-newton.ts";
import { clamp, range, sum } from "../../../numerics/statistics.ts";
import type { Candidate } from "../../../workflow/candidate.ts";
import { type OnSurface, surfaceTask } from "../../../workflow/workspace.ts";
import { axesOf, measureAt } from "./curvature.ts";

/** Its size is ‖scales ∘ coefficients‖, and its penalty 2N·λ·weight·size. The coefficients must start at 0, and stay there if the weight is ∞. */
export interface PenalisedTerm {
  thetas: number[];
  scales: number[];
  weight: number;
}

export interface PathWork extends Candidate {
  start: Start;
  terms: PenalisedTerm[];
  lambdas: number[];
  /** SCAD's a (Fan & Li 2001, JASA 96:1348): the penalty levels off at this multiple of λ·weight. */
  scad?: number;
}

export interface PathPoint {
  point: Float64Array;
  /** Without the penalty. */
  ofv: number;
  converged: boolean;
}

export interface PathState {
  search: Search;
  modes: Float64Array;
  points: PathPoint[];
}

/** A point is reached when the quadratic model promises less than this, or less than `STALLED` and gives nothing. */
const TOLERANCE = 2e-5;
const STALLED = 1e-2;
const MAX_ITERATIONS = 300;
const MAX_SWEEPS = 300;

interface Block {
  axes: number[];
  scales: number[];
  weight: number;
}

const sizeOf = ({ axes, scales }: Block, point: Float64Array) =>
  Math.hypot(...axes.map((k, a) => scales[a] * point[k]));

/** The penalty and its slope. */
function penaltyAt(size: number, level: number, a?: number): [number, number] {
  if (a === undefined || size <= level) return [level * size, level];
  const left = Math.max(a * level - size, 0);
  return [((a + 1) * level ** 2 - left ** 2 / (a - 1)) / 2, left / (a - 1)];
}

/** Minimises the quadratic model plus Σ cost·size within the bounds, one block at a time. */
function proximalPoint(
  task: OnSurface,
  { point, gradient, hessian }: Search,
  blocks: Block[],
  costs: number[],
): Float64Array {
  const { lower, upper, reach } = task.surface;
  const size = point.length;
  const next = point.slice();
  const slopes = gradient.slice();
  const aim = new Float64Array(size);
  // Gershgorin's bound on a block's curvature, which is the curvature itself for a single coefficient.
  const bends = blocks.map(({ axes, scales }) =>
    Math.max(...axes.map((i, a) => sum(axes.map((j, b) => Math.abs(hessian[i * size + j]) / (scales[a] * scales[b]))))),
  );
  for (let sweep = 0, gain = Infinity; sweep < MAX_SWEEPS && gain > 1e-4 * TOLERANCE; sweep++) {
    gain = 0;
    for (let b = 0; b < blocks.length; b++) {
      const { axes, scales } = blocks[b];
      let square = 0;
      for (let a = 0; a < axes.length; a++) {
        aim[a] = scales[a] * next[axes[a]] - slopes[axes[a]] / (scales[a] * bends[b]);
        square += aim[a] * aim[a];
      }
      const kept = Math.max(1 - costs[b] / (bends[b] * Math.sqrt(square)), 0) || 0;
      for (let a = 0; a < axes.length; a++) {
        const k = axes[a];
        const reached = clamp(kept && (kept * aim[a]) / scales[a], point[k] - reach[k], point[k] + reach[k]);
        const move = clamp(reached, lower[k], upper[k]) - next[k];
        if (move === 0) continue;
        next[k] = clamp(reached, lower[k], upper[k]);
        for (let i = 0; i < size; i++) slopes[i] += hessian[k * size + i] * move;
        gain += hessian[k * size + k] * move * move;
      }
    }
    task.budget.spend(size * size);
  }
  return next;
}

/** One step at one λ. Returns whether the point has converged if there is no step left to take. */
function descend(task: OnSurface, search: Search, blocks: Block[], lambda: number, scad?: number): boolean | undefined {
  const { surface } = task;
  const { point } = search;
  const penalties = (at: Float64Array, part: 0 | 1) =>
    blocks.map((it) => 2 * task.dataset.subjects * penaltyAt(sizeOf(it, at), lambda * it.weight, scad)[part]);
  // SCAD lies below its tangent, so a step that lowers the tangent's lasso lowers it too (Zou & Li 2008).
  const costs = penalties(point, 1);
  const aim = proximalPoint(task, search, blocks, costs);
  const step = aim.map((x, k) => x - point[k]);
  const fall =
    -dot(step, search.gradient) - sum(blocks.map((it, b) => costs[b] * (sizeOf(it, aim) - sizeOf(it, point))));
  if (fall < TOLERANCE) return true;
  if (++search.iterations > MAX_ITERATIONS || !(fall < Infinity)) return false;
  const value = search.value + sum(penalties(point, 0));
  for (let length = Math.min(1, Math.sqrt(surface.radius / fall)); length * fall > 0.1 * TOLERANCE; length /= 3) {
    const next = length === 1 ? aim : point.map((x, k) => x + length * step[k]);
    const gradient = new Float64Array(point.length);
    const hessian = length * fall > 2 * surface.far ? new Float64Array(point.length ** 2) : undefined;
    const reached = surface.evaluate(next, gradient, length * fall, hessian);
    if (!(reached + sum(penalties(next, 0)) < value - 1e-4 * length * fall)) continue;
    surface.accept();
    if (hessian) search.hessian = hessian;
    else update(search, next, gradient);
    Object.assign(search, { point: next, value: reached, gradient });
    return undefined;
  }
  if (fall < STALLED || search.failures++ > 0) return fall < STALLED;
  search.hessian = surface.curvature(point);
  return undefined;
}

export const penalisedPath = surfaceTask("path", (task, work: PathWork, state?: PathState) => {
  const { surface } = task;
  const { coordinates, objective } = surface;
  const origin = coordinates.toPoint(work.start.estimates);
  const units = coordinates.slopes(origin);
  const penalised = work.terms.map(({ thetas, scales, weight }): Block => {
    const axes = axesOf(coordinates, thetas);
    return { axes, scales: scales.map((scale, a) => scale * units[axes[a]]), weight };
  });
  const free = range(origin.length).filter((k) => !penalised.some(({ axes }) => axes.includes(k)));
  const moving = penalised.filter(({ weight }) => weight < Infinity);
  const blocks = [...free.map((k) => ({ axes: [k], scales: [1], weight: 0 })), ...moving];

  const begin = () => {
    const { point, value, gradient, hessian } = measureAt(surface, origin, work.start);
    return startSearch(point, value, gradient, hessian);
  };
  const search = state?.search ?? begin();
  if (search.value === Infinity)
    return { result: work.lambdas.map(() => ({ point: origin, ofv: Infinity, converged: false })) };
  if (state) {
    objective.restore(coordinates.toVector(search.point), state.modes);
    objective.accept();
  }
  const points = [...(state?.points ?? [])];
  return task.budget.repeat(
    () => {
      const converged = descend(task, search, blocks, work.lambdas[points.length], work.scad);
      if (converged === undefined) return undefined;
      points.push({ point: search.point, ofv: search.value, converged });
      Object.assign(search, { iterations: 0, failures: 0 });
      return points.length === work.lambdas.length ? points : undefined;
    },
    () => ({ search, points, modes: objective.current.statesWith() }),
  );
});
