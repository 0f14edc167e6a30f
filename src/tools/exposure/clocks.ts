// Columns that are clocks under another name or in another unit, such as TAFD, TSLD or DAY. They follow a new regimen.
import type { Dataset } from "../../data/dataset.ts";
import { timesAfterDose } from "../../data/dose-times.ts";
import { isDose } from "../../data/events.ts";
import { range } from "../../numerics/statistics.ts";

/** A column's value, from the time since the regimen's first dose and since its latest. */
export type Clock = (time: number, afterDose: number) => number;

/** Files round their clocks. As a share of the largest value. */
const ROUNDING = 0.005;
/** A column with fewer values may follow a clock by chance, as a flag of the one sample does. */
const DISTINCT = 3;
const AFTER_DOSE = /^T(AD|ALD|SD|SLD|LD|PD)|(AFTER|SINCE|POST|FROM)_?(LAST_?)?DOSE/;

function sinceFirstDose({ starts, subjects, events }: Dataset, time: Float64Array): Float64Array {
  const elapsed = time.slice();
  for (const subject of range(subjects)) {
    const [first, end] = [starts[subject], starts[subject + 1]];
    const origin = time[first + (events?.evid.subarray(first, end).findIndex(isDose) ?? 0)];
    const isDosed = events?.evid.subarray(first, end).some(isDose);
    for (let k = first; k < end; k++) elapsed[k] = isDosed && time[k] >= origin ? time[k] - origin : Number.NaN;
  }
  return elapsed;
}

export function clockOf(dataset: Dataset, name: string, values: Float64Array): Clock | undefined {
  const time = dataset.events?.time;
  if (!time || !values.some(Boolean)) return undefined;
  const isTime = values.every((value, k) => value === time[k]);
  if (!isTime && new Set(values).size < DISTINCT) return undefined;
  /** The factor by which the column is this clock, on the records that have it. */
  const scaleTo = (clock: Float64Array) => {
    const latest = clock.reduce((at, value, k) => (value > (clock[at] || 0) ? k : at), 0);
    const scale = values[latest] / clock[latest];
    const fits = values.every((value, k) => !(Math.abs(value - scale * clock[k]) > ROUNDING * values[latest]));
    return scale > 0 && fits ? scale : undefined;
  };
  const elapsed = sinceFirstDose(dataset, time);
  const [running, restarting] = [scaleTo(time) ?? scaleTo(elapsed), scaleTo(timesAfterDose(dataset))];
  // After a single dose both clocks fit, and only the name tells them apart.
  if (restarting && (!running || AFTER_DOSE.test(name))) return (_, afterDose) => restarting * afterDose;
  if (running) return (since) => running * since;
  for (const hours of [24, 168]) {
    const first = [0, 1].find((start) => values.every((value, k) => value === start + Math.floor(time[k] / hours)));
    if (first !== undefined) return (since) => first + Math.floor(since / hours);
  }
  return undefined;
}
