// SIR's proposals: a multivariate t distribution, with each axis bent to take up its skewness.
import { dot, semidefiniteFactor, type Triangle, triangle } from "../../numerics/linear.ts";
import type { Random } from "../../numerics/random.ts";
import { clamp, range } from "../../numerics/statistics.ts";

/**
 * Box-Cox for values of either sign (Yeo & Johnson 2000, Biometrika 87:954), about a centre and in units of a scale.
 * With a power between 0 and 2 it maps the line onto itself, so no draw is lost.
 */
interface Bend {
  centre: number;
  scale: number;
  power: number;
}

const powerAt = (u: number, { power }: Bend) => (u < 0 ? 2 - power : power);

function straighten(x: number, bend: Bend): number {
  const u = (x - bend.centre) / bend.scale;
  const power = powerAt(u, bend);
  return (Math.sign(u) * Math.expm1(power * Math.log1p(Math.abs(u)))) / power;
}

function restore(y: number, bend: Bend): number {
  const power = powerAt(y, bend);
  return bend.centre + bend.scale * Math.sign(y) * Math.expm1(Math.log1p(power * Math.abs(y)) / power);
}

function logSlope(x: number, bend: Bend): number {
  const u = (x - bend.centre) / bend.scale;
  return (powerAt(u, bend) - 1) * Math.log1p(Math.abs(u));
}

/** A nearly normal variable's skewness changes by about this much per unit of the power. */
const SKEWNESS_PER_POWER = 1.5;

function bendOf(values: Float64Array, weights: Float64Array, trust: number): Bend {
  const centre = dot(values, weights);
  const moment = (order: number) => values.reduce((total, x, k) => total + weights[k] * (x - centre) ** order, 0);
  const scale = Math.sqrt(moment(2));
  return { centre, scale, power: clamp(1 - (trust * moment(3)) / scale ** 3 / SKEWNESS_PER_POWER, 0.2, 1.8) };
}

export class Proposal {
  /** Tails heavier than the normal's bound the weights; in many dimensions slightly heavier ones already do. */
  private readonly df: number;
  private readonly factor: Triangle;
  private readonly logScale: number;
  private readonly white: Float64Array;

  private constructor(
    private readonly bends: Bend[],
    private readonly mean: number[],
    private readonly covariance: Triangle,
  ) {
    this.df = 2 * (4 + bends.length);
    // The ridge keeps the density finite when the covariance is singular, as a sandwich from few subjects is.
    this.factor = semidefiniteFactor(covariance.map((row, i) => row.with(i, row[i] * (1 + 1e-6))));
    this.logScale = bends.reduce((total, { scale }, k) => total + Math.log(scale * this.factor[k][k]), 0);
    this.white = new Float64Array(bends.length);
  }

  static around(centre: number[], covariance: Triangle): Proposal {
    const bends = centre.map((x, k) => ({ centre: x, scale: Math.sqrt(covariance[k][k]), power: 1 }));
    const correlation = triangle(bends.length, (i, j) => covariance[i][j] / (bends[i].scale * bends[j].scale));
    return new Proposal(bends, Array(bends.length).fill(0), correlation);
  }

  /** Fitted to a sample whose weights sum to 1. The fewer effective points it has, the more of this one is kept. */
  adapted(points: readonly Float64Array[], weights: Float64Array): Proposal {
    const size = this.bends.length;
    const trust = 1 / (1 + 2 * size * dot(weights, weights));
    const columns = range(size).map((k) => Float64Array.from(points, (point) => point[k]));
    const bends = columns.map((column) => bendOf(column, weights, trust));
    const straight = columns.map((column, k) => column.map((x) => straighten(x, bends[k])));
    const mean = straight.map((column) => dot(column, weights));
    const roots = weights.map(Math.sqrt);
    const centred = straight.map((column, k) => column.map((y, n) => (y - mean[k]) * roots[n]));
    const before = (i: number, j: number) =>
      this.covariance[i][j] / Math.sqrt(this.covariance[i][i] * this.covariance[j][j]);
    const covariance = triangle(size, (i, j) => trust * dot(centred[i], centred[j]) + (1 - trust) * before(i, j));
    return new Proposal(bends, mean, covariance);
  }

  draw(random: Random): Float64Array {
    let chiSquare = 0;
    for (let k = 0; k < this.df; k += 2) chiSquare -= 2 * Math.log(random.uniform());
    const stretch = Math.sqrt(this.df / chiSquare);
    return random
      .correlatedInto(this.white, this.factor)
      .map((y, k) => restore(this.mean[k] + stretch * y, this.bends[k]));
  }

  /** Up to a constant that all proposals of one size share. */
  logDensity(point: Float64Array): number {
    const { bends, factor, white, df } = this;
    let distance = 0;
    let logSlopes = 0;
    for (let i = 0; i < white.length; i++) {
      let rest = straighten(point[i], bends[i]) - this.mean[i];
      for (let j = 0; j < i; j++) rest -= factor[i][j] * white[j];
      white[i] = rest / factor[i][i];
      distance += white[i] * white[i];
      logSlopes += logSlope(point[i], bends[i]);
    }
    return logSlopes - this.logScale - ((df + white.length) / 2) * Math.log1p(distance / df);
  }
}
