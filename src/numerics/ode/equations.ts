// Differential equations together with those of their sensitivities.
import type { BlockProgram, Elimination } from "./elimination.ts";
import type { Shape } from "./shape.ts";

export interface Equations {
  readonly shape: Shape;
  readonly state: Float64Array;
  readonly slope: Float64Array;
  /** The start of an explicit step and then each stage's slope, in rows as long as the state. */
  readonly stages: Float64Array;
  /** Goes through the explicit method's stages from the first two rows of `stages`, up to this order. */
  takeStages(time: number, h: number, order: number): void;
  /** Sets `slope` from `state`, up to this order. */
  evaluate(time: number, order: number): void;
  /** Sets the values' `slope`, and writes their Jacobian from `first` on: its diagonal, then the `links`. */
  linearise(time: number, jacobian: Float64Array, first: number): void;
  /** The implicit method's plan and its numbers, on which `runBlocks` works. */
  readonly elimination: Elimination;
  readonly workspace: Float64Array;
  runBlocks(program: BlockProgram): void;
}

/** Shares of a value's own peak, and of the highest of all peaks and of where an onset leads, below which its error is absolute. */
const FLOOR = { read: 1e-8, unread: 1e-3, overall: 1e-9, onset: 1e-4 };

/** What counts as a small error in each value. The sensitivities share the values' dynamics, and so their steps. */
export class Accuracy {
  readonly peaks: Float64Array;
  /** Whether, at the start of this step, no value has a size or a slope by which an error could be judged. */
  isEmpty = true;
  private readonly floors: Float64Array;
  /** The floor of each value until it has risen that far; see `allowOnset`. */
  private readonly onsets: Float64Array;
  private readonly shares: Float64Array;

  constructor(
    { n, isRead }: Shape,
    readonly tolerance: number,
  ) {
    this.peaks = new Float64Array(n);
    this.floors = new Float64Array(n);
    this.onsets = new Float64Array(n);
    this.shares = Float64Array.from(isRead, (read) => (read ? FLOOR.read : FLOOR.unread));
  }

  reset(): void {
    for (let c = 0; c < this.peaks.length; c++) {
      this.peaks[c] = 0;
      this.onsets[c] = 0;
    }
  }

  /** Returns the highest peak. */
  observe(state: Float64Array): number {
    const { peaks } = this;
    let highest = 1e-200;
    for (let c = 0; c < peaks.length; c++) highest = Math.max(highest, peaks[c], Math.abs(state[c]));
    // Rounding leaves traces in an empty compartment.
    for (let c = 0; c < peaks.length; c++)
      if (Math.abs(state[c]) > Math.max(peaks[c], 1e-14 * highest)) peaks[c] = Math.abs(state[c]);
    return highest;
  }

  /** Call at the start of a step. A value that is rising is judged by where it is heading within `horizon`. */
  prepare(state: Float64Array, slope: Float64Array, horizon: number): void {
    const { peaks, floors, shares, onsets } = this;
    let highest = this.observe(state);
    for (let c = 0; c < peaks.length; c++) {
      floors[c] = Math.abs(state[c]) + (state[c] * slope[c] >= 0 ? Math.abs(slope[c]) * horizon : 0);
      highest = Math.max(highest, floors[c]);
    }
    this.isEmpty = highest < 1e-100;
    for (let c = 0; c < peaks.length; c++)
      floors[c] += shares[c] * peaks[c] + FLOOR.overall * highest + (peaks[c] < onsets[c] ? onsets[c] : 0);
  }

  /**
   * In an empty system, a value that rises as a fractional power of time, as under a transit input, has the same
   * relative error however short the step. So it is judged by what a longer step has `reached`.
   */
  allowOnset(c: number, reached: number): void {
    this.onsets[c] = FLOOR.onset * reached;
    this.floors[c] = Math.max(this.floors[c], this.onsets[c]);
  }

  /** As a multiple of the tolerance. */
  judge(c: number, error: number, reached: number): number {
    return Math.abs(error) / (this.tolerance * Math.max(this.floors[c], Math.abs(reached)));
  }
}
