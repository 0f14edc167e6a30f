// The expected Hessian of FREM's normal model of the covariates, as if none were missing. Steps by it are those of the
// EM algorithm. The products of the scores could not serve: 20 covariates have more parameters than most data subjects.
import type { CovariateModel } from "../../model/model.ts";
import { dot } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import type { Coordinates } from "./coordinates.ts";

/** Adds to the lower triangle, along the free parameters on their own scale. */
export function addCovariateInformation(
  hessian: Float64Array,
  { means, factor }: CovariateModel,
  coordinates: Coordinates,
  parameters: Float64Array,
  subjects: number,
): void {
  const size = coordinates.axes.length;
  const axisOf = new Map(coordinates.axes.map(({ slot }, axis) => [slot, axis]));
  // The columns of L⁻¹, whose products are the elements of the precision.
  const rows = factor.map((row) => row.map((index) => parameters[index]));
  const columns = range(factor.length).map((j) => {
    const column: number[] = [];
    for (const [i, row] of rows.entries()) column.push((+(i === j) - dot(column, row)) / row[i]);
    return column;
  });
  const precision = columns.map((a) => columns.map((b) => dot(a, b)));
  const add = (one: number, other: number, value: number) => {
    const [a = -1, b = size] = [axisOf.get(one), axisOf.get(other)];
    if (b <= a) hessian[a * size + b] += 2 * subjects * value;
  };
  const elements = factor.flatMap((row, i) => row.map((index, j) => ({ index, i, j })));
  for (const [i, one] of means.entries()) for (const [k, other] of means.entries()) add(one, other, precision[i][k]);
  for (const { index, i, j } of elements)
    for (const { index: other, i: k, j: l } of elements)
      add(index, other, (j === l ? precision[i][k] : 0) + columns[i][l] * columns[k][j]);
}
