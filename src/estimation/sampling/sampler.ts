// Makes a subject's sample, sizes it for the error that is asked for, and sums it.

import { DEFAULT_OFV_ERROR } from "../../../schemas/fit.ts";
import { clamp, range } from "../../numerics/statistics.ts";
import { MAX_WORK } from "../../prediction/pass-limit.ts";
import type { Routing } from "../../prediction/routes.ts";
import type { ModeFinder } from "../likelihood/mode.ts";
import { Adaptation, type Peak } from "./adaptation.ts";
import type { Frame } from "./frame.ts";
import type { Quadratic } from "./glide.ts";
import { CAPACITY, Integral } from "./integral.ts";
import { PointLikelihood } from "./point-likelihood.ts";
import type { Proposal } from "./proposal.ts";
import { type Anchor, MOST_POINTS, readSample, type Sample, sampleSize, writeSample } from "./sample.ts";

/** Numbers of points: of a draft, which is also the least with an error; that every evaluation sums; and in all. */
const POINTS = { draft: 128, few: { gliding: 128, least: 64, share: 1 / 16, most: 512 }, most: MOST_POINTS };
/** A draft is refitted until its efficiency is this high, or so many times. */
const DRAFT = { efficiency: 0.4, rounds: 3 };
/**
 * A trial is made while the sample needs `trial` times its points. Its error, from four values, is often too low by luck,
 * so a share of the error of `plain` Monte Carlo is added, and earlier trials keep a say. The points needed go by a `power`
 * of the squared error.
 */
const SIZING = { trial: 3, plain: 0.1, memory: 0.3, power: 0.85 };
/** That errs on the safe side, so a subject may have this many times its even share of the squared error. */
const SLACK = 2;
/** A proposal is kept while it has this share of its first efficiency. */
const WORN = 0.6;

/** The coordinates glide where the data leave more than this share of the variance of some z. */
const UNINFORMED = { atMode: 0.7, later: 0.85 };
/** A normal distribution that is cut at its mean has a flux of 1.6. */
const MOST_FLUX = 0.6;

/** A point stands out if its square is this share of the squared error asked for, and so many times a subject's allowance. */
const MISSED = { total: 0.2, own: 4, rounds: 3 };

export class Sampler {
  readonly integral: Integral;
  private readonly adaptation: Adaptation;
  private readonly models: PointLikelihood[] = [];
  private subject = 0;

  constructor(
    private readonly frame: Frame,
    mode: ModeFinder,
    private readonly routing: Routing,
    /** The error of the total OFV. */
    readonly target: number,
  ) {
    this.integral = new Integral(frame);
    this.adaptation = new Adaptation(frame, mode);
  }

  get work(): number {
    return this.models.reduce((work, model) => work + model.work, this.integral.work);
  }

  /** One subject's even share of the squared error. */
  get allowance(): number {
    return this.target ** 2 / this.frame.conditional.dataset.subjects;
  }

  enter(subject: number): void {
    this.subject = subject;
    this.frame.enter(subject);
  }

  /** Sums a sample's first `count` points. `constants` take the place of the subject's estimated ones. */
  sum(sample: Pick<Sample, "stream" | "quadratic" | "proposal">, count: number, constants?: Float64Array): boolean {
    this.frame.choose(sample.quadratic);
    this.integral.begin(sample.stream, sample.proposal, this.modelFor(this.frame.glides, constants));
    return this.integral.extend(count);
  }

  /** Sums the points last summed again, with their `constants`, after the subject was entered at other parameters. */
  sumAgain({ quadratic }: Sample, count: number, constants: Float64Array): boolean {
    this.frame.choose(quadratic);
    this.modelFor(this.frame.glides, constants);
    this.integral.restart(!this.frame.glides);
    return this.integral.extend(count);
  }

  /** Whether the proposal still suits the conditional distribution. */
  suits(sample: Sample): boolean {
    const { integral, frame } = this;
    if (!(this.sum(sample, POINTS.draft) && integral.efficiency > WORN * sample.efficiency)) return false;
    return frame.glides || !this.hasShrunk(sample);
  }

  /** Whether the anchor was made with this subject's data and model, and for an error as small. */
  owns(sample: Sample, anchor: Anchor): boolean {
    if (anchor.inputs.length === 0 || anchor.target > Math.fround(this.target)) return false;
    return (
      Math.abs(this.signatureOf(sample, anchor.inputs) - anchor.signature) < 1e-3 + 1e-6 * Math.abs(anchor.signature)
    );
  }

  /** A rough sample, from the modes. Nothing if no η with a likelihood is found. */
  draft(etas: readonly Float64Array[]): Sample | undefined {
    const { q } = this.frame;
    const peaks = this.adaptation.peaks(this.subject, etas);
    if (peaks.length === 0) return undefined;
    const { variance, quadratic } = peaks[0];
    const gliding = range(q).some((a) => variance[a * q + a] > UNINFORMED.atMode) && this.draftAt(peaks, quadratic);
    // Points that glide over a jump of the likelihood do not feel it in their slopes.
    return gliding && this.integral.flux < MOST_FLUX ? gliding : this.draftAt(peaks);
  }

  /** Whether the data, at the proposal's centre, have come to say little about some η. */
  private hasShrunk({ proposal }: Sample): boolean {
    const { q } = this.frame;
    const variance = this.adaptation.peakThrough(proposal[1].centre)?.variance;
    return range(q).some((a) => variance && variance[a * q + a] > UNINFORMED.later);
  }

  private draftAt(peaks: readonly Peak[], quadratic?: Quadratic): Sample | undefined {
    const { integral, adaptation, subject: stream } = this;
    this.frame.choose(quadratic);
    let proposal = adaptation.fromPeaks(peaks);
    for (let round = 1; proposal && this.sum({ stream, quadratic, proposal }, POINTS.draft); round++) {
      const { efficiency } = integral;
      if (efficiency > DRAFT.efficiency || round === DRAFT.rounds)
        return this.rounded({
          stream,
          quadratic,
          proposal,
          few: quadratic ? POINTS.draft : this.leastPoints(),
          efficiency,
        });
      proposal = adaptation.improved(proposal, integral.cloud(), round > 1);
    }
    return undefined;
  }

  /** The sample with as many points as it needs, anchored at the present parameters. */
  anchored(given: Sample, leastFew = 0): Sample | undefined {
    const { integral, frame, target } = this;
    const { anchor: old } = given;
    const lastWork = this.work + this.affordable();
    const isSized = old && old.target <= Math.fround(target);
    const first = isSized ? this.sum(given, old.count) && given : this.sized(given, lastWork);
    const sample = first && this.mended(first, lastWork);
    if (!sample) return undefined;
    const { count, errorVariance, ofv } = integral;
    const [gradient, spread, moments] = [integral.gradient, integral.spread, integral.moments].map((it) => it.slice());
    const usual = clamp(
      count * POINTS.few.share,
      frame.glides ? POINTS.few.gliding : this.leastPoints(),
      POINTS.few.most,
    );
    const few = Math.min(Math.max(leastFew, usual), count);
    const efficiency = this.sum(sample, POINTS.draft) ? integral.efficiency : 0;
    if (!(few < POINTS.draft ? this.sum(sample, few) : integral.extend(few))) return undefined;
    const anchor = {
      target,
      count,
      errorVariance,
      signature: this.signatureOf(sample, frame.inputs),
      inputs: frame.inputs,
      spread,
      ofv: ofv - integral.ofv,
      gradient: gradient.map((slope, k) => slope - integral.gradient[k]),
      moments: moments.map((moment, k) => moment - integral.moments[k]),
    };
    return this.rounded({ ...sample, few, efficiency, anchor });
  }

  /**
   * Improves the proposal on ever larger trials, which also tell how many points it needs. Those are then drawn afresh:
   * a sum that stopped once its own error looked small would mostly lack its rare heavy points, and so be biased.
   */
  private sized(draft: Sample, lastWork: number): Sample | undefined {
    const { integral, adaptation } = this;
    let sample = draft;
    let needed = 0;
    let most = POINTS.most;
    for (
      let count = POINTS.draft;
      count === POINTS.draft || (count <= CAPACITY && SIZING.trial * count <= needed);
      count *= 2
    ) {
      const before = this.work;
      if (!this.sum(sample, count)) return undefined;
      most = Math.min(POINTS.most, (count * (lastWork - this.work)) / (this.work - before));
      const plain = (4 * (1 / integral.efficiency - 1)) / count;
      const variance = integral.errorVariance + SIZING.plain * plain;
      const own = count * (variance / (SLACK * this.allowance)) ** SIZING.power;
      needed = Math.min(needed ? SIZING.memory * needed + (1 - SIZING.memory) * own : own, most);
      const proposal = adaptation.improved(sample.proposal, integral.cloud(), true);
      sample = this.redrawn(sample, proposal);
    }
    return this.sum(sample, 2 ** Math.round(Math.log2(Math.max(needed, POINTS.draft)))) ? sample : undefined;
  }

  /** Of the sample just summed. A single point that spoils the total error shows a region that the trials have missed. */
  private mended(given: Sample, lastWork: number): Sample | undefined {
    const { integral } = this;
    const limit = Math.max(MISSED.total * this.target ** 2, MISSED.own * this.allowance);
    let sample = given;
    for (let round = 0; round < MISSED.rounds && this.work < lastWork; round++) {
      if ((2 * integral.heaviest.share) ** 2 < limit) break;
      sample = this.redrawn(sample, this.adaptation.mended(sample.proposal, integral.heaviest));
      if (!this.sum(sample, Math.min(2 * integral.count, POINTS.most))) return undefined;
    }
    return sample;
  }

  private redrawn(sample: Sample, proposal: Proposal): Sample {
    return this.rounded({ ...sample, proposal, stream: sample.stream + this.frame.conditional.dataset.subjects });
  }

  private leastPoints(): number {
    return this.frame.q > 4 ? 2 * POINTS.few.least : POINTS.few.least;
  }

  /** The work that one subject may take, so that a pass at the default error stays within its limit. */
  private affordable(): number {
    const share = (0.8 * MAX_WORK.pass) / this.frame.conditional.dataset.subjects;
    return Math.min(share * Math.max(DEFAULT_OFV_ERROR / this.target, 1) ** 2, MAX_WORK.subject);
  }

  private rounded(sample: Sample): Sample {
    const row = new Float64Array(sampleSize(this.frame));
    writeSample(row, sample, this.frame.q);
    return readSample(row, this.frame) ?? sample;
  }

  /** 2ℓ at the main part's centre, for the frame's `inputs` as they were at an anchor. */
  private signatureOf({ quadratic, proposal }: Sample, inputs: Float64Array): number {
    const { frame } = this;
    const { q, constants } = frame;
    const model = this.modelFor(false, inputs.subarray(0, constants));
    for (let a = 0; a < q; a++) model.given[constants + a] = (quadratic ?? proposal[1]).centre[a] - frame.shiftOf(a);
    const value = model.measure();
    return value < Infinity ? value : 0;
  }

  private modelFor(alongEtas: boolean, constants?: Float64Array): PointLikelihood {
    const { compiled, dataset, setup, q } = this.frame.conditional;
    this.models[+alongEtas] ??= new PointLikelihood(compiled, dataset, this.routing, alongEtas);
    const model = this.models[+alongEtas];
    model.enter(this.subject, setup.values, q);
    if (constants) model.given.set(constants);
    return model;
  }
}
