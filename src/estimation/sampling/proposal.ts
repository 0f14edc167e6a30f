// What a subject's sample is drawn from: a mixture of heavy-tailed ellipsoids, in the coordinates of its `Frame`. The
// first part is the distribution of η itself, which bounds the weights (Hesterberg 1995, Technometrics 37:185).
import { choleskyInto } from "../../numerics/linear.ts";
import { sum } from "../../numerics/statistics.ts";

/** A sample's points are dealt to the parts in sixteenths. */
export const SHARES = 16;
const PRIOR_SHARE = 2;
/** Light parts have more uneven weights, so shares go by this power of the masses. */
const EVENNESS = 0.7;

export interface Ellipsoid {
  /** In a proposal, of `SHARES`. While parts are being fitted, their mass. */
  share: number;
  centre: Float64Array;
  /** Square, lower triangular. */
  root: Float64Array;
}

export type Proposal = Ellipsoid[];

/** Points with their weights, which sum to 1. */
export interface Cloud {
  points: Float64Array;
  weights: Float64Array;
}

/** A part of less mass than this is left to the others' tails. */
const LEAST_MASS = 1e-4;
const EM_STEPS = 3;

/** Many η leave too few points to estimate many parts. */
export const mostParts = (q: number): number => (q < 2 ? 3 : q < 7 ? 7 : q < 11 ? 4 : 3);

/** The degrees of freedom of the t densities by which the parts share a point. Their exponent is a whole number. */
const freedomOf = (q: number): number => 4 + (q & 1) + 2 * (q >> 2);

/** The t density at a squared distance, without its constant. */
export function kernelOf(squares: number, q: number): number {
  const freedom = freedomOf(q);
  let base = freedom / (freedom + squares);
  let result = 1;
  for (let power = (freedom + q) >> 1; power; power >>= 1, base *= base) if (power & 1) result *= base;
  return result;
}

export function volumeOf(root: Float64Array, q: number): number {
  let volume = 1;
  for (let a = 0; a < q; a++) volume *= root[a * q + a];
  return volume;
}

/** The squared distance from a part's centre, in its own units. `white` is scratch. */
export function distanceOf({ centre, root }: Ellipsoid, x: Float64Array, at: number, white: Float64Array): number {
  const q = centre.length;
  let squares = 0;
  for (let a = 0; a < q; a++) {
    let rest = x[at + a] - centre[a];
    for (let b = 0; b < a; b++) rest -= root[a * q + b] * white[b];
    white[a] = rest / root[a * q + a];
    squares += white[a] * white[a];
  }
  return squares;
}

/** Gives the parts, whose `share` holds their mass, whole shares. They come after `prior`, the heaviest first. */
export function dealt(prior: Ellipsoid, weighed: readonly Ellipsoid[]): Proposal {
  const total = sum(weighed.map(({ share }) => share));
  const kept = weighed
    .filter(({ share }) => share > LEAST_MASS * total)
    .sort((a, b) => b.share - a.share)
    .slice(0, mostParts(prior.centre.length) - 1);
  const shares = kept.map(() => 1);
  for (let left = SHARES - PRIOR_SHARE - kept.length; left > 0; left--) {
    const needs = kept.map(({ share }, k) => share ** EVENNESS / shares[k]);
    shares[needs.indexOf(Math.max(...needs))]++;
  }
  return [{ ...prior, share: PRIOR_SHARE }, ...kept.map((part, k) => ({ ...part, share: shares[k] }))];
}

/**
 * Moves the parts towards a weighted sample by EM (Cappé, Douc, Guillin, Marin & Robert 2008, Stat Comput 18:447), to
 * the plain moments of their points, which errs on the wide side. Each keeps its old shape with the weight of as many
 * points as it has parameters.
 */
export function refitted(parts: readonly Ellipsoid[], { points, weights }: Cloud): Ellipsoid[] {
  const q = points.length / weights.length;
  const inertia = (q * (q + 3)) / 2;
  const white = new Float64Array(q);
  const densities = new Float64Array(parts.length);
  let now = parts.slice();
  for (let step = 0; step < (parts.length > 1 ? EM_STEPS : 1); step++) {
    const heights = now.map(({ share, root }) => share / volumeOf(root, q));
    const sums = now.map(() => ({
      totals: new Float64Array(2),
      first: new Float64Array(q),
      second: new Float64Array(q * q),
    }));
    for (let i = 0; i < weights.length; i++) {
      if (weights[i] * weights.length < 0.01) continue;
      let all = 0;
      for (let k = 0; k < now.length; k++) {
        densities[k] = heights[k] * kernelOf(distanceOf(now[k], points, i * q, white), q);
        all += densities[k];
      }
      for (let k = 0; k < now.length; k++) {
        if (!(densities[k] > 0.01 * all)) continue;
        const { totals, first, second } = sums[k];
        const { centre } = now[k];
        const own = (weights[i] * densities[k]) / all;
        totals[0] += own;
        totals[1] += own * own;
        for (let a = 0; a < q; a++) {
          white[a] = points[i * q + a] - centre[a];
          first[a] += own * white[a];
          for (let b = 0; b <= a; b++) second[a * q + b] += own * white[a] * white[b];
        }
      }
    }
    now = now.map((part, k) => {
      const { totals, first, second } = sums[k];
      const [mass, squares] = totals;
      const trust = (mass * mass) / (mass * mass + inertia * squares);
      const old = parts[k];
      const centre = old.centre.map((x, a) => x + trust * (part.centre[a] + first[a] / mass - x));
      for (let a = 0; a < q; a++) {
        for (let b = 0; b <= a; b++) {
          let before = trust * (centre[a] - old.centre[a]) * (centre[b] - old.centre[b]);
          for (let c = 0; c <= b; c++) before += old.root[a * q + c] * old.root[b * q + c];
          const seen = (second[a * q + b] - (first[a] * first[b]) / mass) / mass;
          second[a * q + b] = trust * seen + (1 - trust) * before;
        }
      }
      return choleskyInto(second, second, q) ? { share: mass, centre, root: second } : { ...old, share: mass };
    });
  }
  return now;
}
