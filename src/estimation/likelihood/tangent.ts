// A subject's jets, to first order in η, around its mode. Where only Ω and the typical values move a little, as they do
// in the covariance step, this stands in for the model: it takes one prediction for each η, however large Ω is.
import type { Conditional } from "./conditional.ts";

export class Tangent {
  /** The jets at the mode, then their slope along each η. */
  private readonly jets: Float64Array;
  private readonly centre: Float64Array;

  constructor(private readonly conditional: Conditional) {
    this.jets = new Float64Array((1 + conditional.q) * conditional.jets.length);
    this.centre = new Float64Array(conditional.q);
  }

  /** Call with the mode just measured. `share` is the step, in conditional standard deviations. */
  fit(variance: Float64Array, share: number): boolean {
    const { conditional, jets, centre } = this;
    const { q, eta, shift } = conditional;
    const size = 2 * conditional.observations * conditional.width;
    jets.set(conditional.jets.subarray(0, size));
    for (let a = 0; a < q; a++) {
      const step = share * Math.sqrt(variance[a * q + a]);
      if (!(step > 1e-9)) return false;
      centre[a] = eta[a] + shift[a];
      conditional.predictAt(eta.with(a, eta[a] + step));
      for (let k = 0; k < size; k++) jets[(1 + a) * size + k] = (conditional.jets[k] - jets[k]) / step;
    }
    return true;
  }

  predict(): void {
    const { jets, centre } = this;
    const { q, eta, shift, observations, width, jets: out } = this.conditional;
    const size = 2 * observations * width;
    for (let k = 0; k < size; k++) out[k] = jets[k];
    for (let a = 0; a < q; a++) {
      const move = eta[a] + shift[a] - centre[a];
      for (let k = 0, at = (1 + a) * size; k < size; k++) out[k] += move * jets[at + k];
    }
  }
}
