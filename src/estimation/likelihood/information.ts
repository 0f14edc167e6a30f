// The expected Hessian of the objective in the model linearised at the modes (Mentré, Mallet & Baccar 1997,
// Biometrika 84:429). Unlike the products of the scores it does not depend on the residuals, so it gives good steps
// from far away and with few subjects.
import { countWork } from "../../numerics/meter.ts";
import type { Conditional } from "./conditional.ts";

export class Information {
  private readonly directions: Float64Array;
  /** A copy of the rows of `directions` that belong to the η, since the factorisation overwrites them. */
  private readonly eta: Float64Array;
  private readonly through: Float64Array;
  private readonly rotated: Float64Array;
  private readonly weights: Float64Array;
  private readonly score: Float64Array;

  constructor(private readonly conditional: Conditional) {
    const { q, slope } = conditional;
    this.directions = new Float64Array(slope.length ** 2);
    this.eta = new Float64Array(q * slope.length);
    this.through = new Float64Array(q);
    this.rotated = new Float64Array(q * q);
    this.weights = new Float64Array(slope.length + q + q * q + 1);
    this.score = new Float64Array(conditional.compiled.isUsed.length);
  }

  /** Adds the subject last measured to the lower triangle of `total`, as a sum of squares of linear forms in the weights. */
  addInto(total: Float64Array, variance: Float64Array): void {
    const { directions: root, weights, rotated } = this;
    const { q, slope, factor } = this.conditional;
    const size = slope.length;
    this.marginalise(variance);
    for (let k = size + q; k < weights.length; k++) weights[k] = 0;
    for (let column = 0; column < size; column++) {
      if (root[column * size + column] === 0) continue;
      for (let e = 0; e < size; e++) weights[e < q ? size - q + e : e - q] = e < column ? 0 : root[e * size + column];
      for (let a = 0; a < q; a++) weights[size + a] = weights[size - q + a];
      this.addSquare(total, 2);
    }

    // With UU′ the information about the mean of η, that about Ω = LL′ is ‖U′ dΩ U‖².
    for (let k = 0; k < size + q; k++) weights[k] = 0;
    for (let b = 0; b < q; b++) {
      for (let i = 0; i < q; i++) {
        let sum = 0;
        for (let k = Math.max(b, i); k < q; k++) sum += factor[k * q + b] * root[k * size + i];
        rotated[b * q + i] = sum;
      }
    }
    for (let i = 0; i < q; i++) {
      for (let j = 0; j <= i; j++) {
        for (let a = 0; a < q; a++) {
          const onI = a < i ? 0 : root[a * size + i];
          const onJ = a < j ? 0 : root[a * size + j];
          for (let b = 0; b <= a; b++)
            weights[size + q + a * q + b] = onI * rotated[b * q + j] + onJ * rotated[b * q + i];
        }
        this.addSquare(total, i === j ? 1 : 2);
      }
    }
  }

  /** Leaves in `directions` a lower triangular root of the information about all directions, with η integrated out. */
  private marginalise(variance: Float64Array): void {
    const { directions: k, through, eta } = this;
    const { q, slope } = this.conditional;
    const size = slope.length;
    this.conditional.informationInto(k, size);
    for (let at = 0; at < eta.length; at++) eta[at] = k[at];
    for (let a = 0; a < size; a++) {
      for (let i = 0; i < q; i++) {
        through[i] = 0;
        for (let j = 0; j < q; j++) through[i] += variance[i * q + j] * eta[j * size + a];
      }
      const scale = k[a * size + a];
      for (let b = 0; b <= a; b++) {
        let sum = k[a * size + b];
        for (let i = 0; i < q; i++) sum -= through[i] * eta[i * size + b];
        for (let c = 0; c < b; c++) sum -= k[a * size + c] * k[b * size + c];
        if (b < a) k[a * size + b] = k[b * size + b] > 0 ? sum / k[b * size + b] : 0;
        else k[a * size + a] = sum > 1e-10 * scale ? Math.sqrt(sum) : 0;
      }
    }
  }

  private addSquare(total: Float64Array, weight: number): void {
    const { score } = this;
    const size = score.length;
    this.conditional.setup.scoreInto(score, 0, this.weights);
    let products = 0;
    for (let i = 0; i < size; i++) {
      const own = weight * score[i];
      if (own === 0) continue;
      for (let j = 0; j <= i; j++) total[i * size + j] += own * score[j];
      products += i + 1;
    }
    countWork(2 * products);
  }
}
