// What the data show before any model: how they were dosed and censored, and the sizes from which parameters start.
import type { DevelopSettings } from "../../../schemas/develop.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import { throwFault } from "../../data/cells.ts";
import { Dataset } from "../../data/dataset.ts";
import { timesAfterDose } from "../../data/dose-times.ts";
import { endpointIndexes } from "../../data/endpoints.ts";
import { isDose, undosedRecords, zeroIfBlank } from "../../data/events.ts";
import { CENSORING_COLUMNS, ENDPOINT_COLUMNS, FEW_VALUES } from "../../data/items.ts";
import type { Table } from "../../data/table.ts";
import { median, quantile, range, sorted } from "../../numerics/statistics.ts";

export interface Sizes {
  /** The 10th, 50th and 90th percentiles of the values' magnitudes. */
  low: number;
  middle: number;
  high: number;
  isPositive: boolean;
  /** The typical first value, and the larger of the typical changes from it. */
  baseline: number;
  change: number;
  /** The earliest time after a dose, and a late one. */
  early: number;
  late: number;
}

export interface Survey {
  route: NonNullable<DevelopSettings["route"]>;
  belowLimit: DevelopSettings["belowLimit"];
  occasion?: string;
  ignoreZerosBeforeDose?: true;
  endpoints: Sizes[];
  warnings: string[];
}

const LIMITS = ["LLOQ", "LOQ"];
/** The smallest model has CL, V and an error. */
const LEAST_OBSERVATIONS = 4;

const unsupportable = (reason: string): never => {
  throw new InputError("invalid-data", `No model can be found, since ${reason}`, { pointer: "/data" });
};

function belowLimitOf(table: Table, records: number[]): DevelopSettings["belowLimit"] {
  const [limit, flag] = [LIMITS, CENSORING_COLUMNS].map((names) => names.find((name) => table.has(name)));
  const dv = table.numbers("DV");
  if (!flag) return limit && records.some((k) => dv[k] < table.numbers(limit)[k]) ? { limit } : undefined;
  const flags = zeroIfBlank(table, flag);
  const flagged = records.filter((k) => flags[k]);
  if (flagged.length === 0) return undefined;
  const above = flagged.find((k) => flags[k] < 0);
  if (above !== undefined) {
    const reason = "A negative flag marks an observation above a limit, and develop models only those below one";
    throwFault(reason, { pointer: "/data", row: table.row(above), column: flag });
  }
  // Monolix and nlmixr2 write the limit as the DV of a censored record.
  if (limit || (flag === "CENS" && flagged.every((k) => flags[k] === 1 && dv[k] > 0)))
    return { limit: limit ?? "DV", flag };
  return refuse("/belowLimit", `${flag} flags ${flagged.length} observations, but no column LLOQ gives their limit`);
}

function sizesOf(dataset: Dataset, records: number[], delays: Float64Array): Sizes {
  const dv = dataset.table.numbers("DV");
  const values = sorted(records.map((k) => dv[k]));
  const magnitudes = sorted(values.filter(Boolean).map(Math.abs));
  const [low, middle, high] = [0.1, 0.5, 0.9].map((p) => quantile(magnitudes, p));
  const measured = new Set(records);
  const firsts = range(dataset.subjects).flatMap((subject) => {
    for (let k = dataset.starts[subject]; k < dataset.starts[subject + 1]; k++) if (measured.has(k)) return dv[k];
    return [];
  });
  const baseline = median(firsts);
  const [fall, rise] = [0.1, 0.9].map((p) => quantile(values, p) - baseline);
  const times = sorted(records.map((k) => delays[k]).filter((delay) => delay > 0));
  const [isPositive, change] = [values.every((value) => value > 0), rise > -fall ? rise : fall];
  return { low, middle, high, isPositive, baseline, change, early: times[0], late: quantile(times, 0.9) };
}

/** The route must suit the doses' compartments, or some model would take a dose in the wrong place. */
function checkRoute({ events, table }: Dataset, doses: number[], route: Survey["route"]): void {
  const compartmentOf = (record: number) => events?.compartment[record] || 1;
  const stray = doses.find((record) => compartmentOf(record) > (route === "both" ? 2 : 1));
  const rule = 'Doses need CMT 1 or no CMT; with "route": "both", the intravenous ones have CMT 2';
  if (stray !== undefined) throwFault(rule, { pointer: "/data", row: table.row(stray), column: "CMT" });
  if (route === "both" && new Set(doses.map(compartmentOf)).size < 2)
    refuse("/route", "Both routes need oral doses with CMT 1 and intravenous ones with CMT 2");
}

/** A dose past the depot is intravenous, whether or not the model has a bioavailability. */
export function routeOf({ absorption, parameters }: JsonModel, events?: Dataset["events"]): Survey["route"] {
  const hasDepot = absorption === "transit" || "KA" in parameters;
  const passesDepot = hasDepot && events?.compartment.some((it, k) => it > 1 && isDose(events.evid[k]));
  return "BIO" in parameters || passesDepot ? "both" : absorption || hasDepot ? "oral" : "intravenous";
}

/** With a model of the user's, its own reading of the data stands. */
export function surveyOf(read: Dataset, settings: DevelopSettings, model?: JsonModel): Survey {
  const { table } = read;
  const named = settings.endpoints;
  const endpoints = named && [named.concentration, named.response].map((value) => ({ name: "", value }));
  const dataset = named ? new Dataset(table, { ...read.conventions, endpointColumn: named.column, endpoints }) : read;
  const { events, observed, conventions } = dataset;
  const route =
    settings.route ?? (model ? routeOf(model, events) : refuse("/route", "Give the route, or a model to start from"));
  const observations = range(table.size).filter((record) => observed[record]);
  if (!table.has("DV")) unsupportable("the data have no DV column");
  if (!model) {
    const doses = range(table.size).filter((k) => events && isDose(events.evid[k]) && events.amount[k] > 0);
    if (doses.length === 0) unsupportable("the data have no doses in a column AMT");
    checkRoute(dataset, doses, route);
    const hasKinds = (name: string) => {
      const { size } = new Set(observations.map((record) => table.label(name, record)));
      return size > 1 && size <= FEW_VALUES;
    };
    const mixed = !named && [...ENDPOINT_COLUMNS, "CMT"].find((name) => table.has(name) && hasKinds(name));
    if (mixed) refuse("/endpoints", `The observations differ in ${mixed}. Say which are concentrations and responses`);
  }
  const [indexes, delays, dv] = [endpointIndexes(dataset), timesAfterDose(dataset), table.numbers("DV")];
  const records = range(conventions.endpoints?.length || 1).map((k) => observations.filter((it) => indexes[it] === k));
  const stated = settings.belowLimit ?? model?.endpoints[0]?.belowLimit ?? model?.belowLimit;
  const belowLimit = stated ?? (model ? undefined : belowLimitOf(table, records[0]));
  const flags = zeroIfBlank(table, belowLimit?.flag ?? "");
  const limits = typeof belowLimit?.limit === "string" ? table.numbers(belowLimit.limit) : undefined;
  const isCensored = (k: number) => (belowLimit?.flag ? flags[k] : dv[k] < (limits?.[k] ?? Number(belowLimit?.limit)));
  // Every model predicts 0 before the first dose. If that is all that was seen there, the OFV falls without end as the
  // additive error vanishes, and no other error allows the records at all.
  const undosed = events ? undosedRecords(events, dataset.starts) : [];
  const isBlank = (k: number) => dv[k] === 0 || route !== "intravenous" || Number.isNaN(delays[k]);
  const blanks = model ? [] : records[0].filter((k) => undosed[k] && isBlank(k) && !isCensored(k));
  const ignores = blanks.length > 0 && blanks.every((k) => dv[k] === 0);
  if (ignores) records[0] = records[0].filter((k) => !(undosed[k] && dv[k] === 0));
  const sizes = records.map((own, k) => {
    const measured = own.filter((record) => !Number.isNaN(dv[record]) && !(k === 0 && isCensored(record)));
    const what = k ? "responses" : "concentrations";
    if (measured.length < LEAST_OBSERVATIONS) unsupportable(`the data have only ${measured.length} measured ${what}`);
    if (measured.every((it) => dv[it] === dv[measured[0]])) unsupportable(`all ${what} are ${dv[measured[0]]}`);
    if (!model && !measured.some((record) => delays[record] > 0)) unsupportable(`none of the ${what} follows a dose`);
    const ascending = sorted(measured.map((record) => dv[record]));
    if (!model && k === 0 && -quantile(ascending, 0.1) > quantile(ascending, 0.9) / 2)
      unsupportable("many concentrations are far below 0. If DV holds logarithms, give the concentrations themselves");
    return sizesOf(dataset, measured, delays);
  });
  const column = settings.occasion ?? model?.occasions.column ?? "OCC";
  if (settings.occasion && !table.has(column)) refuse("/occasion", `The data have no column ${column}`);
  const hasOccasions = table.has(column) && dataset.varies({ name: column, covariate: true, at: "record" });
  const found = belowLimit && !stated && [belowLimit.limit, belowLimit.flag].filter(Boolean).join(" and ");
  const zeros = records[0].filter((record) => dv[record] === 0 && !isCensored(record)).length;
  return {
    route,
    belowLimit,
    occasion: hasOccasions ? column : undefined,
    ignoreZerosBeforeDose: ignores || undefined,
    endpoints: sizes,
    warnings: [
      ...(found ? [`Observations below the limit, as ${found} give them, count by the M3 method.`] : []),
      ...(ignores
        ? [
            `${blanks.length} concentrations of 0 before a first dose are left out, since they say nothing of any model.`,
          ]
        : []),
      ...(zeros
        ? [
            `${zeros} concentrations are exactly 0, which favours models that predict 0 there. If they are below a limit of quantification, give belowLimit.`,
          ]
        : []),
    ],
  };
}
