// Coordinates that glide with a subject's conditional distribution. With a fixed quadratic in place of ℓ, that
// distribution is normal, with the precision P = I + L′JL = U′U and the mode b; the coordinates are x = U(z − b).
import { choleskyInto } from "../../numerics/linear.ts";

/** The quadratic, along η plus its shift: where it touches ℓ, and its slope and square curvature J there. */
export interface Quadratic {
  centre: Float64Array;
  slope: Float64Array;
  curvature: Float64Array;
}

export class Glide {
  /** For the point last differentiated: the slope of 2ℓ + z′z along x. Its mean is 0 unless the likelihood has jumps. */
  readonly push: Float64Array;
  private readonly mode: Float64Array;
  /** The quadratic's slope at b. */
  private readonly slope: Float64Array;
  /** JL, U⁻¹ and JLU⁻¹. */
  private readonly half: Float64Array;
  private readonly inverse: Float64Array;
  private readonly lever: Float64Array;
  private readonly vector: Float64Array;
  private readonly square: Float64Array;

  /** `factor` is L. `origin` and `scale` receive −Ub and U. */
  constructor(
    private readonly factor: Float64Array,
    private readonly origin: Float64Array,
    private readonly scale: Float64Array,
  ) {
    [this.push, this.mode, this.slope, this.vector] = Array.from({ length: 4 }, () => origin.slice());
    [this.half, this.inverse, this.lever, this.square] = Array.from({ length: 4 }, () => scale.slice());
  }

  /** `mean` is that of η plus its shift. */
  place({ centre, slope: own, curvature }: Quadratic, mean: Float64Array): void {
    const { factor, origin, scale, mode, slope, half, inverse, lever, square } = this;
    const q = origin.length;
    const last = q * q - 1;
    for (let a = 0; a < q; a++) {
      slope[a] = own[a];
      for (let b = 0; b < q; b++) {
        slope[a] += curvature[a * q + b] * (mean[b] - centre[b]);
        half[a * q + b] = 0;
        for (let k = b; k < q; k++) half[a * q + b] += curvature[a * q + k] * factor[k * q + b];
      }
    }
    // The factorisation runs from the last η to the first, so that U is lower triangular.
    for (let a = 0; a < q; a++) {
      for (let b = a; b < q; b++) {
        let sum = +(a === b);
        for (let k = a; k < q; k++) sum += factor[k * q + a] * half[k * q + b];
        square[last - a * q - b] = sum;
      }
    }
    if (!choleskyInto(square, square, q)) square.fill(Number.NaN);
    for (let a = 0; a < q; a++) {
      for (let b = 0; b <= a; b++) scale[a * q + b] = square[last - b * q - a];
      for (let b = 0; b <= a; b++) {
        let rest = +(a === b);
        for (let k = b; k < a; k++) rest -= scale[a * q + k] * inverse[k * q + b];
        inverse[a * q + b] = rest / scale[a * q + a];
      }
    }
    this.whiten(origin, slope);
    for (let a = 0; a < q; a++) {
      mode[a] = 0;
      for (let b = 0; b <= a; b++) mode[a] -= inverse[a * q + b] * origin[b];
    }
    for (let a = 0; a < q; a++) {
      for (let b = 0; b < q; b++) {
        slope[a] += half[a * q + b] * mode[b];
        lever[a * q + b] = 0;
        for (let k = b; k < q; k++) lever[a * q + b] += half[a * q + k] * inverse[k * q + b];
      }
    }
  }

  /**
   * Writes, from `at` on, the derivatives of 2ℓ + z′z + 2 ln|U| at a fixed x along the mean and L's triangle. `slope` is
   * that of 2ℓ along η. They pass through U by the rule of Murray 2016, arXiv:1602.07527.
   */
  gradientInto(gradient: Float64Array, at: number, x: Float64Array, z: Float64Array, slope: Float64Array): void {
    const { push, mode, inverse, lever, vector: lambda, square } = this;
    const q = z.length;
    this.whiten(push, slope, z);
    for (let a = 0; a < q; a++) {
      lambda[a] = 0;
      for (let b = 0; b <= a; b++) lambda[a] += inverse[a * q + b] * push[b];
    }
    for (let a = 0, k = at + q; a < q; a++) {
      let pull = 0;
      for (let b = 0; b < q; b++) pull += lever[a * q + b] * push[b];
      gradient[at + a] = slope[a] - pull;
      // This row of JLU⁻¹ times 2W, the weight on U⁻ᵀ dP U⁻¹.
      let before = 0;
      let after = pull;
      for (let c = 0; c <= a; c++) {
        const own = lever[a * q + c];
        square[c] = 2 * own - x[c] * after - push[c] * before;
        before += own * x[c];
        after -= own * push[c];
      }
      for (let b = 0; b <= a; b++) {
        let sum = slope[a] * z[b] - this.slope[a] * lambda[b] - pull * mode[b];
        for (let c = 0; c <= b; c++) sum += square[c] * inverse[b * q + c];
        gradient[k++] = sum;
      }
    }
  }

  /** U⁻ᵀ(L′slope + 2z) */
  private whiten(out: Float64Array, slope: Float64Array, z?: Float64Array): void {
    const { factor, scale } = this;
    const q = out.length;
    for (let a = q - 1; a >= 0; a--) {
      let sum = (z ? 2 * z[a] : 0) + factor[a * q + a] * slope[a];
      for (let k = a + 1; k < q; k++) sum += factor[k * q + a] * slope[k] - scale[k * q + a] * out[k];
      out[a] = sum / scale[a * q + a];
    }
  }
}
