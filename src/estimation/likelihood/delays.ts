// A dose starts after its lag, and an infusion ends after its duration. Where such a delay depends on η, a subject's
// likelihood has a kink at each η that makes it meet a sample. This finds those delays, and the times that they can meet.
import type { Dataset } from "../../data/dataset.ts";
import { isDose, isReset } from "../../data/events.ts";
import { compileKernel, type Kernel } from "../../prediction/kernel.ts";
import type { Routing, Usage } from "../../prediction/routes.ts";
import type { Split } from "../../prediction/split.ts";

export interface DelayKernel {
  /** First-order jets of each route's lag, and of its duration for an amount and a rate of 1. */
  kernel: Kernel;
  /** For each route, whether the start and the end of its doses depend on η. */
  varies: { start: boolean; end: boolean }[];
}

export interface Delay {
  /** The place of the lag's jet among the subject's. The delay is that lag plus `share` of the next jet. */
  jet: number;
  share: number;
  /** The logarithms of the delays that meet a sample, ascending. */
  kinks: number[];
}

/** A sample is taken to meet only so many of the latest doses. */
const RECENT = 3;
/** On the logarithmic scale: kinks nearer than this are one. */
const SAME = 1e-4;

export function compileDelays(parts: Split, usage: Usage, directions: number): DelayKernel | undefined {
  const { graph: g, system } = parts;
  if (!system) return undefined;
  const nodes = system.dosing.map(({ input, lag, fraction, modelled }) => {
    const duration = input === "modelled-duration" ? modelled : g.divide(fraction, modelled);
    return [lag, input === "bolus" ? g.zero : duration];
  });
  const varies = nodes.map(([lag, duration]) => {
    const [start, length] = [lag, duration].map((node) => parts.etas.some((eta) => parts.upstream([node]).has(eta)));
    return { start, end: duration !== g.zero && (start || length) };
  });
  if (!varies.some(({ start, end }) => start || end)) return undefined;
  const outputs = nodes.flat();
  const needed = parts.upstream(outputs);
  if (parts.amounts.some((amount) => needed.has(amount))) return undefined;
  const records = parts.records.filter(({ node }) => needed.has(node));
  const carried = parts.carried.filter(({ previous }) => needed.has(previous));
  const kernel = compileKernel({ ...parts, system: undefined, records, carried, outputs }, usage, directions, 1);
  return { kernel, varies };
}

/** Each subject's delays, and the dose records on which they are computed. Doses with the same inputs share theirs. */
export function delaysOf({ kernel, varies }: DelayKernel, dataset: Dataset, { routeOf, usage }: Routing) {
  const { events, starts, observed } = dataset;
  const wanted = new Uint8Array(dataset.table.size);
  const inputs = [...kernel.segmentLoads, ...kernel.recordLoads].flatMap(({ source }) =>
    typeof source === "object" && "name" in source ? [dataset.values(source)] : [],
  );
  const ofSubject = (subject: number): Delay[] => {
    if (!events) return [];
    const { evid, time, amount, rate, interval, additional, steadyState } = events;
    const known = new Map<string, Delay[]>();
    let doses: { record: number; delays: Delay[] }[] = [];
    for (let record = starts[subject]; record < starts[subject + 1]; record++) {
      if (isReset(evid[record])) doses = [];
      if (isDose(evid[record]) && amount[record] > 0) {
        const route = routeOf[record];
        const { input } = usage.routes[route];
        const share = input === "rate" ? amount[record] / rate[record] : input === "modelled-rate" ? amount[record] : 1;
        const key = `${route} ${share} ${inputs.map((values) => values[record])}`;
        const jet = 2 * (known.size * varies.length + route);
        const shares = [...(varies[route].start ? [0] : []), ...(varies[route].end ? [share] : [])];
        const delays = known.get(key) ?? shares.map((own) => ({ jet, share: own, kinks: [] }));
        wanted[record] = +!known.has(key);
        known.set(key, delays);
        doses = [...doses, { record, delays }].slice(-RECENT * varies.length);
      }
      for (const { record: dose, delays } of observed[record] ? doses : []) {
        const since = time[record] - time[dose];
        const last = interval[dose] ? Math.min(additional[dose], Math.floor(since / interval[dose])) : 0;
        for (let k = last; k > last - RECENT && (k >= 0 || steadyState[dose] > 0); k--)
          if (since > k * interval[dose])
            for (const { kinks } of delays) kinks.push(Math.log(since - k * interval[dose]));
      }
    }
    const distinct = (kinks: number[]) => kinks.sort((a, b) => a - b).filter((it, k) => !(it - kinks[k - 1] < SAME));
    return [...known.values()].flat().flatMap((it) => (it.kinks.length ? [{ ...it, kinks: distinct(it.kinks) }] : []));
  };
  return { delays: Array.from({ length: dataset.subjects }, (_, subject) => ofSubject(subject)), wanted };
}
