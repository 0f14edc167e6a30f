// The slope and the expected curvature of the likelihood along some θ, from one evaluation.
import type { Coordinates } from "../../../estimation/estimators/coordinates.ts";
import type { Start } from "../../../estimation/estimators/fit.ts";
import { runSteps } from "../../../estimation/estimators/passes.ts";
import type { LikelihoodSurface } from "../../../estimation/estimators/surface.ts";
import type { Individual } from "../../../estimation/likelihood/objective.ts";
import { cholesky, dot, matrix, solveInto, submatrix } from "../../../numerics/linear.ts";
import { range } from "../../../numerics/statistics.ts";
import type { Candidate } from "../../../workflow/candidate.ts";
import { surfaceTask } from "../../../workflow/workspace.ts";

export interface CurvatureWork extends Candidate {
  at: Start;
  thetas: number[];
}

const TOLERANCE = 1e-9;

/** The objective with its gradient and expected Hessian. The point becomes the surface's current one. */
export function measureAt(surface: LikelihoodSurface, point: Float64Array, { etas, samples }: Individual) {
  const gradient = new Float64Array(point.length);
  const hessian = new Float64Array(point.length ** 2);
  const value = runSteps(
    surface,
    surface.sweep(point, { kind: "start", tolerance: TOLERANCE, values: etas, samples }, gradient, hessian),
  );
  surface.accept();
  return { point, value, gradient, hessian };
}

export const curvature = surfaceTask("curvature", ({ surface }, { at, thetas }: CurvatureWork) => {
  const { coordinates } = surface;
  const { point, value, gradient, hessian } = measureAt(surface, coordinates.toPoint(at.estimates), at);
  const size = point.length;
  const slopes = coordinates.slopes(point);
  const axes = axesOf(coordinates, thetas);
  const others = range(size).filter((k) => !axes.includes(k));
  const factor = value < Infinity && cholesky(submatrix(hessian, size, others), others.length);
  const cross = axes.map((k) => new Float64Array(others.map((other) => hessian[k * size + other])));
  const solved = cross.map((row) => row.slice());
  for (const row of solved) factor ? solveInto(row, factor, others.length) : row.fill(Number.NaN);
  const profiled = (i: number, j: number) => hessian[axes[i] * size + axes[j]] - dot(cross[i], solved[j]);
  return {
    result: {
      /** Of the OFV. */
      gradient: axes.map((k) => gradient[k] / slopes[k]),
      /** Fisher's, with all other parameters profiled out. NaN if there is none. */
      information: matrix(axes.length, (i, j) => profiled(i, j) / (2 * slopes[axes[i]] * slopes[axes[j]])),
    },
  };
});

/** The axis of each of these θ, which must be free. */
export const axesOf = (coordinates: Coordinates, thetas: readonly number[]): number[] =>
  thetas.map((index) => coordinates.axes.findIndex(({ slot }) => slot === index));
