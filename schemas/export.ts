import * as z from "zod";
import { Effects } from "./effect.ts";
import { Initial, Inputs } from "./fit.ts";
import { LIMITS } from "./limits.ts";
import { EstimationMethod } from "./model.ts";

const Word = z.string().regex(/^[\w():,.=' -]{1,200}$/, "Write it as in $TABLE, without a comment or a line break");

const TableRequest = z.strictObject({
  file: z.string().regex(/^\w[\w.-]{0,99}$/, "Use letters, digits, dots, dashes and underscores"),
  items: z.array(Word).min(1).max(LIMITS.columns).describe("Columns, variables, and NONMEM's items such as CWRES."),
  options: z.array(Word).max(30).default([]).describe("Those of $TABLE. NOAPPEND and ONEHEADER are set already."),
});
export type TableRequest = z.infer<typeof TableRequest>;

export const Tables = z
  .array(TableRequest)
  .max(LIMITS.tables)
  .optional()
  .describe("Default: the stream's $TABLE records, or for a JSON model one table of the usual items.");

export const ExportRequest = z
  .strictObject({
    ...Inputs,
    effects: Effects.default([]),
    options: z.strictObject({ method: EstimationMethod.optional(), initial: Initial.optional() }).prefault({}),
    tables: Tables,
  })
  .meta({ id: "ExportRequest" });
export type ExportRequest = z.infer<typeof ExportRequest>;

export const ExportResult = z
  .object({
    nonmem: z.string().describe("The control stream. It reads data.csv."),
    data: z.string().describe("data.csv: the records that are kept, and their columns."),
    phi: z
      .string()
      .optional()
      .describe("etas.phi, which $ETAS reads. Only if a search from η = 0 misses the fit's OFV."),
    equations: z.string().describe("The model as text, with its parameters' names and the effects' centres."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "ExportResult" });
export type ExportResult = z.infer<typeof ExportResult>;
