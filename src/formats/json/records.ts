// What a JSON model asks of its data beyond the event items.

import type { Level } from "../../../schemas/effect.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import { quoted, throwFault } from "../../data/cells.ts";
import { levelsOf } from "../../data/covariates.ts";
import type { Conventions, Dataset } from "../../data/dataset.ts";
import { endpointIndexes } from "../../data/endpoints.ts";
import { namesIn } from "../../language/syntax.ts";
import { codeOf, type Model } from "../../model/model.ts";
import { type Endpoint, endpointsOf } from "./observations.ts";
import { hasOccasions } from "./parameters.ts";
import { fail } from "./source.ts";

export function jsonConventions(json: JsonModel): Omit<Conventions, "missingValue"> {
  const observations = [json, ...json.endpoints];
  const hasStates =
    json.odes.length > 0 || (json.response !== undefined && (json.response !== "emax" || "KE0" in json.parameters));
  const flags = observations.flatMap(({ belowLimit }) => belowLimit?.flag ?? []);
  return {
    nonmem: false,
    dosing: json.compartments > 0 || hasStates || observations.some(({ likelihood }) => likelihood === "time-to-event"),
    zeroOrder: json.absorption === "zero-order",
    ignoreZerosBeforeDose: json.ignoreZerosBeforeDose,
    optionalDv: flags.length > 0 || observations.some(({ likelihood }) => likelihood?.startsWith("custom")),
    flags,
    endpoints: json.endpoints.map(({ name, value }) => ({ name, value })),
    endpointColumn: json.endpoints.length ? json.endpointColumn : undefined,
  };
}

export function occasionsOf(json: JsonModel, dataset?: Dataset): Level[] {
  const { column, levels } = json.occasions;
  if (!hasOccasions(json)) return [];
  if (dataset && !dataset.table.has(column))
    fail("occasions/column", `Between-occasion variability needs the column ${column}`);
  if (levels || !dataset) return levels ?? fail("occasions/levels", "Without data, the occasions must be listed");
  const labels = dataset.labels(column);
  return levelsOf(dataset, column)
    .sort((a, b) => a - b)
    .map((level) => labels?.[level] ?? level);
}

function dvFault({ likelihood }: Endpoint, dv: number): string | undefined {
  if (likelihood === "poisson") return Number.isInteger(dv) && dv >= 0 ? undefined : `A count cannot be ${dv}`;
  return (likelihood === "binary" || likelihood === "time-to-event") && dv !== 0 && dv !== 1
    ? `DV must be 0 or 1, not ${dv}`
    : undefined;
}

/** The first observation whose CMT is not that of those before it, or −1. */
function firstOfOtherCompartment({ table, observed, events }: Dataset): number {
  const compartments = (table.has("CMT") && events?.compartment) || [];
  const isNamed = (compartment: number, record: number) => compartment > 0 && observed[record] > 0;
  const first = compartments.find(isNamed);
  return compartments.findIndex((compartment, record) => isNamed(compartment, record) && compartment !== first);
}

export function checkRecords(json: JsonModel, dataset: Dataset, model: Model): void {
  const { table, observed, events, starts } = dataset;
  const report = (record: number, column: string, reason: string) =>
    table.report(reason, { row: table.row(record), column });
  const switched = json.observeByCmt ? -1 : (events?.compartment.findIndex((compartment) => compartment < 0) ?? -1);
  if (switched >= 0)
    report(switched, "CMT", 'A negative CMT switches a compartment off, which needs "observeByCmt": true');
  const isSettled = json.observeByCmt !== undefined || json.endpoints.length || namesIn(codeOf(model)).has("CMT");
  const other = isSettled ? -1 : firstOfOtherCompartment(dataset);
  if (other >= 0) {
    const ways =
      'Set "observeByCmt" to true to observe each compartment, or to false to pool them, or list "endpoints"';
    report(other, "CMT", `The observations are of several compartments. ${ways}`);
  }
  if (json.errorBlocks.length && !table.has("L2"))
    throwFault("Correlated errors need the column L2", { pointer: "/model/errorBlocks" });
  if (json.endpoints.length === 0 && !json.likelihood) return;
  const [endpoints, indexes] = [endpointsOf(json), endpointIndexes(dataset)];
  const dv = table.has("DV") ? dataset.values({ name: "DV", covariate: false, at: "record" }) : undefined;
  const firsts = new Set(starts);
  for (let record = 0; record < table.size; record++) {
    if (!observed[record]) continue;
    const endpoint = endpoints[indexes[record]];
    const fault = endpoint && dv && !Number.isNaN(dv[record]) && dvFault(endpoint, dv[record]);
    if (!endpoint)
      report(
        record,
        json.endpointColumn,
        `No endpoint has the value ${quoted(table.label(json.endpointColumn, record))}`,
      );
    else if (fault) report(record, "DV", fault);
    else if (endpoint.likelihood === "time-to-event" && firsts.has(record) && events?.time[record]) {
      report(
        record,
        "TIME",
        "The hazard counts from a subject's first record; add one with EVID 2 at the time of entry",
      );
    }
  }
}
