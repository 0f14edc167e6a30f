// A subject's objective at its mode (Wang 2007, J Pharmacokinet Pharmacodyn 34:575), and its exact gradient.
//
//   OFV = 2ℓ + z′z + ln|I + L′JL|,  with J the information of ℓ about η = mean + Lz.
//
// Laplace's method takes J = ∇²ℓ; FOCE takes the expected value of that.
//
// The mode moves with the parameters. By the implicit function theorem that adds λ′∂(L′∇ℓ + z) to each derivative,
// where λ = −(I + L′∇²ℓ L)⁻¹ ∂OFV/∂z, so one solve serves all parameters.
import { invertInto, solveInto } from "../../numerics/linear.ts";
import { pairsOf } from "../../prediction/jets.ts";
import type { Conditional } from "./conditional.ts";
import { Laplace } from "./laplace.ts";
import { type ModeFinder, NEAR } from "./mode.ts";

export class Marginal {
  /** ∂OFV by each weighted output of the setup: the estimated constants, the shifts, the means, L and the offset. */
  readonly weights: Float64Array;
  /** The conditional variance of η: NONMEM's ETC. */
  readonly variance: Float64Array;
  /** The squared change of ln|I + L′JL| over one conditional standard deviation: 0 for a linear model. */
  nonlinearity = 0.5;
  /** What was added to the objective to keep a search from a singularity of Laplace's approximation. */
  lift = 0.5;
  private readonly information: Float64Array;
  private readonly root: Float64Array;
  /** JL, (I + L′JL)⁻¹ and one row of L times that. */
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

  private readonly laplace?: Laplace;

  constructor(
    readonly conditional: Conditional,
    readonly mode: ModeFinder,
  ) {
    const { q, slope } = conditional;
    this.weights = new Float64Array(slope.length + q + q * q + 1);
    this.weights[this.weights.length - 1] = 1;
    this.variance = new Float64Array(q * q);
    this.information = new Float64Array(q * q);
    this.root = new Float64Array(q * q);
    this.half = new Float64Array(q * q);
    this.inverse = new Float64Array(q * q);
    this.spread = new Float64Array(q);
    this.total = new Float64Array(slope.length);
    this.lambda = new Float64Array(q);
    this.lambdaEta = new Float64Array(q);
    this.onG = new Float64Array(q);
    this.onD = new Float64Array(q);
    if (conditional.compiled.isLaplace) this.laplace = new Laplace(conditional);
  }

  /** The objective, after the mode was measured along all directions. */
  evaluate(): number {
    const { conditional, mode, laplace, total, lambda, lambdaEta, weights } = this;
    const { q, factor, slope, curvature, jets, piece } = conditional;
    const directions = slope.length;
    let ofv = this.value();
    for (let e = 0; e < directions; e++) total[e] = 0;
    if (laplace) laplace.differentiate(total, mode.z, this.inverse);
    else for (let j = 0; q > 0 && j < conditional.observations; j++) this.contract(jets, j, this.weigh(jets, j));
    if (!laplace) conditional.groups?.addContraction(conditional, this.variance, total);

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
    // A mode on a kink moves along it, and with it.
    if (piece?.walls.length) piece.addForces(total, piece.project(lambda));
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
      for (let b = conditional.compiled.starts[a]; b <= a; b++) {
        let sum = total[a] * mode.z[b] + slope[a] * lambda[b];
        for (let k = 0; k < q; k++) sum += 2 * this.half[a * q + k] * this.inverse[k * q + b];
        weights[directions + q + a * q + b] = sum;
      }
    }
    if (conditional.compiled.atZero !== "nothing") this.addZeroPoint();
    for (let e = 0; e < directions; e++) weights[e < q ? directions - q + e : e - q] = total[e];
    return ofv;
  }

  /** The objective alone, for which the derivatives along η suffice. */
  value(): number {
    return this.mode.value + this.conditional.offset + this.logDeterminant(this.laplace);
  }

  /** Makes `variance` that of the linearised model, which under Laplace's method it is not. */
  expected(): Float64Array {
    if (this.laplace) this.logDeterminant();
    return this.variance;
  }

  private logDeterminant(laplace?: Laplace): number {
    const { conditional, root, inverse, spread, variance } = this;
    const { q, factor } = conditional;
    if (!laplace) conditional.informationInto(this.information);
    const stride = laplace ? conditional.slope.length : q;
    if (!this.mode.factorise(root, this.half, laplace ? conditional.curvature : this.information, 0, stride))
      return Number.NaN;
    invertInto(inverse, root, q, this.lambda);
    this.lift = laplace?.bound(inverse) ?? 0;
    const { starts } = conditional.compiled;
    let determinant = 1;
    for (let a = 0; a < q; a++) {
      determinant *= root[a * q + a];
      for (let b = 0, start = starts[a]; b <= a; b++) {
        let sum = 0;
        for (let k = start; k <= a; k++) sum += factor[a * q + k] * inverse[k * q + b];
        spread[b] = sum;
      }
      for (let b = 0; b <= a; b++) {
        let sum = 0;
        for (let k = starts[b]; k <= b; k++) sum += spread[k] * factor[b * q + k];
        variance[a * q + b] = sum;
        variance[b * q + a] = sum;
      }
    }
    return 2 * Math.log(determinant) + this.lift;
  }

  /** One observation's part in ∂ln|I + L′JL| = tr(C ∂J): sets `onG` and `onD`, and returns the weight on R. */
  private weigh(jets: Float64Array, observation: number): number {
    const { variance, onG, onD } = this;
    const { q, width } = this.conditional;
    const acting = this.conditional.actingOn(observation);
    const etas = acting.length + q - this.total.length;
    const f = 2 * observation * width;
    const v = f + width;
    const w = 1 / jets[v];
    let onR = 0;
    // Two rows at once share most of their reading. The last of an odd number is taken twice.
    for (let i = 0; i < etas; i += 2) {
      const a = acting[i];
      const c = acting[Math.min(i + 1, etas - 1)];
      let [ga, da, gc, dc] = [0, 0, 0, 0];
      for (let k = 0, rowA = a * q, rowC = c * q, ofF = f + 1, ofR = v + 1; k < etas; k++) {
        const b = acting[k];
        const g = jets[ofF + b];
        const d = jets[ofR + b];
        const x = variance[rowA + b];
        const y = variance[rowC + b];
        ga += x * g;
        da += x * d;
        gc += y * g;
        dc += y * d;
      }
      onG[a] = 2 * w * ga;
      onD[a] = w * w * da;
      onG[c] = 2 * w * gc;
      onD[c] = w * w * dc;
    }
    for (let i = 0; i < etas; i++) {
      const a = acting[i];
      onR -= w * (0.5 * onG[a] * jets[f + 1 + a] + onD[a] * jets[v + 1 + a]);
    }
    return onR;
  }

  private contract(jets: Float64Array, observation: number, onR: number): void {
    const { total, onG, onD } = this;
    const { q, width } = this.conditional;
    const directions = total.length;
    const acting = this.conditional.actingOn(observation);
    const etas = acting.length + q - directions;
    const f = 2 * observation * width;
    const v = f + width;
    for (let e = 0; e < directions; e++) total[e] += onR * jets[v + 1 + e];
    for (let i = 0; i < etas; i++) {
      const a = acting[i];
      const g = onG[a];
      const d = onD[a];
      let sum = 0;
      for (let k = i, pairs = f + pairsOf(a, directions); k < acting.length; k++) {
        const e = acting[k];
        const ofF = jets[pairs + e];
        const ofR = jets[pairs + e + width];
        total[e] += g * ofF + d * ofR;
        if (k > i && k < etas) sum += onG[e] * ofF + onD[e] * ofR;
      }
      total[a] += sum;
    }
  }

  /** FOCE takes R at η = 0, and FO its slopes too. They move with the model's constants, but not with the mean or L. */
  private addZeroPoint(): void {
    const { conditional, onG } = this;
    const { q, jets, width, dv, eta, atZero } = conditional;
    const isLinearised = conditional.compiled.atZero === "model";
    for (let j = 0, f = 0; j < conditional.observations; j++, f += 2 * width) {
      if (!conditional.isGaussian(j)) continue;
      const w = 1 / jets[f + width];
      const weighted = (dv[conditional.first + j] - jets[f]) * w;
      const onR = this.weigh(jets, j) + w + (this.pullOf(j) * w - weighted) * weighted;
      for (let a = 0; a < q; a++) onG[a] = isLinearised ? onG[a] - 2 * weighted * eta[a] : 0;
      this.contract(atZero.jets, j, onR);
      conditional.interaction?.addOnFactor(j, atZero.width, conditional.factor, onR, this.weights);
    }
    const pullOf = (j: number) => this.pullOf(j);
    conditional.groups?.addZeroPoint(atZero, conditional, conditional.residuals(), this.variance, pullOf, this.total);
  }

  /** How R⁻¹(y − f) of one observation acts on the objective: through the mode, and in the exact curvature through ∇²f. */
  private pullOf(observation: number): number {
    const { q, jets, width } = this.conditional;
    const directions = this.total.length;
    const f = 2 * observation * width;
    let pull = 0;
    for (let a = 0, pair = f + 1 + directions; a < q; pair += directions - a, a++) {
      pull += this.lambdaEta[a] * jets[f + 1 + a];
      for (let b = a; this.laplace && b < q; b++)
        pull += (b > a ? 2 : 1) * this.variance[a * q + b] * jets[pair + b - a];
    }
    return pull;
  }
}
