// All that one evaluation of the objective leaves behind. Each array has a row for each subject.
import { workingArray } from "../../numerics/linear.ts";
import type { Compiled } from "./compiled.ts";

/** From the first subject up to, but not with, the second. */
export type Range = [first: number, end: number];

export class Evaluation {
  /** Every array, also those that an estimator adds: what travels when a fit is spread over lanes. */
  readonly columns: Float64Array[] = [];
  readonly ofv: Float64Array;
  /** The squared standard error of an OFV that is integrated numerically. */
  readonly errorVariance: Float64Array;
  /** The gradient, with a column for each free parameter. */
  readonly scores: Float64Array;
  /** What the search's objective adds to the OFV; see `Laplace.bound`. */
  readonly lift: Float64Array;
  /** Of an OFV that is a sum over a sample: above 1, the parameters have moved too far for that sample. Else 0. */
  readonly drift: Float64Array;
  /** What the estimator needs to repeat this evaluation. A checkpoint holds nothing else. */
  readonly states: Float64Array;
  /** The conditional modes (under the exact method the means), and the conditional variance of each η. */
  readonly etas: Float64Array;
  readonly variances: Float64Array;
  /** At the mode: the sum of the squared weighted residuals, their number, and that sum with z′z, which is near χ². */
  readonly squares: Float64Array;
  readonly gaussian: Float64Array;
  readonly misfit: Float64Array;

  constructor(
    readonly subjects: number,
    { isUsed, activeEtas }: Pick<Compiled, "isUsed" | "activeEtas">,
    stateSize: number,
  ) {
    this.ofv = this.column();
    this.errorVariance = this.column();
    this.scores = this.column(isUsed.length);
    this.lift = this.column();
    this.drift = this.column();
    this.states = this.column(stateSize);
    this.etas = this.column(activeEtas.length);
    this.variances = this.column(activeEtas.length);
    this.squares = this.column();
    this.gaussian = this.column();
    this.misfit = this.column();
  }

  /** A copy of the states, with some subjects' replaced. */
  statesWith(changes: readonly { subject: number; state: Float64Array }[] = []): Float64Array {
    const states = this.states.slice();
    for (const { subject, state } of changes) states.set(state, subject * state.length);
    return states;
  }

  /** Views of these subjects' part in every array. */
  partsOf([first, end]: Range): Float64Array[] {
    const { columns, subjects } = this;
    return columns.map((all) => all.subarray((first * all.length) / subjects, (end * all.length) / subjects));
  }

  install(range: Range, parts: readonly Float64Array[]): void {
    for (const [k, own] of this.partsOf(range).entries()) own.set(parts[k]);
  }

  protected column(width = 1): Float64Array {
    this.columns.push(workingArray(this.subjects * width));
    return this.columns[this.columns.length - 1];
  }
}

export function rowOf({ subjects }: Evaluation, column: Float64Array, subject: number): Float64Array {
  const width = column.length / subjects;
  return column.subarray(subject * width, (subject + 1) * width);
}
