// AUC, Cmax and trough under a regimen, from the model's own predictions over one dosing interval.
import type { Estimates } from "../../../schemas/common.ts";
import type { Regimen } from "../../../schemas/exposure.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { requireColumn } from "../../data/strata.ts";
import { endpointColumn } from "../../estimation/diagnostics/records.ts";
import { uncensored } from "../../model/calls.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import { dot } from "../../numerics/linear.ts";
import { clamp, range } from "../../numerics/statistics.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { simulable } from "../../simulation/censoring.ts";
import { endpointsOf, observedRecords } from "../vpc/observed.ts";
import { type Part, partsOf } from "./administration.ts";
import type { Profile, Profiles, Values } from "./profiles.ts";

const STEPS = 120;
/** As a share of the interval: the first sample follows a bolus, and the last precedes the next. */
const INSTANT = 1e-6;

export interface Curves {
  dataset: Dataset;
  evaluator: Evaluator;
  /** For each profile, the concentrations at the regimen's `times`. */
  at(estimates: Estimates, etas?: Float64Array): Float64Array[];
  /** Why a profile's curve is not finite. */
  explain(profile: number): InputError;
}

/** Simpson's rule in √t, which crowds the times where concentrations change fastest: after a dose or an infusion. */
function quadrature(ends: number[]): { times: number[]; weights: number[] } {
  const times = [0];
  const weights = [0];
  const steps = STEPS / ends.length;
  ends.forEach((end, k) => {
    const start = ends[k - 1] ?? 0;
    for (let step = 1; step <= steps; step++) {
      times.push(start + (end - start) * (step / steps) ** 2);
      weights.push(((step === steps ? 1 : step % 2 ? 4 : 2) * 2 * (end - start) * step) / (3 * steps ** 2));
    }
  });
  return { times, weights };
}

export class Dosing {
  readonly name: string;
  /** After the last dose. */
  readonly times: number[];
  readonly endpoint?: number;
  private readonly weights: number[];
  private readonly parts: Part[];
  private readonly samples: Values[];

  constructor(
    private readonly profiles: Profiles,
    private readonly regimen: Regimen,
    private readonly pointer: string,
  ) {
    const { dataset } = profiles;
    const { amount, per, interval, doses } = regimen;
    const events = dataset.events ?? refuse(pointer, "The model has no compartments to dose");
    if (per) requireColumn(dataset, per, `${pointer}/per`);
    const endpoints = [...endpointsOf(dataset).keys()];
    const column = endpointColumn(dataset);
    const wanted =
      regimen.endpoint === undefined
        ? undefined
        : profiles.codeOf(column ?? "DVID", regimen.endpoint, `${pointer}/endpoint`);
    if (wanted !== undefined && endpoints.length && !endpoints.includes(wanted))
      refuse(`${pointer}/endpoint`, "No observation in the data is of this endpoint");
    this.endpoint = wanted ?? endpoints[0] ?? undefined;
    this.name = regimen.name ?? `${amount}${per ? ` per ${per}` : ""} ${doses === 1 ? "once" : `every ${interval}`}`;
    this.parts = partsOf(dataset, events, regimen);
    const longest = Math.max(...this.parts.map(({ duration }) => duration));
    if (longest > interval * (1 + INSTANT))
      refuse(`${pointer}/duration`, `An infusion of ${longest} outlasts the interval`);
    const ends = longest > 0 && longest < interval * (1 - INSTANT) ? [longest, interval] : [interval];
    ({ times: this.times, weights: this.weights } = quadrature(ends));

    const own = observedRecords(dataset)[endpointsOf(dataset).get(this.endpoint ?? null)?.[0] ?? -1];
    const items = {
      CMT: events.compartment[own] ?? 0,
      ...(column && this.endpoint !== undefined && { [column]: this.endpoint }),
    };
    this.samples = this.times.map((time) => {
      const TAD = clamp(time, INSTANT * interval, (1 - INSTANT) * interval);
      return {
        TIME: ((doses ?? 1) - 1) * interval + TAD,
        TAD,
        EVID: 0,
        MDV: 0,
        AMT: 0,
        RATE: 0,
        II: 0,
        ADDL: 0,
        SS: 0,
        ...items,
      };
    });
  }

  curves(subjects: readonly Profile[]): Curves {
    const { profiles, times } = this;
    const { compiler, analysis } = profiles;
    const design = profiles.datasetOf(
      subjects,
      (profile) => [...this.dosesOf(profile), ...this.samples],
      this.endpoint,
    );
    const { model, dataset } = simulable(uncensored(analysis.model), design, compiler);
    const records = observedRecords(dataset);
    const base = logBaseOf(model, dataset, records);
    const evaluator = new Evaluator(model, dataset, compiler, [], dataset.observed);
    const at = (estimates: Estimates, etas?: Float64Array) => {
      const values = evaluator.evaluate(estimates, etas);
      const all = new Float64Array(records.length);
      for (let k = 0; k < all.length; k++) {
        const mean = values[records[k] * evaluator.width + Output.Mean];
        all[k] = base ? base ** mean : mean;
      }
      return range(subjects.length).map((p) => all.subarray(p * times.length, (p + 1) * times.length));
    };
    return { dataset, evaluator, at, explain: (profile) => evaluator.explain(dataset.starts[profile + 1] - 1) };
  }

  /** In the order of `EXPOSURES`. NaN if the curve is not finite. */
  exposuresOf(curve: Float64Array): number[] {
    const auc = dot(curve, this.weights);
    return [auc, Math.max(...curve), curve[curve.length - 1]].map((value) =>
      Number.isFinite(auc) ? value : Number.NaN,
    );
  }

  private dosesOf({ subject, set }: Profile): Values[] {
    const { profiles } = this;
    const { amount, per, interval, doses } = this.regimen;
    const record = profiles.recordOf(subject, this.endpoint);
    const factor = per
      ? (set?.[per] ?? profiles.dataset.values({ name: per, covariate: true, at: "record" })[record])
      : 1;
    if (!(factor > 0)) {
      const where = { pointer: `${this.pointer}/per`, row: profiles.dataset.table.row(record), column: per };
      throw new InputError("invalid-data", `The dose needs a positive ${per}`, where);
    }
    return this.parts.map(({ compartment, share, duration }, k) => ({
      ...this.samples[0],
      TIME: 0,
      TAD: 0,
      EVID: 1,
      MDV: 1,
      CMT: compartment,
      AMT: amount * factor * share,
      RATE: duration > 0 ? (amount * factor * share) / duration : duration,
      II: doses === 1 ? 0 : interval,
      ADDL: (doses ?? 1) - 1,
      SS: doses ? 0 : k ? 2 : 1,
    }));
  }
}
