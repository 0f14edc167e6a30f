// Each subject's last mode, with the quadratic expansion of its ℓ there. Under new parameters the expansion's mode is
// so near the true one that a single measurement often confirms it.
import type { Conditional } from "./conditional.ts";
import type { ModeFinder } from "./mode.ts";

/** In prior standard deviations: further than this the expansion is not trusted. */
const TRUSTED = 3;

export class LastModes {
  /** Per subject: z, η, η with its shift, the estimated constants, the slope along η, and the curvature. */
  readonly data: Float64Array;
  private readonly stride: number;
  private readonly slope: Float64Array;
  private readonly change: Float64Array;

  constructor(
    private readonly conditional: Conditional,
    private readonly mode: ModeFinder,
    private readonly subjects: number,
  ) {
    const { q, slope, curvature } = conditional;
    this.stride = 3 * q + slope.length + curvature.length;
    this.data = new Float64Array(subjects * this.stride);
    this.slope = new Float64Array(q);
    this.change = new Float64Array(slope.length);
  }

  keep(subject: number): void {
    const { data } = this;
    const { q, eta, shift, slope, curvature, setup } = this.conditional;
    const directions = slope.length;
    const at = subject * this.stride;
    for (let a = 0; a < q; a++) {
      data[at + a] = this.mode.z[a];
      data[at + q + a] = eta[a];
      data[at + 2 * q + a] = eta[a] + shift[a];
      data[at + 2 * q + directions + a] = slope[a];
    }
    for (let e = q; e < directions; e++) data[at + 2 * q + e] = setup.values[e - q];
    for (let k = 0; k < curvature.length; k++) data[at + 3 * q + directions + k] = curvature[k];
  }

  recall(subject: number): void {
    const { z } = this.mode;
    for (let a = 0; a < z.length; a++) z[a] = this.data[subject * this.stride + a];
  }

  /** Sets z to the predicted mode. Returns the squared move in conditional standard deviations; ∞ if there is no prediction. */
  predict(subject: number): number {
    const { data, change, slope, mode } = this;
    const { q, mean, shift, factor, setup } = this.conditional;
    const directions = change.length;
    const at = subject * this.stride + 2 * q;
    const curvature = at + q + directions;
    for (let a = 0; a < q; a++) change[a] = mean[a] + shift[a] - data[at + a];
    for (let e = q; e < directions; e++) {
      const now = setup.values[e - q];
      const then = data[at + e];
      // Volumes and variances act through their logarithms, and this is close to then·ln(now/then).
      change[e] = now * then > 0 ? (2 * then * (now - then)) / (now + then) : now - then;
    }
    for (let a = 0; a < q; a++) {
      let sum = data[at + directions + a];
      for (let e = 0; e < directions; e++) sum += data[curvature + a * directions + e] * change[e];
      slope[a] = sum;
    }
    if (!mode.jump(slope, data, curvature, directions)) return Infinity;
    let move = 0;
    for (let a = 0; a < q; a++) {
      for (let b = 0; b <= a; b++) change[a] += factor[a * q + b] * mode.z[b];
      if (
        Math.abs(mode.z[a] - data[at - 2 * q + a]) > TRUSTED &&
        Math.abs(change[a]) > TRUSTED * Math.abs(factor[a * q + a])
      )
        return Infinity;
      move += change[a] * change[a] * Math.abs(data[curvature + a * directions + a]);
    }
    return move;
  }

  /** Every subject's z or η, one subject after the other. */
  extract(what: "z" | "eta"): Float64Array {
    const { q } = this.conditional;
    const values = new Float64Array(this.subjects * q);
    for (let subject = 0; subject < this.subjects; subject++) {
      for (let a = 0; a < q; a++)
        values[subject * q + a] = this.data[subject * this.stride + (what === "z" ? a : q + a)];
    }
    return values;
  }
}
