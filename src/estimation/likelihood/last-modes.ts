// An evaluation at the modes, with the quadratic expansion of each subject's ℓ there. Under new parameters the
// expansion's mode is so near the true one that a single measurement often confirms it. A subject's state is its z.
import { Evaluation } from "./evaluation.ts";
import type { Marginal } from "./marginal.ts";
import { NEAR } from "./mode.ts";

/** In prior standard deviations: further than this the expansion is not trusted. */
export const TRUSTED = 3;

export class LastModes extends Evaluation {
  readonly nonlinearity: Float64Array;
  /** Per subject: η with its shift, the estimated constants, the slope along η, and the curvature. */
  readonly expansions: Float64Array;
  /** Per subject: the place of its piece, if its ℓ has kinks. */
  private readonly places: Float64Array;
  private readonly stride: number;
  private readonly slope: Float64Array;
  private readonly change: Float64Array;

  constructor(
    private readonly marginal: Marginal,
    subjects: number,
  ) {
    const { q, slope, curvature, compiled, piece } = marginal.conditional;
    super(subjects, compiled, q);
    this.stride = q + slope.length + curvature.length;
    this.nonlinearity = this.column();
    this.expansions = this.column(this.stride);
    this.places = this.column(piece?.place.length ?? 0);
    this.slope = new Float64Array(q);
    this.change = new Float64Array(slope.length);
  }

  /** Evaluates the subject at the mode just found. False if its OFV is not finite. */
  keep(subject: number): boolean {
    const { marginal, expansions } = this;
    const { conditional, mode } = marginal;
    const { q, eta, shift, slope, curvature, setup, compiled, piece } = conditional;
    const value = marginal.evaluate();
    if (!Number.isFinite(value)) return false;
    setup.scoreInto(this.scores, subject * compiled.isUsed.length, marginal.weights);
    const at = subject * this.stride;
    let misfit = conditional.squares;
    for (let a = 0; a < q; a++) {
      misfit += mode.z[a] * mode.z[a];
      this.states[subject * q + a] = mode.z[a];
      this.etas[subject * q + a] = eta[a];
      this.variances[subject * q + a] = marginal.variance[a * q + a];
      expansions[at + a] = eta[a] + shift[a];
      expansions[at + slope.length + a] = slope[a];
    }
    for (let e = q; e < slope.length; e++) expansions[at + e] = setup.values[e - q];
    for (let k = 0; k < curvature.length; k++) expansions[at + q + slope.length + k] = curvature[k];
    if (piece) this.places.set(piece.place, subject * piece.place.length);
    this.ofv[subject] = value - marginal.lift;
    this.lift[subject] = marginal.lift;
    this.misfit[subject] = misfit;
    this.nonlinearity[subject] = marginal.nonlinearity;
    this.squares[subject] = conditional.squares;
    this.gaussian[subject] = conditional.gaussian;
    return true;
  }

  recall(subject: number): void {
    const { z } = this.marginal.mode;
    for (let a = 0; a < z.length; a++) z[a] = this.states[subject * z.length + a];
  }

  /**
   * Finds the mode of the subject entered, from where it was in this evaluation. The objective jumps where a mode
   * crosses a kink, so it does that only at the loosest tolerance, when a search's steps are worth more than a jump.
   */
  follow(subject: number, tolerance: number): boolean {
    const { mode } = this.marginal;
    const move = this.predict(subject);
    if (move < Infinity && this.solve(subject, tolerance, move * move < 100 * tolerance, mode.root)) return true;
    this.recall(subject);
    return this.solve(subject, tolerance, false) || mode.solveFromMean(tolerance);
  }

  private solve(subject: number, tolerance: number, isClose: boolean, root?: Float64Array): boolean {
    const { mode } = this.marginal;
    if (!this.keepsPiece(subject, root)) return false;
    return tolerance < NEAR ? mode.solveInPiece(tolerance, true, isClose) : mode.solve(tolerance, true, isClose);
  }

  /** Whether the mode last found lies beyond a kink from the subject's in this evaluation. */
  hasLeftPiece(subject: number): boolean {
    const { piece } = this.marginal.conditional;
    return !!piece?.place.some((place, m) => place !== this.places[subject * piece.place.length + m]);
  }

  /** Moves z into the piece that the subject was in. */
  private keepsPiece(subject: number, root?: Float64Array): boolean {
    const { piece } = this.marginal.conditional;
    if (!piece) return true;
    for (let m = 0; m < piece.place.length; m++) piece.place[m] = this.places[subject * piece.place.length + m];
    return piece.bringIn(this.marginal.mode.z, root);
  }

  /** Sets z to the predicted mode. Returns the squared move in conditional standard deviations; ∞ if there is no prediction. */
  private predict(subject: number): number {
    const { expansions: data, change, slope } = this;
    const { conditional, mode } = this.marginal;
    const { q, mean, shift, factor, setup } = conditional;
    const directions = change.length;
    const at = subject * this.stride;
    const curvature = at + q + directions;
    for (let a = 0; a < q; a++) change[a] = mean[a] + shift[a] - data[at + a];
    for (let e = q; e < directions; e++) {
      const now = setup.values[e - q];
      const then = data[at + e];
      // Volumes and variances act through their logarithms, and this is close to then·ln(now/then).
      change[e] = now * then > 0 ? (2 * then * (now - then)) / (now + then) : now - then;
    }
    for (let a = 0; a < q; a++) {
      let sum = data[at + directions + a];
      for (let e = 0; e < directions; e++) sum += data[curvature + a * directions + e] * change[e];
      slope[a] = sum;
    }
    if (!mode.jump(slope, data, curvature, directions)) return Infinity;
    let move = 0;
    for (let a = 0; a < q; a++) {
      for (let b = 0; b <= a; b++) change[a] += factor[a * q + b] * mode.z[b];
      const isFar = Math.abs(mode.z[a] - this.states[subject * q + a]) > TRUSTED;
      if (isFar && Math.abs(change[a]) > TRUSTED * Math.abs(factor[a * q + a])) return Infinity;
      move += change[a] * change[a] * Math.abs(data[curvature + a * directions + a]);
    }
    return move;
  }
}
