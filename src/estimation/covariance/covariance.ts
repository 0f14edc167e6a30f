// NONMEM's covariance step: R = ½ ∂²OFV, S = ¼ Σ ∇OFVᵢ ∇OFVᵢ′, and by default R⁻¹SR⁻¹.
import type { Estimates } from "../../../schemas/common.ts";
import type { CovarianceKind } from "../../../schemas/fit.ts";
import type { Slot } from "../../model/slots.ts";
import { inverse, matrix, multiply, submatrix, triangle } from "../../numerics/linear.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { range } from "../../numerics/statistics.ts";
import type { Coordinates } from "../estimators/coordinates.ts";
import type { LikelihoodSurface } from "../estimators/surface.ts";
import { stepOf } from "./hessian.ts";

/** Of the delta method, in standard errors. */
const STEP = 1e-4;
/** No parameter's variance may be inflated by the others more than the differences can resolve. */
const MAX_INFLATION = 1e6;
/** Where the data do inform a parameter, S is near R. */
const PLATEAU_RATIO = 0.01;

/** Parameters on a bound, and those that nothing depends on, are held at their estimates. */
export function identifiedAxes(surface: LikelihoodSurface, point: Float64Array): number[] {
  const { objective, coordinates } = surface;
  const axes = range(point.length);
  const bound = axes.filter((k) => surface.isOnBound(point, k)).map((k) => coordinates.slotOf(k));
  return axes.filter((k) => {
    const slot = coordinates.slotOf(k);
    // Below a vanished diagonal element, a Cholesky factor's column is arbitrary.
    const isHeld = (it: Slot) =>
      it === slot ||
      (it.kind !== "theta" && it.kind === slot.kind && it.block === slot.block && it.column === slot.column);
    return objective.compiled.isUsed[k] && !bound.some(isHeld);
  });
}

/** The point moved a little along each identified axis. The search's rough Hessian gives the scale. */
export function movesOf(
  surface: LikelihoodSurface,
  { point, hessian }: Search,
  axes = identifiedAxes(surface, point),
): Float64Array[] {
  const share = stepOf(surface.objective.compiled.noise);
  return axes.map((axis) => {
    const length = share * Math.min(1 / Math.sqrt(hessian[axis * point.length + axis]), 1);
    return point.with(axis, point[axis] + (point[axis] + length < surface.upper[axis] ? length : -length));
  });
}

/** The Hessian's row for each identified axis, from the summed changes of the subjects' scores. */
function hessianRows(surface: LikelihoodSurface, search: Search, changes: Float64Array, axes: number[]): number[][] {
  const { coordinates } = surface;
  const { point, gradient } = search;
  const slopes = coordinates.slopes(point);
  const before = surface.penaltyAt(point)?.gradient;
  return movesOf(surface, search, axes).map((moved, row) => {
    const after = surface.penaltyAt(moved)?.gradient;
    return range(point.length).map((k) => {
      const slope = k === axes[row] ? coordinates.slopeOf(k, moved[k]) : slopes[k];
      const change = changes[row * point.length + k] + (before && after ? after[k] - before[k] : 0);
      return (change * slope + gradient[k] * (slope / slopes[k] - 1)) / (moved[axes[row]] - point[axes[row]]);
    });
  });
}

function regularInverse(a: Float64Array, size: number): Float64Array | undefined {
  const result = inverse(a, size);
  return result && range(size).every((k) => a[k * size + k] * result[k * size + k] < MAX_INFLATION)
    ? result
    : undefined;
}

/**
 * On a plateau, as of a logit that runs off to infinity, R is near 0 and S is its square. The sandwich R⁻¹SR⁻¹ is then
 * an ordinary number, although the OFV stays the same when the θ moves by its own size.
 */
const isOnPlateau = (x: number, r: number, s: number) =>
  Math.abs(r) * Math.max(x * x, 1) < 1 && s <= PLATEAU_RATIO * Math.abs(r);

/** The scores sum to 0 at the optimum. So a lone subject's S is 0, and its sandwich only what the search left over. */
export function usableKind({ dataset }: LikelihoodSurface, kind: CovarianceKind): CovarianceKind {
  const observed = range(dataset.subjects).filter((subject) => dataset.observationsOf(subject) > 0);
  return kind === "sandwich" && observed.length === 1 ? "r" : kind;
}

export interface Covariance {
  /** Of the point, with zeros for axes that have none. Undefined if the matrix to invert is singular. */
  matrix?: Float64Array;
  /** With the sandwich, the diagonal of R⁻¹ too. */
  modelVariances?: Float64Array;
  /** The axes of θ that are held because they lie on a plateau. */
  plateau: number[];
}

export function covarianceOf(
  surface: LikelihoodSurface,
  search: Search,
  changes: Float64Array | undefined,
  requested: CovarianceKind,
): Covariance {
  const kind = usableKind(surface, requested);
  const { point } = search;
  const identified = identifiedAxes(surface, point);
  const rows = changes ? hessianRows(surface, search, changes, identified) : [];
  const rAt = (a: number, b: number) => (rows[identified.indexOf(a)][b] + rows[identified.indexOf(b)][a]) / 4;
  const products = surface.scoreProducts(point, changes?.subarray(-(point.length ** 2))).map((product) => product / 4);
  const plateau = identified.filter(
    (k) =>
      kind !== "s" &&
      surface.coordinates.slotOf(k).kind === "theta" &&
      isOnPlateau(point[k], rAt(k, k), products[k * point.length + k]),
  );
  const axes = identified.filter((k) => !plateau.includes(k));
  const size = axes.length;
  const s = submatrix(products, point.length, axes);
  const inverted = regularInverse(kind === "s" ? s : matrix(size, (i, j) => rAt(axes[i], axes[j])), size);
  if (!inverted) return { plateau };
  const result = kind === "sandwich" ? multiply(multiply(inverted, s, size), inverted, size) : inverted;
  const whole = new Float64Array(point.length ** 2);
  const modelVariances = new Float64Array(point.length);
  for (let i = 0; i < size; i++) {
    modelVariances[axes[i]] = inverted[i * size + i];
    for (let j = 0; j < size; j++) whole[axes[i] * point.length + axes[j]] = result[i * size + j];
  }
  return { matrix: whole, modelVariances: kind === "sandwich" ? modelVariances : undefined, plateau };
}

const flatten = ({ theta, omega, sigma }: Estimates) => [...theta, ...omega.flat(), ...sigma.flat()];

/** The covariance of θ and of the lower triangles of Ω and Σ, in that order, by the delta method. */
export function naturalCovariance(coordinates: Coordinates, point: Float64Array, covariance: Float64Array) {
  const size = point.length;
  const at = (k: number, step: number) => flatten(coordinates.toEstimates(point.with(k, point[k] + step)));
  const columns = range(size).map((k) => {
    const step = STEP * Math.min(Math.sqrt(covariance[k * size + k]), 1);
    const below = at(k, -step);
    return at(k, step).map((above, i) => (step > 0 ? (above - below[i]) / (2 * step) : 0));
  });
  const count = flatten(coordinates.toEstimates(point)).length;
  const moving = range(count).map((i) => range(size).filter((k) => columns[k][i] !== 0));
  return triangle(count, (i, j) => {
    let sum = 0;
    for (const a of moving[i])
      for (const b of moving[j]) sum += columns[a][i] * covariance[a * size + b] * columns[b][j];
    return sum;
  });
}
