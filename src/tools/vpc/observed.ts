// A data set's observations, as the diagnostics by simulation see them at a fit's estimates.
import type { Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import type { VpcRequest } from "../../../schemas/vpc.ts";
import type { Dataset } from "../../data/dataset.ts";
import { endpointIndexes } from "../../data/endpoints.ts";
import { requireColumn } from "../../data/strata.ts";
import { endpointValues } from "../../estimation/diagnostics/endpoints.ts";
import { columnOf } from "../../estimation/diagnostics/records.ts";
import type { Model } from "../../model/model.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { simulable } from "../../simulation/censoring.ts";

export interface Observed {
  /** Its initial values are the estimates. */
  model: Model;
  /** Ready to be simulated. */
  dataset: Dataset;
  /** The rest is by observation. */
  records: number[];
  /** −∞ below the limit of quantification. */
  dv: Float64Array;
  /** −∞ where there is none. */
  limits: Float64Array;
}

/** The observations of each endpoint, as positions among all. */
export function endpointsOf(dataset: Dataset): Map<number | null, number[]> {
  const values = endpointValues(dataset);
  const groups = new Map<number | null, number[]>();
  observedRecords(dataset).forEach((record, position) => {
    const endpoint = values ? values[record] || 0 : null;
    if (!groups.get(endpoint)?.push(position)) groups.set(endpoint, [position]);
  });
  return new Map([...groups].sort(([a], [b]) => (a ?? 0) - (b ?? 0)));
}

export const observedRecords = ({ table, observed }: Dataset): number[] => range(table.size).filter((k) => observed[k]);

export function checkLimit(dataset: Dataset, lloq?: number | string): void {
  if (typeof lloq === "string") requireColumn(dataset, lloq, "/lloq");
  if (typeof lloq === "number" && endpointsOf(dataset).size > 1)
    refuse("/lloq", "The data have several endpoints, so name a column that holds each record's limit");
}

const differ = (a: number, b: number) => Math.abs(a - b) > 1e-4 * Math.max(Math.abs(a), Math.abs(b)) + 1e-9;

/** The limit that these agree on, as far as they are known. */
export function singleLimitOf(limits: readonly number[]): number | undefined {
  const known = limits.filter((limit) => !Number.isNaN(limit));
  return known.some((limit) => differ(limit, known[0])) ? undefined : known[0];
}

/** The limit that M3 applies to an endpoint's censored records holds for its other records too. */
function impliedLimits(dataset: Dataset, records: number[], implied: Map<number, number>): Float64Array {
  const limits = new Float64Array(records.length).fill(-Infinity);
  for (const members of endpointsOf(dataset).values()) {
    const own = members.flatMap((k) => implied.get(records[k]) ?? []);
    const limit = singleLimitOf(own);
    if (own.length && limit === undefined)
      refuse("/lloq", "The model's likelihood implies no single limit of quantification, so give it, or its column");
    for (const k of members) limits[k] = limit ?? -Infinity;
  }
  return limits;
}

/** A number or a column, for each record. In a column, a blank or 0 says that there is no limit. */
function limitReader(dataset: Dataset, limit: number | string): (record: number) => number {
  if (typeof limit === "number") return () => limit;
  const values = columnOf(dataset, limit);
  return (record) => values[record] || -Infinity;
}

/** Those of a JSON model's `belowLimit`, which hold also if no observation is below them. */
function statedLimits(json: JsonModel, dataset: Dataset): ((record: number) => number) | undefined {
  const readers = (json.endpoints.length ? json.endpoints : [json]).map(({ belowLimit, error }) => {
    const read = belowLimit && limitReader(dataset, belowLimit.limit);
    return read && error?.logTransformed ? (record: number) => Math.log(Math.max(read(record), 0)) : read;
  });
  if (!readers.some(Boolean)) return undefined;
  const endpoints = endpointIndexes(dataset);
  return (record) => readers[endpoints[record]]?.(record) ?? -Infinity;
}

export function observedOf(
  fitted: Model,
  original: Dataset,
  request: Inline<VpcRequest>,
  compiler: Compiler,
): Observed {
  const { model, dataset, limits: implied } = simulable(fitted, original, compiler);
  const records = observedRecords(dataset);
  const { lloq, model: given } = request;
  const stated = "nonmem" in given ? undefined : statedLimits(given, original);
  const limitOf = lloq === undefined ? stated : limitReader(original, lloq);
  const limits = limitOf ? Float64Array.from(records, limitOf) : impliedLimits(original, records, implied);
  records.forEach((record, k) => {
    const own = implied.get(record);
    if (own === undefined) return;
    const row = original.table.row(record);
    if (limits[k] === -Infinity) refuse("/lloq", `Row ${row} is below its limit, but has none`);
    if (differ(own, limits[k])) refuse("/lloq", `In row ${row} the likelihood has the limit ${own}, on DV's scale`);
  });
  // A DV that was written as the limit is not below it, however the limit was rounded.
  const isBelow = (y: number, k: number) => implied.has(records[k]) || y < limits[k] - 1e-6 * Math.abs(limits[k]);
  return { model, dataset, records, limits, dv: original.dv.map((y, k) => (isBelow(y, k) ? -Infinity : y)) };
}
