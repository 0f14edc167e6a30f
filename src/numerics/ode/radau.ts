// The implicit Radau IIA method of order 5 (Hairer & Wanner 1996, Solving Ordinary Differential Equations II, IV.8).
// Only the values need iterating: given those, each order of sensitivities is one linear solve.
import { LU } from "../lu.ts";
import type { Accuracy, Equations } from "./equations.ts";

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
  private readonly stages: LU;
  private readonly filter: LU;
  private readonly own: Float64Array;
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
    this.stages = new LU(3 * n);
    this.filter = new LU(n);
    this.own = new Float64Array(n * n);
    this.x = new Float64Array(3 * n);
    this.slack = 0.2 / Math.cbrt(accuracy.tolerance);
  }

  /** Moves the state from `y`, where it has this slope and Jacobian, and returns the error; NaN if there is no solution. */
  take(y: Float64Array, slope: Float64Array, jacobian: Float64Array, t: number, h: number, order: number): number {
    this.moves.fill(0);
    for (let stage = 0; stage < 3; stage++) this.fill(stage, jacobian, h);
    if (!this.stages.factorise()) return Number.NaN;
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
      this.equations.jacobianInto(this.own, t + NODES[stage] * h);
      this.fill(stage, this.own, h);
    }
    if (!this.stages.factorise()) return Number.NaN;
    for (let own = 0; own <= order; own++) this.correct(y, t, h, own);
    this.load(y, 2, order);
    return error;
  }

  /** One stage's columns of I − h·A⊗J, with the three stages of each value side by side. */
  private fill(stage: number, jacobian: Float64Array, h: number): void {
    const { n } = this.equations.shape;
    const { matrix } = this.stages;
    for (let c = 0; c < n; c++) {
      for (let i = 0; i < 3; i++) {
        const row = (3 * c + i) * 3 * n + stage;
        const weight = -h * WEIGHTS[3 * i + stage];
        for (let d = 0; d < n; d++) matrix[row + 3 * d] = weight * jacobian[c * n + d];
        if (i === stage) matrix[row + 3 * c] += 1;
      }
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
    for (const column of shape.columns[order]) {
      for (let c = 0; c < shape.n; c++) {
        const at = column[c];
        for (let i = 0; i < 3; i++) {
          x[3 * c + i] =
            at < 0
              ? 0
              : h *
                  (WEIGHTS[3 * i] * slopes[at] +
                    WEIGHTS[3 * i + 1] * slopes[stride + at] +
                    WEIGHTS[3 * i + 2] * slopes[2 * stride + at]) -
                moves[i * stride + at];
        }
      }
      this.stages.solveInto(x);
      for (let c = 0; c < shape.n; c++)
        for (let i = 0; column[c] >= 0 && i < 3; i++) moves[i * stride + column[c]] += x[3 * c + i];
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
