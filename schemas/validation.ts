import * as z from "zod";
import { Effects } from "./effect.ts";
import { Inputs } from "./fit.ts";
import { EstimationMethod } from "./model.ts";
import { Fault, Problem } from "./problem.ts";

/** In one column, so many problems are listed; the rest are only counted. */
export const LISTED_PROBLEMS = 20;
/** For each reason of exclusion. */
export const LISTED_ROWS = 1000;

export const ValidateRequest = z
  .strictObject({
    ...Inputs,
    model: Inputs.model.describe("Left out, the data are read as under a JSON model."),
    data: Inputs.data.describe("Left out, only the model is checked."),
    effects: Effects.default([]).describe("Each is checked by itself, so a search space may be given."),
    options: z.strictObject({ method: EstimationMethod.optional() }).prefault({}),
  })
  .meta({ id: "ValidateRequest" });
export type ValidateRequest = z.infer<typeof ValidateRequest>;

export const ColumnSummary = z
  .object({
    name: z.string(),
    kind: z
      .enum(["continuous", "categorical"])
      .describe("Read from the values, and from what the model's code does with them."),
    missing: z.int().describe("Subjects without any value."),
    timeVarying: z.boolean(),
    median: z.number().describe("Of the subjects' medians: the default centre."),
    minimum: z.number(),
    maximum: z.number(),
    levels: z
      .array(z.object({ level: z.number(), label: z.string(), subjects: z.int() }))
      .optional()
      .describe("The commonest first, which is the default reference."),
  })
  .meta({ id: "ColumnSummary" });
export type ColumnSummary = z.infer<typeof ColumnSummary>;

export const Exclusion = z.object({ reason: z.string(), count: z.int(), rows: z.array(z.int()) });
export type Exclusion = z.infer<typeof Exclusion>;

export const UnreadableColumn = z.object({ column: z.string(), row: z.int().optional(), detail: z.string() });
export type UnreadableColumn = z.infer<typeof UnreadableColumn>;

export const DataSummary = z
  .object({
    subjects: z.int(),
    subjectsWithoutObservations: z.int(),
    records: z.int().describe("Rows that are kept."),
    doses: z.int().describe("Dose records; additional doses are not counted."),
    observations: z.int().describe("Records that enter the likelihood."),
    excludedRows: z.int(),
    exclusions: z.array(Exclusion).describe("Comments, filtered rows, and observations with MDV 1."),
    columns: z.array(z.string()),
    units: z.record(z.string(), z.string()).describe("From headers such as `WT (kg)`."),
    covariates: z.array(ColumnSummary).describe("Every readable column that is no data item."),
    unreadable: z.array(UnreadableColumn).describe("Columns that a faulty cell keeps from being covariates."),
  })
  .meta({ id: "DataSummary" });
export type DataSummary = z.infer<typeof DataSummary>;

export const ModelSummary = z
  .object({
    method: EstimationMethod,
    thetas: z.array(z.string()),
    etas: z.array(z.string()),
    parameters: z.array(z.object({ name: z.string(), eta: z.boolean() })).describe("What an effect can act on."),
    equations: z.string(),
  })
  .meta({ id: "ModelSummary" });
export type ModelSummary = z.infer<typeof ModelSummary>;

export const Finding = Problem.pick({ code: true }).extend(Fault.shape).meta({ id: "Finding" });
export type Finding = z.infer<typeof Finding>;

export const ValidateResult = z
  .object({
    valid: z.boolean(),
    problems: z.array(Finding),
    problemCount: z.int().describe("With those that are not listed."),
    warnings: z.array(z.string()),
    model: ModelSummary.nullable().describe("Null if it was not given or cannot be read."),
    data: DataSummary.nullable(),
    header: z.array(z.string()).describe("The file's own column names, for `data.columns`, even if it cannot be read."),
    preview: z.array(z.array(z.string())).describe("The first records, with a cell for each of `data.columns`."),
  })
  .meta({ id: "ValidateResult" });
export type ValidateResult = z.infer<typeof ValidateResult>;
