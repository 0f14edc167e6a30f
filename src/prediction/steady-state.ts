// The state that one dosing cycle leaves unchanged, by Newton's method on the cycle (Aprille & Trick 1972, Proc IEEE 60:108).
// The matrix that corrects the values corrects each of their derivatives too.
import { multiply } from "../numerics/linear.ts";
import { LU } from "../numerics/lu.ts";
import type { Integrator } from "../numerics/ode/integrator.ts";
import type { OdeSystem } from "./ode-system.ts";

const MAX_ITERATIONS = 30;
/** Of a compartment's peak: the change that gives the matrix, and the one after which that is made anew. */
const PERTURBATION = 1e-3;
const STALE = 3e-3;
/** Amounts that grow without end change ever less, relatively. This many times those of one cycle, they are given up. */
const MAX_ACCUMULATION = 1e5;

export class SteadyState {
  private readonly guess: Float64Array;
  private readonly reached: Float64Array;
  private readonly step: Float64Array;
  /** ∂cycle/∂state */
  private readonly decay: Float64Array;
  private readonly lu: LU;

  constructor(
    private readonly system: OdeSystem,
    private readonly integrator: Integrator,
    private readonly isSink: readonly boolean[],
  ) {
    this.guess = new Float64Array(system.state.length);
    this.reached = new Float64Array(system.shape.n);
    this.step = new Float64Array(system.shape.n);
    this.decay = new Float64Array(system.shape.n ** 2);
    this.lu = new LU(system.shape.n);
  }

  /** Starts from the present state, and leaves the sinks as they are. False if there is no steady state. */
  solve(cycle: () => void): boolean {
    const { system, integrator, guess } = this;
    const orders = integrator.order;
    guess.set(system.state);
    integrator.order = 0;
    const isFound = this.findValues(cycle) && this.findDerivatives(cycle, orders);
    integrator.order = orders;
    system.state.set(guess);
    return isFound;
  }

  private findValues(cycle: () => void): boolean {
    const { system, integrator, guess } = this;
    const tolerance = 10 * integrator.accuracy.tolerance;
    for (let iteration = 0, before = 0, limit = 0; iteration < MAX_ITERATIONS; iteration++) {
      system.state.set(guess);
      cycle();
      const highest = integrator.accuracy.observe(system.state);
      limit ||= MAX_ACCUMULATION * highest;
      const isStale = iteration === 0 || (!system.shape.isLinear && before > STALE);
      if (!(highest <= limit) || (isStale && !this.differentiate(cycle))) return false;
      const change = this.correct(0);
      // The error after a step is about the step times its ratio to the one before.
      if (change < tolerance || (change < STALE && change * change < tolerance * before)) return true;
      before = change;
    }
    return false;
  }

  /** Each cycle corrects one order more, and the lower ones again. The matrix is good enough for few to be needed. */
  private findDerivatives(cycle: () => void, orders: number): boolean {
    for (let iteration = 1; orders > 0 && iteration < MAX_ITERATIONS; iteration++) {
      this.integrator.order = Math.min(iteration, orders);
      this.system.state.set(this.guess);
      cycle();
      this.correct(0);
      const change = this.correct(1);
      if (this.integrator.order === 2) this.correct(2);
      if (Number.isNaN(change) || change < Math.sqrt(this.integrator.accuracy.tolerance) / 2) {
        if (this.integrator.order === orders) return !Number.isNaN(change);
      }
    }
    return orders === 0;
  }

  /** After `solve`: whether a linear model forgets its present state within this many cycles. */
  forgets(cycles: number): boolean {
    const { n } = this.system.shape;
    let power = this.decay;
    for (let reached = 2; reached <= cycles; reached *= 2) power = multiply(power, power, n);
    return power.every((value) => Math.abs(value) < 1e-14);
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
        this.decay[c * n + d] = change && !this.isHeld(c) ? (state[c] - reached[c]) / change : 0;
    }
    for (let at = 0; at < n * n; at++) lu.matrix[at] = +(at % (n + 1) === 0) - this.decay[at];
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
        const overshoots = order === 0 && !shape.isLinear && state[c] >= 0 && guess[c] >= 0 && guess[c] + step[c] < 0;
        guess[column[c]] = overshoots ? Math.min(state[c], guess[c] / 4) : guess[column[c]] + step[c];
        moved = Math.max(moved, Math.abs(step[c]) / peaks[c]);
        size = Math.max(size, order ? Math.abs(guess[column[c]]) / peaks[c] : 1);
      }
      change = Math.max(change, moved / size);
    }
    return change;
  }
}
