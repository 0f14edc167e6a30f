// Differences of the subjects' scores, from which the Hessian is made.
//
// A subject sees the parameters only through the outputs of its setup. Parameters that move those along one line, as a
// typical value and all its covariates' coefficients do, share one search for the mode.
import type { ScoreChanges } from "../likelihood/estimator.ts";
import type { LastModes } from "../likelihood/last-modes.ts";
import type { Marginal } from "../likelihood/marginal.ts";
import { EXACT } from "../likelihood/mode.ts";
import { Tangent } from "../likelihood/tangent.ts";

/** A step as short as those of the covariance step leaves the predicted modes within this decrement. */
export const PREDICTED = 1e-13;
/** A change is not scaled up from one that is more than this much smaller. */
const MAX_RATIO = 30;

/**
 * In standard errors. The gradient is exact, so a forward difference has a relative error of about its step. The gradient of an
 * ODE has the error of its solution, which a longer step must outweigh.
 */
export const stepOf = (noise: number): number => (noise ? 3e-3 : 1e-4);

export class ModeScoreChanges implements ScoreChanges {
  private readonly tangent?: Tangent;
  /** The number of the setup's weighted outputs. The offset, which follows them, has the weight 1 whatever it is. */
  private readonly size: number;
  private readonly constants: number;
  private readonly centre: Float64Array;
  private readonly base: Float64Array;
  private readonly weights: Float64Array;
  private readonly score: Float64Array;
  /** For each line measured: the move of the outputs, the first that moves, and the change of their weights. */
  private readonly moves: Float64Array;
  private readonly leads: Int32Array;
  private readonly changes: Float64Array;
  private lines = 0;

  constructor(
    private readonly marginal: Marginal,
    private readonly parameters: Float64Array,
    private readonly moved: readonly Float64Array[],
    private readonly current: LastModes,
    private readonly scratch: LastModes,
  ) {
    const { conditional } = marginal;
    const { compiled } = conditional;
    if (compiled.isRough && compiled.noise && compiled.atZero === "nothing" && !compiled.isLaplace)
      this.tangent = new Tangent(conditional);
    this.size = marginal.weights.length - 1;
    this.constants = compiled.directions - conditional.q;
    this.centre = new Float64Array(this.size);
    this.base = new Float64Array(this.size + 1);
    this.weights = marginal.weights.slice();
    this.score = new Float64Array(compiled.isUsed.length);
    this.moves = new Float64Array(moved.length * this.size);
    this.leads = new Int32Array(moved.length);
    this.changes = new Float64Array(this.moves.length);
  }

  addInto(rows: Float64Array, subject: number): boolean {
    const { marginal, score, moved, scratch } = this;
    const { conditional, mode } = marginal;
    const { setup, compiled } = conditional;
    const free = score.length;
    setup.setParameters(this.parameters);
    conditional.enter(subject);
    this.current.recall(subject);
    if (!mode.solveInPiece(EXACT, true, true) || !scratch.keep(subject)) return false;
    this.base.set(marginal.weights);
    for (let k = 0; k < this.size; k++) this.centre[k] = this.output(k);
    const standIn = this.tangent?.fit(marginal.variance, stepOf(compiled.noise)) ? this.tangent : undefined;
    this.lines = 0;
    for (let row = 0; row < moved.length; row++) {
      setup.setParameters(moved[row]);
      setup.enter(subject);
      if (!this.weigh(subject, standIn)) return false;
      setup.scoreInto(score, 0, this.weights);
      for (let k = 0; k < free; k++) rows[row * free + k] += score[k] - scratch.scores[subject * free + k];
    }
    return true;
  }

  private output(k: number): number {
    const { compiled, setup } = this.marginal.conditional;
    return setup.values[k < this.constants ? k : k - this.constants + compiled.full.givenCount];
  }

  /** Sets the weights for the parameters that the setup now has. */
  private weigh(subject: number, standIn?: Tangent): boolean {
    const { marginal, size, moves, changes, base, weights } = this;
    const { conditional } = marginal;
    const own = this.lines * size;
    let lead = size;
    for (let k = size - 1; k >= 0; k--) {
      moves[own + k] = this.output(k) - this.centre[k];
      if (moves[own + k] !== 0) lead = k;
    }
    for (let line = 0; line < this.lines || lead === size; line++) {
      const ratio =
        lead === size ? 0 : this.leads[line] === lead ? moves[own + lead] / moves[line * size + lead] : Number.NaN;
      let isAlong = Math.abs(ratio) < MAX_RATIO;
      for (let k = lead + 1; isAlong && k < size; k++)
        isAlong = Math.abs(moves[own + k] - ratio * moves[line * size + k]) <= 1e-4 * Math.abs(moves[own + k]);
      if (!isAlong) continue;
      for (let k = 0; k < size; k++) weights[k] = ratio ? base[k] + ratio * changes[line * size + k] : base[k];
      return true;
    }
    conditional.enter(subject);
    conditional.standIn = lead < this.constants ? undefined : standIn;
    const isFound = this.scratch.follow(subject, PREDICTED) && Number.isFinite(marginal.evaluate());
    conditional.standIn = undefined;
    for (let k = 0; k < size; k++) {
      weights[k] = marginal.weights[k];
      changes[own + k] = weights[k] - base[k];
    }
    this.leads[this.lines++] = lead;
    return isFound;
  }
}
