// The size of each usual parameter, as the doses and samples show it.
import type { Dataset } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import type { Model } from "../../model/model.ts";
import { median, quantile, sorted } from "../../numerics/statistics.ts";

/** An observation that has a value. */
export interface Sample {
  subject: number;
  record: number;
  value: number;
}

/** Typical values of a dose over the highest sample after it, of that sample's delay, and the first and a late delay. */
function scalesOf(
  { events, starts }: Dataset,
  samples: readonly Sample[],
): { volume: number; peak: number; early: number; late: number } {
  const highest = new Map<number, { value: number; amount: number; delay: number }>();
  const delays: number[] = [];
  let [dose, next] = [-1, 0];
  for (const { subject, record, value } of samples) {
    if (!events) break;
    for (; next < record; next++) if (isDose(events.evid[next]) && events.amount[next] > 0) dose = next;
    const isDosed = dose >= starts[subject];
    const since = events.time[record] - events.time[isDosed ? dose : starts[subject]];
    const interval = isDosed ? events.interval[dose] : 0;
    const delay = interval ? since - interval * Math.min(events.additional[dose], Math.floor(since / interval)) : since;
    if (delay > 0) delays.push(delay);
    if (isDosed && value > (highest.get(subject)?.value ?? 0))
      highest.set(subject, { value, amount: events.amount[dose], delay });
  }
  const peaks = [...highest.values()];
  return {
    volume: median(peaks.map(({ amount, value }) => amount / value)) || 1,
    peak: median(peaks.map(({ delay }) => delay).filter((delay) => delay > 0)) || 1,
    early: sorted(delays)[0] || 1,
    late: quantile(sorted(delays), 0.9) || 1,
  };
}

/** The typical first value, and the larger of the typical changes from it. */
function responseOf(samples: readonly Sample[]): { baseline: number; change: number } {
  const baseline = median(
    samples.filter(({ subject }, k) => subject !== samples[k - 1]?.subject).map(({ value }) => value),
  );
  const values = sorted(samples.map(({ value }) => value - baseline));
  const [fall, rise] = [0.1, 0.9].map((p) => quantile(values, p));
  return { baseline, change: rise > -fall ? rise : fall };
}

/** The first endpoint is taken to be a concentration, and the last a response. */
export function roughThetas({ theta, initial }: Model, dataset: Dataset, endpoints: readonly Sample[][]): number[] {
  const [concentrations, responses] = [endpoints[0], endpoints[endpoints.length - 1]];
  const { volume, peak, early, late } = scalesOf(dataset, concentrations);
  const { baseline, change } = responseOf(responses);
  const level = median(concentrations.map(({ value }) => Math.abs(value))) || 1;
  const clearance = (1.5 * volume) / late;
  const has = (wanted: string) => theta.some(({ name }) => name === wanted);
  const rough: Record<string, number | undefined> = {
    ...{
      CL: clearance,
      Q: 2 * clearance,
      Q2: 2 * clearance,
      Q3: clearance / 2,
      VMAX: 2 * clearance * level,
      KM: level,
    },
    ...{ V: volume, V1: volume, V2: 1.5 * volume, V3: 5 * volume },
    ...{
      KA: Math.max(3 / peak, 6 / late) * (has("MTT") ? 2 : 1),
      LAG: early / 2,
      DUR: peak / 2,
      MTT: peak / 2,
      BIO: 0.7,
    },
    // The maximum of an indirect response is a fraction of its baseline.
    ...{ E0: baseline, EMAX: has("KOUT") ? 0.8 : 1.5 * change, IMAX: 0.8, EC50: level, IC50: level },
    ...{ KE0: 1 / peak, KOUT: 5 / scalesOf(dataset, responses).late },
  };
  return theta.map(({ name, lower, upper }, k) => {
    if (!Number.isNaN(initial.theta[k])) return initial.theta[k];
    const candidates = [rough[name] || 1, (lower + upper) / 2, lower + 1, upper - 1];
    return candidates.find((value) => lower < value && value < upper) ?? 1;
  });
}
