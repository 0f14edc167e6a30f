// Chooses each step's length and its method: explicit while that can follow the fastest rate, implicit beyond.
// A linear system that is not too stiff takes one exact step.
import { Accuracy, type Equations } from "./equations.ts";
import { explicitStep } from "./explicit.ts";
import { RadauStep } from "./radau.ts";
import { Uniformisation } from "./uniform.ts";

/** A step's length times the fastest rate: at the start, where the implicit method takes over, and the limits of the other two. */
const SPAN = { first: 0.25, stiff: 2, stable: 3.3, uniform: 400 };
/** An implicit step costs about as much as this many explicit ones. */
const DEARER = 2.5;
/** So many failures of one step in a row suggest that shortening it will not help. */
const STUCK = 4;
/** A step grows by up to this much to reach the end, where it would leave a sliver. */
const STRETCH = 1.1;

export class Integrator {
  readonly accuracy: Accuracy;
  /** Up to which order the state is integrated. */
  order: number;
  /** Steps tried since `reset`. Past `maxSteps` the state is NaN. */
  steps = 0;
  private ownWork = 0;
  private radau?: RadauStep;
  private uniformisation?: Uniformisation;
  private readonly start: Float64Array;
  private readonly firstSlope: Float64Array;
  private readonly jacobian: Float64Array;
  /** The greatest size of each value at the ends of this step's failed attempts. */
  private readonly reached: Float64Array;
  private length = 0.5;
  private isStiff = false;
  private isSmooth = false;
  /** Whether the last step was implicit, and the state has not jumped since. */
  private wasStiff = false;
  /** Whether `equations.slope` belongs to the state. */
  private hasSlope = false;

  constructor(
    private readonly equations: Equations,
    tolerance: number,
    private readonly maxSteps: number,
  ) {
    const { shape, state } = equations;
    this.accuracy = new Accuracy(shape, tolerance);
    this.order = shape.sizes.length - 1;
    this.start = equations.stages.subarray(0, state.length);
    this.firstSlope = equations.stages.subarray(state.length, 2 * state.length);
    this.jacobian = new Float64Array(shape.n + shape.links.length);
    this.reached = new Float64Array(shape.n);
  }

  /** Arithmetic besides the equations' own, in instruction words. */
  get work(): number {
    return this.ownWork + (this.radau?.work ?? 0);
  }

  /** Forgets the step length and method, so that a subject's solution does not depend on the subject before. */
  reset(): void {
    this.accuracy.reset();
    this.steps = 0;
    this.restart();
  }

  /** Call when the state has jumped. */
  restart(): void {
    this.isSmooth = false;
    this.wasStiff = false;
    this.hasSlope = false;
  }

  /** Call when the equations have changed. */
  refresh(): void {
    this.hasSlope = false;
  }

  advance(from: number, to: number): void {
    const { equations, firstSlope, start, order } = this;
    const { state, slope, shape } = equations;
    const size = shape.sizes[order];
    for (let t = from; t < to; ) {
      const rate = this.fastestRate(t);
      const left = to - t;
      if (shape.isLinear && left * rate < SPAN.uniform && this.isCompartmental()) {
        this.leap(left, rate);
        break;
      }
      if (!this.isSmooth) this.length = SPAN.first / rate;
      this.isStiff = this.length * rate > SPAN.stiff && left * rate > DEARER * SPAN.stiff;
      this.isSmooth = true;
      if (!this.hasSlope && !this.isStiff) equations.evaluate(t, order);
      let isAtRest = shape.isAutonomous && !this.isStiff;
      for (let i = 0; i < size; i++) {
        start[i] = state[i];
        firstSlope[i] = slope[i];
        if (slope[i] !== 0) isAtRest = false;
      }
      if (isAtRest) break;
      this.accuracy.prepare(state, slope, Math.min(left, 1 / rate));
      const taken = this.step(t, left, rate);
      if (Number.isNaN(taken)) {
        state.fill(Number.NaN);
        return;
      }
      t = taken === left ? to : t + taken;
      this.hasSlope = !this.isStiff;
      this.wasStiff = this.isStiff;
    }
    this.accuracy.observe(state);
  }

  /** Whether the Jacobian has no negative element off its diagonal: no amount lowers the slope of another. */
  private isCompartmental(): boolean {
    const { jacobian } = this;
    const { n } = this.equations.shape;
    for (let at = n; at < jacobian.length; at++) if (!(jacobian[at] >= 0)) return false;
    return true;
  }

  private leap(length: number, rate: number): void {
    const { equations, accuracy, order } = this;
    this.uniformisation ??= new Uniformisation(equations, 1e-3 * accuracy.tolerance);
    accuracy.observe(equations.state);
    this.ownWork += this.uniformisation.take(length, rate, order) * (4 * equations.shape.sizes[order] + 30);
    this.steps++;
    this.restart();
  }

  /** In a compartmental model no eigenvalue is more than twice the largest diagonal element. */
  private fastestRate(t: number): number {
    const { jacobian } = this;
    const { n } = this.equations.shape;
    this.equations.linearise(t, jacobian, 0);
    let rate = 1e-100;
    for (let at = 0; at < n; at++) if (-jacobian[at] > rate && -jacobian[at] < Infinity) rate = -jacobian[at];
    return rate;
  }

  /** Tries ever shorter steps, and returns the length of the first that is accurate; NaN if there is none. */
  private step(t: number, left: number, rate: number): number {
    const { equations, firstSlope, order, isStiff } = this;
    const { n, sizes } = equations.shape;
    for (let c = 0; c < n; c++) if (!Number.isFinite(firstSlope[c])) return Number.NaN;
    for (let growth = 6, failures = 0; this.steps++ < this.maxSteps; growth = 1) {
      const h = Math.min(left < STRETCH * this.length ? left : this.length, isStiff ? Infinity : SPAN.stable / rate);
      if (t + h === t) break;
      let error: number;
      if (isStiff) {
        this.radau ??= new RadauStep(equations, this.accuracy);
        error = this.radau.take(t, h, order, this.wasStiff);
      } else {
        error = explicitStep(equations, this.accuracy, t, h, order);
        this.ownWork += 40 * sizes[order] + 150;
      }
      const factor = Number.isNaN(error) ? 0.3 : 0.85 / (isStiff ? Math.sqrt(Math.sqrt(error)) : error ** 0.2);
      const next = h * Math.max(Math.min(factor, growth), 0.1);
      if (error <= 1) {
        // A step that was shortened to end on time is no reason to shorten the next one.
        this.length = h === left && factor > growth && this.length < 1e50 ? Math.max(next, this.length) : next;
        return h;
      }
      this.length = next;
      if (this.accuracy.isEmpty) this.noteFailure(++failures);
    }
    return Number.NaN;
  }

  private noteFailure(failures: number): void {
    const { reached, accuracy } = this;
    for (let c = 0; c < reached.length; c++) {
      const size = Math.abs(this.equations.state[c]);
      reached[c] = Math.max(failures > 1 ? reached[c] : 0, size < Infinity ? size : 0);
      if (failures === STUCK) accuracy.allowOnset(c, reached[c]);
    }
  }
}
