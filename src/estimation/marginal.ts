// A subject's objective at its mode (Wang 2007, J Pharmacokinet Pharmacodyn 34:575), and its exact gradient.
//
//   OFV = 2ℓ + z′z + ln|I + L′JL|,  with J the information of ℓ about η = mean + Lz.
//
// Laplace's method takes J = ∇²ℓ; FOCE takes the expected value of that.
//
// The mode moves with the parameters. By the implicit function theorem that adds λ′∂(L′∇ℓ + z) to each derivative,
// where λ = −(I + L′∇²ℓ L)⁻¹ ∂OFV/∂z, so one solve serves all parameters.
import { invertInto, multiplyInto, solveInto } from "../numerics/linear.ts";
import type { Conditional } from "./conditional.ts";
import { type ModeFinder, NEAR } from "./mode.ts";

/** In conditional standard deviations. The error is half of this times a fourth derivative, in a small part of the gradient. */
const PROBE = 1e-3;

export class Marginal {
  /** ∂OFV by each weighted output of the setup: the estimated constants, the shifts, the means, L and the offset. */
  readonly weights: Float64Array;
  /** The conditional variance of η: NONMEM's ETC. */
  readonly variance: Float64Array;
  /** The squared change of ln|I + L′JL| over one conditional standard deviation: 0 for a linear model. */
  nonlinearity = 0.5;
  private readonly information: Float64Array;
  private readonly root: Float64Array;
  /** JL, (I + L′JL)⁻¹ and L times that. */
  private readonly half: Float64Array;
  private readonly inverse: Float64Array;
  private readonly spread: Float64Array;
  /** ∂ln|I + L′JL| along each direction, and later the whole derivative. */
  private readonly total: Float64Array;
  private readonly lambda: Float64Array;
  private readonly lambdaEta: Float64Array;
  /** One observation's weights on the derivatives of ∂f/∂η and ∂R/∂η. */
  private readonly onG: Float64Array;
  private readonly onD: Float64Array;
  private readonly probe: Float64Array;

  constructor(
    private readonly conditional: Conditional,
    private readonly mode: ModeFinder,
  ) {
    const { q, slope } = conditional;
    this.weights = new Float64Array(slope.length + q + q * q + 1);
    this.weights[this.weights.length - 1] = 1;
    this.variance = new Float64Array(q * q);
    this.information = new Float64Array(q * q);
    this.root = new Float64Array(q * q);
    this.half = new Float64Array(q * q);
    this.inverse = new Float64Array(q * q);
    this.spread = new Float64Array(q * q);
    this.total = new Float64Array(slope.length);
    this.lambda = new Float64Array(q);
    this.lambdaEta = new Float64Array(q);
    this.onG = new Float64Array(q);
    this.onD = new Float64Array(q);
    this.probe = new Float64Array(q);
  }

  /** The objective, after the mode was measured along all directions. */
  evaluate(): number {
    const { conditional, mode, total, lambda, lambdaEta, weights } = this;
    const { q, factor, slope, curvature, jets, width } = conditional;
    const directions = slope.length;
    const { isLaplace } = conditional.compiled;
    let ofv = mode.value + conditional.offset + this.logDeterminant(isLaplace);
    for (let e = 0; e < directions; e++) total[e] = 0;
    if (isLaplace) this.differentiateCurvature();
    else
      for (let j = 0, f = 0; q > 0 && j < conditional.observations; j++, f += 2 * width)
        this.contract(jets, f, this.weigh(jets, f));

    // The last, small Newton step is not taken; its effect is added to first order.
    const reach = mode.decrement < NEAR ? 1 : 0;
    this.nonlinearity = 0;
    for (let a = 0; a < q; a++) {
      let sum = 0;
      for (let k = a; k < q; k++) sum += factor[k * q + a] * total[k];
      lambda[a] = -sum;
      ofv += reach * sum * mode.step[a];
      for (let b = 0; b < q; b++) this.nonlinearity += total[a] * this.variance[a * q + b] * total[b];
    }
    ofv -= reach * mode.decrement;
    solveInto(lambda, mode.root, q);
    for (let a = 0; a < q; a++) {
      lambda[a] += 2 * reach * mode.step[a];
      let sum = 0;
      for (let b = 0; b <= a; b++) sum += factor[a * q + b] * lambda[b];
      lambdaEta[a] = sum;
    }
    for (let e = 0; e < directions; e++) {
      let sum = total[e] + 2 * slope[e];
      for (let a = 0; a < q; a++) sum += lambdaEta[a] * curvature[a * directions + e];
      total[e] = sum;
    }

    for (let a = 0; a < q; a++) {
      weights[directions + a] = total[a];
      for (let b = 0; b <= a; b++) {
        let sum = total[a] * mode.z[b] + slope[a] * lambda[b];
        for (let k = 0; k < q; k++) sum += 2 * this.half[a * q + k] * this.inverse[k * q + b];
        weights[directions + q + a * q + b] = sum;
      }
    }
    if (conditional.compiled.atZero !== "nothing") this.addZeroPoint();
    for (let e = 0; e < directions; e++) weights[e < q ? directions - q + e : e - q] = total[e];
    return ofv;
  }

  /** Makes `variance` that of the linearised model, which under Laplace's method it is not. */
  expect(): void {
    if (this.conditional.compiled.isLaplace) this.logDeterminant(false);
  }

  /**
   * ∂ln|I + L′JL| = tr(C ∂J) for J = ∇²ℓ. With C = Σ uu′ that is the sum of the changes, along each u, of u′∂∇ℓ: so
   * differences of second derivatives give it, at the cost that jets of the third order would have.
   */
  private differentiateCurvature(): void {
    const { conditional, root, total, probe, onG: u } = this;
    const { q, factor, curvature } = conditional;
    const { z } = this.mode;
    const directions = total.length;
    const atMode = conditional.save();
    for (let k = 0; k < q; k++) {
      // Column k of the inverse of the root's transpose.
      for (let a = q - 1; a >= 0; a--) {
        let sum = a === k ? 1 : 0;
        for (let b = a + 1; b < q; b++) sum -= root[b * q + a] * probe[b];
        probe[a] = sum / root[a * q + a];
      }
      for (let a = 0; a < q; a++) {
        u[a] = 0;
        for (let b = 0; b <= a; b++) u[a] += factor[a * q + b] * probe[b];
      }
      for (let a = 0; a < q; a++) probe[a] = z[a] + PROBE * probe[a];
      if (conditional.measure(probe, true) === Infinity) total.fill(Number.NaN);
      for (let a = 0; a < q; a++)
        for (let e = 0; e < directions; e++)
          total[e] += (u[a] * (curvature[a * directions + e] - atMode[a * directions + e])) / PROBE;
    }
    conditional.restore();
  }

  private logDeterminant(isExact: boolean): number {
    const { conditional, root, inverse, spread, variance } = this;
    const { q, factor } = conditional;
    if (!isExact) conditional.informationInto(this.information);
    const stride = isExact ? conditional.slope.length : q;
    if (!this.mode.factorise(root, this.half, isExact ? conditional.curvature : this.information, 0, stride))
      return Number.NaN;
    invertInto(inverse, root, q, this.lambda);
    multiplyInto(spread, factor, inverse, q);
    let determinant = 1;
    for (let a = 0; a < q; a++) {
      determinant *= root[a * q + a];
      for (let b = 0; b < q; b++) {
        let sum = 0;
        for (let k = 0; k <= b; k++) sum += spread[a * q + k] * factor[b * q + k];
        variance[a * q + b] = sum;
      }
    }
    return 2 * Math.log(determinant);
  }

  /** One observation's part in ∂ln|I + L′JL| = tr(C ∂J): sets `onG` and `onD`, and returns the weight on R. */
  private weigh(jets: Float64Array, f: number): number {
    const { variance, onG, onD } = this;
    const { q, width } = this.conditional;
    const v = f + width;
    const w = 1 / jets[v];
    let onR = 0;
    for (let a = 0; a < q; a++) {
      let g = 0;
      let d = 0;
      for (let b = 0; b < q; b++) {
        g += variance[a * q + b] * jets[f + 1 + b];
        d += variance[a * q + b] * jets[v + 1 + b];
      }
      onG[a] = 2 * w * g;
      onD[a] = w * w * d;
      onR -= w * w * (g * jets[f + 1 + a] + w * d * jets[v + 1 + a]);
    }
    return onR;
  }

  private contract(jets: Float64Array, f: number, onR: number): void {
    const { total, onG, onD } = this;
    const { q, width } = this.conditional;
    const directions = total.length;
    const v = f + width;
    for (let e = 0; e < directions; e++) total[e] += onR * jets[v + 1 + e];
    for (let a = 0, pair = 1 + directions; a < q; a++) {
      for (let e = a; e < directions; e++, pair++) {
        total[e] += onG[a] * jets[f + pair] + onD[a] * jets[v + pair];
        if (e > a && e < q) total[a] += onG[e] * jets[f + pair] + onD[e] * jets[v + pair];
      }
    }
  }

  /** FOCE takes R at η = 0, and FO its slopes too. They move with the model's constants, but not with the mean or L. */
  private addZeroPoint(): void {
    const { conditional, onG, lambdaEta } = this;
    const { q, jets, width, dv, eta } = conditional;
    const isLinearised = conditional.compiled.atZero === "model";
    for (let j = 0, f = 0; j < conditional.observations; j++, f += 2 * width) {
      if (!conditional.isGaussian(j)) continue;
      const w = 1 / jets[f + width];
      const weighted = (dv[conditional.first + j] - jets[f]) * w;
      let onR = this.weigh(jets, f) + w - weighted * weighted;
      // The exact curvature also holds −(y − f)∇²f/R.
      for (let a = 0, pair = f + 1 + this.total.length; conditional.compiled.isLaplace && a < q; a++) {
        for (let e = a; e < this.total.length; e++, pair++)
          if (e < q) onR += (e > a ? 2 : 1) * this.variance[a * q + e] * jets[pair] * weighted * w;
      }
      for (let a = 0; a < q; a++) {
        onR += lambdaEta[a] * jets[f + 1 + a] * weighted * w;
        onG[a] = isLinearised ? onG[a] - 2 * weighted * eta[a] : 0;
      }
      this.contract(conditional.atZero, f, onR);
    }
  }
}
