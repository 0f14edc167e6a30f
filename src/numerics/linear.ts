// Dense square matrices, row by row in one array. The `Into` functions allocate nothing.
import { countWork } from "./meter.ts";

const SLAB = 8192;
let slab = { buffer: new ArrayBuffer(0), left: 0 };

/**
 * For working arrays that are dropped with their fit. A buffer of its own costs a small array ten times as much, but
 * one that was kept would keep its whole slab.
 */
export function workingArray(length: number): Float64Array {
  if (length > SLAB / 4) return new Float64Array(length);
  if (length > slab.left) slab = { buffer: new ArrayBuffer(8 * SLAB), left: SLAB };
  slab.left -= length;
  return new Float64Array(slab.buffer, 8 * slab.left, length);
}

/** Writes the lower Cholesky factor, reading only the lower triangle. False if `a` is not positive definite. */
export function choleskyInto(factor: Float64Array, a: Float64Array, n: number): boolean {
  countWork((n * n * n) / 4);
  // Column by column, and two rows at once, so that no sum waits for another.
  for (let j = 0, own = 0; j < n; j++, own += n) {
    let square = a[own + j];
    for (let k = 0; k < j; k++) square -= factor[own + k] * factor[own + k];
    if (!(square > 0 && square < Infinity)) return false;
    const pivot = Math.sqrt(square);
    factor[own + j] = pivot;
    for (let i = j + 1; i < n; i += 2) {
      const row = i * n;
      const next = i + 1 < n ? row + n : row;
      let sum = a[row + j];
      let nextSum = a[next + j];
      for (let k = 0; k < j; k++) {
        const shared = factor[own + k];
        sum -= factor[row + k] * shared;
        nextSum -= factor[next + k] * shared;
      }
      factor[row + j] = sum / pivot;
      factor[next + j] = nextSum / pivot;
    }
  }
  return true;
}

export function cholesky(a: Float64Array, n: number): Float64Array | undefined {
  const factor = new Float64Array(n * n);
  return choleskyInto(factor, a, n) ? factor : undefined;
}

/** Replaces `x` by (LL′)⁻¹x. */
export function solveInto(x: Float64Array, factor: Float64Array, n: number): void {
  countWork(2 * n * n);
  for (let i = 0; i < n; i++) {
    let sum = x[i];
    for (let k = 0; k < i; k++) sum -= factor[i * n + k] * x[k];
    x[i] = sum / factor[i * n + i];
  }
  for (let i = n - 1; i >= 0; i--) {
    let sum = x[i];
    for (let k = i + 1; k < n; k++) sum -= factor[k * n + i] * x[k];
    x[i] = sum / factor[i * n + i];
  }
}

/** (LL′)⁻¹, a column at a time. Of each, only the part from the diagonal down is solved for. */
export function invertInto(inverse: Float64Array, factor: Float64Array, n: number, column: Float64Array): void {
  countWork(n * n * (n + 4));
  for (let j = 0; j < n; j++) {
    for (let i = j; i < n; i++) {
      let sum = i === j ? 1 : 0;
      for (let k = j; k < i; k++) sum -= factor[i * n + k] * column[k];
      column[i] = sum / factor[i * n + i];
    }
    for (let i = n - 1; i >= j; i--) {
      let sum = column[i];
      for (let k = i + 1; k < n; k++) sum -= factor[k * n + i] * column[k];
      column[i] = sum / factor[i * n + i];
      inverse[i * n + j] = column[i];
      inverse[j * n + i] = column[i];
    }
  }
}

/** The inverse of a positive definite matrix; undefined for any other. */
export function inverse(a: Float64Array, n: number): Float64Array | undefined {
  const factor = cholesky(a, n);
  if (!factor) return undefined;
  const result = new Float64Array(n * n);
  invertInto(result, factor, n, new Float64Array(n));
  return result;
}

export function lowerInverse(lower: Float64Array, n: number): Float64Array {
  const result = new Float64Array(n * n);
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = +(i === j);
      for (let k = j; k < i; k++) rest -= lower[i * n + k] * result[k * n + j];
      result[i * n + j] = rest / lower[i * n + i];
    }
  }
  return result;
}

export function multiply(a: Float64Array, b: Float64Array, n: number): Float64Array {
  countWork(2 * n * n * n);
  const product = new Float64Array(n * n);
  for (let i = 0; i < n; i++) {
    for (let k = 0; k < n; k++) {
      const factor = a[i * n + k];
      for (let j = 0; j < n; j++) product[i * n + j] += factor * b[k * n + j];
    }
  }
  return product;
}

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let k = 0; k < a.length; k++) sum += a[k] * b[k];
  return sum;
}

export function difference(a: Float64Array, b: Float64Array): Float64Array {
  const result = new Float64Array(a.length);
  for (let k = 0; k < a.length; k++) result[k] = a[k] - b[k];
  return result;
}

export function times(a: Float64Array, x: Float64Array): Float64Array {
  const n = x.length;
  const product = new Float64Array(n);
  for (let i = 0; i < n; i++) for (let k = 0; k < n; k++) product[i] += a[i * n + k] * x[k];
  return product;
}

export function matrix(n: number, element: (i: number, j: number) => number): Float64Array {
  const result = new Float64Array(n * n);
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) result[i * n + j] = element(i, j);
  return result;
}

export function submatrix(a: Float64Array, n: number, kept: readonly number[]): Float64Array {
  return matrix(kept.length, (i, j) => a[kept[i] * n + kept[j]]);
}

/** A symmetric matrix as the rows of its lower triangle, as NONMEM prints it. */
export type Triangle = number[][];

export function triangle(n: number, element: (i: number, j: number) => number): Triangle {
  const rows: Triangle = [];
  for (let i = 0; i < n; i++) {
    const row: number[] = [];
    for (let j = 0; j <= i; j++) row.push(element(i, j));
    rows.push(row);
  }
  return rows;
}

export const entry = (rows: Triangle, i: number, j: number): number => (j <= i ? rows[i][j] : rows[j][i]);

/** Cholesky factor of a semi-definite matrix: a direction without variance gets a zero column. */
export function semidefiniteFactor(rows: Triangle): Triangle {
  const factor = rows.map((row) => row.slice());
  factor.forEach((row, i) => {
    for (let j = 0; j <= i; j++) {
      for (let k = 0; k < j; k++) row[j] -= row[k] * factor[j][k];
      if (j === i) row[j] = Math.sqrt(Math.max(row[j], 0));
      else row[j] = factor[j][j] > 0 ? row[j] / factor[j][j] : 0;
    }
  });
  return factor;
}

/** LL′ of a lower triangular L. */
export const gram = (factor: Triangle): Triangle => triangle(factor.length, (i, j) => dot(factor[j], factor[i]));

export function isPositiveDefinite(rows: Triangle): boolean {
  const square = matrix(rows.length, (i, j) => entry(rows, i, j));
  return cholesky(square, rows.length) !== undefined;
}
