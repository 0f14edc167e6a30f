// The implicit Radau IIA method of order 5 (Hairer & Wanner 1996, Solving Ordinary Differential Equations II, IV.8).
// Only the values need iterating: given those, each order of sensitivities is one linear solve.
import { LU } from "../lu.ts";
import type { Accuracy, Equations } from "./equations.ts";
import { StageMatrix } from "./stage-matrix.ts";

const ROOT = Math.sqrt(6);
const NODES = [(4 - ROOT) / 10, (4 + ROOT) / 10, 1];
const WEIGHTS = new Float64Array([
  ...[(88 - 7 * ROOT) / 360, (296 - 169 * ROOT) / 1800, (-2 + 3 * ROOT) / 225],
  ...[(296 + 169 * ROOT) / 1800, (88 + 7 * ROOT) / 360, (-2 - 3 * ROOT) / 225],
  ...[(16 - ROOT) / 36, (16 + ROOT) / 36, 1 / 9],
]);
const ERROR = [-(13 + 7 * ROOT) / 3, (-13 + 7 * ROOT) / 3, -1 / 3];
/** The real eigenvalue of the inverse of the weights. */
const GAMMA = 30 / (6 + Math.cbrt(81) - Math.cbrt(9));
const MAX_ITERATIONS = 8;

export class RadauStep {
  /** Each stage's distance from the start, and its slope, one stage after the other. */
  private readonly moves: Float64Array;
  private readonly slopes: Float64Array;
  private readonly stages: StageMatrix;
  private readonly filter: LU;
  /** The Jacobian at each stage. */
  private readonly own: Float64Array[];
  /** The values' moves in the last step that was accepted, and its length. */
  private readonly last: Float64Array;
  private lastLength = 0.5;
  private readonly x: Float64Array;
  /** The error estimate is of order 3 only, and so may be this much above the tolerance. */
  private readonly slack: number;

  constructor(
    private readonly equations: Equations,
    private readonly accuracy: Accuracy,
  ) {
    const { n } = equations.shape;
    this.moves = new Float64Array(3 * equations.state.length);
    this.slopes = new Float64Array(this.moves.length);
    this.stages = new StageMatrix(n, WEIGHTS);
    this.filter = new LU(n);
    this.own = NODES.map(() => new Float64Array(n * n));
    this.last = new Float64Array(3 * n);
    this.x = new Float64Array(3 * n);
    this.slack = 0.2 / Math.cbrt(accuracy.tolerance);
  }

  /**
   * Moves the state from `y`, where it has this slope and Jacobian, and returns the error; NaN if there is no solution.
   * `goesOn` says that this step follows the last one accepted, with no jump between them.
   */
  take(
    y: Float64Array,
    slope: Float64Array,
    jacobian: Float64Array,
    t: number,
    h: number,
    order: number,
    goesOn: boolean,
  ): number {
    const { moves, own, last, equations } = this;
    const { n } = equations.shape;
    for (let i = 0; i < moves.length; i++) moves[i] = 0;
    if (goesOn) this.extrapolate(h);
    if (!this.stages.factorise(h, jacobian, jacobian, jacobian)) return Number.NaN;
    for (let iteration = 0, before = Infinity; ; iteration++) {
      const change = this.correct(y, t, h, 0);
      if (change < 1) break;
      if (!(change < before) || iteration === MAX_ITERATIONS) return Number.NaN;
      before = change;
    }
    const error = this.errorOf(y, slope, jacobian, h);
    if (!(error <= 1)) return error;
    for (let stage = 0; stage < 3; stage++) {
      this.load(y, stage, 0);
      equations.jacobianInto(own[stage], t + NODES[stage] * h);
    }
    if (!this.stages.factorise(h, own[0], own[1], own[2])) return Number.NaN;
    for (let each = 0; each <= order; each++) this.correct(y, t, h, each);
    this.load(y, 2, order);
    for (let stage = 0; stage < 3; stage++)
      for (let c = 0; c < n; c++) last[3 * c + stage] = moves[stage * y.length + c];
    this.lastLength = h;
    return error;
  }

  /** Starts Newton's method on the cubic through the last step's stages. */
  private extrapolate(h: number): void {
    const { moves, last } = this;
    const { shape, state } = this.equations;
    const [a, b] = [NODES[0], NODES[1]];
    for (let stage = 0; stage < 3; stage++) {
      const s = 1 + (NODES[stage] * h) / this.lastLength;
      const first = (s * (s - b) * (s - 1)) / (a * (a - b) * (a - 1));
      const second = (s * (s - a) * (s - 1)) / (b * (b - a) * (b - 1));
      const third = (s * (s - a) * (s - b)) / ((1 - a) * (1 - b)) - 1;
      for (let c = 0; c < shape.n; c++)
        moves[stage * state.length + c] = first * last[3 * c] + second * last[3 * c + 1] + third * last[3 * c + 2];
    }
  }

  private load(y: Float64Array, stage: number, order: number): void {
    const { state, shape } = this.equations;
    const { moves } = this;
    const size = shape.sizes[order];
    for (let i = 0, at = stage * state.length; i < size; i++) state[i] = y[i] + moves[at + i];
  }

  /** A Newton step for the elements of one order. For the values it returns its size. */
  private correct(y: Float64Array, t: number, h: number, order: number): number {
    const { equations, moves, slopes, x } = this;
    const { shape, slope } = equations;
    const stride = slope.length;
    for (let stage = 0; stage < 3; stage++) {
      this.load(y, stage, order);
      equations.evaluate(t + NODES[stage] * h, order);
      for (let i = order && shape.sizes[order - 1]; i < shape.sizes[order]; i++) slopes[stage * stride + i] = slope[i];
    }
    const columns = shape.columns[order];
    for (let k = 0; k < columns.length; k++) {
      const column = columns[k];
      for (let c = 0; c < shape.n; c++) {
        const at = column[c];
        if (at < 0) {
          for (let i = 0; i < 3; i++) x[3 * c + i] = 0;
          continue;
        }
        const u = h * slopes[at];
        const v = h * slopes[stride + at];
        const w = h * slopes[2 * stride + at];
        x[3 * c] = WEIGHTS[0] * u + WEIGHTS[1] * v + WEIGHTS[2] * w - moves[at];
        x[3 * c + 1] = WEIGHTS[3] * u + WEIGHTS[4] * v + WEIGHTS[5] * w - moves[stride + at];
        x[3 * c + 2] = WEIGHTS[6] * u + WEIGHTS[7] * v + WEIGHTS[8] * w - moves[2 * stride + at];
      }
      this.stages.solveInto(x);
      for (let c = 0; c < shape.n; c++) {
        const at = column[c];
        if (at < 0) continue;
        moves[at] += x[3 * c];
        moves[stride + at] += x[3 * c + 1];
        moves[2 * stride + at] += x[3 * c + 2];
      }
    }
    let change = 0;
    for (let c = 0; order === 0 && c < shape.n; c++) {
      const moved = Math.max(Math.abs(x[3 * c]), Math.abs(x[3 * c + 1]), Math.abs(x[3 * c + 2]));
      change = Math.max(change, this.accuracy.judge(c, moved, y[c] + moves[2 * stride + c]));
    }
    return change / this.slack;
  }

  private errorOf(y: Float64Array, slope: Float64Array, jacobian: Float64Array, h: number): number {
    const { moves, filter, x } = this;
    const { n } = this.equations.shape;
    const stride = y.length;
    for (let c = 0; c < n; c++) {
      for (let d = 0; d < n; d++) filter.matrix[c * n + d] = (c === d ? GAMMA / h : 0) - jacobian[c * n + d];
      x[c] = slope[c] + (ERROR[0] * moves[c] + ERROR[1] * moves[stride + c] + ERROR[2] * moves[2 * stride + c]) / h;
    }
    if (!filter.factorise()) return Number.NaN;
    filter.solveInto(x);
    let error = 0;
    for (let c = 0; c < n; c++) error = Math.max(error, this.accuracy.judge(c, x[c], y[c] + moves[2 * stride + c]));
    return error / this.slack;
  }
}
