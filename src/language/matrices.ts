// Small dense matrices whose elements are nodes of a graph. A triangle is a list of its rows.
import { range } from "../numerics/statistics.ts";
import type { Graph, Node } from "./graph.ts";
import { Op } from "./operations.ts";

type Element = (i: number, j: number) => Node;

export const square = (size: number, element: Element): Node[][] =>
  range(size).map((i) => range(size).map((j) => element(i, j)));

/** From the upper triangle. */
export const symmetric = (size: number, element: Element): Node[][] =>
  square(size, (i, j) => element(Math.min(i, j), Math.max(i, j)));

/** NaN from the first pivot that is negative. */
export function choleskyOf(g: Graph, size: number, element: Element): Node[][] {
  const factor: Node[][] = [];
  for (let i = 0; i < size; i++) {
    const row: Node[] = [];
    for (let j = 0; j < i; j++) row.push(g.divide(g.subtract(element(i, j), g.dot(row, factor[j])), factor[j][j]));
    row.push(g.apply(Op.Sqrt, g.subtract(element(i, i), g.dot(row, row))));
    factor.push(row);
  }
  return factor;
}

/** L⁻¹x */
export function whiten(g: Graph, factor: Node[][], x: Node[]): Node[] {
  const solution: Node[] = [];
  for (const [i, row] of factor.entries()) solution.push(g.divide(g.subtract(x[i], g.dot(solution, row)), row[i]));
  return solution;
}

/** (LL′)⁻¹x */
export function solved(g: Graph, factor: Node[][], x: Node[]): Node[] {
  const solution = whiten(g, factor, x);
  for (let i = solution.length - 1; i >= 0; i--) {
    const known = g.sum(solution.slice(i + 1).map((node, k) => g.multiply(factor[i + 1 + k][i], node)));
    solution[i] = g.divide(g.subtract(solution[i], known), factor[i][i]);
  }
  return solution;
}

export const transposed = (rows: Node[][]): Node[][] => rows[0].map((_, j) => rows.map((row) => row[j]));

export const times = (g: Graph, rows: Node[][], x: Node[]): Node[] => rows.map((row) => g.dot(row, x));

export function productOf(g: Graph, left: Node[][], right: Node[][]): Node[][] {
  const columns = transposed(right);
  return left.map((row) => times(g, columns, row));
}
