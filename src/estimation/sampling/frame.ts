// The coordinates x in which a subject's sample stands still while the parameters move: x = origin + scale·z, with z
// standard normal.
//
// Where the data say much about each η, the coordinates are the individual parameters: η plus its shift. A new typical
// value or Ω then only reweights the points, and no derivative of the kinetics is needed. Where they say little about
// one, as when a variance vanishes, the noise of those weights would hide what they do say, so the coordinates glide.
// These are the centred and partly non-centred forms of Papaspiliopoulos, Roberts & Sköld 2007, Stat Sci 22:59.
import type { Conditional } from "../likelihood/conditional.ts";
import { Glide, type Quadratic } from "./glide.ts";
import type { PointLikelihood } from "./point-likelihood.ts";

export class Frame {
  readonly q: number;
  /** The number of estimated constants. */
  readonly constants: number;
  glides = false;
  readonly glide: Glide;
  readonly origin: Float64Array;
  readonly scale: Float64Array;
  /** Ω's factor with a positive diagonal, and the sign by which each column was multiplied for that. */
  readonly factor: Float64Array;
  readonly signs: Float64Array;
  /** All that the subject's OFV depends on: the estimated constants, the mean of η plus its shift, and the factor's triangle. */
  readonly inputs: Float64Array;
  private readonly weights: Float64Array;

  constructor(readonly conditional: Conditional) {
    const { q, compiled } = conditional;
    this.q = q;
    this.constants = compiled.directions - q;
    this.origin = new Float64Array(q);
    this.scale = new Float64Array(q * q);
    this.factor = new Float64Array(q * q);
    this.glide = new Glide(this.factor, this.origin, this.scale);
    this.signs = new Float64Array(q);
    this.inputs = new Float64Array(this.constants + (q * (q + 3)) / 2);
    this.weights = new Float64Array(this.constants + 2 * q + q * q + 1);
  }

  enter(subject: number): void {
    const { q, conditional, constants, inputs, signs } = this;
    conditional.enter(subject);
    const { mean, factor, setup } = conditional;
    for (let k = 0; k < constants; k++) inputs[k] = setup.values[k];
    for (let a = 0, at = constants + q; a < q; a++) {
      signs[a] = factor[a * q + a] < 0 ? -1 : 1;
      inputs[constants + a] = mean[a] + this.shiftOf(a);
      for (let b = 0; b <= a; b++) inputs[at++] = this.factor[a * q + b] = factor[a * q + b] * signs[b];
    }
  }

  /** A typical value of 0 has no logarithm, and leaves its η without an effect. */
  shiftOf(a: number): number {
    const shift = this.conditional.shift[a];
    return Number.isFinite(shift) ? shift : 0;
  }

  /** With a quadratic in place of ℓ, the coordinates glide. */
  choose(quadratic?: Quadratic): void {
    const mean = this.inputs.subarray(this.constants, this.constants + this.q);
    this.glides = !!quadratic;
    this.origin.set(mean);
    this.scale.set(this.factor);
    if (quadratic) this.glide.place(quadratic, mean);
  }

  /** Writes the z of a point, and returns z′z. */
  standardise(z: Float64Array, x: Float64Array): number {
    const { q, origin, scale } = this;
    let squares = 0;
    for (let a = 0; a < q; a++) {
      let rest = x[a] - origin[a];
      for (let b = 0; b < a; b++) rest -= scale[a * q + b] * z[b];
      z[a] = rest / scale[a * q + a];
      squares += z[a] * z[a];
    }
    return squares;
  }

  etaInto(eta: Float64Array, at: number, z: Float64Array): void {
    const { q, factor } = this;
    const { mean } = this.conditional;
    for (let a = 0; a < q; a++) {
      let sum = mean[a];
      for (let b = 0; b <= a; b++) sum += factor[a * q + b] * z[b];
      eta[at + a] = sum;
    }
  }

  /** Writes the derivatives of 2ℓ + z′z + 2 ln|scale| along the `inputs`, at a fixed x. `pull` is scratch. */
  gradientInto(
    gradient: Float64Array,
    x: Float64Array,
    z: Float64Array,
    model: PointLikelihood,
    pull: Float64Array,
  ): void {
    const { q, constants, factor } = this;
    for (let k = 0; k < constants; k++) gradient[k] = model.slope[k];
    if (this.glides) {
      this.glide.gradientInto(gradient, constants, x, z, model.etaSlope);
      return;
    }
    for (let a = 0; a < q; a++) pull[a] = 2 * z[a];
    for (let a = q - 1; a >= 0; a--) {
      const inverse = 1 / factor[a * q + a];
      const onMean = -pull[a] * inverse;
      const row = constants + q + ((a * (a + 1)) >> 1);
      gradient[constants + a] = onMean;
      gradient[row + a] = onMean * z[a] + 2 * inverse;
      for (let b = 0; b < a; b++) {
        gradient[row + b] = onMean * z[b];
        pull[b] += onMean * factor[a * q + b];
      }
    }
  }

  /** Carries a gradient along the `inputs` back to the free parameters. */
  scoreInto(scores: Float64Array, at: number, gradient: Float64Array): void {
    const { q, constants, weights, signs } = this;
    for (let k = 0; k < constants + q; k++) weights[k] = gradient[k];
    for (let a = 0, k = constants + q; a < q; a++) {
      weights[constants + q + a] = gradient[constants + a];
      for (let b = 0; b <= a; b++) weights[constants + 2 * q + a * q + b] = gradient[k++] * signs[b];
    }
    weights[weights.length - 1] = 1;
    this.conditional.setup.scoreInto(scores, at, weights);
  }
}
