import type { Dataset } from "./dataset.ts";
import { endpointIndexes } from "./endpoints.ts";
import { isDose, isReset } from "./events.ts";

/** The time since the latest dose for each record; NaN before the first. A sample at the time of an ADDL dose comes before it. */
export function timesAfterDose({ events, starts, subjects, table }: Dataset): Float64Array {
  const elapsed = new Float64Array(table.size).fill(Number.NaN);
  if (!events) return elapsed;
  const { time, evid, interval, additional, steadyState } = events;
  const endOf = (dose: number) => time[dose] + additional[dose] * interval[dose];
  for (let subject = 0; subject < subjects; subject++) {
    let latest = -Infinity;
    let series: number[] = [];
    for (let k = starts[subject]; k < starts[subject + 1]; k++) {
      if (isReset(evid[k])) latest = -Infinity;
      if (isReset(evid[k]) || (isDose(evid[k]) && steadyState[k] === 1)) series = [];
      for (const dose of series) {
        const given = Math.ceil((time[k] - time[dose]) / interval[dose] - 1e-9) - 1;
        latest = Math.max(latest, Math.min(time[dose] + given * interval[dose], endOf(dose)));
      }
      if (series.length) series = series.filter((dose) => endOf(dose) >= time[k]);
      if (isDose(evid[k])) latest = time[k];
      if (isDose(evid[k]) && additional[k] > 0) series.push(k);
      if (latest > -Infinity) elapsed[k] = time[k] - latest;
    }
  }
  return elapsed;
}

/** Marks the records up to the time of a subject's first dose, or of the first after a reset. A steady state has no first dose. */
export function undosedRecords({ events, starts, subjects, table }: Dataset): Uint8Array {
  const marks = new Uint8Array(table.size);
  for (let subject = 0; events && subject < subjects; subject++) {
    for (let k = starts[subject], first = Infinity; k < starts[subject + 1]; k++) {
      if (isReset(events.evid[k])) first = Infinity;
      if (isDose(events.evid[k])) first = events.steadyState[k] ? -Infinity : Math.min(first, events.time[k]);
      marks[k] = +(events.time[k] <= first);
    }
  }
  return marks;
}

/** Marks those of them that belong to the first endpoint and have a DV of 0. */
export function zerosBeforeDose(dataset: Dataset): Uint8Array {
  const [dv, endpoints] = [dataset.table.numbers("DV"), endpointIndexes(dataset)];
  return undosedRecords(dataset).map((is, k) => +(is && dv[k] === 0 && endpoints[k] === 0));
}

/** Each record's latest dose record; before a subject's first dose, that one; −1 for a subject without doses. */
export function doseRecords({ events, starts, subjects, table }: Dataset): Int32Array {
  const doses = new Int32Array(table.size).fill(-1);
  for (let subject = 0; events && subject < subjects; subject++) {
    for (let k = starts[subject], latest = -1; k < starts[subject + 1]; k++) {
      if (isDose(events.evid[k])) {
        if (latest < 0) doses.fill(k, starts[subject], k);
        // Of the records of one administration, as for parallel absorption, the first stands for all.
        if (latest < 0 || events.time[k] !== events.time[latest] || isReset(events.evid[k])) latest = k;
      }
      doses[k] = latest;
    }
  }
  return doses;
}
