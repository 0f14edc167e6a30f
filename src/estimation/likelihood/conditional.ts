// One subject's likelihood given η: ℓ = ½ Σ [ln R + (y − f)²/R], with its derivatives. Where the model gives a
// record's likelihood itself, −2 ln of that stands in place of the bracket.

import type { Dataset } from "../../data/dataset.ts";
import { workingArray } from "../../numerics/linear.ts";
import { countWork } from "../../numerics/meter.ts";
import { NO_VARIANCE } from "../../prediction/contribution.ts";
import { jetWidth, pairsOf } from "../../prediction/jets.ts";
import { MAX_WORK } from "../../prediction/pass-limit.ts";
import { Predictor } from "../../prediction/predictor.ts";
import type { Routing } from "../../prediction/routes.ts";
import { Setup } from "../../prediction/setup.ts";
import type { Compiled } from "./compiled.ts";
import { Groups, type Whitened } from "./groups.ts";
import { Interaction } from "./interaction.ts";
import { Piece } from "./piece.ts";

/** Of the square of an observation's slope in the information. */
const weightOf = (variance: number) => (variance === NO_VARIANCE ? 0.25 : 1 / variance);

export class Conditional implements Whitened {
  readonly q: number;
  readonly setup: Setup;
  /** The subject's η = mean + factor·z. The typical values enter the model as `shift` added to η. */
  readonly mean: Float64Array;
  readonly factor: Float64Array;
  readonly shift: Float64Array;
  offset = 0.5;
  observations = 0;

  /** The state of the last `measure`. For each observation, the jet of f and then that of R. */
  readonly eta: Float64Array;
  readonly jets: Float64Array;
  isFull = false;
  directions = 0;
  width = 0;
  /** ∂ℓ/∂e, and ∂²ℓ/∂η_a∂e in rows of `compiled.directions` from the diagonal on. */
  readonly slope: Float64Array;
  readonly curvature: Float64Array;
  /** Σ (y − f)²/R, and the number of its terms. */
  squares = 0.5;
  gaussian = 0;

  /** The full jets at η = 0, where FO and FOCE take the variance. */
  readonly atZero: Whitened;
  /** With groups, DV and the jets are whitened, and `pairs` holds the jets of the covariances. */
  readonly groups?: Groups;
  readonly pairs: Float64Array;
  readonly interaction?: Interaction;
  readonly dv: Float64Array;
  first = 0;
  /** An approximation that, while it is set, writes the full jets in place of the model. */
  standIn: { predict(): void } | undefined = undefined;
  /** Where a lag or a duration puts kinks into ℓ: the smooth piece in which a mode is sought. */
  readonly piece?: Piece;
  subject = 0;
  /** The search for a mode gives up once `work` passes this. */
  private lastWork = 0.5;
  private saved?: { parts: Float64Array[]; squares: number };
  /** Of every observation. They depend on the data alone, and are the highest until they have been seen. */
  private readonly levels?: Uint8Array;
  private readonly inner: Predictor;
  private readonly full: Predictor;
  private readonly fullWidth: number;
  private readonly innerWidth: number;

  constructor(
    readonly compiled: Compiled,
    readonly dataset: Dataset,
    routing: Routing,
    constants: readonly number[],
  ) {
    const q = compiled.activeEtas.length;
    this.q = q;
    this.dv = compiled.loadings ? dataset.dv.slice() : dataset.dv;
    this.setup = new Setup(compiled.setup, dataset, constants);
    const top = compiled.acting.length - 1;
    this.levels = top ? new Uint8Array(dataset.dv.length).fill(top) : undefined;
    const binding = { dataset, routing, wanted: dataset.observed, levels: this.levels };
    this.inner = new Predictor(compiled.inner, binding);
    this.full = new Predictor(compiled.full, binding);
    this.innerWidth = jetWidth(compiled.isRough ? 0 : q, q);
    this.fullWidth = jetWidth(q, compiled.directions);
    let most = 0;
    for (let subject = 0; subject < dataset.subjects; subject++) most = Math.max(most, dataset.observationsOf(subject));
    this.jets = workingArray(2 * most * this.fullWidth);
    if (compiled.loadings) this.groups = new Groups(dataset, q, compiled.loadings, most * this.fullWidth);
    if (compiled.interacting) this.interaction = new Interaction(q, compiled.interacting, most * this.fullWidth);
    this.pairs = new Float64Array((this.groups?.mostPairs ?? 0) * this.fullWidth);
    const jets = new Float64Array(compiled.atZero === "nothing" ? 0 : this.jets.length);
    this.atZero = { jets, pairs: this.pairs.slice(), width: this.fullWidth, directions: compiled.directions };
    this.mean = new Float64Array(q);
    this.factor = new Float64Array(q * q);
    this.shift = new Float64Array(q);
    this.eta = new Float64Array(q);
    this.slope = new Float64Array(compiled.directions);
    this.curvature = new Float64Array(q * compiled.directions);
    if (compiled.delays) this.piece = new Piece(this, compiled.delays, routing);
  }

  get work(): number {
    return this.setup.work + this.inner.work + this.full.work + (this.piece?.work ?? 0);
  }

  enter(subject: number): void {
    const { q, setup, compiled } = this;
    setup.enter(subject);
    const { values } = setup;
    const at = compiled.full.givenCount;
    for (let a = 0; a < q; a++) {
      this.shift[a] = values[at + a];
      this.mean[a] = values[at + q + a];
    }
    for (let k = 0; k < q * q; k++) this.factor[k] = values[at + 2 * q + k];
    this.offset = values[values.length - 1];
    this.subject = subject;
    this.lastWork = this.work + MAX_WORK.subject;
    this.first = this.dataset.observationStarts[subject];
    this.observations = this.dataset.observationsOf(subject);
    if (compiled.atZero !== "nothing") this.predictInto(this.atZero, this.full, this.eta.fill(0));
  }

  /** Sets the last measurement aside until `restore`, and returns its curvature. */
  save(): Float64Array {
    this.saved = { parts: this.measured().map((part) => part.slice()), squares: this.squares };
    return this.saved.parts[0];
  }

  restore(): void {
    if (!this.saved) return;
    for (const [k, part] of this.measured().entries()) part.set(this.saved.parts[k]);
    this.squares = this.saved.squares;
  }

  private measured(): Float64Array[] {
    return [
      this.curvature,
      this.slope,
      this.eta,
      this.jets.subarray(0, 2 * this.observations * this.width),
      ...(this.groups ? [this.pairs, this.dv.subarray(this.first, this.first + this.observations)] : []),
    ];
  }

  /** Where this is false, the observation's first jet is of −2 ln of its likelihood, and it has no second. */
  isGaussian(observation: number): boolean {
    return this.jets[(2 * observation + 1) * this.width] !== NO_VARIANCE;
  }

  /** The directions along which an observation can have derivatives: some of the η, and then all the constants. */
  actingOn(observation: number): Int32Array {
    return this.compiled.acting[this.levels ? this.levels[this.first + observation] : 0];
  }

  /** Returns 2ℓ + z′z, which the mode minimises; ∞ where it is not defined. */
  measure(z: Float64Array, allDirections: boolean): number {
    const { q, eta, factor, compiled } = this;
    if (this.work > this.lastWork) return Infinity;
    let penalty = 0;
    for (let a = 0; a < q; a++) {
      let value = this.mean[a];
      for (let b = 0; b <= a; b++) value += factor[a * q + b] * z[b];
      eta[a] = value;
      penalty += z[a] * z[a];
    }
    this.isFull = allDirections || this.standIn !== undefined || compiled.inner === compiled.full;
    this.directions = this.isFull ? compiled.directions : q;
    this.width = this.isFull ? this.fullWidth : this.innerWidth;
    if (this.standIn) this.standIn.predict();
    else if (compiled.atZero === "model") this.linearise();
    else this.predictInto(this, allDirections ? this.full : this.inner, eta);
    if (compiled.atZero !== "nothing") this.freezeVariance();
    // The sums over the observations, and the factorisation that follows each measurement.
    countWork(200 + this.observations * (20 + 6 * q * this.directions) + 2 * q * q * q);
    const value = this.accumulate() + penalty;
    return Number.isFinite(value) ? value : Infinity;
  }

  /**
   * Writes Σ [gg′/R + ½ dd′/R²] with g = ∂f/∂η and d = ∂R/∂η: the expected value of ∂²ℓ/∂η∂η′. A larger `size` takes in
   * the directions that follow the η. A likelihood adds the square of its slope, which has the same expectation.
   */
  informationInto(information: Float64Array, size = this.q, onD = 0.5): void {
    for (let k = 0; k < size * size; k++) information[k] = 0;
    this.addInformation(information, size, size, onD);
    for (let a = 1; a < size; a++) for (let b = 0; b < a; b++) information[a * size + b] = information[b * size + a];
    if (onD) this.groups?.addInformation(this, information, size);
  }

  /** To the upper triangle. Two observations are taken at once, which halves the passes over it. */
  private addInformation(target: Float64Array, size: number, stride: number, onD: number): void {
    const { jets, width, observations } = this;
    for (let j = 0; j < observations; j += 2) {
      const next = Math.min(j + 1, observations - 1);
      const f = 2 * j * width + 1;
      const v = f + width;
      const nextF = 2 * next * width + 1;
      const nextV = nextF + width;
      const w = weightOf(jets[v - 1]);
      const nextW = next > j ? weightOf(jets[nextV - 1]) : 0;
      // No level is below the one before it.
      const acting = this.actingOn(next);
      for (let i = 0, count = acting.length + size - this.slope.length; i < count; i++) {
        const a = acting[i];
        const g = w * jets[f + a];
        const d = onD * w * w * jets[v + a];
        const nextG = nextW * jets[nextF + a];
        const nextD = onD * nextW * nextW * jets[nextV + a];
        for (let k = i, row = a * stride; k < count; k++) {
          const b = acting[k];
          target[row + b] += g * jets[f + b] + d * jets[v + b] + (nextG * jets[nextF + b] + nextD * jets[nextV + b]);
        }
      }
    }
  }

  /** The full jets alone, after a full measurement. */
  predictAt(eta: Float64Array): void {
    this.predictInto(this, this.full, eta);
  }

  residuals(): Float64Array {
    return Float64Array.from({ length: this.observations }, (_, j) =>
      this.isGaussian(j) ? this.dv[this.first + j] - this.jets[2 * j * this.width] : 0,
    );
  }

  private predictInto(out: Whitened, predictor: Predictor, eta: Float64Array): void {
    const { groups, interaction, subject } = this;
    predictor.predictInto((groups ?? interaction)?.raw ?? out.jets, subject, this.setup.values, eta);
    interaction?.widen(this.observations, this.factor, out);
    if (!groups) return;
    if (out !== this || this.compiled.atZero === "nothing") groups.factorise(subject, out.width, this.dv);
    groups.whiten(this.observations, out);
  }

  /** FO's model: f(0) + g′η. */
  private linearise(): void {
    const { jets, width, directions } = this;
    const atZero = this.atZero.jets;
    for (let j = 0; j < this.observations; j++) {
      const f = 2 * j * width;
      const zero = 2 * j * this.fullWidth;
      for (let k = 0; k < width; k++) jets[f + k] = k <= directions ? atZero[zero + k] : 0;
      for (let a = 0; a < this.q; a++) jets[f] += atZero[zero + 1 + a] * this.eta[a];
    }
  }

  private freezeVariance(): void {
    const { jets, width } = this;
    for (let j = 0; j < this.observations; j++) {
      const v = (2 * j + 1) * width;
      jets[v] = this.atZero.jets[(2 * j + 1) * this.fullWidth];
      for (let k = 1; k < width; k++) jets[v + k] = 0;
    }
    if (this.groups) this.pairs.fill(0);
  }

  private addLikelihood(f: number): number {
    const { q, jets, directions, slope, curvature } = this;
    for (let e = 0; e < directions; e++) slope[e] += 0.5 * jets[f + 1 + e];
    for (let a = 0, pair = f + 1 + directions; a < q; a++)
      for (let e = a; e < directions; e++) curvature[a * slope.length + e] += 0.5 * jets[pair++];
    return jets[f];
  }

  private accumulate(): number {
    const { q, jets, width, directions, slope, curvature, dv } = this;
    const stride = slope.length;
    const isRough = this.compiled.isRough && !this.isFull;
    for (let k = 0; k < stride; k++) slope[k] = 0;
    for (let k = 0; k < curvature.length; k++) curvature[k] = 0;
    let squares = 0;
    let gaussian = 0;
    let logs = 0;
    let product = 1;
    for (let j = 0, f = 0; j < this.observations; j++, f += 2 * width) {
      const v = f + width;
      if (jets[v] === NO_VARIANCE) {
        logs += this.addLikelihood(f);
        continue;
      }
      gaussian++;
      const w = 1 / jets[v];
      const residual = dv[this.first + j] - jets[f];
      const square = residual * residual * w;
      squares += square;
      // One logarithm of a product is cheaper than one for each observation.
      product *= jets[v];
      if (!(product > 1e-100 && product < 1e100)) {
        logs += Math.log(product);
        product = 1;
      }
      const byF = -residual * w;
      const byR = 0.5 * w * (1 - square);
      const byFR = -byF * w;
      const byRR = w * w * (square - 0.5);
      for (let e = 0; e < directions; e++) slope[e] += byF * jets[f + 1 + e] + byR * jets[v + 1 + e];
      if (isRough) continue;
      const acting = this.actingOn(j);
      const etas = acting.length + q - stride;
      const count = etas + directions - q;
      for (let i = 0; i < etas; i++) {
        const a = acting[i];
        const g = jets[f + 1 + a];
        const d = jets[v + 1 + a];
        const row = a * stride;
        const onF = w * g + byFR * d;
        const onR = byFR * g + byRR * d;
        for (let k = i, pairs = pairsOf(a, directions); k < count; k++) {
          const e = acting[k];
          const at = f + pairs + e;
          curvature[row + e] += byF * jets[at] + byR * jets[at + width] + onF * jets[f + 1 + e] + onR * jets[v + 1 + e];
        }
      }
    }
    if (isRough) this.addInformation(curvature, q, stride, 0.5);
    if (this.groups) {
      this.groups.addDerivatives(this, this.residuals(), slope, curvature);
      logs += this.groups.logDeterminant;
    }
    for (let a = 1; a < q; a++) for (let b = 0; b < a; b++) curvature[a * stride + b] = curvature[b * stride + a];
    this.squares = squares;
    this.gaussian = gaussian;
    return squares + logs + Math.log(product);
  }
}
