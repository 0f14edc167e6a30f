import * as z from "zod";
import { Hash, Name, Seed } from "./common.ts";
import { Form, SearchEffects } from "./effect.ts";
import { EstimationOptions } from "./fit.ts";
import { Uncertainty } from "./frem.ts";
import { LIMITS } from "./limits.ts";
import { ModelInput } from "./model.ts";
import { ScmRules } from "./scm.ts";
import { Correlation, Population, Subjects } from "./simulation.ts";

const MethodName = z.string().regex(/^[A-Za-z][\w-]{0,39}$/);
const Without = {
  without: Name.optional().describe("Count the true effect as found only if the model lacks this covariate."),
};

const Method = z.discriminatedUnion("method", [
  z.strictObject({ method: z.literal("scm"), ...ScmRules.shape, ...Without }),
  z.strictObject({
    method: z.literal("frem-posthoc"),
    uncertainty: Uncertainty.prefault({}),

    ...Without,
  }),
  z.strictObject({ method: z.literal("frem") }),
]);
export type StudyMethod = z.infer<typeof Method>;

const axis = <T extends z.ZodType>(values: T) => z.array(values).min(1).max(LIMITS.scenarios);

const Fields = z.strictObject({
  model: ModelInput.describe("The true model without the true effect. Its initial values are the truth."),
  analysisModel: ModelInput.optional().describe("The base model of every method. Default: `model`."),
  population: Population,
  trueEffect: z.strictObject({
    parameter: Name,
    covariate: Name,
    form: Form.exclude(["hockey-stick", "custom"]),
    centre: z.number().optional().describe("Default: the population's median, or its first level."),
  }),
  correlate: Name.optional().describe("The covariate whose correlation with the true one varies: covariate II."),
  noise: z
    .array(Name)
    .max(100)
    .optional()
    .describe("Covariates whose selection is a type I error. Default: all uncorrelated candidates."),
  candidates: SearchEffects,
  methods: z
    .record(MethodName, Method)
    .refine((all) => Object.keys(all).length >= 1 && Object.keys(all).length <= 20, "Give 1 to 20 methods"),
  subjects: axis(Subjects.min(2)),
  effects: axis(z.number()).describe("Coefficients of the true effect."),
  correlations: axis(Correlation),
  replicates: z.int().min(1).max(LIMITS.replicates),
});

const Settings = { options: EstimationOptions.omit({ initial: true }).prefault({}), seed: Seed };

export const StudySpec = Fields.extend({ correlations: Fields.shape.correlations.default([0]), ...Settings }).meta({
  id: "StudySpec",
});
export type StudySpec = z.infer<typeof StudySpec>;

export const PresetName = z.enum(["amann-wicha", "amann-wicha-categorical"]);
export type PresetName = z.infer<typeof PresetName>;

export const StudyRequest = Fields.partial()
  .extend({ preset: PresetName.optional().describe("Supplies every field that is not given."), ...Settings })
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
    parameters: z.record(z.string(), z.number()).describe("The other estimates, at the true effect's centre."),
  }),
  z.strictObject({ status: z.literal("failed"), ...Counts, reason: z.string().max(1000) }),
]);
export type MethodOutcome = z.infer<typeof MethodOutcome>;

export const ReplicateResult = z
  .strictObject({
    study: Hash.describe("Of the specification, so that results of different studies cannot be mixed."),
    scenario: Index,
    index: Index,
    methods: z.record(MethodName, MethodOutcome),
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
  falseInclusions: Percent.optional().describe("The share of the false candidate relations that the final model has."),
  predictionError: Percent.optional().describe("Of population predictions for fresh subjects, against the truth's."),
  relations: z
    .record(z.string(), z.object({ power: Percent, ...Accuracy.shape }))
    .optional()
    .describe("For each of `trueEffects`, as CL-WT."),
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
  subjects: z.int().nullable().describe("For `targetPower`. Null if the scenarios do not show power rising."),
  extrapolated: z.boolean().describe("It lies outside the numbers of subjects that were simulated."),
});
export type SampleSize = z.infer<typeof SampleSize>;

export const StudyResult = z
  .object({ study: StudySpec, scenarios: z.array(ScenarioMetrics), sampleSizes: z.array(SampleSize).optional() })
  .meta({ id: "StudyResult" });
export type StudyResult = z.infer<typeof StudyResult>;

export const StudyEntry = z.object({ id: z.string(), created: z.string(), scenarios: z.int(), replicates: z.int() });
export type StudyEntry = z.infer<typeof StudyEntry>;
