// One subject's 2ℓ at a given η, with first derivatives alone: all that a point of a sample needs.
import type { Dataset } from "../../data/dataset.ts";
import { NO_VARIANCE } from "../../prediction/contribution.ts";
import { Predictor } from "../../prediction/predictor.ts";
import type { Routing } from "../../prediction/routes.ts";
import type { Compiled } from "../likelihood/compiled.ts";
import { Groups, type Whitened } from "../likelihood/groups.ts";

const NONE = new Float64Array();

export class PointLikelihood implements Whitened {
  /** The estimated constants, the η from `etaAt` on, and the other constants. */
  readonly given: Float64Array;
  readonly etaAt: number;
  /** ∂2ℓ along the first `directions` of those. */
  readonly slope: Float64Array;
  readonly etaSlope: Float64Array;
  readonly directions: number;
  readonly width: number;
  readonly jets: Float64Array;
  readonly pairs: Float64Array;
  private readonly predictor: Predictor;
  private readonly groups?: Groups;
  private readonly dv: Float64Array;
  private subject = 0;

  constructor(
    compiled: Compiled,
    private readonly dataset: Dataset,
    routing: Routing,
    alongEtas: boolean,
  ) {
    if (!compiled.pointKernel) throw new Error("The model was not compiled for the exact method");
    const kernel = compiled.pointKernel(alongEtas);
    this.predictor = new Predictor(kernel, { dataset, routing, wanted: dataset.observed });
    this.given = new Float64Array(kernel.givenCount);
    this.etaAt = compiled.directions - compiled.activeEtas.length;
    this.directions = alongEtas ? compiled.directions : this.etaAt;
    this.width = 1 + this.directions;
    this.slope = new Float64Array(this.directions);
    this.etaSlope = this.slope.subarray(this.etaAt);
    let most = 0;
    for (let subject = 0; subject < dataset.subjects; subject++) most = Math.max(most, dataset.observationsOf(subject));
    this.jets = new Float64Array(2 * most * this.width);
    if (compiled.loadings) this.groups = new Groups(dataset, 0, compiled.loadings, most * this.width);
    this.pairs = new Float64Array((this.groups?.mostPairs ?? 0) * this.width);
    this.dv = this.groups ? dataset.dv.slice() : dataset.dv;
  }

  get work(): number {
    return this.predictor.work;
  }

  /** `constants` are the outputs of the subject's setup. */
  enter(subject: number, constants: Float64Array, q: number): void {
    const { given, etaAt } = this;
    this.subject = subject;
    for (let k = 0; k < given.length - q; k++) given[k < etaAt ? k : k + q] = constants[k];
  }

  /** At the η in `given`. ∞ where the likelihood or its slope cannot be computed, which counts as a likelihood of 0. */
  measure(): number {
    const { jets, width, directions, slope, dv, groups, subject, dataset } = this;
    const first = dataset.observationStarts[subject];
    const count = dataset.observationStarts[subject + 1] - first;
    this.predictor.predictInto(groups ? groups.raw : jets, subject, this.given, NONE);
    for (let e = 0; e < directions; e++) slope[e] = 0;
    let value = groups ? this.decorrelate(groups, first, count) : 0;
    let product = 1;
    for (let j = 0, f = 0; j < count; j++, f += 2 * width) {
      const v = f + width;
      if (jets[v] === NO_VARIANCE) {
        value += jets[f];
        for (let e = 0; e < directions; e++) slope[e] += jets[f + 1 + e];
        continue;
      }
      const w = 1 / jets[v];
      const residual = dv[first + j] - jets[f];
      const square = residual * residual * w;
      value += square;
      product *= jets[v];
      if (!(product > 1e-100 && product < 1e100)) {
        value += Math.log(product);
        product = 1;
      }
      const byF = -2 * residual * w;
      const byR = w * (1 - square);
      for (let e = 0; e < directions; e++) slope[e] += byF * jets[f + 1 + e] + byR * jets[v + 1 + e];
    }
    value += Math.log(product);
    let all = value;
    for (let e = 0; e < directions; e++) all += slope[e];
    return Number.isFinite(all) ? value : Infinity;
  }

  /** Whitens the jets and DV. Starts the slope, and returns the value, with the terms that the covariances add. */
  private decorrelate(groups: Groups, first: number, count: number): number {
    const { jets, width, slope, dv } = this;
    groups.factorise(this.subject, width, dv);
    groups.whiten(count, this);
    const residuals = dv.slice(first, first + count).map((y, j) => y - jets[2 * j * width]);
    groups.addDerivatives(this, residuals, slope, NONE);
    for (let e = 0; e < slope.length; e++) slope[e] *= 2;
    return groups.logDeterminant;
  }
}
