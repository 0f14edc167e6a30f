// What Laplace's method needs beyond FOCE: the derivatives of the exact curvature, and a bound on its logarithm.
import { EigenvalueDecomposition, Matrix } from "ml-matrix";
import { choleskyInto } from "../../numerics/linear.ts";
import type { Conditional } from "./conditional.ts";

/** In conditional standard deviations. The error is half of this times a fourth derivative, in a small part of the gradient. */
const PROBE = 1e-3;
/** As a share of the prior's curvature. Below it, the conditional SD of η would be more than twice its prior SD. */
const FLAT = 0.25;

export class Laplace {
  private readonly root: Float64Array;
  private readonly probe: Float64Array;

  constructor(private readonly conditional: Conditional) {
    this.root = new Float64Array(conditional.q ** 2);
    this.probe = new Float64Array(conditional.q);
  }

  /**
   * Where two modes of a subject meet, an eigenvalue λ of its curvature is 0 and the approximation is −∞, which draws
   * any search in. Below `FLAT`, ln λ is therefore continued by a parabola. Returns what that adds, and changes the
   * curvature's `inverse` into the derivative of the bounded logarithm.
   */
  bound(inverse: Float64Array): number {
    const { q } = this.conditional;
    let squares = 0;
    for (let k = 0; k < inverse.length; k++) squares += inverse[k] * inverse[k];
    if (!(squares * FLAT ** 2 > 1 && squares < Infinity)) return 0;
    const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(Matrix.from1DArray(q, q, inverse), {
      assumeSymmetric: true,
    });
    let lift = 0;
    realEigenvalues.forEach((variance, k) => {
      const share = 1 / (variance * FLAT);
      if (!(share > 0 && share < 1)) return;
      lift += (share * share - 1) / 2 - Math.log(share);
      const vector = eigenvectorMatrix.getColumn(k);
      for (let a = 0; a < q; a++)
        for (let b = 0; b < q; b++) inverse[a * q + b] += (share / FLAT - variance) * vector[a] * vector[b];
    });
    return lift;
  }

  /**
   * Adds ∂ln|I + L′JL| = tr(C ∂J) for J = ∇²ℓ at the mode z. With C = Σ uu′ that is the sum of the changes of u′∂∇ℓ
   * along each u: so differences of second derivatives give it, at the cost that jets of the third order would have.
   */
  differentiate(total: Float64Array, z: Float64Array, inverse: Float64Array): void {
    const { conditional, root, probe } = this;
    const { q, factor, curvature, piece } = conditional;
    const directions = total.length;
    const atMode = conditional.save();
    if (!choleskyInto(root, inverse, q)) total.fill(Number.NaN);
    for (let k = 0; k < q; k++) {
      const moved = (length: number) => {
        for (let a = 0; a < q; a++) probe[a] = z[a] + (a < k ? 0 : length * root[a * q + k]);
        return probe;
      };
      // A difference must not span a kink.
      const length = piece && !piece.measure(moved(PROBE)) ? -PROBE : PROBE;
      if (conditional.measure(moved(length), true) === Infinity) total.fill(Number.NaN);
      for (let a = k; a < q; a++) {
        let u = 0;
        for (let b = k; b <= a; b++) u += factor[a * q + b] * root[b * q + k];
        for (let e = 0, at = a * directions; e < directions; e++, at++)
          total[e] += (u * (curvature[at] - atMode[at])) / length;
      }
    }
    conditional.restore();
    piece?.measure(z);
  }
}
