// The implicit Radau IIA method of order 5 (Hairer & Wanner 1996, Solving Ordinary Differential Equations II, IV.8).
// Newton's method takes each stage's own Jacobian, so that its last matrix also gives each order of sensitivities in
// one linear solve.
import type { Elimination } from "./elimination.ts";
import type { Accuracy, Equations } from "./equations.ts";

const ROOT = Math.sqrt(6);
const NODES = Float64Array.of((4 - ROOT) / 10, (4 + ROOT) / 10, 1);
/** W, the inverse of the method's matrix, row by row: it turns the stages' moves into their slopes. */
const WEIGHTS = Float64Array.of(
  ...[2 + ROOT / 2, -1.2 + (29 * ROOT) / 30, 0.4 - (4 * ROOT) / 15],
  ...[-1.2 - (29 * ROOT) / 30, 2 - ROOT / 2, 0.4 + (4 * ROOT) / 15],
  ...[-1 + (8 * ROOT) / 3, -1 - (8 * ROOT) / 3, 5],
);
/** Its real eigenvector. Along that, the stages' matrix is the filter that an estimate of the error needs. */
const FILTER = Float64Array.of(0.09443876248897524, 0.2502131229653333, 1);
const ERROR = Float64Array.of(-(13 + 7 * ROOT) / 3, (-13 + 7 * ROOT) / 3, -1 / 3);
/** The leading coefficient of each stage's polynomial, which is 0 at the start and at the other stages. */
const LAGRANGE = NODES.map((node) => NODES.reduce((own, other) => own / (node - other || node), 1));
const MAX_ITERATIONS = 8;
/** From this tolerance on, Newton's last step may be as large as its root, and so leave about the tolerance itself. */
const LOOSE = 1e-4;

export class RadauStep {
  /** Arithmetic besides the equations' own, in instruction words. */
  work = 0;
  private readonly plan: Elimination;
  /** Its moves are each stage's distances from the start of the step. */
  private readonly space: Float64Array;
  /** The values' moves in the last step that was accepted, and its length. */
  private readonly last: Float64Array;
  private lastLength = 0.5;
  /** The error estimate is of order 3 only, and so may be this much above the tolerance. */
  private readonly slack: number;
  /** Newton's method ends with a step of this many tolerances. The sensitivities' matrix is from before that step. */
  private readonly settled: number;

  constructor(
    private readonly equations: Equations,
    private readonly accuracy: Accuracy,
  ) {
    const { shape, elimination, workspace } = equations;
    this.plan = elimination;
    this.space = workspace;
    this.last = new Float64Array(3 * shape.n);
    const { tolerance } = accuracy;
    this.slack = 0.2 / Math.cbrt(tolerance);
    this.settled = tolerance < LOOSE ? this.slack : 1 / Math.sqrt(tolerance);
  }

  /**
   * Moves the state from the start and first slope that `equations.stages` holds, and returns the error; NaN if there
   * is no solution. `goesOn` says that this step follows the last one accepted, with no jump between them.
   */
  take(t: number, h: number, order: number, goesOn: boolean): number {
    const { last, space, equations } = this;
    const { moves, row } = this.plan;
    const { n, sizes } = equations.shape;
    const rate = 1 / h;
    for (let k = 0; k < WEIGHTS.length; k++) space[k] = -rate * WEIGHTS[k];
    if (goesOn) this.extrapolate(h / this.lastLength);
    else for (let stage = 0; stage < 3; stage++) space.fill(0, moves + stage * row, moves + stage * row + n);
    for (let iteration = 0, before = Infinity; ; iteration++) {
      const change = this.correct(t, h);
      if (change < 1) break;
      if (!(change < before) || iteration === MAX_ITERATIONS) return Number.NaN;
      before = change;
    }
    const error = this.errorOf(rate);
    if (!(error <= 1)) return error;
    for (let own = 1; own <= order; own++) this.follow(t, h, own);
    this.load(2, sizes[order]);
    for (let c = 0, at = moves; c < n; c++, at++) {
      last[3 * c] = space[at];
      last[3 * c + 1] = space[at + row];
      last[3 * c + 2] = space[at + 2 * row];
    }
    this.lastLength = h;
    return error;
  }

  /** Starts Newton's method on the cubic through the last step's stages. `ratio` is that of the steps' lengths. */
  private extrapolate(ratio: number): void {
    const { last, space } = this;
    const { moves, row } = this.plan;
    const a = NODES[0];
    const b = NODES[1];
    for (let stage = 0; stage < 3; stage++) {
      const s = 1 + NODES[stage] * ratio;
      const first = s * (s - b) * (s - 1) * LAGRANGE[0];
      const second = s * (s - a) * (s - 1) * LAGRANGE[1];
      const third = s * (s - a) * (s - b) * LAGRANGE[2] - 1;
      for (let k = 0, at = moves + stage * row; k < last.length; k += 3)
        space[at++] = first * last[k] + second * last[k + 1] + third * last[k + 2];
    }
  }

  /** Sets the first `size` elements of the state to a stage's. */
  private load(stage: number, size: number): void {
    const { space, plan } = this;
    const { state, stages: start } = this.equations;
    for (let i = 0, at = plan.moves + stage * plan.row; i < size; i++) state[i] = start[i] + space[at++];
  }

  /** A Newton step for the values. It returns its size. */
  private correct(t: number, h: number): number {
    const { equations, space, plan } = this;
    const { slope, shape, stages: start } = equations;
    const { moves, correction, row } = plan;
    const { n } = shape;
    for (let stage = 0; stage < 3; stage++) {
      this.load(stage, n);
      equations.linearise(t + NODES[stage] * h, space, plan.jacobian + stage * row);
      for (let c = 0, at = correction + stage * row; c < n; c++) space[at++] = slope[c];
    }
    equations.runBlocks(plan.correct);
    this.work += 60 * n + 150;
    let change = 0;
    for (let c = 0; c < n; c++) {
      let moved = 0;
      for (let at = c; at < 3 * row; at += row) {
        space[moves + at] += space[correction + at];
        moved += Math.abs(space[correction + at]);
      }
      change = Math.max(change, this.accuracy.judge(c, moved, start[c] + space[moves + 2 * row + c]));
    }
    return change / this.settled;
  }

  /** Finds the moves of the derivatives of one order, given those of the lower ones. */
  private follow(t: number, h: number, order: number): void {
    const { equations, space, plan } = this;
    const { state, slope, shape, stages: start } = equations;
    const first = shape.sizes[order - 1];
    const end = shape.sizes[order];
    for (let i = first; i < end; i++) state[i] = start[i];
    for (let stage = 0; stage < 3; stage++) {
      this.load(stage, first);
      equations.evaluate(t + NODES[stage] * h, order);
      for (let i = first, at = plan.moves + stage * plan.row + first; i < end; i++) space[at++] = slope[i];
    }
    equations.runBlocks(plan.solve[order]);
    this.work += 15 * end + 100;
  }

  private errorOf(rate: number): number {
    const { equations, space, plan } = this;
    const { state, shape, stages } = equations;
    const { moves, correction, row } = plan;
    for (let c = 0; c < shape.n; c++) {
      const at = moves + c;
      const sum = ERROR[0] * space[at] + ERROR[1] * space[at + row] + ERROR[2] * space[at + 2 * row];
      const defect = stages[state.length + c] + rate * sum;
      space[correction + c] = FILTER[0] * defect;
      space[correction + row + c] = FILTER[1] * defect;
      space[correction + 2 * row + c] = defect;
    }
    equations.runBlocks(plan.solve[0]);
    this.work += 60 * shape.n + 250;
    let error = 0;
    for (let c = 0, at = 2 * row; c < shape.n; c++, at++)
      error = Math.max(error, this.accuracy.judge(c, space[correction + at], stages[c] + space[moves + at]));
    return error / this.slack;
  }
}
