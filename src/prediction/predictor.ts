// Runs a kernel over a subject's records.

import type { Dataset } from "../data/dataset.ts";
import { isDose, isReset } from "../data/events.ts";
import { EVENT_ITEMS } from "../data/items.ts";
import type { Program } from "../language/schedule.ts";
import { countWork } from "../numerics/meter.ts";
import { counterValues } from "./counters.ts";
import { DoseCalls } from "./dose-calls.ts";
import type { Solver } from "./doses.ts";
import type { Kernel, Load } from "./kernel.ts";
import { LinearSolver } from "./linear-solver.ts";
import { OdeSolver } from "./ode-solver.ts";
import type { Routing } from "./routes.ts";

export interface Binding {
  dataset: Dataset;
  routing: Routing;
  /** Marks the records whose outputs are wanted. */
  wanted: Uint8Array;
  /** Each ε for each record, if the outputs depend on them. */
  epsilons?: Float64Array[];
  /** For differential equations, in place of the kernel's own. */
  tolerance?: number;
  /** Receives the level of each observation, if the kernel has levels. */
  levels?: Uint8Array;
}

interface BoundLoad extends Load {
  values: Float64Array;
}

const NO_REGISTERS: Float64Array = new Float64Array();

function load(r: Float64Array, loads: readonly BoundLoad[], record: number): void {
  for (let k = 0; k < loads.length; k++) r[loads[k].register] = loads[k].values[record];
}

/** Overwrites what differs at an additional dose from the next record: the event items, and DOSTIM. */
function loadDose(r: Float64Array, loads: readonly BoundLoad[], { dose, time }: DoseCalls): void {
  for (const { register, source, values } of loads) {
    if (source === "DOSTIM") r[register] = time;
    else if (typeof source === "object" && "name" in source && EVENT_ITEMS.has(source.name)) r[register] = values[dose];
  }
}

export class Predictor {
  /** The kernel's registers, and a solver that works on them. Both change when the registers move. */
  private r = NO_REGISTERS;
  /** The outputs among them, if they stand in a row. */
  private row = NO_REGISTERS;
  private solver: Solver | undefined = undefined;
  private readonly doseCalls?: DoseCalls;
  private readonly segmentLoads: BoundLoad[];
  private readonly recordLoads: BoundLoad[];
  /** Marks the records whose kinetic parameters may differ from those of the record before. */
  private readonly changes: Uint8Array;
  private ownWork = 0;
  private readonly shortcut?: Predictor;
  /** Whether the kernel's checks have passed for this subject so far. */
  private isAccurate = true;

  constructor(
    private readonly kernel: Kernel,
    private readonly binding: Binding,
  ) {
    const { dataset, routing, epsilons = [] } = binding;
    this.shortcut = kernel.shortcut && new Predictor(kernel.shortcut, binding);
    if (kernel.kinetics && dataset.events && kernel.callsAtDoses)
      this.doseCalls = new DoseCalls(dataset, dataset.events);
    const valuesOf = (source: Load["source"]) => {
      if (source === "compartment") return routing.observedIn;
      if (typeof source === "string") return counterValues(source, dataset);
      return "epsilon" in source ? epsilons[source.epsilon] : dataset.values(source);
    };
    const bind = ({ register, source }: Load) => ({ register, source, values: valuesOf(source) });
    this.segmentLoads = kernel.segmentLoads.map(bind);
    this.recordLoads = kernel.recordLoads.map(bind);
    this.changes = new Uint8Array(this.segmentLoads.length ? dataset.table.size : 0);
    for (const { values } of this.segmentLoads) {
      for (let k = 1; k < values.length; k++) if (!Object.is(values[k], values[k - 1])) this.changes[k] = 1;
    }
  }

  /** Instruction words executed so far. Budgets count these, since a deployed Worker's clock stands still. */
  get work(): number {
    return this.ownWork + (this.solver?.work ?? 0) + (this.shortcut?.work ?? 0);
  }

  /** Writes the kernel's outputs for each wanted record, one record after the other. */
  predictInto(out: Float64Array, subject: number, given: Float64Array, eta: Float64Array): void {
    this.shortcut?.predictInto(out, subject, given, eta);
    if (this.shortcut?.isAccurate) return;
    this.isAccurate = true;
    if (this.kernel.file.claimOften() !== this.r) this.attach();
    const { r, kernel, solver } = this;
    const { dataset, wanted, routing } = this.binding;
    const { events, starts } = dataset;
    const { outputs, observe, carry } = kernel;
    if (kernel.level) {
      // What the lower levels leave out must be 0.
      r.set(kernel.file.image.numbers);
      kernel.file.level = 0;
    }
    for (let k = 0; k < kernel.givenCount; k++) r[kernel.given + k] = given[k];
    for (let k = 0; k < eta.length; k++) r[kernel.etas + k] = eta[k];
    const first = starts[subject];
    const end = starts[subject + 1];
    const before = this.work;
    let written = 0;
    if (carry) r.set(carry.initial, carry.previous);
    this.enter(first);
    for (let record = first; record < end && this.isAccurate; record++) {
      const isRun = wanted[record] === 1 || carry !== undefined;
      if (record > first) this.follow(record);
      if (solver && events) {
        const evid = events.evid[record];
        const time = events.time[record];
        if (record === first || isReset(evid)) solver.reset(time);
        if (isDose(evid)) solver.dose(record);
        this.doseCalls?.note(record, record === first);
        if (routing.emptiedBefore[record]) solver.empty(routing.emptiedBefore[record], time);
        if (routing.switchedOn[record]) solver.switchOn?.(routing.switchedOn[record], time);
        if (isRun) solver.advance(time);
      }
      if (!isRun) continue;
      load(r, this.recordLoads, record);
      if (carry) this.run(carry.program);
      if (!wanted[record]) continue;
      this.ownWork += kernel.file.run(observe) + (kernel.level ? 1 : 4) * outputs.length;
      if (kernel.checks && r[kernel.checks.record] !== 1) this.isAccurate = false;
      if (kernel.level) this.copyRow(out, written, subject);
      else for (let k = 0; k < outputs.length; k++) out[written + k] = r[outputs[k]];
      written += outputs.length;
    }
    countWork(this.work - before);
  }

  private copyRow(out: Float64Array, at: number, subject: number): void {
    const { outputs, file } = this.kernel;
    const { levels, dataset } = this.binding;
    out.set(this.row, at);
    if (levels) levels[dataset.observationStarts[subject] + at / outputs.length] = file.level;
  }

  private attach(): void {
    const { file, kinetics, level, outputs } = this.kernel;
    const { events, conventions } = this.binding.dataset;
    this.r = file.registers;
    if (level) this.row = this.r.subarray(outputs[0], outputs[0] + outputs.length);
    if (!kinetics || !events) return;
    this.ownWork = this.work;
    const schedule = { events, routeOf: this.binding.routing.routeOf, dosesFirst: !!conventions.dosesFirst };
    this.solver =
      kinetics.kind === "closed"
        ? new LinearSolver(kinetics, file, schedule)
        : new OdeSolver(kinetics, file, schedule, this.binding.tolerance);
  }

  /** Moves on from the record before. As in NONMEM, this record gives the parameters for the time between the two. */
  private follow(record: number): void {
    const { r, solver, doseCalls } = this;
    const { carry } = this.kernel;
    const { routing, dataset } = this.binding;
    let time = dataset.events ? dataset.events.time[record - 1] : 0;
    if (routing.emptiedAfter[record - 1]) solver?.empty(routing.emptiedAfter[record - 1], time);
    let changes = this.segmentLoads.length > 0 && this.changes[record] === 1;
    while (doseCalls?.advance(record)) {
      this.callAtDose(record, time, doseCalls);
      time = doseCalls.time;
      changes = true;
    }
    for (let k = 0; carry && k < carry.kinetic; k++) changes ||= !Object.is(r[carry.previous + k], r[carry.next + k]);
    if (changes) solver?.leaveSegment(time);
    this.takeCarried();
    if (!changes) return;
    this.enter(record);
    solver?.enterSegment();
  }

  /** Runs the code for an additional dose before `record`, and advances from the time `from` to that dose. */
  private callAtDose(record: number, from: number, call: DoseCalls): void {
    const { r, solver, kernel } = this;
    solver?.leaveSegment(from);
    this.takeCarried();
    for (const loads of [this.segmentLoads, this.recordLoads]) {
      load(r, loads, record);
      loadDose(r, loads, call);
    }
    this.runSegment();
    solver?.enterSegment();
    solver?.advance(call.time);
    if (kernel.carry) this.run(kernel.carry.program);
  }

  private takeCarried(): void {
    const { carry } = this.kernel;
    if (carry) this.r.copyWithin(carry.previous, carry.next, carry.next + carry.initial.length);
  }

  private run(program: Program): void {
    this.ownWork += this.kernel.file.run(program);
  }

  private enter(record: number): void {
    load(this.r, this.segmentLoads, record);
    this.runSegment();
  }

  private runSegment(): void {
    const { segment, checks, level, file } = this.kernel;
    if (level) {
      this.run(level.program);
      const reached = this.r[level.program.results[0]];
      file.level = Number.isNaN(reached) ? level.top : Math.max(file.level, reached);
    }
    this.run(segment);
    if (checks && this.r[checks.segment] !== 1) this.isAccurate = false;
  }
}
