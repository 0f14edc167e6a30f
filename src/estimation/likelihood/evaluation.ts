// All that one evaluation of the objective leaves behind, subject by subject.

import type { Conditional } from "./conditional.ts";
import { LastModes } from "./last-modes.ts";
import type { Marginal } from "./marginal.ts";
import type { ModeFinder } from "./mode.ts";

/** From the first subject up to, but not with, the second. */
export type Range = [first: number, end: number];

export class Evaluation {
  readonly lastModes: LastModes;
  /** A row for each subject, a column for each free parameter. */
  readonly scores: Float64Array;
  readonly ofv: Float64Array;
  /** What the search's objective adds to each of those; see `Laplace.bound`. */
  readonly lift: Float64Array;
  /** The part of 2ℓ + z′z that is χ² distributed, and how far from linear the model is at the mode. */
  readonly misfit: Float64Array;
  readonly nonlinearity: Float64Array;
  /** For shrinkage: the conditional variance of each η, the squared weighted residuals, and their number. */
  readonly variances: Float64Array;
  readonly squares: Float64Array;
  readonly gaussian: Float64Array;

  constructor(
    private readonly conditional: Conditional,
    private readonly mode: ModeFinder,
    private readonly subjects: number,
  ) {
    const column = (width = 1) => new Float64Array(subjects * width);
    this.lastModes = new LastModes(conditional, mode, subjects);
    this.scores = column(conditional.compiled.setup.scores.length);
    this.ofv = column();
    this.lift = column();
    this.misfit = column();
    this.nonlinearity = column();
    this.variances = column(conditional.q);
    this.squares = column();
    this.gaussian = column();
  }

  keep(subject: number, value: number, marginal: Marginal): void {
    const { conditional } = this;
    const { z } = this.mode;
    conditional.setup.scoreInto(this.scores, subject * conditional.compiled.setup.scores.length, marginal.weights);
    this.lastModes.keep(subject);
    let misfit = conditional.squares;
    for (let a = 0; a < z.length; a++) {
      misfit += z[a] * z[a];
      this.variances[subject * z.length + a] = marginal.variance[a * z.length + a];
    }
    this.ofv[subject] = value - marginal.lift;
    this.lift[subject] = marginal.lift;
    this.misfit[subject] = misfit;
    this.nonlinearity[subject] = marginal.nonlinearity;
    this.squares[subject] = conditional.squares;
    this.gaussian[subject] = conditional.gaussian;
  }

  /** Views of these subjects' part in every array. */
  partsOf([first, end]: Range): Float64Array[] {
    const { lastModes, scores, ofv, lift, misfit, nonlinearity, variances, squares, gaussian, subjects } = this;
    return [lastModes.data, scores, ofv, lift, misfit, nonlinearity, variances, squares, gaussian].map((all) =>
      all.subarray((first * all.length) / subjects, (end * all.length) / subjects),
    );
  }

  install(range: Range, parts: readonly Float64Array[]): void {
    for (const [k, own] of this.partsOf(range).entries()) own.set(parts[k]);
  }
}
