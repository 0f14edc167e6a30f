// A regimen as records that the model's code can read, and the AUC, Cmax and trough of a curve under it.
import type { Regimen } from "../../../schemas/exposure.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { requireColumn } from "../../data/strata.ts";
import { cached } from "../../data/table.ts";
import { endpointColumn } from "../../estimation/diagnostics/endpoints.ts";
import { uncensored } from "../../model/calls.ts";
import { clamp, range } from "../../numerics/statistics.ts";
import { endpointsOf, observedRecords } from "../vpc/observed.ts";
import { type Part, partsOf } from "./administration.ts";
import { type History, historyOf } from "./history.ts";
import type { Profile, Profiles, Values } from "./profiles.ts";
import { overInterval, type Quadrature, withTail } from "./quadrature.ts";

/** As a share of the interval: the first sample follows a bolus, and the last precedes the next. */
const INSTANT = 1e-6;
/** A series towards the steady state has 12·2ⁿ intervals, so that its last dose falls at the hour of its first. */
const SERIES = { intervals: 12, doublings: 7, doublingsAtStart: 4 };
/** A tail runs to between 2² and 2¹⁰ intervals. */
const TAIL_DOUBLINGS = [2, 10] as const;
/** A tail has ended at this share of Cmax. Further down lie a solver's noise and a model's guards against LOG(0). */
const TAIL_END = 1e-7;
/** Kinetics with a clock are updated at every 4th sampling time in so many intervals before the last, and earlier at every 30th. */
const RECENT = { intervals: 12, stride: 4, earlierStride: 30 };

function peakOf(curve: Float64Array, end: number): number {
  let peak = -Infinity;
  for (let k = 0; k < end; k++) peak = Math.max(peak, curve[k]);
  return peak;
}

export class Dosing {
  readonly name: string;
  /** After the last dose. */
  readonly times: number[];
  readonly endpoint?: number;
  /** Between which lengths the regimen is followed, if it has no closed end; else 0 and 0. */
  readonly doublings: readonly [least: number, most: number];
  readonly history: History;
  private readonly overInterval: Quadrature;
  /** The weights of a curve's area, by its length. */
  private readonly weights = new Map<number, number[]>();
  /** By the number of doublings. */
  private readonly samples = new Map<number, Values[]>();
  private readonly parts: Part[];
  /** That of the endpoints, if there are several. */
  private readonly column?: string;
  private readonly items: Values;

  constructor(
    readonly profiles: Profiles,
    private readonly regimen: Regimen,
    private readonly pointer: string,
  ) {
    const { dataset } = profiles;
    const { amount, per, interval, doses } = regimen;
    const events = dataset.events ?? refuse(pointer, "The model has no compartments to dose");
    if (regimen.auc === "infinity" && !doses)
      refuse(`${pointer}/doses`, "An AUC to infinity needs the number of doses");
    if (per) requireColumn(dataset, per, `${pointer}/per`);
    const endpoints = [...endpointsOf(dataset).keys()];
    const column = endpointColumn(dataset);
    this.column = endpoints.length > 1 ? column : undefined;
    const wanted =
      regimen.endpoint === undefined
        ? undefined
        : profiles.codeOf(column ?? "DVID", regimen.endpoint, `${pointer}/endpoint`);
    if (wanted !== undefined && endpoints.length && !endpoints.includes(wanted))
      refuse(`${pointer}/endpoint`, "No observation in the data is of this endpoint");
    this.endpoint = wanted ?? endpoints[0] ?? undefined;
    this.name =
      regimen.name ??
      `${amount}${per ? ` per ${per}` : ""} ${doses === 1 ? "once" : `every ${interval}`}${regimen.auc === "infinity" ? ", AUC to infinity" : ""}`;
    this.parts = partsOf(dataset, events, regimen);
    const longest = Math.max(...this.parts.map(({ duration }) => duration));
    if (longest > interval * (1 + INSTANT))
      refuse(`${pointer}/duration`, `An infusion of ${longest} outlasts the interval`);
    const ends = longest > 0 && longest < interval * (1 - INSTANT) ? [longest, interval] : [interval];
    this.overInterval = overInterval(ends);
    this.times = this.overInterval.times;

    const own = observedRecords(dataset)[endpointsOf(dataset).get(this.endpoint ?? null)?.[0] ?? -1];
    this.items = {
      ...{ EVID: 0, MDV: 0, AMT: 0, RATE: 0, II: 0, ADDL: 0, SS: 0 },
      CMT: events.compartment[own] ?? 0,
      ...(column && this.endpoint !== undefined && { [column]: this.endpoint }),
    };
    const probe = [...this.dosesAt(0, amount), ...this.samplesAt(0, 0), ...this.samplesAt(SERIES.intervals, 0)];
    this.history = historyOf(
      uncensored(profiles.analysis.model),
      profiles.datasetOf([{ subject: 0 }], () => probe, this.endpoint),
      profiles.compiler,
    );
    // Kinetics may change at any time that the data cover, so the first two series that are compared span that.
    const span = events.time.reduce((latest, time) => Math.max(latest, time), 0) / interval;
    const least = clamp(Math.ceil(Math.log2(span / SERIES.intervals)) - 1, 0, SERIES.doublingsAtStart);
    this.doublings =
      regimen.auc === "infinity" ? TAIL_DOUBLINGS : !doses && this.history.evolves ? [least, SERIES.doublings] : [0, 0];
  }

  /** The regimen's endpoint replaces whatever a subject has in that column. */
  refuseOtherEndpoints(subjects: readonly Profile[]): void {
    const { column, endpoint } = this;
    if (column && subjects.some(({ set }) => (set?.[column] ?? endpoint) !== endpoint))
      refuse(
        `${this.pointer}/endpoint`,
        `${column} tells the endpoints apart, so give its value here and not in "set"`,
      );
  }

  /** For each subject: the doses, any steps between them, and the samples after the last. */
  datasetOf(subjects: readonly Profile[], doublings: number): Dataset {
    const { doses } = this.regimen;
    const last = this.doseCount(doublings) - 1;
    const samples = cached(this.samples, doublings, () => this.samplesAt(last, doublings));
    const steps = range(this.listsDoses ? last : 0).map((dose) => this.stepsAt(dose, last));
    const recordsFor = (amount: number) => {
      if (this.listsDoses)
        return [
          ...range(last + 1).flatMap((dose) => [...this.dosesAt(dose, amount), ...(steps[dose] ?? [])]),
          ...samples,
        ];
      const series = (part: number) => ({ ADDL: last, SS: doses ? 0 : part ? 2 : 1 });
      return [...this.dosesAt(0, amount).map((record, part) => ({ ...record, ...series(part) })), ...samples];
    };
    const byAmount = new Map<number, Values[]>();
    const recordsOf = (profile: Profile) => {
      const amount = this.amountOf(profile);
      return cached(byAmount, amount, () => recordsFor(amount));
    };
    return this.profiles.datasetOf(subjects, recordsOf, this.endpoint);
  }

  /** Roughly, for each subject. */
  recordCount(doublings: number): number {
    const doses = this.listsDoses ? this.doseCount(doublings) : 1;
    return this.times.length + doses * (this.parts.length + this.stepsAt(0, doses - 1).length);
  }

  areaOf(curve: Float64Array): number {
    const inInterval = this.times.length;
    const weights = this.weights.get(curve.length) ?? this.overInterval.weights;
    const floor = curve.length > inInterval ? TAIL_END * peakOf(curve, inInterval) : 0;
    let area = 0;
    for (let k = 0; k < curve.length && !(k >= inInterval && Math.abs(curve[k - 1]) < floor); k++)
      area += curve[k] * weights[k];
    return area;
  }

  /** In the order of `EXPOSURES`. NaN if the curve is not finite. */
  exposuresOf(curve: Float64Array): number[] {
    const auc = this.areaOf(curve);
    let end = this.times.length;
    // The peak of a slow absorption may lie in the tail.
    while (curve[end] > curve[end - 1]) end++;
    return [auc, peakOf(curve, end), curve[this.times.length - 1]].map((value) =>
      Number.isFinite(auc) ? value : Number.NaN,
    );
  }

  /** The refusal of a regimen whose exposures never settle. */
  endless(): InputError {
    const [field, reason] =
      this.regimen.auc === "infinity"
        ? ["auc", "The prediction does not fall to 0, so it has no AUC to infinity"]
        : [
            "doses",
            `The model reaches no steady state in ${this.doseCount(SERIES.doublings)} doses; give their number`,
          ];
    return new InputError("invalid-request", reason, { pointer: `${this.pointer}/${field}` });
  }

  /** Whether each dose is a record. ADDL and SS are quicker, and exact for a model that cannot tell the difference. */
  private get listsDoses(): boolean {
    const { seesDoses, needsSteps, evolves } = this.history;
    return this.regimen.doses ? seesDoses || needsSteps : evolves;
  }

  private doseCount(doublings: number): number {
    return this.regimen.doses ?? (this.history.evolves ? SERIES.intervals * 2 ** doublings + 1 : 1);
  }

  private recordAt(dose: number, TAD: number): Values {
    return { ...this.items, TIME: dose * this.regimen.interval + TAD, TAD };
  }

  private samplesAt(dose: number, doublings: number): Values[] {
    const { interval, auc } = this.regimen;
    const { times, weights } =
      auc === "infinity" && doublings ? withTail(this.overInterval, doublings) : this.overInterval;
    this.weights.set(times.length, weights);
    return times.map((time) =>
      this.recordAt(
        dose,
        time > interval * (1 + INSTANT) ? time : clamp(time, INSTANT * interval, (1 - INSTANT) * interval),
      ),
    );
  }

  /** As in NONMEM, a record's parameters hold for the stretch that it ends, so even the last step before a dose counts. */
  private stepsAt(dose: number, last: number): Values[] {
    const stride = last - dose <= RECENT.intervals ? RECENT.stride : RECENT.earlierStride;
    const times = this.times.filter((_, k) => k > 0 && k % stride === 0);
    const { interval } = this.regimen;
    const steps = (this.history.needsSteps ? times : times.slice(-1)).map((time) =>
      this.recordAt(dose, Math.min(time, (1 - INSTANT) * interval)),
    );
    // The next dose's record must end no stretch: there T − TDOS would be negative, and have no logarithm.
    const end = { ...this.recordAt(dose + 1, 0), TAD: interval };
    return [...steps, end].map((record) => ({ ...record, EVID: 2, MDV: 1, CMT: 0 }));
  }

  private dosesAt(dose: number, amount: number): Values[] {
    const { doses, interval } = this.regimen;
    return this.parts.map(({ compartment, share, duration }) => ({
      ...this.recordAt(dose, 0),
      EVID: 1,
      MDV: 1,
      CMT: compartment,
      AMT: amount * share,
      RATE: duration > 0 ? (amount * share) / duration : duration,
      II: doses === 1 ? 0 : interval,
    }));
  }

  private amountOf({ subject, set }: Profile): number {
    const { profiles } = this;
    const { amount, per } = this.regimen;
    if (!per) return amount;
    const record = profiles.recordOf(subject, this.endpoint);
    const factor = set?.[per] ?? profiles.dataset.values({ name: per, covariate: true, at: "record" })[record];
    if (factor > 0) return amount * factor;
    const where = { pointer: `${this.pointer}/per`, row: profiles.dataset.table.row(record), column: per };
    throw new InputError("invalid-data", `The dose needs a positive ${per}`, where);
  }
}
