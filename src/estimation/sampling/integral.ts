// One subject's marginal likelihood by importance sampling, with its gradient and the moments of η.
//
// Each part of the proposal has opposite pairs of points from a lattice, in polar form: turned and shifted at random
// for each subject, so that the estimate is unbiased and the subjects' errors are independent. The parts share each
// point by the balance heuristic (Veach & Guibas 1995, SIGGRAPH 419).
import { logGamma } from "../../numerics/distributions.ts";
import { directions, latticeAt, rotationInto } from "../../numerics/lattice.ts";
import { countWork } from "../../numerics/meter.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { range } from "../../numerics/statistics.ts";
import type { Frame } from "./frame.ts";
import type { PointLikelihood } from "./point-likelihood.ts";
import { type Cloud, distanceOf, kernelOf, type Proposal, SHARES, volumeOf } from "./proposal.ts";

/** The spread among so many sub-lattices gives the error. */
const QUARTERS = 4;
/** The points that are remembered. */
export const CAPACITY = 4096;
/** A point whose z′z is this far beyond every part's centre has no weight, and an ODE could take long to show it. */
const BEYOND = { fixed: 45, perEta: 3 };
/** Weights are relative to that of an early point, and are rescaled once one is e¹⁰⁰ times larger. */
const RESCALE = 200;
/** What the arithmetic around a point's prediction costs, in instruction words. */
const OVERHEAD = { fixed: 100, perElement: 4 };
/** Places in `sums`: the quarters' weights, the squared weights, and the greatest. */
const SQUARES = QUARTERS;
const MOST = QUARTERS + 1;
const MOMENTS = QUARTERS + 2;
/** The median radius, over that of a normal distribution. */
const WIDTH = 1.15;

export class Integral {
  /** The points so far, and the results from them. */
  count = 0;
  ofv = 0.5;
  errorVariance = 0.5;
  /** The effective number of points, as a share of `count`. */
  efficiency = 0.5;
  /** For each of the frame's inputs: the OFV's derivative, and the conditional SD of what that is the mean of. */
  readonly gradient: Float64Array;
  readonly spread: Float64Array;
  /** In the frame's coordinates: the conditional mean, then the triangle of the conditional variance. */
  readonly moments: Float64Array;
  /** Where the frame glides: the largest mean of its `push`. */
  flux = 0.5;
  /** The point of the greatest weight, and its share of all. */
  readonly heaviest: { x: Float64Array; share: number };
  work = 0;

  private readonly sums: Float64Array;
  private reference = 0.5;
  private reach = 0.5;
  private proposal: Proposal = [];
  private model!: PointLikelihood;
  private readonly heights = new Float64Array(SHARES);
  private readonly shifts = new Float64Array(SHARES);
  /** For each part, its root times its rotation. */
  private readonly turned: Float64Array[];
  private readonly rotation: Float64Array[];
  private readonly random = new Random({ seed: 0 }, Purpose.integration);
  private directions: Float64Array = new Float64Array();
  /** The logarithm of a radius is logistic, with this median and scale: wider than a normal's, and with a t's tail. */
  private readonly radial: { median: number; scale: number; constant: number };
  /** Of the first points: x, 2ℓ + z′z, the rest of the weight, and 2ℓ with its slope along the constants. */
  private readonly points: Float64Array;
  private readonly levels = new Float64Array(CAPACITY);
  private readonly factors = new Float64Array(CAPACITY);
  private readonly measured: Float64Array;
  private recalls = false;
  private readonly x: Float64Array;
  private readonly z: Float64Array;
  private readonly step: Float64Array;
  private readonly white: Float64Array;
  private readonly own: Float64Array;

  constructor(private readonly frame: Frame) {
    const { q, inputs, constants } = frame;
    const vector = (size = q) => new Float64Array(size);
    [this.gradient, this.spread, this.own] = range(3).map(() => vector(inputs.length));
    [this.x, this.z, this.step, this.white] = range(4).map(() => vector());
    this.moments = vector((q * (q + 3)) / 2);
    this.sums = vector(MOMENTS + this.moments.length + 2 * inputs.length + q);
    this.turned = range(SHARES).map(() => vector(q * q));
    this.rotation = range(q).map(() => vector());
    this.heaviest = { x: vector(), share: 0.5 };
    this.points = vector(CAPACITY * q);
    this.measured = vector(CAPACITY * (1 + constants));
    const scale = 0.55 / Math.sqrt(q) + 0.45 / q ** 2;
    // The area of the unit sphere, over the constant of the normal density.
    const constant = scale * Math.exp((1 - q / 2) * Math.LN2 - logGamma(q / 2));
    this.radial = { median: WIDTH * Math.sqrt(q - 0.55), scale, constant };
  }

  /** Starts a sum for the subject that the frame and the model have entered. */
  begin(stream: number, proposal: Proposal, model: PointLikelihood): void {
    const { frame, random, rotation } = this;
    const { q } = frame;
    this.proposal = proposal;
    this.model = model;
    random.at(stream);
    proposal.forEach(({ share, root }, k) => {
      this.heights[k] = share / SHARES / volumeOf(root, q);
      this.shifts[k] = Math.floor(random.uniform() * 2 ** 32);
      rotationInto(rotation, random);
      for (let a = 0; a < q; a++) {
        for (let b = 0; b < q; b++) {
          let sum = 0;
          for (let c = 0; c <= a; c++) sum += root[a * q + c] * rotation[c][b];
          this.turned[k][a * q + b] = sum;
        }
      }
    });
    const furthest = Math.max(...proposal.map(({ centre }) => frame.standardise(this.z, centre)));
    this.reach = furthest + BEYOND.fixed + BEYOND.perEta * q;
    this.restart(false);
  }

  /** Starts the same sum again. It `recalls` the last one's predictions if nothing has changed but their weights. */
  restart(recalls: boolean): void {
    this.recalls = recalls;
    this.sums.fill(0);
    this.reference = Infinity;
    this.count = 0;
  }

  /** Goes on to `count` points, a power of 2 from 32 on. The error needs 128. False if none has a weight. */
  extend(count: number): boolean {
    const { sums, proposal, frame } = this;
    const { q } = frame;
    if (this.directions.length < (count / 2) * q) this.directions = directions(count / 2, q);
    const words = (count - this.count) * (OVERHEAD.fixed + OVERHEAD.perElement * (proposal.length + 3) * q * q);
    countWork(words);
    this.work += words;
    for (let before = this.count; before > 0 && before < count; before *= 2)
      sums.set([sums[0] + sums[1], sums[2] + sums[3], 0, 0]);
    const pairsOf = (points: number, k: number) => (points * proposal[k].share) / (2 * SHARES);
    for (let k = 0, place = this.count; k < proposal.length; k++) {
      const end = pairsOf(count, k);
      for (let index = pairsOf(this.count, k); index < end; index++, place += 2)
        this.addPair(k, index, Math.floor((QUARTERS * index) / end), place);
    }
    this.count = count;
    return this.conclude();
  }

  /** The points that are remembered. */
  cloud(): Cloud {
    const count = Math.min(this.count, CAPACITY);
    const { levels, factors, reference } = this;
    const weights = factors.slice(0, count).map((factor, i) => factor * Math.exp(0.5 * (reference - levels[i])));
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return { points: this.points.slice(0, count * this.frame.q), weights: weights.map((weight) => weight / total) };
  }

  /** For each estimated constant, the derivative of the conditional mean along it: −½ Cov(x, ∂2ℓ). */
  meanSlopes(): Float64Array[] {
    const { measured, gradient } = this;
    const { q, constants } = this.frame;
    const { points, weights } = this.cloud();
    return range(constants).map((k) => {
      const slope = new Float64Array(q);
      weights.forEach((weight, i) => {
        const pull = weight && 0.5 * weight * (gradient[k] - measured[i * (1 + constants) + 1 + k]);
        for (let a = 0; pull && a < q; a++) slope[a] += pull * points[i * q + a];
      });
      return slope;
    });
  }

  private addPair(part: number, index: number, quarter: number, place: number): void {
    const { x, step, radial, directions } = this;
    const { q } = this.frame;
    const { centre } = this.proposal[part];
    const turned = this.turned[part];
    const u = latticeAt(index, 0, this.shifts[part]);
    const radius = radial.median * Math.exp(radial.scale * Math.log(u / (1 - u)));
    const kernel = kernelOf(radius * radius, q);
    // The part's t density over the density from which the point was drawn.
    let ratio = (radial.constant * kernel) / (u * (1 - u));
    for (let a = 0; a < q; a++) {
      let sum = 0;
      for (let b = 0; b < q; b++) sum += turned[a * q + b] * directions[index * q + b];
      step[a] = radius * sum;
      ratio *= radius;
    }
    for (let a = 0; a < q; a++) x[a] = centre[a] + step[a];
    this.add(part, kernel, ratio, quarter, place);
    for (let a = 0; a < q; a++) x[a] = centre[a] - step[a];
    this.add(part, kernel, ratio, quarter, place + 1);
  }

  /** 2ℓ at the point whose z was last found. It leaves the slope in the model. */
  private measure(place: number, squares: number): number {
    const { model, measured, frame } = this;
    const { constants } = frame;
    const at = place * (1 + constants);
    if (this.recalls) {
      for (let e = 0; e < constants; e++) model.slope[e] = measured[at + 1 + e];
      return measured[at];
    }
    frame.etaInto(model.given, constants, this.z);
    const value = squares < this.reach ? model.measure() : Infinity;
    if (place >= CAPACITY) return value;
    measured[at] = value;
    for (let e = 0; e < constants; e++) measured[at + 1 + e] = model.slope[e];
    return value;
  }

  private add(part: number, kernel: number, ratio: number, quarter: number, place: number): void {
    const { x, z, white, own, sums, frame, proposal, heights } = this;
    const { q } = frame;
    const squares = frame.standardise(z, x);
    const level = this.measure(place, squares) + squares;
    const isKept = place < CAPACITY;
    if (isKept) this.levels[place] = Infinity;
    if (!(level < Infinity)) return;
    if (level < this.reference - RESCALE) this.rescale(level);
    let density = 0;
    for (let k = 0; k < proposal.length; k++)
      density += heights[k] * (k === part ? kernel : kernelOf(distanceOf(proposal[k], x, 0, white), q));
    if (isKept) {
      for (let a = 0; a < q; a++) this.points[place * q + a] = x[a];
      this.levels[place] = level;
      this.factors[place] = ratio / density;
    }
    const weight = (Math.exp(0.5 * (this.reference - level)) * ratio) / density;
    if (weight === 0) return;
    sums[quarter] += weight;
    sums[SQUARES] += weight * weight;
    if (weight > sums[MOST]) {
      sums[MOST] = weight;
      this.heaviest.x.set(x);
    }
    const { centre } = proposal[1];
    let at = MOMENTS + q;
    for (let a = 0; a < q; a++) {
      white[a] = x[a] - centre[a];
      const pull = weight * white[a];
      sums[MOMENTS + a] += pull;
      for (let b = 0; b <= a; b++) sums[at++] += pull * white[b];
    }
    frame.gradientInto(own, x, z, this.model, white);
    for (let k = 0; k < own.length; k++, at += 2) {
      const pull = weight * own[k];
      sums[at] += pull;
      sums[at + 1] += pull * own[k];
    }
    for (let a = 0; frame.glides && a < q; a++) sums[at + a] += weight * frame.glide.push[a];
  }

  private rescale(level: number): void {
    const { sums } = this;
    const factor = Math.exp(0.5 * (level - this.reference));
    for (let k = 0; k < sums.length; k++) sums[k] *= k === SQUARES ? factor * factor : factor;
    this.reference = level;
  }

  private conclude(): boolean {
    const { sums, moments, frame, count } = this;
    const { q } = frame;
    const total = sums[0] + sums[1] + sums[2] + sums[3];
    this.ofv = this.reference - 2 * Math.log(total / count / volumeOf(frame.scale, q)) + frame.conditional.offset;
    this.efficiency = (total * total) / sums[SQUARES] / count;
    this.heaviest.share = sums[MOST] / total;
    let scatter = 0;
    for (let k = 0; k < QUARTERS; k++) scatter += ((QUARTERS * sums[k]) / total - 1) ** 2;
    this.errorVariance = (4 * scatter) / (QUARTERS * (QUARTERS - 1));
    let at = MOMENTS + q;
    for (let a = 0; a < q; a++) {
      const mean = sums[MOMENTS + a] / total;
      moments[a] = this.proposal[1].centre[a] + mean;
      for (let b = 0; b <= a; b++, at++) moments[at - MOMENTS] = (sums[at] - mean * sums[MOMENTS + b]) / total;
    }
    for (let k = 0; k < this.gradient.length; k++, at += 2) {
      this.gradient[k] = sums[at] / total;
      this.spread[k] = Math.sqrt(Math.max(sums[at + 1] / total - this.gradient[k] ** 2, 0));
    }
    this.flux = 0;
    for (; at < sums.length; at++) this.flux = Math.max(this.flux, Math.abs(sums[at] / total));
    return Number.isFinite(this.ofv);
  }
}
