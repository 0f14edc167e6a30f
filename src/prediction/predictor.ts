// Runs a kernel over a subject's records.
import type { Dataset } from "../data/dataset.ts";
import { isDose, isReset } from "../data/events.ts";
import { execute } from "../language/interpreter.ts";
import type { Kernel, Load } from "./kernel.ts";
import { LinearSolver } from "./linear-solver.ts";
import type { Routing } from "./routes.ts";

export interface Binding {
  dataset: Dataset;
  routing: Routing;
  /** Marks the records whose outputs are wanted. */
  wanted: Uint8Array;
  /** Each ε for each record, if the outputs depend on them. */
  epsilons?: Float64Array[];
}

interface BoundLoad {
  register: number;
  values: Float64Array;
}

function load(r: Float64Array, loads: readonly BoundLoad[], record: number): void {
  for (let k = 0; k < loads.length; k++) r[loads[k].register] = loads[k].values[record];
}

export class Predictor {
  private readonly r: Float64Array;
  private readonly solver?: LinearSolver;
  private readonly segmentLoads: BoundLoad[];
  private readonly recordLoads: BoundLoad[];
  /** Marks the records whose kinetic parameters may differ from those of the record before. */
  private readonly changes: Uint8Array;
  private ownWork = 0;

  constructor(
    private readonly kernel: Kernel,
    private readonly binding: Binding,
  ) {
    const { dataset, routing, epsilons = [] } = binding;
    this.r = kernel.registers.slice();
    if (kernel.linear && dataset.events)
      this.solver = new LinearSolver(kernel.linear, this.r, dataset.events, routing.routeOf);
    const bind = ({ register, source }: Load) => {
      const values =
        source === "compartment"
          ? routing.observedIn
          : "epsilon" in source
            ? epsilons[source.epsilon]
            : dataset.values(source);
      return { register, values };
    };
    this.segmentLoads = kernel.segmentLoads.map(bind);
    this.recordLoads = kernel.recordLoads.map(bind);
    this.changes = new Uint8Array(dataset.table.size);
    for (const { values } of this.segmentLoads) {
      for (let k = 1; k < values.length; k++) if (!Object.is(values[k], values[k - 1])) this.changes[k] = 1;
    }
  }

  /** Instruction words executed so far. Budgets count these, since a deployed Worker's clock stands still. */
  get work(): number {
    return this.ownWork + (this.solver?.work ?? 0);
  }

  /** Writes the kernel's outputs for each wanted record, one record after the other. */
  predictInto(out: Float64Array, subject: number, given: Float64Array, eta: Float64Array): void {
    const { r, kernel, solver } = this;
    const { dataset, wanted, routing } = this.binding;
    const { events, starts } = dataset;
    const { outputs, observe } = kernel;
    for (let k = 0; k < kernel.givenCount; k++) r[kernel.given + k] = given[k];
    for (let k = 0; k < eta.length; k++) r[kernel.etas + k] = eta[k];
    const first = starts[subject];
    const end = starts[subject + 1];
    let written = 0;
    this.enter(first);
    for (let record = first; record < end; record++) {
      if (solver && events) {
        const evid = events.evid[record];
        if (record > first && routing.emptiedAfter[record - 1])
          solver.empty(routing.emptiedAfter[record - 1], events.time[record - 1]);
        // The parameters for the time since the record before come from this one.
        if (record > first && this.changes[record]) {
          solver.leaveSegment(events.time[record - 1]);
          this.enter(record);
          solver.enterSegment();
        }
        if (record === first || isReset(evid)) solver.reset(events.time[record]);
        if (isDose(evid)) solver.dose(record);
        if (routing.emptiedBefore[record]) solver.empty(routing.emptiedBefore[record], events.time[record]);
        if (wanted[record]) solver.advance(events.time[record]);
      }
      if (!wanted[record]) continue;
      load(r, this.recordLoads, record);
      execute(observe, r);
      for (let k = 0; k < outputs.length; k++) out[written++] = r[outputs[k]];
      this.ownWork += observe.length + 4 * outputs.length;
    }
  }

  private enter(record: number): void {
    load(this.r, this.segmentLoads, record);
    execute(this.kernel.segment, this.r);
    this.ownWork += this.kernel.segment.length;
  }
}
