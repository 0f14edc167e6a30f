// Fits a subject's proposal to the conditional distribution of its η: first a part at each mode, and then further
// parts where the points weigh most (Raftery & Bao 2010, Biometrics 66:1162).
import { rotationInto } from "../../numerics/lattice.ts";
import { cholesky, inverse, matrix, multiply } from "../../numerics/linear.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { range, sum } from "../../numerics/statistics.ts";
import type { ModeFinder } from "../likelihood/mode.ts";
import type { Frame } from "./frame.ts";
import type { Quadratic } from "./glide.ts";
import {
  type Cloud,
  dealt,
  distanceOf,
  type Ellipsoid,
  mostParts,
  type Proposal,
  refitted,
  SHARES,
  volumeOf,
} from "./proposal.ts";

/** Modes are sought from z = 0, and from starts that lie `spread` times as far out as the usual z. */
const STARTS = { turns: 3, axes: 4, spread: 2.2, most: 8 };
/** The decrement at which a mode is near enough. */
const ROUGHLY = 0.03;
/** From this squared distance for each η on, a point may belong to another mode than a part's. */
const FOREIGN = 4;
/** In squared conditional standard deviations. */
const SAME_MODE = 1;
/** A point gets a part of its own if it weighs this many times the mean. That part starts with at least this mass. */
const HEAVY = { weight: 4, mass: 0.05, most: 2 };

export interface Peak {
  z: Float64Array;
  /** 2ℓ + z′z */
  level: number;
  /** The conditional variance of z, in the model linearised there. */
  variance: Float64Array;
  quadratic: Quadratic;
}

export class Adaptation {
  private readonly random = new Random({ seed: 0 }, Purpose.proposals);

  constructor(
    private readonly frame: Frame,
    private readonly mode: ModeFinder,
  ) {}

  /** With a part at each peak, in the frame's coordinates. */
  fromPeaks(peaks: readonly Peak[]): Proposal | undefined {
    const { frame } = this;
    const parts: Ellipsoid[] = [];
    for (const peak of peaks) {
      const part = this.partAt(peak);
      const isKnown = (it: Ellipsoid) => part && distanceOf(it, part.centre, 0, peak.z.slice()) < SAME_MODE;
      if (!part || parts.some(isKnown)) continue;
      parts.push({ ...part, share: Math.exp(0.5 * (peaks[0].level - peak.level)) * volumeOf(part.root, frame.q) });
    }
    return parts.length ? dealt(this.prior(), parts) : undefined;
  }

  /** A better proposal, from a sample of this one. It `grows` by a part where a point stands out. */
  improved(proposal: Proposal, cloud: Cloud, grows: boolean): Proposal {
    const { q } = this.frame;
    const { points, weights } = cloud;
    const parts = proposal.slice(1).map((part) => ({ ...part, share: part.share / SHARES }));
    const heavy = range(weights.length)
      .filter((i) => grows && weights[i] * weights.length > HEAVY.weight)
      .sort((i, j) => weights[j] - weights[i]);
    const added: Ellipsoid[] = [];
    const white = new Float64Array(q);
    for (const i of heavy) {
      if (added.length === HEAVY.most || proposal.length + added.length === mostParts(q)) break;
      if (added.some((part) => distanceOf(part, points, i * q, white) < 2 * q)) continue;
      added.push(...this.partsFor(points.slice(i * q, i * q + q), weights[i], [...parts, ...added]));
    }
    return dealt(this.prior(), refitted([...parts, ...added], cloud));
  }

  private prior(): Ellipsoid {
    return { share: 1, centre: this.frame.origin.slice(), root: this.frame.scale.slice() };
  }

  /** The modes that are found, the highest first. `etas` are good guesses. */
  peaks(subject: number, etas: readonly Float64Array[]): Peak[] {
    const { mode, random } = this;
    const { z } = mode;
    const peaks: Peak[] = [];
    const descend = () => {
      const peak = this.descend();
      if (peak) peaks.push(peak);
    };
    for (const eta of etas) {
      mode.moveTo(eta);
      descend();
    }
    z.fill(0);
    descend();
    // Both ways along each axis of a random frame, and again with another while there is no mode.
    const axes = range(z.length).map(() => z.slice());
    random.at(subject);
    for (let turn = 0; turn < (peaks.length ? STARTS.turns : STARTS.most); turn++) {
      rotationInto(axes, random);
      for (const start of axes.slice(0, STARTS.axes).flatMap((axis) => [axis, axis.map((it) => -it)])) {
        z.set(start.map((it) => it * STARTS.spread * Math.sqrt(z.length)));
        descend();
      }
    }
    return peaks.sort((a, b) => a.level - b.level);
  }

  private descend(): Peak | undefined {
    const { mode } = this;
    return mode.solveInPiece(ROUGHLY, false, false) ? this.peakAt(mode.z, mode.value) : undefined;
  }

  /** A part for a point that the proposal has all but missed: at its mode if that is a new one, and else at the point. */
  private partsFor(x: Float64Array, share: number, known: readonly Ellipsoid[]): Ellipsoid[] {
    const white = x.slice();
    const isBeyond = (point: Float64Array, most: number) => known.every((it) => distanceOf(it, point, 0, white) > most);
    const own = this.peakThrough(x);
    if (own) this.mode.z.set(own.z.map((it, a) => it * this.frame.signs[a]));
    const top = own && isBeyond(x, FOREIGN * x.length) ? this.descend() : undefined;
    const [there, atTop] = [own, top].map((peak) => peak && this.partAt(peak));
    const part = atTop && isBeyond(atTop.centre, FOREIGN * x.length) ? atTop : there;
    return part ? [{ ...part, share: Math.max(share, HEAVY.mass) }] : [];
  }

  /** The proposal with a part for a point that had this share of a sample's weight. */
  mended(proposal: Proposal, { x, share }: { x: Float64Array; share: number }): Proposal {
    const parts = proposal.slice(1, mostParts(x.length) - 1).map((part) => ({ ...part, share: part.share / SHARES }));
    return dealt(this.prior(), [...parts, ...this.partsFor(x, share, parts)]);
  }

  /** Where the conditional was last measured, which was at this z of its own. */
  private peakAt(z: Float64Array, level: number): Peak | undefined {
    const { q, factor, signs, conditional } = this.frame;
    const information = new Float64Array(q * q);
    conditional.informationInto(information);
    const precision = sandwiched(transposed(factor, q), information, q);
    for (let a = 0; a < q; a++) precision[a * q + a] += 1;
    const variance = inverse(precision, q);
    const centre = conditional.eta.map((eta, a) => eta + this.frame.shiftOf(a));
    const quadratic = { centre, slope: conditional.slope.slice(0, q), curvature: information };
    return variance && { z: z.map((it, a) => it * signs[a]), level, variance, quadratic };
  }

  private partAt({ z, variance }: Peak): Omit<Ellipsoid, "share"> | undefined {
    const { q, origin, scale } = this.frame;
    const root = cholesky(sandwiched(scale, variance, q), q);
    return root && { centre: origin.map((x, a) => x + sum(z.map((it, b) => scale[a * q + b] * it))), root };
  }

  /** As if this point were a mode. */
  peakThrough(x: Float64Array): Peak | undefined {
    const { frame } = this;
    const z = new Float64Array(frame.q);
    frame.standardise(z, x);
    const own = z.map((it, a) => it * frame.signs[a]);
    const level = frame.conditional.measure(own, false);
    return level < Infinity ? this.peakAt(own, level) : undefined;
  }
}

const transposed = (a: Float64Array, n: number) => matrix(n, (i, j) => a[j * n + i]);

/** ABA′ */
export const sandwiched = (a: Float64Array, b: Float64Array, n: number): Float64Array =>
  multiply(multiply(a, b, n), transposed(a, n), n);
