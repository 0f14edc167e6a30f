// The changes of a subject's score under the exact likelihood, from which the Hessian is made.
//
// At fixed points the curvature is the mean of the points' own, less the variance of their slopes (Louis 1982, JRSS B
// 44:226). Along a constant that an η can make up for, as that of VMAX can for KM, both terms are large and their
// difference is lost in the error of the sum. So there the points move with the conditional mean, which leaves little variance.
import { DEFAULT_OFV_ERROR } from "../../../schemas/fit.ts";
import { lowerInverse, multiply, times } from "../../numerics/linear.ts";
import { clamp } from "../../numerics/statistics.ts";
import { stepOf } from "../covariance/hessian.ts";
import type { ScoreChanges } from "../likelihood/estimator.ts";
import { type Evaluation, rowOf } from "../likelihood/evaluation.ts";
import type { Frame } from "./frame.ts";
import { CAPACITY } from "./integral.ts";
import { readSample, type Sample } from "./sample.ts";
import type { Sampler } from "./sampler.ts";

/** The curvature takes fourth moments, so it sums this many times more points than an evaluation. */
const FOR_CURVATURE = 8;
/**
 * The OFV's error is absolute, so a sample grows with the number of subjects. The curvature's is relative, and falls with
 * the points of all subjects together. A subject keeps enough of them that its own bias does not matter.
 */
const POINTS = { total: 2 ** 19, least: 512 };
/** Moving the points changes the OFV's slope by this share of the slopes' SD only if the likelihood has a jump. */
const JUMP = 0.1;
/** In standard errors, to each side. */
const OVER_KINKS = 0.3;
/** In conditional SDs. A variance may be so small that a step leaves its points behind, and then they meet no kink. */
const FURTHEST = 0.05;

/** A point's η plus its shift is offset + map·x. */
interface Placement {
  offset: Float64Array;
  map: Float64Array;
}

interface Slopes {
  curvature: Float64Array;
  excess: number;
}

/** A subject's sum at the estimates. */
interface Centre {
  sample: Sample;
  count: number;
  constants: Float64Array;
  ofv: number;
  gradient: Float64Array;
  spread: Float64Array;
  meanSlopes: Float64Array[];
  /** Points that glide over a kink do not feel it in the change of their slopes, so there they are kept in this place. */
  placement?: Placement;
}

/** Of one subject. */
export function mostPoints(subjects: number, ofvError: number): number {
  const total = POINTS.total * Math.max(DEFAULT_OFV_ERROR / ofvError, 1) ** 2;
  return clamp(2 ** Math.floor(Math.log2(total / subjects)), POINTS.least, CAPACITY);
}

export class SampleScoreChanges implements ScoreChanges {
  constructor(
    private readonly sampler: Sampler,
    private readonly frame: Frame,
    private readonly parameters: Float64Array,
    private readonly moved: readonly Float64Array[],
    private readonly current: Evaluation,
  ) {}

  addInto(rows: Float64Array, subject: number, base: Float64Array): boolean {
    const { sampler, frame, moved } = this;
    const { constants } = frame;
    const free = frame.conditional.compiled.isUsed.length;
    const centre = this.centreOf(subject);
    if (!centre) return false;
    const inputs = frame.inputs.slice();
    const changes: { step: Float64Array; gradient: Float64Array }[] = [];
    for (const parameters of moved) {
      this.enter(subject, parameters);
      const step = frame.inputs.map((input, k) => (input === inputs[k] ? 0 : input - inputs[k]));
      const reweights = step.some((it, k) => it && k >= constants);
      if (reweights && !this.reweighted(centre)) return false;
      changes.push({ step, gradient: (reweights ? sampler.integral : centre).gradient.slice() });
    }
    this.enter(subject, this.parameters);
    for (const { gradient } of changes) gradient.set(centre.gradient.subarray(0, constants));
    const refined = centre.gradient.slice();
    for (let k = 0; k < constants; k++) {
      const longest = changes.reduce((most, { step }) => (Math.abs(step[k]) > Math.abs(most) ? step[k] : most), 0);
      if (!longest) continue;
      const along = this.along(centre, k, longest);
      if (!along) return false;
      const { curvature, excess } = along;
      refined[k] += excess;
      // The constant's row is the more exact, so it serves as its column too.
      for (const { step, gradient } of changes) {
        for (let j = 0; j < step.length; j++) gradient[j] += curvature[j] * step[k];
        for (let j = constants; j < step.length; j++) gradient[k] += curvature[j] * step[j];
        gradient[k] += excess;
      }
    }
    frame.scoreInto(base, 0, refined);
    const score = new Float64Array(free);
    changes.forEach(({ gradient }, row) => {
      this.enter(subject, moved[row]);
      frame.scoreInto(score, 0, gradient);
      for (let k = 0; k < free; k++) rows[row * free + k] += score[k] - base[k];
    });
    return true;
  }

  private enter(subject: number, parameters: Float64Array): void {
    this.frame.conditional.setup.setParameters(parameters);
    this.sampler.enter(subject);
  }

  private centreOf(subject: number): Centre | undefined {
    const { sampler, frame, current } = this;
    const { integral } = sampler;
    this.enter(subject, this.parameters);
    const sample = readSample(rowOf(current, current.states, subject), frame);
    if (!sample) return undefined;
    const most = mostPoints(frame.conditional.dataset.subjects, sampler.target);
    const count = Math.min(FOR_CURVATURE * sample.few, sample.anchor?.count ?? Infinity, most);
    if (!sampler.sum(sample, count)) return undefined;
    const constants = frame.inputs.slice(0, frame.constants);
    const [gradient, spread] = [integral.gradient.slice(), integral.spread.slice()];
    const placement = frame.glides && frame.conditional.compiled.delays ? placementOf(frame) : undefined;
    return {
      sample,
      count,
      constants,
      ofv: integral.ofv,
      gradient,
      spread,
      meanSlopes: integral.meanSlopes(),
      placement,
    };
  }

  /** Sums the centre's points with its constants, for the distribution of η that was entered. */
  private reweighted({ sample, count, constants, placement }: Centre): boolean {
    const { sampler, frame } = this;
    if (!placement) return sampler.sumAgain(sample, count, constants);
    frame.choose(sample.quadratic);
    const { offset, map } = placementOf(frame);
    const back = lowerInverse(map, frame.q);
    const shift = times(
      back,
      placement.offset.map((it, a) => it - offset[a]),
    );
    if (!shift.every((x) => Math.abs(x) < FURTHEST)) return sampler.sum(sample, count, constants);
    const turn = multiply(back, placement.map, frame.q);
    const proposal = sample.proposal.map(({ share, centre, root }) => ({
      share,
      centre: times(turn, centre).map((x, a) => x + shift[a]),
      root: multiply(turn, root, frame.q),
    }));
    return sampler.sum({ ...sample, proposal }, count, constants);
  }

  /** The derivative of the gradient along one constant, and what moving the points adds to that of the OFV. */
  private along(centre: Centre, k: number, step: number): Slopes | undefined {
    const { delays, noise } = this.frame.conditional.compiled;
    // A constant may move a kink. A short step would feel that only by the odd point that it takes across.
    const long = (step * OVER_KINKS) / stepOf(noise);
    const slopes = (delays && this.between(centre, k, -long, long)) || this.between(centre, k, 0, step);
    if (slopes && Math.abs(slopes.excess) <= JUMP * centre.spread[k]) return slopes;
    const still = { ...centre, meanSlopes: centre.meanSlopes.map((it) => it.map(() => 0)) };
    const plain = (delays && this.between(still, k, -long, long)) || this.between(still, k, 0, step);
    return plain && { ...plain, excess: 0 };
  }

  private between(centre: Centre, k: number, from: number, to: number): Slopes | undefined {
    const { sampler } = this;
    const { sample, count, constants, meanSlopes } = centre;
    const [before, after] = [from, to].map((step) => {
      if (step === 0) return centre;
      const proposal = sample.proposal.map((part) => ({
        ...part,
        centre: part.centre.map((x, a) => x + step * meanSlopes[k][a]),
      }));
      if (!sampler.sum({ ...sample, proposal }, count, constants.with(k, constants[k] + step))) return undefined;
      return { ofv: sampler.integral.ofv, gradient: sampler.integral.gradient.slice() };
    });
    if (!before || !after) return undefined;
    return {
      curvature: after.gradient.map((slope, j) => (slope - before.gradient[j]) / (to - from)),
      excess: (after.ofv - before.ofv) / (to - from) - (before.gradient[k] + after.gradient[k]) / 2,
    };
  }
}

function placementOf({ q, factor, scale, origin, inputs, constants }: Frame): Placement {
  const map = multiply(factor, lowerInverse(scale, q), q);
  return { map, offset: times(map, origin).map((it, a) => inputs[constants + a] - it) };
}
