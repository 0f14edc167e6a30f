// What a table says about each record before any model is run.
import type { Records } from "../../../schemas/fit.ts";
import type { Dataset } from "../../data/dataset.ts";
import { timesAfterDose } from "../../data/dose-times.ts";
import { isDose } from "../../data/events.ts";
import { finiteOrNull, range } from "../../numerics/statistics.ts";

export const columnOf = (dataset: Dataset, name: string): Float64Array =>
  dataset.values({ name, covariate: false, at: "record" });

const codesOf = (dataset: Dataset, name: string): Float64Array =>
  name === "CMT" && dataset.events
    ? dataset.events.compartment
    : dataset.values({ name, covariate: dataset.labels(name) !== undefined, at: "record" });

/** Whether some subject's observations differ in a column of codes. A fraction, such as a haematocrit, is a weight. */
function splits(dataset: Dataset, name: string): boolean {
  const values = columnOf(dataset, name);
  if (values.some((value) => value > 0 && value < 1)) return false;
  return range(dataset.subjects).some((subject) => {
    const [first, end] = [dataset.baseline(subject), dataset.starts[subject + 1]];
    return values.subarray(first, end).some((value, k) => dataset.observed[first + k] && value !== values[first]);
  });
}

const differs = (dataset: Dataset, name: string): boolean =>
  new Set(codesOf(dataset, name).filter((_, record) => dataset.observed[record])).size > 1;

/** The column that tells kinds of observation apart. */
export function endpointColumn(dataset: Dataset): string | undefined {
  const { endpointColumn: stated, selectors = [] } = dataset.conventions;
  if (stated) return stated;
  const present = (names: string[]) => names.filter((name) => dataset.table.has(name));
  const coded = present(selectors).filter((name) => !/^(DV|TIME|TAD|MDV|EVID|AMT)$/.test(name));
  const telling = (names: string[]) => present(names).find((name) => differs(dataset, name));
  return (
    telling(["DVID", "YTYPE"]) ??
    coded.find((name) => splits(dataset, name)) ??
    telling(["CMT"]) ??
    present(["DVID", "YTYPE", "CMT"])[0]
  );
}

/** For each record. Labels stand as their codes. */
export function endpointValues(dataset: Dataset): Float64Array | undefined {
  const name = endpointColumn(dataset);
  return name ? codesOf(dataset, name) : undefined;
}

export function describeRecords(dataset: Dataset): Omit<Records, "pred" | "ipred" | "iwres" | "cwres"> {
  const { table, events, observed, starts } = dataset;
  const records = range(table.size);
  const optional = (name: string) => (table.has(name) ? columnOf(dataset, name) : undefined);
  const ofObservations = (values?: Float64Array) =>
    records.map((k) => (values && observed[k] ? finiteOrNull(values[k]) : null));
  const time = events?.time ?? optional("TIME");
  return {
    row: records.map(table.row),
    subject: range(dataset.subjects).flatMap((subject) => Array(starts[subject + 1] - starts[subject]).fill(subject)),
    time: records.map((k) => (time ? finiteOrNull(time[k]) : null)),
    tad: Array.from(timesAfterDose(dataset), finiteOrNull),
    type: records.map((k) => (observed[k] ? "observation" : events && isDose(events.evid[k]) ? "dose" : "other")),
    endpoint: ofObservations(endpointValues(dataset)),
    dv: ofObservations(optional("DV")),
  };
}
