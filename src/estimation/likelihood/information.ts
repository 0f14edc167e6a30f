// The expected Hessian of the objective in the model linearised at the modes (Mentré, Mallet & Baccar 1997,
// Biometrika 84:429). Unlike the products of the scores it does not depend on the residuals, so it gives good steps
// from far away and with few subjects.
import { countWork } from "../../numerics/meter.ts";
import { range } from "../../numerics/statistics.ts";
import type { Conditional } from "./conditional.ts";

/** Replaces the lower triangle by a root of the matrix. A direction without information gets a zero column. */
function takeRoot(k: Float64Array, size: number): void {
  countWork((size * size * size) / 4);
  for (let a = 0; a < size; a++) {
    for (let b = 0; b <= a; b++) {
      let sum = k[a * size + b];
      for (let c = 0; c < b; c++) sum -= k[a * size + c] * k[b * size + c];
      if (b < a) k[a * size + b] = k[b * size + b] > 0 ? sum / k[b * size + b] : 0;
      else k[a * size + a] = sum > 1e-10 * Math.abs(k[a * size + a]) ? Math.sqrt(sum) : 0;
    }
  }
}

export class Information {
  /** About all directions, with η integrated out. */
  private readonly directions: Float64Array;
  /** A copy of the rows of `directions` that belong to the η, from before that. */
  private readonly eta: Float64Array;
  private readonly through: Float64Array;
  /** K, the information about the mean of η, then KL and L′KL. */
  private readonly mean: Float64Array;
  private readonly half: Float64Array;
  private readonly rotated: Float64Array;
  /** The row and column of each element of L that lies within a block, and the information about those. */
  private readonly rows: Int32Array;
  private readonly columns: Int32Array;
  private readonly elements: Float64Array;
  private readonly weights: Float64Array;
  private readonly score: Float64Array;

  constructor(private readonly conditional: Conditional) {
    const { q, slope, compiled } = conditional;
    const places = range(q).flatMap((a) => range(a + 1 - compiled.starts[a]).map((back) => [a, a - back]));
    this.directions = new Float64Array(slope.length ** 2);
    this.eta = new Float64Array(q * slope.length);
    this.through = new Float64Array(q);
    this.mean = new Float64Array(q * q);
    this.half = new Float64Array(q * q);
    this.rotated = new Float64Array(q * q);
    this.rows = Int32Array.from(places, ([a]) => a);
    this.columns = Int32Array.from(places, ([, b]) => b);
    this.elements = new Float64Array(places.length ** 2);
    this.weights = new Float64Array(slope.length + q + q * q + 1);
    this.score = new Float64Array(compiled.isUsed.length);
  }

  /** Adds the subject last measured to the lower triangle of `total`, as a sum of squares of linear forms in the weights. */
  addInto(total: Float64Array, variance: Float64Array): void {
    const { directions: root, weights, rows, columns, elements } = this;
    const { q, slope } = this.conditional;
    const [size, count] = [slope.length, rows.length];
    this.marginalise(variance);
    takeRoot(root, size);
    this.informAboutFactor();
    takeRoot(elements, count);
    for (let k = 0; k < count; k++) weights[size + q + rows[k] * q + columns[k]] = 0;
    for (let column = 0; column < size; column++) {
      if (root[column * size + column] === 0) continue;
      for (let e = 0; e < size; e++) weights[e < q ? size - q + e : e - q] = e < column ? 0 : root[e * size + column];
      for (let a = 0; a < q; a++) weights[size + a] = weights[size - q + a];
      this.addSquare(total);
    }
    for (let k = 0; k < size + q; k++) weights[k] = 0;
    for (let column = 0; column < count; column++) {
      for (let k = 0; k < count; k++)
        weights[size + q + rows[k] * q + columns[k]] = k < column ? 0 : elements[k * count + column];
      this.addSquare(total);
    }
  }

  private marginalise(variance: Float64Array): void {
    const { directions: k, through, eta } = this;
    const { q, slope } = this.conditional;
    const size = slope.length;
    this.conditional.informationInto(k, size);
    countWork(q * size * (2 * q + size));
    for (let at = 0; at < eta.length; at++) eta[at] = k[at];
    for (let a = 0; a < size; a++) {
      for (let i = 0; i < q; i++) {
        let sum = 0;
        for (let j = 0; j < q; j++) sum += variance[i * q + j] * eta[j * size + a];
        through[i] = sum;
      }
      // What is left of a direction may be only rounding.
      const least = 1e-10 * k[a * size + a];
      for (let b = 0; b <= a; b++) {
        let sum = k[a * size + b];
        for (let i = 0; i < q; i++) sum -= through[i] * eta[i * size + b];
        k[a * size + b] = b < a || sum > least ? sum : 0;
      }
    }
  }

  /** The information about Ω = LL′ is ½ tr(K dΩ K dΩ). */
  private informAboutFactor(): void {
    const { directions: root, mean: k, half, rotated, rows, columns, elements } = this;
    const { q, slope, factor, compiled } = this.conditional;
    const [size, count] = [slope.length, rows.length];
    for (let a = 0; a < q; a++) {
      for (let b = 0; b <= a; b++) {
        let sum = 0;
        for (let i = 0; i <= b; i++) sum += root[a * size + i] * root[b * size + i];
        k[a * q + b] = sum;
        k[b * q + a] = sum;
      }
    }
    for (let b = 0; b < q; b++) {
      for (let a = 0, end = compiled.ends[b]; a < q; a++) {
        let sum = 0;
        for (let i = b; i < end; i++) sum += k[a * q + i] * factor[i * q + b];
        half[a * q + b] = sum;
      }
    }
    for (let b = 0; b < q; b++) {
      for (let d = 0, end = compiled.ends[b]; d < q; d++) {
        let sum = 0;
        for (let i = b; i < end; i++) sum += factor[i * q + b] * half[i * q + d];
        rotated[b * q + d] = sum;
      }
    }
    for (let i = 0; i < count; i++) {
      for (let j = 0, a = rows[i], b = columns[i]; j <= i; j++) {
        const c = rows[j];
        const d = columns[j];
        elements[i * count + j] = k[a * q + c] * rotated[b * q + d] + half[a * q + d] * half[c * q + b];
      }
    }
  }

  private addSquare(total: Float64Array): void {
    const { score } = this;
    const size = score.length;
    this.conditional.setup.scoreInto(score, 0, this.weights);
    let products = 0;
    for (let i = 0; i < size; i++) {
      const own = 2 * score[i];
      if (own === 0) continue;
      for (let j = 0; j <= i; j++) total[i * size + j] += own * score[j];
      products += i + 1;
    }
    countWork(2 * products);
  }
}
