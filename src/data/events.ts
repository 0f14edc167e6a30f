// NONMEM's event items, checked once so that the solvers can trust them.
import { InputError } from "../../schemas/input-error.ts";
import type { Table } from "./table.ts";

export interface Events {
  time: Float64Array;
  amount: Float64Array;
  /** 0 bolus, −1 modelled rate, −2 modelled duration. */
  rate: Float64Array;
  interval: Float64Array;
  additional: Float64Array;
  steadyState: Float64Array;
  /** From 1; 0 for the model's default. */
  compartment: Float64Array;
  evid: Uint8Array;
}

export const isDose = (evid: number): boolean => evid === 1 || evid === 4;
export const isReset = (evid: number): boolean => evid >= 3;

export function zeroIfBlank(table: Table, name: string): Float64Array {
  if (!table.has(name)) return new Float64Array(table.size);
  const values = table.numbers(name).slice();
  for (let k = 0; k < values.length; k++) values[k] ||= 0;
  return values;
}

/** NONMEM reads a dot or an empty cell as 0. It would not take NA or the like, which therefore stay missing. */
export function zeroIfNull(table: Table, name: string): Float64Array {
  return table.numbers(name).map((value, k) => (Number.isNaN(value) && /^\.?$/.test(table.label(name, k)) ? 0 : value));
}

function doseFault(
  { amount, rate, interval, additional, steadyState }: Events,
  k: number,
): [string, string] | undefined {
  if (amount[k] < 0) return ["AMT", "A dose cannot be negative"];
  if (rate[k] < 0 && rate[k] !== -1 && rate[k] !== -2) return ["RATE", "RATE must be 0, positive, -1 or -2"];
  if (interval[k] < 0) return ["II", "II cannot be negative"];
  if (!Number.isInteger(additional[k]) || additional[k] < 0) return ["ADDL", "ADDL must be a whole number from 0"];
  if (additional[k] > 0 && interval[k] === 0) return ["II", "Additional doses need an interval"];
  if (![0, 1, 2].includes(steadyState[k])) return ["SS", "SS must be 0, 1 or 2"];
  const constantInfusion = amount[k] === 0 && (rate[k] > 0 || rate[k] === -1);
  if (steadyState[k] > 0 && interval[k] === 0 && !constantInfusion)
    return ["II", "A steady-state dose needs an interval"];
  return undefined;
}

export function readEvents(table: Table, starts: Int32Array, nullIsZero: boolean): Events {
  const fail = (k: number, column: string, reason: string): never => {
    throw new InputError("invalid-data", reason, { row: table.row(k), column });
  };
  if (!table.has("TIME")) throw new InputError("invalid-data", "The data have no TIME column");
  const events: Events = {
    time: nullIsZero ? zeroIfNull(table, "TIME") : table.numbers("TIME"),
    amount: zeroIfBlank(table, "AMT"),
    rate: zeroIfBlank(table, "RATE"),
    interval: zeroIfBlank(table, "II"),
    additional: zeroIfBlank(table, "ADDL"),
    steadyState: zeroIfBlank(table, "SS"),
    compartment: zeroIfBlank(table, "CMT"),
    evid: new Uint8Array(table.size),
  };
  const { time, amount, steadyState } = events;
  const stated = table.has("EVID") ? zeroIfBlank(table, "EVID") : undefined;
  for (let subject = 0; subject + 1 < starts.length; subject++) {
    for (let k = starts[subject]; k < starts[subject + 1]; k++) {
      const evid = stated ? stated[k] : +(amount[k] !== 0 || steadyState[k] !== 0);
      if (!Number.isInteger(evid) || evid < 0 || evid > 4) fail(k, "EVID", "EVID must be 0, 1, 2, 3 or 4");
      events.evid[k] = evid;
      if (Number.isNaN(time[k])) fail(k, "TIME", "The time is missing");
      if (k > starts[subject] && time[k] < time[k - 1] && !isReset(evid)) {
        fail(k, "TIME", `Time runs back from ${time[k - 1]} to ${time[k]} within a subject`);
      }
      if (!isDose(evid) && amount[k] !== 0) fail(k, "AMT", `A record with EVID ${evid} cannot hold a dose`);
      const fault = isDose(evid) && doseFault(events, k);
      if (fault) fail(k, ...fault);
    }
  }
  return events;
}
