// NONMEM's covariance step: R = ½ ∂²OFV, S = ¼ Σ ∇OFVᵢ ∇OFVᵢ′, and by default R⁻¹SR⁻¹.
import type { Estimates } from "../../schemas/common.ts";
import type { CovarianceKind } from "../../schemas/fit.ts";
import type { Slot } from "../model/slots.ts";
import { inverse, matrix, multiply, submatrix, triangle } from "../numerics/linear.ts";
import { range } from "../numerics/statistics.ts";
import type { Coordinates } from "./coordinates.ts";
import type { LikelihoodSurface } from "./surface.ts";

/** In standard errors. The gradient is exact, so so short a forward difference is accurate to about as much. */
const STEP = 1e-4;
/** A step this short leaves the predicted modes within this decrement, so one measurement per subject suffices. */
const TOLERANCE = 1e-13;
/** No parameter's variance may be inflated by the others more than the differences can resolve. */
const MAX_INFLATION = 1e6;

export interface Around {
  point: Float64Array;
  gradient: Float64Array;
  /** Any rough Hessian, for the scale of the steps. */
  hessian: Float64Array;
}

/** Parameters on a bound, and those that nothing depends on, are held at their estimates. */
export function identifiedAxes({ objective, coordinates }: LikelihoodSurface, point: Float64Array): number[] {
  const axes = range(point.length);
  const bound = axes.filter((k) => coordinates.isOnBound(point, k)).map((k) => coordinates.slotOf(k));
  return axes.filter((k) => {
    const slot = coordinates.slotOf(k);
    // Below a vanished diagonal element, a Cholesky factor's column is arbitrary.
    const isHeld = (it: Slot) =>
      it === slot ||
      (it.kind !== "theta" && it.kind === slot.kind && it.block === slot.block && it.column === slot.column);
    return objective.compiled.setup.isUsed[k] && !bound.some(isHeld);
  });
}

export function hessianRow(
  surface: LikelihoodSurface,
  { point, gradient, hessian }: Around,
  axis: number,
): Float64Array {
  const length = STEP * Math.min(1 / Math.sqrt(hessian[axis * point.length + axis]), 1);
  const step = point[axis] + length < surface.upper[axis] ? length : -length;
  const moved = point.with(axis, point[axis] + step);
  const slopes = new Float64Array(point.length);
  const value = surface.measure(moved, slopes, undefined, (vector) => surface.objective.evaluate(vector, TOLERANCE));
  return slopes.map((slope, k) => (value < Infinity ? (slope - gradient[k]) / step : Number.NaN));
}

function regularInverse(a: Float64Array, size: number): Float64Array | undefined {
  const result = inverse(a, size);
  return result && range(size).every((k) => a[k * size + k] * result[k * size + k] < MAX_INFLATION)
    ? result
    : undefined;
}

/** The covariance of the point, with zeros for axes that have none; or why there is none. */
export function covarianceOf(
  surface: LikelihoodSurface,
  point: Float64Array,
  rows: readonly Float64Array[],
  kind: CovarianceKind,
): Float64Array | string {
  const axes = identifiedAxes(surface, point);
  const size = axes.length;
  const s = submatrix(surface.scoreProducts(point), point.length, axes).map((product) => product / 4);
  let result = regularInverse(
    kind === "s" ? s : matrix(size, (i, j) => (rows[i][axes[j]] + rows[j][axes[i]]) / 4),
    size,
  );
  if (!result) return `the ${kind === "s" ? "S" : "R"} matrix is singular or not positive definite`;
  if (kind === "sandwich") result = multiply(multiply(result, s, size), result, size);
  const whole = new Float64Array(point.length ** 2);
  for (let i = 0; i < size; i++)
    for (let j = 0; j < size; j++) whole[axes[i] * point.length + axes[j]] = result[i * size + j];
  return whole;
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
