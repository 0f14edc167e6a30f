// The exact likelihood. Each subject's integral is a sum over a fixed sample, and so a smooth function of the parameters.
import { times } from "../../numerics/linear.ts";
import type { Routing } from "../../prediction/routes.ts";
import type { Conditional } from "../likelihood/conditional.ts";
import type { Estimator, Renewal, Sampling, ScoreChanges } from "../likelihood/estimator.ts";
import { Evaluation, rowOf } from "../likelihood/evaluation.ts";
import { Information } from "../likelihood/information.ts";
import { Marginal } from "../likelihood/marginal.ts";
import { ModeFinder } from "../likelihood/mode.ts";
import { sandwiched } from "../sampling/adaptation.ts";
import { SampleScoreChanges } from "../sampling/curvature.ts";
import { Frame } from "../sampling/frame.ts";
import { type Anchor, readSample, type Sample, sampleSize, writeSample } from "../sampling/sample.ts";
import { Sampler } from "../sampling/sampler.ts";

/** The continuation from the anchor may add an error of this share of the one asked for. */
export const DRIFT = 0.25;
/** The relative error of the few points' curvature is taken to be so many times that of their slope, and that at least this. */
const CURVATURE_ERROR = { times: 2.5, least: 0.01 };
/** The `drift` of a draft. */
export const UNANCHORED = 1e9;
const GROWTH = 4;

export class ExactEstimator implements Estimator {
  readonly compiled: Conditional["compiled"];
  readonly variance: Float64Array;
  private readonly frame: Frame;
  private readonly sampler: Sampler;
  private readonly marginal: Marginal;
  private readonly information: Information;
  private readonly gradient: Float64Array;
  private readonly mean: Float64Array;
  /** Of the subject last evaluated. */
  private sample?: Sample;

  constructor(conditional: Conditional, routing: Routing, ofvError: number) {
    const mode = new ModeFinder(conditional);
    this.compiled = conditional.compiled;
    this.frame = new Frame(conditional);
    this.sampler = new Sampler(this.frame, mode, routing, ofvError);
    this.marginal = new Marginal(conditional, mode);
    this.information = new Information(conditional);
    this.variance = new Float64Array(conditional.q ** 2);
    this.mean = new Float64Array(conditional.q);
    this.gradient = new Float64Array(this.frame.inputs.length);
  }

  get work(): number {
    return this.frame.conditional.work + this.sampler.work;
  }

  /** Measured at the centre of the proposal's main part, which stands in for the mode. */
  get conditional(): Conditional {
    const { frame, sample } = this;
    const { z } = this.marginal.mode;
    if (sample) frame.standardise(z, sample.proposal[1].centre);
    for (let a = 0; a < z.length; a++) z[a] *= frame.signs[a];
    this.marginal.mode.value = frame.conditional.measure(z, true);
    return frame.conditional;
  }

  newEvaluation(): Evaluation {
    return new Evaluation(this.frame.conditional.dataset.subjects, this.compiled, sampleSize(this.frame));
  }

  setParameters(parameters: Float64Array): void {
    this.frame.conditional.setup.setParameters(parameters);
  }

  start(subject: number, into: Evaluation, _: number, eta?: Float64Array, sampling: Sampling = {}): boolean {
    const { sampler } = this;
    sampler.enter(subject);
    const known = sampling.state && readSample(sampling.state, this.frame);
    if (known?.anchor && sampler.owns(known, known.anchor) && this.keep(subject, into, known)) return true;
    // Another model's sample is anchored anew, and not drafted, so that the two OFVs have the same error.
    return this.renew(subject, into, known, !!sampling.isDraft && !known, eta);
  }

  follow(subject: number, into: Evaluation, _: number, from: Evaluation, renewal?: Renewal): boolean {
    const { frame } = this;
    this.sampler.enter(subject);
    const sample = readSample(rowOf(from, from.states, subject), frame);
    const isKept = this.keep(subject, into, sample);
    if (!renewal || (isKept && into.drift[subject] < renewal.drift)) return isKept;
    const old = sample && renewal.grows ? { ...sample, few: GROWTH * sample.few } : sample;
    return this.renew(subject, into, old, !!renewal.isDraft && !sample?.anchor, rowOf(from, from.etas, subject));
  }

  restore(subject: number, into: Evaluation, state: Float64Array): boolean {
    this.sampler.enter(subject);
    return this.keep(subject, into, readSample(state, this.frame));
  }

  addInformation(total: Float64Array): void {
    if (this.conditional && Number.isFinite(this.marginal.value()))
      this.information.addInto(total, this.marginal.variance);
  }

  /** The integral takes in every mode. */
  review(): void {}

  scoreChanges(parameters: Float64Array, moved: readonly Float64Array[], current: Evaluation): ScoreChanges {
    return new SampleScoreChanges(this.sampler, this.frame, parameters, moved, current);
  }

  private renew(subject: number, into: Evaluation, old: Sample | undefined, isDraft: boolean, eta?: Float64Array) {
    const { sampler } = this;
    const sample = old && sampler.suits(old) ? old : sampler.draft(eta ? [eta] : []);
    return this.keep(
      subject,
      into,
      sample && (isDraft ? { ...sample, anchor: undefined } : sampler.anchored(sample, old?.few)),
    );
  }

  /** Evaluates the subject entered. False if its OFV is not finite. */
  private keep(subject: number, into: Evaluation, sample?: Sample): boolean {
    const { sampler, frame, gradient } = this;
    const { integral } = sampler;
    if (!sample || !sampler.sum(sample, sample.few)) return false;
    const { anchor } = sample;
    this.sample = sample;
    gradient.set(integral.gradient);
    const { change, variance } = anchor ? this.continued(anchor) : { change: 0, variance: 0 };
    into.ofv[subject] = integral.ofv + change;
    into.errorVariance[subject] = (anchor ?? integral).errorVariance + variance;
    into.drift[subject] = anchor ? Math.min(variance / (DRIFT ** 2 * sampler.allowance), UNANCHORED / 2) : UNANCHORED;
    frame.scoreInto(into.scores, subject * this.compiled.isUsed.length, gradient);
    writeSample(rowOf(into, into.states, subject), sample, frame.q);
    this.setMoments(anchor);
    for (let a = 0; a < frame.q; a++) {
      into.etas[subject * frame.q + a] = this.mean[a];
      into.variances[subject * frame.q + a] = this.variance[a * frame.q + a];
    }
    return true;
  }

  /** What all points add to the OFV of the few, and the squared error of that. It adds their part to the gradient. */
  private continued(anchor: Anchor): { change: number; variance: number } {
    const { inputs } = this.frame;
    let change = anchor.ofv;
    // The variance of the change in the points' log weights, and the few points' squared relative error.
    let distance = 0;
    let error = 0;
    for (let k = 0; k < inputs.length; k++) {
      const move = inputs[k] - anchor.inputs[k];
      const own = (0.5 * anchor.spread[k] * move) ** 2;
      // The continuation levels off, so that it cannot draw a search far along a flat direction.
      const damping = 1 / Math.sqrt(1 + own / 4);
      change += anchor.gradient[k] * move * damping;
      this.gradient[k] += anchor.gradient[k] * damping * damping * damping;
      distance += own;
      if (anchor.spread[k] > 0) error += (anchor.gradient[k] / anchor.spread[k]) ** 2 / inputs.length;
    }
    return { change, variance: Math.max(error, CURVATURE_ERROR.least ** 2) * (CURVATURE_ERROR.times * distance) ** 2 };
  }

  /** Carries the conditional moments from the frame's coordinates over to η. */
  private setMoments(anchor?: Anchor): void {
    const { frame, variance } = this;
    const { q, factor, origin } = frame;
    const moments = this.sampler.integral.moments.map((moment, k) => moment + (anchor?.moments[k] ?? 0));
    const z = new Float64Array(q);
    frame.standardise(z, moments);
    frame.etaInto(this.mean, 0, z);
    const map = new Float64Array(q * q);
    for (let a = 0, at = q; a < q; a++) {
      frame.standardise(z, origin.with(a, origin[a] + 1));
      for (const [b, slope] of times(factor, z).entries()) map[b * q + a] = slope;
      for (let b = 0; b <= a; b++) variance[a * q + b] = variance[b * q + a] = moments[at++];
    }
    if (frame.glides) variance.set(sandwiched(map, variance, q));
  }
}
