// NONMEM's event items, checked once so that the solvers can trust them.
import { LIMITS } from "../../schemas/limits.ts";
import { isNull, throwFault } from "./cells.ts";
import { gather, MISSING_VALUE, type Table } from "./table.ts";

export interface Events {
  time: Float64Array;
  amount: Float64Array;
  /** 0 bolus, −1 modelled rate, −2 modelled duration. */
  rate: Float64Array;
  interval: Float64Array;
  additional: Float64Array;
  /** 1 replaces the amounts by those of the steady state, and 2 adds those. */
  steadyState: Float64Array;
  /** From 1; 0 for the model's default. */
  compartment: Float64Array;
  evid: Uint8Array;
}

export const isDose = (evid: number): boolean => evid === 1 || evid === 4;
export const isReset = (evid: number): boolean => evid >= 3;

/** Copies the array only if `holds` is true of some value. */
function replaced(values: Float64Array, holds: (value: number, record: number) => boolean, by: number): Float64Array {
  let result = values;
  for (let k = 0; k < values.length; k++) {
    if (!holds(values[k], k)) continue;
    if (result === values) result = values.slice();
    result[k] = by;
  }
  return result;
}

/** In an event item, −99 can only mean a missing value. */
export function zeroIfBlank(table: Table, name: string): Float64Array {
  if (!table.has(name)) return new Float64Array(table.size);
  return replaced(table.numbers(name), (value) => Number.isNaN(value) || value === MISSING_VALUE, 0);
}

/** NONMEM reads a dot or an empty cell as 0. It would not take NA or the like, which therefore stay missing. */
export function readItem(table: Table, name: string, nonmem: boolean): Float64Array {
  const values = table.numbers(name);
  if (!nonmem) return replaced(values, (value) => value === MISSING_VALUE, Number.NaN);
  return replaced(values, (value, k) => Number.isNaN(value) && isNull(table.label(name, k)), 0);
}

function doseFault(
  { amount, rate, interval, additional, steadyState }: Events,
  k: number,
): [string, string] | undefined {
  if (amount[k] < 0) return ["AMT", "A dose cannot be negative"];
  if (rate[k] < 0 && rate[k] !== -1 && rate[k] !== -2) return ["RATE", "RATE must be 0, positive, -1 or -2"];
  if (interval[k] < 0) return ["II", "II cannot be negative"];
  if (!Number.isInteger(additional[k]) || additional[k] < 0) return ["ADDL", "ADDL must be a whole number from 0"];
  if (additional[k] > LIMITS.additionalDoses) return ["ADDL", `ADDL is above the limit of ${LIMITS.additionalDoses}`];
  if (additional[k] > 0 && interval[k] === 0) return ["II", "Additional doses need an interval"];
  if (steadyState[k] !== 0 && steadyState[k] !== 1 && steadyState[k] !== 2) return ["SS", "SS must be 0, 1, 2 or 3"];
  // With a rate of 0 it is the steady state of the body's own production.
  const constantInfusion = amount[k] === 0 && rate[k] !== -2;
  if (steadyState[k] > 0 && interval[k] === 0 && !constantInfusion)
    return ["II", "A steady-state dose needs an interval"];
  return undefined;
}

export function readEvents(table: Table, starts: Int32Array, nonmem: boolean): Events {
  const fail = (k: number, column: string, reason: string) => table.report(reason, { row: table.row(k), column });
  if (!table.has("TIME")) throwFault("The data have no TIME column", {});
  const none = new Float64Array(table.size);
  const item = (name: string) => (table.has(name) ? zeroIfBlank(table, name) : none);
  const events: Events = {
    time: readItem(table, "TIME", nonmem),
    amount: item("AMT"),
    rate: item("RATE"),
    interval: item("II"),
    additional: item("ADDL"),
    // SS 3 is SS 1, except for where NONMEM starts its search for the steady state.
    steadyState: replaced(item("SS"), (value) => value === 3, 1),
    compartment: item("CMT"),
    evid: new Uint8Array(table.size),
  };
  const { time, amount, steadyState } = events;
  const stated = table.has("EVID") ? item("EVID") : undefined;
  // NM-TRAN makes other-type events of the records that MDV leaves out.
  const mdv = nonmem && !stated ? item("MDV") : none;
  for (let subject = 0; subject + 1 < starts.length; subject++) {
    for (let k = starts[subject]; k < starts[subject + 1]; k++) {
      const evid = stated ? stated[k] : amount[k] !== 0 || steadyState[k] !== 0 ? 1 : mdv[k] ? 2 : 0;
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

/** Doses into the first compartment that have no RATE are given over the model's duration. */
export function withModelledDurations(events: Events): Events {
  const { evid, compartment } = events;
  return {
    ...events,
    rate: events.rate.map((rate, k) => (isDose(evid[k]) && rate === 0 && compartment[k] <= 1 ? -2 : rate)),
  };
}

export function selectEvents({ evid, ...items }: Events, records: Int32Array): Events {
  const picked = Object.entries(items).map(([item, values]) => [item, gather(values, records)]);
  return { ...Object.fromEntries(picked), evid: new Uint8Array(gather(evid, records)) };
}

/** Marks the records up to the time of a subject's first dose, or of the first after a reset. A steady state has no first dose. */
export function undosedRecords({ evid, time, steadyState }: Events, starts: Int32Array): Uint8Array {
  const marks = new Uint8Array(time.length);
  for (let subject = 0; subject < starts.length - 1; subject++) {
    for (let k = starts[subject], first = Infinity; k < starts[subject + 1]; k++) {
      if (isReset(evid[k])) first = Infinity;
      if (isDose(evid[k])) first = steadyState[k] ? -Infinity : Math.min(first, time[k]);
      marks[k] = +(time[k] <= first);
    }
  }
  return marks;
}
