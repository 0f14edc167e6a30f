// Newton's method for a subject's conditional mode. It works in z = L⁻¹(η − mean), where the prior is standard
// normal, so that nothing is singular when a variance or a correlation reaches its limit.
import { choleskyInto, solveInto } from "../../numerics/linear.ts";
import type { Conditional } from "./conditional.ts";
import { crossKinks } from "./kinks.ts";
import { isLower, isWorthTrying, MAX_STEP, nextReach, shortened } from "./line-search.ts";
import type { Piece } from "./piece.ts";

const MAX_ITERATIONS = 200;
/** After this many iterations, a search on a non-convex ℓ takes longer steps; see `findStep`. */
export const SLOW = 8;
/** For `creep`: its longest step, where it stops, and the squared distance in conditional SDs that counts as the same mode. */
const CREEP = { step: 1, decrement: 0.01, arrived: 0.25 };
/** A search that takes no notice of kinks has met one when it needs more steps than this, or a shorter one. */
const BLIND = { iterations: 8, length: 0.01 };
/** The loosest tolerance. Below this decrement the objective is close enough to quadratic to be extrapolated. */
export const NEAR = 1e-3;
/** The decrement at which a mode is as exact as rounding allows. */
export const EXACT = 1e-15;

/** An η with no larger standard deviation has none. */
export const LEAST_DEVIATION = 1e-8;

/** How much the relative error of a prediction is magnified in the value. */
export const NOISE = 30;
/** Rough jets serve down to this decrement, or for so many iterations, and their value is this uncertain. */
const ROUGH = { decrement: 0.02, iterations: 30, noise: 0.02 };

export class ModeFinder {
  readonly z: Float64Array;
  /** Newton's step from z, and the fall of `value` that it promises. */
  readonly step: Float64Array;
  decrement = 0.5;
  value = 0.5;
  /** The Cholesky factor of I + L′AL, for the curvature A last given to `factorise`. */
  readonly root: Float64Array;
  /** No decrement below this can be told from the error of a numerical solution. */
  private readonly floor: number;
  private readonly gradient: Float64Array;
  private readonly trial: Float64Array;
  private readonly half: Float64Array;
  private readonly information: Float64Array;
  private readonly blend: Float64Array;
  /** Whether steps may cross the kinks of ℓ, if it has any. */
  private isBlind = false;

  constructor(readonly conditional: Conditional) {
    const { q } = conditional;
    this.floor = 10 * conditional.compiled.noise ** 2;
    this.z = new Float64Array(q);
    this.step = new Float64Array(q);
    this.gradient = new Float64Array(q);
    this.trial = new Float64Array(q);
    this.root = new Float64Array(q * q);
    this.half = new Float64Array(q * q);
    this.information = new Float64Array(q * q);
    this.blend = new Float64Array(q * q);
  }

  /** Leaves AL in `half`. A's rows start at `offset`, `stride` apart. */
  factorise(root: Float64Array, half: Float64Array, curvature: Float64Array, offset: number, stride: number): boolean {
    const { q, factor, compiled } = this.conditional;
    const { ends } = compiled;
    for (let b = 0; b < q; b++) {
      for (let a = 0, end = ends[b]; a < q; a++) {
        let sum = 0;
        for (let k = b; k < end; k++) sum += curvature[offset + a * stride + k] * factor[k * q + b];
        half[a * q + b] = sum;
      }
    }
    for (let a = 0; a < q; a++) {
      for (let b = 0, end = ends[a]; b <= a; b++) {
        let sum = a === b ? 1 : 0;
        for (let k = a; k < end; k++) sum += factor[k * q + a] * half[k * q + b];
        root[a * q + b] = sum;
      }
    }
    return choleskyInto(root, root, q);
  }

  /** Sets z to the mode of a quadratic ℓ with this slope at z = 0. False if it has none. */
  jump(slope: Float64Array, curvature: Float64Array, offset: number, stride: number): boolean {
    if (!this.factorise(this.root, this.half, curvature, offset, stride)) return false;
    const { z, step } = this;
    for (let a = 0; a < z.length; a++) z[a] = 0;
    const exists = this.solveStep(slope) < Infinity;
    for (let a = 0; a < z.length; a++) z[a] = step[a];
    return exists;
  }

  /** Sets z to this η. A direction without variance gets 0. */
  moveTo(eta: Float64Array): void {
    const { z } = this;
    const { q, mean, factor } = this.conditional;
    for (let a = 0; a < q; a++) {
      let rest = eta[a] - mean[a];
      for (let b = 0; b < a; b++) rest -= factor[a * q + b] * z[b];
      z[a] = Math.abs(factor[a * q + a]) > LEAST_DEVIATION ? rest / factor[a * q + a] : 0;
    }
  }

  solveFromMean(tolerance: number): boolean {
    for (let a = 0; a < this.z.length; a++) this.z[a] = 0;
    return this.leap(tolerance, true);
  }

  /** Like `solve`, but the first steps may pass over kinks, as NONMEM's do. */
  leap(tolerance: number, allDirections: boolean): boolean {
    if (this.conditional.piece) this.blindly(() => this.solveInPiece(NEAR, false, false));
    return this.solve(tolerance, allDirections, false);
  }

  /** Takes z as it is. False if the likelihood or its derivatives are not finite there. */
  stay(allDirections = true): boolean {
    this.piece?.locate(this.z);
    this.value = this.conditional.measure(this.z, allDirections);
    return this.value < Infinity && this.findStep();
  }

  /**
   * Moves z to a mode. With `allDirections`, the last measurement has the derivatives along all of them; the cheaper
   * jets serve until a step is expected to be the last. `isClose` says that z may be the mode already.
   */
  solve(tolerance: number, allDirections: boolean, isClose: boolean): boolean {
    const isFound = this.solveInPiece(tolerance, allDirections, isClose);
    return isFound && this.piece ? crossKinks(this, this.piece, tolerance, allDirections) : isFound;
  }

  /** Like `solve`, but stops at a kink even where ℓ falls on beyond it. */
  solveInPiece(tolerance: number, allDirections: boolean, isClose: boolean): boolean {
    const { conditional, z, piece } = this;
    const { isRough } = conditional.compiled;
    piece?.locate(z);
    piece?.bringIn(z);
    const endsFull = allDirections || isRough;
    if (!this.stay(endsFull && isClose)) return false;
    for (let iteration = 0, reach = 1; iteration < MAX_ITERATIONS; iteration++) {
      const { decrement, value } = this;
      const { isFull } = conditional;
      if (decrement < Math.max(tolerance, this.floor) && (isFull || !endsFull)) return true;
      const isLast = isRough
        ? (isFull && decrement < 100 * ROUGH.decrement) || decrement < ROUGH.decrement || iteration > ROUGH.iterations
        : decrement * decrement < 4 * tolerance;
      const length = this.search(reach, endsFull && isLast);
      if (this.isBlind && (length === 0 || iteration > BLIND.iterations)) return true;
      if (length === 0) {
        if (!this.stay(endsFull)) return false;
        // No step helps on a kink in the model's own code. That is a mode too.
        if (isLast || !isRough) return true;
        iteration = ROUGH.iterations;
        continue;
      }
      for (let a = 0; a < z.length; a++) z[a] = this.trial[a];
      reach = nextReach(reach, length, decrement, value - this.value);
      if (!this.findStep(iteration >= SLOW)) return false;
    }
    return this.decrement < 1 && this.stay(endsFull);
  }

  /**
   * Nears the mode that lies straight downhill of z, by short Gauss–Newton steps: Newton's own may leap a ridge.
   * Returns true as soon as that is seen to be the `known` one.
   */
  creep(known: Float64Array): boolean {
    return this.conditional.piece ? this.blindly(() => this.creepTo(known)) : this.creepTo(known);
  }

  private get piece(): Piece | undefined {
    return this.isBlind ? undefined : this.conditional.piece;
  }

  private blindly(search: () => boolean): boolean {
    this.isBlind = true;
    const result = search();
    this.isBlind = false;
    return result;
  }

  private creepTo(known: Float64Array): boolean {
    const { conditional, z, step, root, information } = this;
    const q = z.length;
    this.value = conditional.measure(z, false);
    for (let iteration = 0; iteration < MAX_ITERATIONS && this.value < Infinity; iteration++) {
      conditional.informationInto(information, q, 0);
      if (!this.factorise(root, this.half, information, 0, q)) break;
      this.decrement = this.solveStep(conditional.slope);
      let distance = 0;
      for (let a = 0; a < q; a++) {
        let sum = 0;
        for (let b = a; b < q; b++) sum += root[b * q + a] * (z[b] + step[b] - known[b]);
        distance += sum * sum;
      }
      if (distance < CREEP.arrived) return true;
      if (!(this.decrement > CREEP.decrement) || this.search(1, false, CREEP.step) === 0) break;
      z.set(this.trial);
    }
    return false;
  }

  /** Backtracks along the step, and returns the length taken; 0 if none lowers the value. */
  private search(reach: number, allDirections: boolean, longest = MAX_STEP): number {
    const { z, step, trial, decrement, value, piece } = this;
    let length = reach;
    for (let a = 0; a < z.length; a++) length = Math.min(length, longest / Math.abs(step[a]));
    const { isFull, compiled } = this.conditional;
    const noise = compiled.isRough && !(isFull && allDirections) ? ROUGH.noise : NOISE * compiled.noise;
    do {
      for (let a = 0; a < z.length; a++) trial[a] = z[a] + length * step[a];
      const next =
        !piece || piece.bringIn(trial, this.root) ? this.conditional.measure(trial, allDirections) : Infinity;
      if (isLower(next - noise, value, length * decrement)) {
        this.value = next;
        return length;
      }
      length *= shortened(next - value, length * decrement);
    } while (isWorthTrying(length * decrement) && !(this.isBlind && length < BLIND.length));
    return 0;
  }

  /**
   * Where ℓ is not convex the information stands in for its curvature. That is safe but may be far too steep, so a
   * search that drags on takes only as much of it as it must.
   */
  private findStep(isSlow = false): boolean {
    const { conditional, root, half, information, blend } = this;
    const { q, slope, curvature } = conditional;
    if (!this.factorise(root, half, curvature, 0, slope.length)) {
      conditional.informationInto(information);
      const holds = (share: number) => {
        for (let a = 0; a < q; a++)
          for (let b = 0; b < q; b++)
            blend[a * q + b] =
              share * information[a * q + b] + (share < 1 ? (1 - share) * curvature[a * slope.length + b] : 0);
        return this.factorise(root, half, blend, 0, q);
      };
      let share = isSlow ? 2 ** -10 : 1;
      while (share < 1 && !holds(share)) share *= 2;
      if (!holds(Math.min(2 * share, 1))) return false;
    }
    this.decrement = this.solveStep(slope, this.piece);
    this.piece?.addForces(slope);
    return this.decrement < Infinity;
  }

  private solveStep(slope: Float64Array, piece?: Piece): number {
    const { z, step, gradient } = this;
    const { q, factor } = this.conditional;
    for (let a = 0; a < q; a++) {
      let sum = z[a];
      for (let k = a; k < q; k++) sum += factor[k * q + a] * slope[k];
      gradient[a] = sum;
      step[a] = -sum;
    }
    solveInto(step, this.root, q);
    let decrement = piece ? piece.confine(step, this.root) : 0;
    for (let a = 0; a < q; a++) decrement -= gradient[a] * step[a];
    return decrement;
  }
}
