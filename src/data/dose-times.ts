import type { Dataset } from "./dataset.ts";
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
