// The size of each usual parameter, as the doses and samples show it.
import type { Dataset } from "../../data/dataset.ts";
import { endpointIndexes } from "../../data/endpoints.ts";
import { isDose } from "../../data/events.ts";
import { reachable } from "../../language/graph.ts";
import type { Model } from "../../model/model.ts";
import { type Role, rolesOf } from "../../model/roles.ts";
import { THETA_SCALES, thetaScalesOf } from "../../model/scales.ts";
import { typicalKineticsOf } from "../../model/typical-kinetics.ts";
import { median, quantile, range, sorted } from "../../numerics/statistics.ts";

/** An observation that has a value. */
export interface Sample {
  subject: number;
  record: number;
  value: number;
}

export function samplesByEndpoint(dataset: Dataset): Sample[][] {
  const { starts, observed, dv, conventions } = dataset;
  const indexes = endpointIndexes(dataset);
  const samples = range(conventions.endpoints?.length || 1).map((): Sample[] => []);
  for (let subject = 0, count = 0; subject < dataset.subjects; subject++) {
    for (let record = starts[subject]; record < starts[subject + 1]; record++) {
      const value = observed[record] ? dv[count++] : Number.NaN;
      if (!Number.isNaN(value)) samples[indexes[record]]?.push({ subject, record, value });
    }
  }
  return samples;
}

/** Typical values of a dose over the highest sample after it, of that sample's delay, the first and a late delay, and all in order. */
export function scalesOf({ events, starts }: Dataset, samples: readonly Sample[]) {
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
  const ascending = sorted(delays);
  const peaks = [...highest.values()];
  return {
    volume: median(peaks.map(({ amount, value }) => amount / value)) || 1,
    peak: median(peaks.map(({ delay }) => delay).filter((delay) => delay > 0)) || 1,
    early: ascending[0] || 1,
    late: quantile(ascending, 0.9) || 1,
    delays: ascending,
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
export function roughThetas(model: Model, dataset: Dataset, endpoints: readonly Sample[][]): number[] {
  const [concentrations, responses] = [endpoints[0], endpoints[endpoints.length - 1]];
  const { volume, peak, early, late } = scalesOf(dataset, concentrations);
  const { baseline, change } = responseOf(responses);
  const level = median(concentrations.map(({ value }) => Math.abs(value))) || 1;
  const clearance = (1.5 * volume) / late;
  const [roles, scales] = [rolesOf(model), thetaScalesOf(model)];
  const rough: Record<Role, number | number[]> = {
    clearance,
    volume,
    "elimination-rate": clearance / volume,
    "peripheral-clearance": [2 * clearance, clearance / 2],
    "peripheral-volume": [1.5 * volume, 5 * volume],
    capacity: 2 * clearance * level,
    "michaelis-constant": level,
    "absorption-rate": Math.max(3 / peak, 6 / late) * (roles.includes("absorption-time") ? 2 : 1),
    "absorption-time": peak / 2,
    lag: early / 2,
    duration: peak / 2,
    bioavailability: 0.7,
    baseline,
    maximum: 1.5 * change,
    "relative-maximum": 0.8,
    potency: level,
    steepness: 1,
    "equilibration-rate": 1 / peak,
    "turnover-rate": 5 / scalesOf(dataset, responses).late,
  };
  const { peripherals, code } = typicalKineticsOf(model);
  const isDeep = (k: number) => peripherals.length > 1 && !reachable([peripherals[0].from]).includes(code.thetas[k]);
  return model.theta.map(({ lower, upper }, k) => {
    if (!Number.isNaN(model.initial.theta[k])) return model.initial.theta[k];
    const [role, scale] = [roles[k], scales[k]];
    const [first = 1, second = first] = role ? [rough[role] || 1].flat() : [];
    const natural = isDeep(k) ? second : first;
    const candidates = [
      role && scale ? THETA_SCALES[scale].to(natural) : natural,
      (lower + upper) / 2,
      lower + 1,
      upper - 1,
    ];
    return candidates.find((value) => lower < value && value < upper) ?? 1;
  });
}
