import * as z from "zod";
import { Seed } from "./common.ts";
import { CovariateSummary } from "./covariates.ts";
import { Relation } from "./effect.ts";
import { Findings } from "./findings.ts";
import { EstimationOptions, FitResult, FitStatus, Inputs } from "./fit.ts";
import { labelled, Method, MethodName, MethodSettings } from "./methods.ts";
import { CandidateEffects } from "./search.ts";

const Search = {
  ...Inputs,
  effects: CandidateEffects,
  fullModel: z.boolean().default(true).describe("Also fits all effects at once, for `full` and `table`."),
  options: EstimationOptions.prefault({}),
  seed: Seed,
};

export const SelectRequest = z.strictObject({ ...Search, method: Method }).meta({ id: "SelectRequest" });
export type SelectRequest = z.infer<typeof SelectRequest>;

export const CompareRequest = z
  .strictObject({
    ...Search,
    methods: z.union([z.array(MethodName).min(1).max(MethodName.options.length), labelled(Method)]),
  })
  .meta({ id: "CompareRequest" });
export type CompareRequest = z.infer<typeof CompareRequest>;

const RankedModel = z
  .object({
    effectIndexes: z.array(z.int()).describe("Indexes into the result's `effects`."),
    status: FitStatus,
    ofv: z.number().nullable(),
    coefficients: z.int().describe("How many its effects estimate."),
    criterion: z
      .number()
      .nullable()
      .describe("Lower is better. Null unless it converged, and for the earlier stages of bayesian."),
    delta: z.number().nullable().describe("Its criterion minus that of the chosen model."),
    refitted: z.boolean(),
  })
  .meta({ id: "RankedModel" });
export type RankedModel = z.infer<typeof RankedModel>;

const Value = z.object({ estimate: z.number(), se: z.number().nullable() }).nullable();
const Interval = z.object({ lower: z.number(), upper: z.number() }).nullable();

const TableRow = z.object({
  name: z.string(),
  kind: z.enum(["theta", "omega", "sigma", "effect"]),
  base: Value,
  full: Value,
  final: Value,
  interval: Interval.describe("95%, from the final model's own standard error, which ignores the selection."),
  fullInterval: Interval.describe("95%, around the final estimate, from the full model's standard error."),
});
export type TableRow = z.infer<typeof TableRow>;

const Selection = z.object({
  settings: MethodSettings.describe("With every default."),
  criterion: z.string().describe("What the models are ranked by."),
  models: z.array(RankedModel).describe("Every model that the method fitted to all subjects, in order."),
  rivals: z.array(RankedModel).describe("The best other models, up to ten, whose `delta` is under 10."),
  searches: z.array(z.object({ stage: z.int(), ...Findings.shape })).describe("One for each stage."),
  final: FitResult,

  table: z.array(TableRow).describe("Base, full and final estimates."),
  fits: z.int().describe("Those on folds, samples and the linearised model included."),
  failedFits: z.int(),
  warnings: z.array(z.string()),
});
export type Selection = z.infer<typeof Selection>;

const Context = z.object({
  effects: z.array(z.object({ ...Relation.shape, term: z.string(), stage: z.int(), forced: z.boolean() })),
  summary: CovariateSummary,
  base: FitResult.describe("With the forced effects."),
  full: z
    .object({
      fit: FitResult,
      conditionNumber: z.number().nullable().describe("Of the estimates' correlation matrix. Null if there is none."),
      covariateConditionNumber: z.number().nullable().describe("Of the effects' block."),
    })
    .nullable(),
});
export type SearchContext = z.infer<typeof Context>;

export const SelectResult = z
  .object({ method: MethodName, ...Context.shape, ...Selection.shape })
  .meta({ id: "SelectResult" });
export type SelectResult = z.infer<typeof SelectResult>;

export const CompareResult = z
  .object({
    ...Context.shape,
    methods: z.record(z.string(), Selection),
    failures: z.record(z.string(), z.string()).describe("Why each of the other methods has no answer."),
    agreement: z
      .array(z.object({ term: z.string(), chosenBy: z.array(z.string()), share: z.number() }))
      .describe("For each term, of the methods with an answer."),
    choices: z
      .array(z.object({ terms: z.array(z.string()), chosenBy: z.array(z.string()) }))
      .describe("The distinct final models, the commonest first."),
    fits: z.object({ asked: z.int(), run: z.int().describe("Fewer, since equal fits are shared.") }),
    warnings: z.array(z.string()),
  })
  .meta({ id: "CompareResult" });
export type CompareResult = z.infer<typeof CompareResult>;
