// How the data give their doses, which a regimen follows in all that it leaves open.
import { MAX_DOSES, type Regimen } from "../../../schemas/exposure.ts";
import type { Dataset } from "../../data/dataset.ts";
import { timesAfterDose } from "../../data/dose-times.ts";
import { type Events, isDose } from "../../data/events.ts";
import { clamp, median, range, sum } from "../../numerics/statistics.ts";

/** One dose record. Parallel absorption needs several at one time. */
export interface Part {
  compartment: number;
  /** Its amount, as a multiple of the first part's. */
  share: number;
  /** 0 for a bolus; −1 and −2 leave it to the model, as in RATE. */
  duration: number;
}

/** Each subject's dose records, grouped by time. */
function administrations({ starts, subjects }: Dataset, { evid, amount, time, compartment }: Events): number[][][] {
  return range(subjects).map((subject) => {
    const groups: number[][] = [];
    for (let k = starts[subject]; k < starts[subject + 1]; k++) {
      if (!isDose(evid[k]) || amount[k] === 0) continue;
      const last = groups.at(-1);
      if (last?.every((other) => time[other] === time[k] && compartment[other] !== compartment[k])) last.push(k);
      else groups.push([k]);
    }
    return groups;
  });
}

/** The commonest way in which the data give a dose, or give one into the regimen's compartment. */
export function partsOf(dataset: Dataset, events: Events, regimen: Regimen): Part[] {
  const { amount, rate, compartment } = events;
  const ways = new Map<string, number[][]>();
  for (const all of administrations(dataset, events).flat()) {
    const group = all.filter((k) => !regimen.compartment || (compartment[k] || 1) === regimen.compartment);
    const way = group.map((k) => [compartment[k], Math.min(Math.ceil(rate[k]), 1)]).join();
    if (group.length && !ways.get(way)?.push(group)) ways.set(way, [group]);
  }
  const [groups] = [...ways.values()].sort((a, b) => b.length - a.length);
  if (!groups) return [{ compartment: regimen.compartment ?? 0, share: 1, duration: regimen.duration ?? 0 }];
  return groups[0].map((first, part) => ({
    compartment: regimen.compartment ?? compartment[first],
    share: median(groups.map((group) => amount[group[part]] / amount[group[0]])),
    duration:
      regimen.duration ??
      (rate[first] > 0 ? median(groups.map((it) => amount[it[part]] / rate[it[part]])) : rate[first]),
  }));
}

/** The median dose at the median interval and steady state; or, if most subjects get one, once, with the AUC to infinity. */
export function typicalRegimen(dataset: Dataset): Regimen | undefined {
  const { events, starts } = dataset;
  if (!events) return undefined;
  const { time, amount, interval, additional, steadyState } = events;
  const subjects = administrations(dataset, events).map((groups) => groups.map(([first]) => first));
  const dosed = subjects.filter((doses) => doses.length);
  if (dosed.length === 0) return undefined;
  // Visits at steady state may lie weeks apart, so a stated interval goes before the time between records.
  const gapsOf = (doses: number[]) => {
    const stated = doses.filter((k) => additional[k] || steadyState[k]).map((k) => interval[k]);
    return stated.length ? stated : doses.map((k, at) => time[doses[at + 1]] - time[k]);
  };
  const repeated = dosed.map((doses) => gapsOf(doses).filter((gap) => gap > 0)).filter((gaps) => gaps.length);
  const dose = median(dosed.map((doses) => median(doses.map((k) => amount[k]))));
  if (2 * repeated.length > dosed.length) return { amount: dose, interval: median(repeated.map(median)) };
  const elapsed = timesAfterDose(dataset);
  const spans = subjects.flatMap((doses, subject) => (doses.length ? [elapsed[starts[subject + 1] - 1] || 0] : []));
  return sum(spans) > 0
    ? { amount: dose, interval: median(spans.filter(Boolean)), doses: 1, auc: "infinity" }
    : undefined;
}

/** In place of a typical regimen that has no steady state or no finite AUC: as much of it as the data cover. */
export function observedRegimen({ events, starts, subjects }: Dataset, { amount, interval, doses }: Regimen): Regimen {
  const time = events?.time ?? [];
  const span = median(range(subjects).map((subject) => time[starts[subject + 1] - 1] - time[starts[subject]]));
  return { amount, interval, doses: doses ?? clamp(Math.ceil(span / interval), 1, MAX_DOSES) };
}
