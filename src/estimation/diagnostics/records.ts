// What a table says about each record before any model is run.
import type { Records } from "../../../schemas/fit.ts";
import type { Dataset } from "../../data/dataset.ts";
import { timesAfterDose } from "../../data/dose-times.ts";
import { isDose } from "../../data/events.ts";
import { finiteOrNull, range } from "../../numerics/statistics.ts";
import { endpointValues } from "./endpoints.ts";

export const columnOf = (dataset: Dataset, name: string): Float64Array =>
  dataset.values({ name, covariate: false, at: "record" });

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
