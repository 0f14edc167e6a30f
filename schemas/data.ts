import * as z from "zod";
import { ColumnName, Hash, Name } from "./common.ts";
import { LIMITS } from "./limits.ts";

// Cells are checked as they are read, which names the row and column and skips the columns that no model uses.
const Row = z.custom<Record<string, unknown>>((row) => typeof row === "object" && row !== null && !Array.isArray(row), {
  message: "Expected an object with a cell for each column",
});

const Reading = z.strictObject({
  columns: z
    .record(Name, z.string().max(200))
    .optional()
    .describe('The header under which each column stands, such as { "ID": "Subject", "DV": "Conc (mg/L)" }.'),
  categories: z
    .record(ColumnName, z.array(z.string().max(200)).min(1).max(LIMITS.levels))
    .optional()
    .describe("The labels of a column, which then count as 0, 1, 2, … Plain text columns need no entry."),
});
export type Reading = z.infer<typeof Reading>;

const Text = z.strictObject({ text: z.string().describe("The file as saved."), ...Reading.shape });
const Rows = z.strictObject({
  rows: z.array(Row.meta({ type: "object", additionalProperties: true })).max(LIMITS.records),
  ...Reading.shape,
});

export const InlineData = z.union([Text, Rows]);
export type InlineData = z.infer<typeof InlineData>;

export const StoredData = z.strictObject({ id: Hash.describe("From POST /v1/datasets.") });

export const DataInput = z.union([Text, Rows, StoredData.extend(Reading.shape)]).meta({ id: "Data" });
export type DataInput = z.infer<typeof DataInput>;
