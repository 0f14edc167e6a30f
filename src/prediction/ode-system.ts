// The state of a model with differential equations, and what can be done to it. It knows nothing of records.
import type { RegisterFile } from "../language/register-file.ts";
import type { Program } from "../language/schedule.ts";
import type { BlockProgram, Elimination } from "../numerics/ode/elimination.ts";
import type { Equations } from "../numerics/ode/equations.ts";
import { NODES, WEIGHTS } from "../numerics/ode/explicit.ts";
import type { Shape } from "../numerics/ode/shape.ts";
import { TIE } from "./doses.ts";
import type { OdePrograms } from "./ode-programs.ts";

export class OdeSystem implements Equations {
  readonly shape: Shape;
  readonly state: Float64Array;
  readonly slope: Float64Array;
  readonly stages: Float64Array;
  readonly elimination: Elimination;
  readonly workspace: Float64Array;
  work = 0;
  /** While this is set, the equations see T = 0 whatever the time. */
  isClockStopped = false;
  private readonly r: Float64Array;

  constructor(
    private readonly programs: OdePrograms,
    private readonly file: RegisterFile,
  ) {
    const r = file.registers;
    this.r = r;
    this.shape = programs.shape;
    const size = this.shape.sizes[this.shape.sizes.length - 1];
    this.state = r.subarray(programs.state, programs.state + size);
    this.slope = r.subarray(programs.slope, programs.slope + size);
    this.stages = r.subarray(programs.stages, programs.stages + (1 + WEIGHTS.length) * size);
    this.elimination = programs.elimination;
    this.workspace = r.subarray(programs.workspace, programs.workspace + this.elimination.numbers.length);
  }

  run(program: Program): void {
    this.work += this.file.run(program);
  }

  takeStages(time: number, h: number, order: number): void {
    const { file, programs } = this;
    const slopes = programs.slopes[order];
    const size = this.shape.sizes[order];
    if (programs.breaks.length === 0 && !this.isClockStopped && !file.isCompiled) {
      this.work += file.runStages(slopes, programs, this.state.length, size, time, h);
      return;
    }
    for (let stage = 0; stage < NODES.length; stage++) {
      file.enterStage(stage, programs, this.state.length, size, h);
      this.runAt(time + NODES[stage] * h, slopes);
    }
  }

  evaluate(time: number, order: number): void {
    this.runAt(time, this.programs.slopes[order]);
  }

  linearise(time: number, jacobian: Float64Array, first: number): void {
    const { r } = this;
    const { jacobianAt } = this.programs;
    this.runAt(time, this.programs.jacobian);
    for (let k = 0; k < jacobianAt.length; k++) jacobian[first + k] = r[jacobianAt[k]];
  }

  runBlocks({ entry, work }: BlockProgram): void {
    this.file.runBlocks(this.programs.workspace, entry);
    this.work += work;
  }

  /**
   * Gives the sensitivities their jump at an event whose time moves with the parameters. `saved` holds the derivatives
   * of that time, from `first` on. Call it before the event, to turn the derivatives at the fixed `time` into those at
   * the moving time, and after the event with `isReturn`, to turn them back.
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
    this.runAt(time, this.programs.shift);
    for (let i = this.shape.n; i < state.length; i++) state[i] += slope[i];
  }

  /** Keeps the present values of the held variables. If `isShifted`, they are those at the moving time of the last `shift`. */
  hold(time: number, isShifted: boolean): void {
    const { hold, offsets, timing } = this.programs;
    if (!hold) return;
    if (!isShifted) this.r.fill(0, offsets + timing, offsets + 2 * timing);
    this.r[this.programs.time] = time;
    this.run(hold);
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

  private runAt(given: number, program: Program): void {
    const time = this.isClockStopped ? 0 : given;
    this.r[this.programs.time] = time;
    if (this.programs.breaks.length) this.runAmongBreaks(time, program);
    else this.run(program);
  }

  /**
   * At a break, the equations are those of the side that is being integrated. But a branch such as
   * IF (T > TDOSE) X = LOG(T - TDOSE) is singular at its own edge, which shows in its having no value just beyond.
   * There the other side's equations are used, as the IF is written to do.
   */
  private runAmongBreaks(time: number, program: Program): void {
    const { r, programs } = this;
    const phase = r[programs.phase];
    for (let k = 0; k < programs.breaks.length; k++) {
      const at = r[programs.breaks[k].at];
      const margin = TIE * (1 + Math.abs(time));
      if (!(Math.abs(at - time) <= margin)) continue;
      const beyond = at <= phase ? at - margin : at + margin;
      r[programs.time] = beyond;
      this.run(program);
      if (!program.results.every((register) => Number.isFinite(r[register]))) r[programs.phase] = beyond;
      break;
    }
    r[programs.time] = time;
    this.run(program);
    r[programs.phase] = phase;
  }
}
