// The state of a model with differential equations, and what can be done to it. It knows nothing of records.
import { execute } from "../language/interpreter.ts";
import type { Program } from "../language/schedule.ts";
import type { Equations, Shape } from "../numerics/ode/equations.ts";
import type { OdePrograms } from "./ode-programs.ts";

export class OdeSystem implements Equations {
  readonly shape: Shape;
  readonly state: Float64Array;
  readonly slope: Float64Array;
  work = 0;

  constructor(
    private readonly programs: OdePrograms,
    private readonly r: Float64Array,
  ) {
    this.shape = programs.shape;
    const size = this.shape.sizes[this.shape.sizes.length - 1];
    this.state = r.subarray(programs.state, programs.state + size);
    this.slope = r.subarray(programs.slope, programs.slope + size);
  }

  run(program: Program): void {
    this.work += execute(program, this.r);
  }

  evaluate(time: number, order: number): void {
    this.r[this.programs.time] = time;
    this.run(this.programs.slopes[order]);
  }

  jacobianInto(jacobian: Float64Array, time: number): void {
    const { r, programs } = this;
    r[programs.time] = time;
    this.run(programs.jacobian);
    for (let k = 0; k < jacobian.length; k++) jacobian[k] = r[programs.jacobianAt[k]];
  }

  /**
   * An event's time moves with the parameters, as the jet in `saved` from `first` on says. The state follows it to
   * there before the event, and returns to the fixed `time` after it; so the sensitivities jump as they should.
   */
  shift(time: number, saved: Float64Array, first: number, isReturn: boolean): void {
    const { r, state, slope } = this;
    const { offsets, timing } = this.programs;
    let moves = false;
    for (let k = 1; k < timing; k++) {
      moves ||= saved[first + k] !== 0;
      r[offsets + k] = isReturn ? saved[first + k] : 0;
      r[offsets + timing + k] = isReturn ? 0 : saved[first + k];
    }
    if (!moves) return;
    r[this.programs.time] = time;
    this.run(this.programs.shift);
    for (let i = this.shape.n; i < state.length; i++) state[i] += slope[i];
  }

  /** Copies one compartment, with its derivatives, from another state; without one, empties it. */
  setCompartment(c: number, from?: Float64Array): void {
    for (const columns of this.shape.columns)
      for (const column of columns) if (column[c] >= 0) this.state[column[c]] = from ? from[column[c]] : 0;
  }

  isOn(c: number): boolean {
    return this.programs.switches[c] < 0 || this.r[this.programs.switches[c]] === 1;
  }

  setSwitch(c: number, isOn: boolean): void {
    if (this.programs.switches[c] >= 0) this.r[this.programs.switches[c]] = +isOn;
  }
}
