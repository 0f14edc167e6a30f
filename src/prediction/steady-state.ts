// The state that one dosing cycle leaves unchanged, by Newton's method on the cycle (Aprille & Trick 1972, Proc IEEE 60:108).
// The matrix that corrects the values corrects each of their derivatives too.
import { LU } from "../numerics/lu.ts";
import type { Integrator } from "../numerics/ode/integrator.ts";
import type { OdeSystem } from "./ode-system.ts";

const MAX_ITERATIONS = 30;
/** Of a compartment's peak. */
const PERTURBATION = 1e-3;

export class SteadyState {
  private readonly guess: Float64Array;
  private readonly reached: Float64Array;
  private readonly step: Float64Array;
  private readonly lu: LU;

  constructor(
    private readonly system: OdeSystem,
    private readonly integrator: Integrator,
    private readonly isSink: readonly boolean[],
    private readonly isLinear: boolean,
  ) {
    this.guess = new Float64Array(system.state.length);
    this.reached = new Float64Array(system.shape.n);
    this.step = new Float64Array(system.shape.n);
    this.lu = new LU(system.shape.n);
  }

  /** Starts from the present state, and leaves the sinks as they are. False if there is no steady state. */
  solve(cycle: () => void): boolean {
    const { system, integrator, guess } = this;
    const highest = integrator.order;
    const tolerance = 10 * integrator.accuracy.tolerance;
    guess.set(system.state);
    let isFound = true;
    for (let order = 0; isFound && order <= highest; order++) {
      integrator.order = order;
      // The error after a step is about the step times its ratio to the one before.
      for (let iteration = 0, before = 0; ; iteration++) {
        const isFresh = order === 0 && (iteration === 0 || !this.isLinear);
        system.state.set(guess);
        cycle();
        const change = isFresh && !this.differentiate(cycle) ? Number.NaN : this.correct(order);
        if (change < tolerance || (change * change < tolerance * before && change < 1e-2)) break;
        isFound = change < Infinity && iteration < MAX_ITERATIONS;
        if (!isFound) break;
        before = change;
      }
    }
    integrator.order = highest;
    system.state.set(guess);
    return isFound;
  }

  private isHeld(c: number): boolean {
    return this.isSink[c] || !this.system.isOn(c) || this.integrator.accuracy.peaks[c] === 0;
  }

  /** Factorises I − ∂cycle/∂state, and leaves the values as they were. */
  private differentiate(cycle: () => void): boolean {
    const { guess, reached, lu } = this;
    const { state, shape } = this.system;
    const { n } = shape;
    for (let c = 0; c < n; c++) reached[c] = state[c];
    for (let d = 0; d < n; d++) {
      const change = this.isHeld(d) ? 0 : PERTURBATION * this.integrator.accuracy.peaks[d];
      for (let c = 0; c < n; c++) state[c] = guess[c] + (c === d ? change : 0);
      if (change) cycle();
      for (let c = 0; c < n; c++)
        lu.matrix[c * n + d] = +(c === d) - (change && !this.isHeld(c) ? (state[c] - reached[c]) / change : 0);
    }
    state.set(reached);
    return lu.factorise();
  }

  /** Returns the largest change, relative to the peaks of the values or to the size of each derivative. */
  private correct(order: number): number {
    const { guess, step } = this;
    const { state, shape } = this.system;
    const { peaks } = this.integrator.accuracy;
    let change = 0;
    for (const column of shape.columns[order]) {
      for (let c = 0; c < shape.n; c++)
        step[c] = column[c] < 0 || this.isHeld(c) ? 0 : state[column[c]] - guess[column[c]];
      this.lu.solveInto(step);
      let [moved, size] = [0, 1e-3];
      for (let c = 0; c < shape.n; c++) {
        if (column[c] < 0 || this.isHeld(c)) continue;
        // Far from the solution a nonlinear cycle may point below 0, where the equations do not hold.
        const overshoots = order === 0 && !this.isLinear && state[c] >= 0 && guess[c] >= 0 && guess[c] + step[c] < 0;
        guess[column[c]] = overshoots ? Math.min(state[c], guess[c] / 4) : guess[column[c]] + step[c];
        moved = Math.max(moved, Math.abs(step[c]) / peaks[c]);
        size = Math.max(size, order ? Math.abs(guess[column[c]]) / peaks[c] : 1);
      }
      change = Math.max(change, moved / size);
    }
    return change;
  }
}
