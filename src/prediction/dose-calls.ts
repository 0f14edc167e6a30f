// With CALLFL=-2, which DOSTIM and MTIME imply, PREDPP runs $PK at each additional or lagged dose as well. The code
// then sees the event items of the dose's record, and the time and covariates of the next record.
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { type Events, isDose, isReset } from "../data/events.ts";
import { EVENT_ITEMS } from "../data/items.ts";
import type { Node } from "../language/graph.ts";
import { namesIn } from "../language/syntax.ts";
import { TIE } from "./doses.ts";
import type { System } from "./system.ts";
import type { Trace } from "./trace.ts";

/** For one subject. Each call costs as much as a record. */
const MAX_CALLS = 100_000;

/** A lagged dose's time moves with the parameters, and the code cannot be run at such a time. */
export function checkDoseCalls(trace: Trace, system: System | undefined, live: ReadonlySet<Node>): void {
  if (!trace.callsAtDoses || !system?.dosing.some(({ lag }) => lag !== trace.graph.zero)) return;
  const read = namesIn(trace.model.pk);
  const items = [...trace.columns.values()].filter(({ view }) => EVENT_ITEMS.has(view.name) && read.has(view.name));
  const [name] = [
    ...[...trace.counters].flatMap(([counter, node]) => (counter === "DOSTIM" && live.has(node) ? [counter] : [])),
    ...items.flatMap(({ view, node }) => (live.has(node) ? [view.name] : [])),
  ];
  if (!name) return;
  const reason = `CALLFL=-2, DOSTIM and MTIME run $PK at lagged doses too. That is not supported where $PK reads ${name}`;
  throw new InputError("unsupported", reason, { pointer: trace.model.origin.pk });
}

/** Goes through a subject's additional doses in the order of their times. */
export class DoseCalls {
  /** Of the dose that `advance` found last: its time, and the record that gave it. */
  time = 0.5;
  dose = 0;
  private readonly series: { record: number; next: number }[] = [];

  constructor(
    { starts, subjects, table }: Dataset,
    private readonly events: Events,
  ) {
    for (let subject = 0; subject < subjects; subject++) {
      const own = events.additional.subarray(starts[subject], starts[subject + 1]);
      if (own.reduce((count, doses) => count + doses, 0) <= MAX_CALLS) continue;
      const reason = `Code that runs at every dose takes at most ${MAX_CALLS} additional doses for a subject`;
      throw new InputError("limit-exceeded", reason, { pointer: "/data", row: table.row(starts[subject]) });
    }
  }

  /** Call at each record, after `advance` has found all the doses before it. */
  note(record: number, isFirst: boolean): void {
    const { evid, steadyState, additional } = this.events;
    const isDosed = isDose(evid[record]);
    if (isFirst || isReset(evid[record]) || (isDosed && steadyState[record] === 1)) this.series.length = 0;
    if (isDosed && additional[record] > 0) this.series.push({ record, next: 1 });
  }

  /** Moves to the next dose up to the time of `record`. False if there is none. */
  advance(record: number): boolean {
    const { time, interval, additional } = this.events;
    let first = -1;
    let earliest = Infinity;
    this.series.forEach(({ record: own, next }, k) => {
      const due = time[own] + next * interval[own];
      if (due > time[record] + TIE * interval[own] || due >= earliest) return;
      first = k;
      earliest = due;
    });
    if (first < 0) return false;
    this.time = Math.min(earliest, time[record]);
    this.dose = this.series[first].record;
    if (++this.series[first].next > additional[this.dose]) this.series.splice(first, 1);
    return true;
  }
}
