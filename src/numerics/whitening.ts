import { EigenvalueDecomposition } from "ml-matrix";
import { dot, entry, type Triangle } from "./linear.ts";
import { countWork } from "./meter.ts";

/** The largest matrix that is decomposed, since the cost grows with the cube of its size. */
export const MAX_DECORRELATED = 300;

/** The rows of the symmetric A^(−½). A direction without variance is left out. */
export function inverseRoot(covariance: Triangle): number[][] {
  countWork(10 * covariance.length ** 3);
  const square = covariance.map((_, i) => covariance.map((_, j) => entry(covariance, i, j)));
  const { eigenvectorMatrix, realEigenvalues } = new EigenvalueDecomposition(square, { assumeSymmetric: true });
  const half = eigenvectorMatrix
    .to2DArray()
    .map((row) => row.map((x, k) => (realEigenvalues[k] > 0 ? x * realEigenvalues[k] ** -0.25 : 0)));
  return half.map((a) => half.map((b) => dot(a, b)));
}
