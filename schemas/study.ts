import * as z from "zod";
import { ColumnName, Hash, Name, Seed } from "./common.ts";
import { DataInput } from "./data.ts";
import { DevelopSettings } from "./develop.ts";
import { Effects, Form, Level } from "./effect.ts";
import { EstimationOptions, Initial, Inputs } from "./fit.ts";
import { LIMITS } from "./limits.ts";
import { labelled, METHODS, MethodLabel, MethodName, type MethodSettings } from "./methods.ts";
import { ModelInput } from "./model.ts";
import { CandidateEffects } from "./search.ts";
import { Correlation, Population, Subjects } from "./simulation.ts";

const Without = {
  without: ColumnName.optional().describe("Count the true effect as found only if the model lacks this covariate."),
};

const Method = z
  .discriminatedUnion("method", [
    z.strictObject({ method: z.literal("frem") }),
    DevelopSettings.extend({ method: z.literal("develop") }),
    ...METHODS.map((method) => method.extend(Without)),
  ])
  .meta({ id: "StudyMethod" }) as z.ZodType<StudyMethod, StudyMethodInput>;
type WithFrem<Settings> = (Settings & { without?: string }) | { method: "frem" };
type StudyMethodInput =
  WithFrem<z.input<typeof MethodSettings>> | ({ method: "develop" } & z.input<typeof DevelopSettings>);
export type StudyMethod = WithFrem<MethodSettings> | ({ method: "develop" } & DevelopSettings);

const axis = <T extends z.ZodType>(values: T) => z.array(values).min(1).max(LIMITS.scenarios);

const Fields = z.strictObject({
  model: ModelInput.describe("The true model without the true effects. Its initial values are the truth."),
  initial: Initial.optional().describe("In place of those values."),
  analysisModel: ModelInput.optional().describe("The base model of every method. Default: `model`."),
  population: Population.optional(),
  data: DataInput.optional().describe("In place of `population`: its subjects are drawn, with their doses and times."),
  missingValue: z.number().optional().describe("What marks a missing covariate in `data`. Default −99."),
  trueEffect: z
    .strictObject({
      parameter: Name,
      covariate: ColumnName,
      form: Form.exclude(["hockey-stick", "custom"]),
      centre: Level.optional().describe(
        "Default: the median, or the population's first level or the data's commonest.",
      ),
    })
    .describe("The effect whose size varies. Default: the first of `trueEffects` with one coefficient."),
  trueEffects: Effects.describe("With their coefficients in `initial`. `trueEffect` replaces one on its own relation."),
  correlate: ColumnName.optional().describe("The covariate whose correlation with the true one varies: covariate II."),
  noise: z
    .array(ColumnName)
    .max(100)
    .optional()
    .describe("Covariates whose selection is a type I error. Default: all uncorrelated candidates."),
  candidates: CandidateEffects,
  methods: labelled(Method),
  subjects: axis(Subjects.min(2)),
  effects: axis(z.number()).describe("Coefficients of `trueEffect`. Default: its own in `trueEffects`."),
  correlations: axis(Correlation),
  replicates: z.int().min(1).max(LIMITS.replicates),
  freshSubjects: z
    .int()
    .min(0)
    .max(10_000)
    .describe("For each replicate's prediction error. Default 100, or 0 in a preset."),
});

const Settings = {
  targetPower: z.number().gt(0).lt(100).default(80).describe("For `sampleSizes`, in percent."),
  furtherSizes: z
    .int()
    .min(0)
    .max(10)
    .optional()
    .describe("How many more sizes may be simulated for each method, to bracket `targetPower`. Default 5."),
  options: EstimationOptions.omit({ initial: true }).prefault({}),
  seed: Seed,
};

export const StudySpec = Fields.extend({
  correlations: Fields.shape.correlations.default([0]),
  trueEffects: Fields.shape.trueEffects.default([]),
  freshSubjects: Fields.shape.freshSubjects.default(100),
  ...Settings,
}).meta({
  id: "StudySpec",
});
export type StudySpec = z.infer<typeof StudySpec>;

export const PresetName = z.enum(["amann-wicha", "amann-wicha-categorical"]);
export type PresetName = z.infer<typeof PresetName>;

export const StudyRequest = Fields.partial()
  .extend({
    fit: Inputs.fit.describe("The truth, in place of `initial` and `trueEffects`."),
    preset: PresetName.optional().describe("Supplies every field that is not given."),
    methods: z
      .union([
        z
          .array(z.enum([...MethodName.options, "frem", "develop"]))
          .min(1)
          .max(MethodName.options.length + 2),
        Fields.shape.methods,
      ])
      .optional()
      .describe("Names alone take the methods' defaults."),
    ...Settings,
  })
  .meta({ id: "StudyRequest" });
export type StudyRequest = z.infer<typeof StudyRequest>;

const Index = z.int().min(0);
const Counts = { fits: Index, failedFits: Index };

const MethodOutcome = z.discriminatedUnion("status", [
  z.strictObject({
    status: z.literal("ok"),
    ...Counts,
    selected: z.array(Name).describe("Covariates in the final model, or with a significant effect."),
    entered: z.array(Name).describe("The same before any backward step."),
    found: z.boolean().describe("Whether the true effect was identified."),
    coefficient: z.number().nullable().describe("Its estimate, in the true effect's form."),
    relations: z
      .record(z.string(), z.number().nullable())
      .describe("The final model's, as CL-WT: the estimate of each true one, and null for the others."),
    parameters: z.record(z.string(), z.number()).describe("The other estimates, at the true effects' centres."),
    predictionError: z.number().optional(),
    structure: z.string().max(300).optional().describe("The one that develop found."),
  }),
  z.strictObject({ status: z.literal("failed"), ...Counts, reason: z.string().max(1000) }),
]);
export type MethodOutcome = z.infer<typeof MethodOutcome>;

export const ReplicateResult = z
  .strictObject({
    study: Hash.describe("Of the specification, so that results of different studies cannot be mixed."),
    scenario: Index,
    index: Index,
    methods: z.record(MethodLabel, MethodOutcome),
  })
  .meta({ id: "ReplicateResult" });
export type ReplicateResult = z.infer<typeof ReplicateResult>;

export const ReplicateRequest = z
  .strictObject({
    study: StudyRequest,
    scenario: Index.describe("Correlations vary fastest, then effects, then subjects."),
    index: Index,
  })
  .meta({ id: "ReplicateRequest" });

export const PostedStudy = z
  .strictObject({ study: StudyRequest, results: z.array(ReplicateResult) })
  .meta({ id: "PostedStudy" });

const Percent = z.number().nullable();
const Accuracy = z.object({ rbias: Percent, rrmse: Percent });
const Figures = z.object({
  power: Percent.optional(),
  typeI: Percent.optional(),
  cov2: Percent.optional().describe("Inclusion of the correlate."),
  inclusion: z.record(z.string(), Percent).optional(),
  exact: Percent.optional().describe("How often the final model has the true relations and no others."),
  trueStructure: Percent.optional().describe("How often develop found the true JSON model's kinetics and response."),
  structures: z.record(z.string(), Percent).optional().describe("How often develop found each, the commonest first."),
  falseInclusions: Percent.optional().describe("The share of the false candidate relations that the final model has."),
  predictionError: Percent.optional().describe("Of population predictions for fresh subjects, against the truth's."),
  relations: z
    .record(z.string(), z.object({ power: Percent, ...Accuracy.shape }))
    .optional()
    .describe("For each true effect, as CL-WT."),
  ...Accuracy.shape,
  predictive: Percent.describe("Share of the estimates between 0 and twice the truth."),
  parameters: z.record(z.string(), Accuracy),
});
export type Figures = z.infer<typeof Figures>;

const MethodMetrics = z
  .object({
    ...Figures.shape,
    mcse: Figures.describe("The Monte Carlo standard error of each figure."),
    replicates: Index.describe("Those with an answer: the denominator of the rates."),
    found: Index.describe("Those that identified the true effect: the denominator of the conditional figures."),
    failedReplicates: Index,
    failures: z.array(z.object({ reason: z.string(), count: Index })).describe("The five commonest reasons for those."),
    ...Counts,
  })
  .describe("In percent; null where nothing could be counted.");
export type MethodMetrics = z.infer<typeof MethodMetrics>;

export const RankedFigure = z.enum(["power", "exact", "falseInclusions", "rbias", "rrmse", "predictionError"]);

export const ScenarioMetrics = z
  .object({
    subjects: z.int(),
    effect: z.number(),
    correlation: z.number(),
    methods: z.record(z.string(), MethodMetrics),
    ranking: z.partialRecord(RankedFigure, z.array(z.string())).optional().describe("The methods, the best first."),
  })
  .meta({ id: "ScenarioMetrics" });
export type ScenarioMetrics = z.infer<typeof ScenarioMetrics>;

export const SampleSize = z.object({
  effect: z.number(),
  correlation: z.number(),
  method: z.string(),
  status: z
    .enum(["bracketed", "reached-already", "not-reached"])
    .describe("Whether `targetPower` lies within `curve`, is met at its first size already, or not at its last."),
  subjects: z.int().nullable().describe("For `targetPower`. Null unless it is bracketed."),
  lower: z.int().nullable().describe("The 95% interval's lower end. Null if it lies outside `curve`."),
  upper: z.int().nullable().describe("Its upper end. Null if it lies outside `curve`."),
  curve: z
    .array(z.object({ subjects: z.int(), power: z.number(), replicates: z.int() }))
    .describe("The sizes that were simulated. A failed replicate counts as not finding the effect."),
});
export type SampleSize = z.infer<typeof SampleSize>;

export const StudyResult = z
  .object({
    study: StudySpec.describe("Without its data."),
    scenarios: z.array(ScenarioMetrics),
    sampleSizes: z.array(SampleSize).optional(),
  })
  .meta({ id: "StudyResult" });
export type StudyResult = z.infer<typeof StudyResult>;

export const StudyEntry = z.object({ id: z.string(), created: z.string(), scenarios: z.int(), replicates: z.int() });
export type StudyEntry = z.infer<typeof StudyEntry>;

export const StudyPlanRequest = z
  .strictObject({ study: ReplicateRequest.shape.study })
  .meta({ id: "StudyPlanRequest" });

export const StudyPlan = z
  .object({
    scenarios: z
      .array(z.object({ subjects: z.int(), effect: z.number(), correlation: z.number() }))
      .describe("A replicate's `scenario` is a position in this list."),
    replicates: z.int().describe("Of each scenario."),
  })
  .meta({ id: "StudyPlan" });
export type StudyPlan = z.infer<typeof StudyPlan>;
