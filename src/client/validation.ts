// What /v1/validate found in a data set, in the form that reports take.
import { InputError } from "../../schemas/input-error.ts";
import type { Facts, Table } from "../../schemas/report.ts";
import type { DataSummary, Finding } from "../../schemas/validation.ts";

/** The finding with its line, row or column, worded as an error would be. */
export const findingText = ({ detail, ...place }: Finding): string =>
  new InputError("invalid-request", detail, place).message;

export const countsOf = ({ subjects, records, doses, observations, excludedRows }: DataSummary): Facts =>
  Object.entries({
    Subjects: subjects,
    Records: records,
    Doses: doses,
    Observations: observations,
    "Excluded rows": excludedRows,
  }).map(([label, count]) => ({ label, value: count.toLocaleString("en-US") }));

const table = (id: string, title: string, labels: string[], rows: Table["rows"]): Table => ({
  type: "table",
  id,
  title,
  columns: labels.map((label) => ({ label })),
  rows,
  main: true,
});

export const previewOf = ({ columns }: DataSummary, rows: string[][]): Table =>
  table("preview", "Records", columns, rows);

export function tablesOf({ covariates, exclusions }: DataSummary): Table[] {
  const some = (items: (string | number)[]) => items.slice(0, 8).join(", ") + (items.length > 8 ? ", …" : "");
  return [
    table(
      "covariates",
      "Covariates",
      ["Name", "Median", "Minimum", "Maximum", "Missing", "Varies in time", "Levels (subjects)"],
      covariates.map(({ name, levels, median, minimum, maximum, missing, timeVarying }) => [
        name,
        ...(levels ? [null, null, null] : [median, minimum, maximum]),
        missing,
        timeVarying ? "yes" : "no",
        levels ? some(levels.map(({ label, subjects }) => `${label} (${subjects})`)) : "",
      ]),
    ),
    table(
      "exclusions",
      "Excluded rows",
      ["Reason", "Count", "Rows"],
      exclusions.map(({ reason, count, rows }) => [reason, count, some(rows)]),
    ),
  ].filter(({ rows }) => rows.length > 0);
}
