import * as z from "zod";
import { Hash } from "./common.ts";
import { LIMITS } from "./limits.ts";

// Cells are checked as they are read, which names the row and column and skips the columns that no model uses.
const Row = z.custom<Record<string, unknown>>((row) => typeof row === "object" && row !== null && !Array.isArray(row), {
  message: "Expected an object with a cell for each column",
});

const Text = z.strictObject({ text: z.string().describe("The file as saved.") });
const Rows = z.strictObject({
  rows: z.array(Row.meta({ type: "object", additionalProperties: true })).max(LIMITS.records),
});

export const InlineData = z.union([Text, Rows]);
export type InlineData = z.infer<typeof InlineData>;

export const StoredData = z.strictObject({ id: Hash.describe("From POST /v1/datasets.") });

export const DataInput = z.union([Text, Rows, StoredData]).meta({ id: "Data" });
export type DataInput = z.infer<typeof DataInput>;
