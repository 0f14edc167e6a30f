// Where each record's dose goes and what each record observes, once the model's compartments are known.
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { type Events, isDose, isReset, zeroIfBlank } from "../data/events.ts";
import { compartmentCount, type Kinetics } from "../model/model.ts";

export interface Route {
  /** From 1. */
  compartment: number;
  input: "bolus" | "rate" | "modelled-rate" | "modelled-duration";
}

/** What the compiled form needs to know of the events. Data sets that agree in this can share it. */
export interface Usage {
  routes: Route[];
  /** Whether any dose repeats, by ADDL or SS. */
  repeats: boolean;
  observed: number[];
  /** The compartments that are ever off, and those that are at first. The output compartment is not among them. */
  switched: number[];
  initiallyOff: number[];
  /** Whether the output compartment is ever on. */
  hasOutput: boolean;
  /** Whether the item L2 says which observations share their ε. */
  hasGroups: boolean;
}

export interface Routing {
  usage: Usage;
  /** For each record: its dose's index in `routes`, and the compartment that F refers to. */
  routeOf: Uint8Array;
  observedIn: Float64Array;
  /** The compartment that each record empties before it is observed, and after; 0 for none. */
  emptiedBefore: Uint8Array;
  emptiedAfter: Uint8Array;
  switchedOn: Uint8Array;
}

const INPUTS = ["modelled-duration", "modelled-rate", "bolus", "rate"] as const;

const routeOfCode = (code: number): Route => ({
  compartment: Math.floor(code / INPUTS.length),
  input: INPUTS[code % INPUTS.length],
});

export const centralOf = (kinetics: Kinetics): number =>
  kinetics.kind === "differential" ? kinetics.defaultObservation : kinetics.absorption ? 2 : 1;

/** The output compartment may also be called 100 or 1000. */
const numbered = (stated: number, output: number) =>
  Math.abs(stated) === 100 || Math.abs(stated) === 1000 ? Math.sign(stated) * output : stated;

/**
 * A negative CMT empties a compartment and switches it off. The output compartment, which collects what is
 * eliminated, is off until an EVID 2 record names it. Returns whether it is ever on.
 */
function readSwitches(kinetics: Kinetics, events: Events, dataset: Dataset, routing: Routing): boolean {
  const output = compartmentCount(kinetics) + 1;
  const { evid, steadyState } = events;
  if (!dataset.table.has("CMT")) return false;
  const compartment = events.compartment.map((stated) => numbered(stated, output));
  const hasOutput = compartment.some((stated) => Math.abs(stated) === output);
  for (let subject = 0; subject < dataset.subjects; subject++) {
    for (let k = dataset.starts[subject], isOn = false; k < dataset.starts[subject + 1]; k++) {
      const stated = compartment[k];
      if (isReset(evid[k])) isOn = false;
      if (stated === output && evid[k] === 0 && !isOn)
        refuseAt(dataset, k, "The output compartment is off; switch it on with EVID 2");
      if (hasOutput && (!isOn || steadyState[k] > 0)) routing.emptiedBefore[k] = output;
      if (Math.abs(stated) === output) isOn = stated > 0;
      else if (stated > 0 && evid[k] === 2) routing.switchedOn[k] = stated;
      else if (stated < 0) {
        if (kinetics.kind === "mammillary" && !(stated === -1 && kinetics.absorption))
          refuseAt(dataset, k, "Only the depot and the output compartment can be switched off");
        routing.emptiedAfter[k] = -stated;
        if (!routing.usage.switched.includes(-stated)) routing.usage.switched.push(-stated);
      }
    }
  }
  return hasOutput;
}

function refuseAt({ table }: Dataset, record: number, reason: string, column = "CMT"): never {
  throw new InputError("invalid-data", reason, { pointer: "/data", row: table.row(record), column });
}

export function routingOf(kinetics: Kinetics | undefined, dataset: Dataset): Routing {
  const { events, table } = dataset;
  const usage: Usage = {
    routes: [],
    repeats: false,
    observed: [],
    switched: [],
    initiallyOff: [],
    hasOutput: false,
    hasGroups: table.has("L2"),
  };
  const [routeOf, emptiedBefore, emptiedAfter, switchedOn] = [0, 1, 2, 3].map(() => new Uint8Array(table.size));
  const routing = { usage, routeOf, observedIn: new Float64Array(table.size), emptiedBefore, emptiedAfter, switchedOn };
  if (!kinetics || !events) return routing;
  const count = compartmentCount(kinetics);
  const defaultDose = kinetics.kind === "differential" ? kinetics.defaultDose : 1;
  if (kinetics.kind === "differential")
    usage.initiallyOff = kinetics.compartments.flatMap((it, c) => (it.initiallyOff ? [c + 1] : []));
  usage.switched.push(...usage.initiallyOff);
  // PCMT says which compartment F refers to on a record that is no observation.
  const pcmt = kinetics.observesCmt && table.has("PCMT") ? zeroIfBlank(table, "PCMT") : undefined;
  const central = centralOf(kinetics);
  const codes: number[] = [];
  for (let k = 0; k < table.size; k++) {
    const evid = events.evid[k];
    const own = numbered(events.compartment[k], count + 1);
    const stated = isDose(evid) ? own : kinetics.observesCmt ? Math.abs(own) : 0;
    const predicted = pcmt && evid !== 0 ? numbered(pcmt[k], count + 1) : 0;
    if (!Number.isInteger(predicted) || predicted < 0 || predicted > count + 1)
      refuseAt(dataset, k, `PCMT is ${predicted}, but the model's compartments are 1 to ${count}`, "PCMT");
    if (!Number.isInteger(stated) || stated < 0 || stated > (isDose(evid) ? count : count + 1)) {
      refuseAt(dataset, k, `CMT is ${events.compartment[k]}, but the model's compartments are 1 to ${count}`);
    }
    routing.observedIn[k] = (evid === 0 ? stated : predicted) || central;
    if (!usage.observed.includes(routing.observedIn[k])) usage.observed.push(routing.observedIn[k]);
    if (!isDose(evid)) continue;
    const code = (stated || defaultDose) * INPUTS.length + (events.rate[k] > 0 ? 3 : events.rate[k] + 2);
    if (!codes.includes(code)) codes.push(code);
    routeOf[k] = codes.indexOf(code);
    usage.repeats ||= events.additional[k] > 0 || events.steadyState[k] > 0;
  }
  usage.routes = codes.map(routeOfCode);
  usage.hasOutput = kinetics.observesCmt && readSwitches(kinetics, events, dataset, routing);

  return routing;
}
