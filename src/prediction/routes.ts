// Where each record's dose goes and what each record observes, once the model's compartments are known.
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { isDose } from "../data/events.ts";
import type { Kinetics } from "../model/model.ts";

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
}

export interface Routing extends Usage {
  /** For each record: its dose's index in `routes`, and the compartment that F refers to. */
  routeOf: Uint8Array;
  observedIn: Float64Array;
}

const INPUTS = ["modelled-duration", "modelled-rate", "bolus", "rate"] as const;

export const centralOf = (kinetics: Kinetics): number => (kinetics.absorption ? 2 : 1);
export const compartmentsOf = (kinetics: Kinetics): number => centralOf(kinetics) + kinetics.peripherals.length;

export function routingOf(kinetics: Kinetics | undefined, { events, table }: Dataset): Routing {
  const routeOf = new Uint8Array(table.size);
  const observedIn = new Float64Array(table.size);
  if (!kinetics || !events) return { routes: [], repeats: false, observed: [], routeOf, observedIn };
  const count = compartmentsOf(kinetics);
  const codes: number[] = [];
  const observed = new Set<number>();
  let repeats = false;
  for (let k = 0; k < table.size; k++) {
    const evid = events.evid[k];
    const stated = isDose(evid) || kinetics.observesCmt ? events.compartment[k] : 0;
    if (!Number.isInteger(stated) || stated < 0 || stated > count) {
      const where = { pointer: "/data", row: table.row(k), column: "CMT" };
      if (stated < 0) throw new InputError("unsupported", "Switching a compartment off is not supported", where);
      throw new InputError("invalid-data", `CMT is ${stated}, but the model's compartments are 1 to ${count}`, where);
    }
    observedIn[k] = (evid === 0 && stated) || centralOf(kinetics);
    observed.add(observedIn[k]);
    if (!isDose(evid)) continue;
    const code = (stated || 1) * INPUTS.length + (events.rate[k] > 0 ? 3 : events.rate[k] + 2);
    if (!codes.includes(code)) codes.push(code);
    routeOf[k] = codes.indexOf(code);
    repeats ||= events.additional[k] > 0 || events.steadyState[k] > 0;
  }
  const routes = codes.map((code) => ({
    compartment: Math.floor(code / INPUTS.length),
    input: INPUTS[code % INPUTS.length],
  }));
  return { routes, repeats, observed: [...observed].sort(), routeOf, observedIn };
}
