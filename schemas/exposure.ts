// What a fit implies for dosing: exposures under other regimens, forest plots, and one new patient.
import * as z from "zod";
import { ColumnName, Name, Seed, Triangle } from "./common.ts";
import { Level } from "./effect.ts";
import { Column, FitResult, Inputs, Records } from "./fit.ts";
import { FremCovariate } from "./frem.ts";
import { Confidence, Examined } from "./uncertainty.ts";

const Label = z.string().min(1).max(200);
const Values = z.record(ColumnName, Level);

export const MAX_DOSES = 1000;

export const Regimen = z
  .strictObject({
    name: Label.optional(),
    amount: z.number().positive(),
    per: ColumnName.optional().describe("A column that multiplies the amount, as for a dose per kg."),
    interval: z.number().positive().describe("Between doses. Exposure is that over the interval after the last."),
    doses: z.int().min(1).max(MAX_DOSES).optional().describe("Default: steady state."),
    auc: z
      .enum(["interval", "infinity"])
      .optional()
      .describe("How far the AUC runs from the last dose. Default: over the interval."),
    duration: z.number().min(0).optional().describe("Of an infusion; 0 for a bolus. Default: as in the data."),
    compartment: z.int().min(1).optional().describe("Default: as in the data."),
    endpoint: Level.optional().describe("The DVID or CMT whose prediction is measured. Default: the lowest."),
  })
  .meta({ id: "Regimen" });
export type Regimen = z.infer<typeof Regimen>;

const Regimens = z.array(Regimen).max(20);

export const EXPOSURES = ["auc", "cmax", "trough"] as const;
const perExposure = <T extends z.ZodType>(schema: T) => ({ auc: schema, cmax: schema, trough: schema });

export const ForestRequest = z
  .strictObject({
    ...Examined,
    frem: z.array(FremCovariate).min(1).optional().describe("Takes the effects from a FREM model of these covariates."),
    covariates: z
      .array(
        z.strictObject({
          name: ColumnName,
          categorical: z.boolean().optional().describe("Default: as its effect is, or else as /v1/validate finds."),
          reference: Level.optional().describe("Default: the effect's centre, the median or the commonest level."),
          values: z.array(Level).min(1).max(20).optional().describe("Default: 5th and 95th percentiles, or levels."),
        }),
      )
      .max(100)
      .optional()
      .describe("Default: every covariate that the parameters depend on."),
    subgroups: z
      .array(z.strictObject({ name: Label, covariates: Values }))
      .max(50)
      .default([])
      .describe("Combinations of covariate values."),
    subpopulation: Level.optional().describe("Of a mixture: the reference subject's, by name or number. Default 1."),
    parameters: z.array(Name).max(50).optional().describe("Default: those that some row changes."),
    regimen: Regimen.nullish().describe(
      "For the exposures; null for none. Default: the data's median dose and interval.",
    ),
    uncertainty: z.enum(["draws", "sir", "bootstrap"]).default("draws").describe("draws: from the covariance step."),
    draws: z.int().min(20).max(10_000).default(1000),
    confidence: Confidence.default(0.9),
    band: z.tuple([z.number().positive().max(1), z.number().min(1)]).default([0.8, 1.25]),
  })
  .meta({ id: "ForestRequest" });
export type ForestRequest = z.infer<typeof ForestRequest>;

const Ratio = z.object({
  ratio: z.number().nullable().describe("To the reference subject, at the estimates."),
  lower: z.number().nullable(),
  upper: z.number().nullable(),
  relevance: z
    .enum(["within", "outside", "inconclusive"])
    .nullable()
    .describe("Where the interval lies against the band."),
});

export const ForestResult = z
  .object({
    fit: FitResult,
    confidence: z.number(),
    band: z.tuple([z.number(), z.number()]),
    uncertainty: ForestRequest.shape.uncertainty.unwrap(),
    draws: z.int().describe("On which the intervals rest."),
    reference: z.record(z.string(), Level).describe("The reference subject's covariates, and any `Subpopulation`."),
    regimen: Regimen.nullable(),
    quantities: z.array(
      z.object({
        name: z.string().describe("A parameter, or AUC, Cmax or Trough."),
        label: z.string().optional().describe("What an exposure is, such as `AUC to infinity`."),
        kind: z.enum(["parameter", "exposure"]),
        reference: z.number().nullable().describe("Its value for the reference subject."),
      }),
    ),
    rows: z.array(
      z.object({
        group: z.string().describe("The covariate, `Subgroups` or `Subpopulation`."),
        label: z.string().describe("Such as `52.1 (5th percentile)`, or a subgroup's name."),
        covariates: z.record(z.string(), Level),
        ratios: z.array(Ratio).describe("One for each of `quantities`."),
      }),
    ),
    warnings: z.array(z.string()),
  })
  .meta({ id: "ForestResult" });
export type ForestResult = z.infer<typeof ForestResult>;

const Range = z.strictObject({ from: z.number().optional(), below: z.number().optional() });

export const ExposureRequest = z
  .strictObject({
    ...Examined,
    regimens: Regimens.min(1),
    subgroups: z
      .array(
        z.strictObject({
          name: Label,
          where: z
            .record(ColumnName, z.union([Level, Range]))
            .default({})
            .describe("Chooses among the data's subjects."),
          set: Values.default({}).describe("Replaces their covariates."),
          subpopulation: Level.optional().describe(
            "Of a mixture, by name or number. Simulated subjects are put into it; of estimated ones, its own are taken.",
          ),
        }),
      )
      .min(1)
      .max(20)
      .default([{ name: "All", where: {}, set: {} }]),
    subjects: z
      .union([z.int().min(2).max(20_000), z.literal("estimated")])
      .default(1000)
      .describe(
        "How many to simulate in each subgroup; or the data's own, at their estimated η and listed one by one.",
      ),
    coverage: Confidence.default(0.9).describe("The share of subjects between `lower` and `upper`."),
    draws: z
      .union([z.literal(0), z.int().min(20).max(2000)])
      .default(0)
      .describe("Of the parameters, from the covariance step, for the `intervals` of each statistic."),
    confidence: Confidence.default(0.9).describe("Of those intervals."),
  })
  .meta({ id: "ExposureRequest" });
export type ExposureRequest = z.infer<typeof ExposureRequest>;

const perStatistic = <T extends z.ZodType>(schema: T) => ({
  mean: schema,
  lower: schema,
  median: schema,
  upper: schema,
});
const Spread = z.object({
  ...perStatistic(z.number()),
  intervals: z
    .object(perStatistic(z.object({ lower: z.number().nullable(), upper: z.number().nullable() })))
    .optional()
    .describe("With `draws`: how uncertain each of these is, since the estimates are."),
});

export const ExposureResult = z
  .object({
    fit: FitResult.optional().describe("Unless the estimates were given, and no subject's η was needed."),
    coverage: z.number(),
    uncertainty: z.object({ draws: z.int(), confidence: z.number() }).optional(),
    groups: z.array(
      z.object({
        subgroup: z.string(),
        regimen: z.string(),
        subjects: z.int(),
        ...perExposure(Spread),
        profile: z.object({ time: z.array(z.number()), lower: Column, median: Column, upper: Column }),
        individuals: z
          .array(z.object({ id: z.string(), subpopulation: z.int().optional(), ...perExposure(z.number()) }))
          .optional(),
      }),
    ),
    warnings: z.array(z.string()),
  })
  .meta({ id: "ExposureResult" });
export type ExposureResult = z.infer<typeof ExposureResult>;

export const IndividualRequest = z
  .strictObject({
    ...Inputs,
    data: Inputs.data.describe("One patient's doses and samples, and records with MDV 1 at times to predict."),
    regimens: Regimens.default([]).describe("To compare for this patient."),
    confidence: Confidence.default(0.9),
    seed: Seed,
  })
  .meta({ id: "IndividualRequest" });
export type IndividualRequest = z.infer<typeof IndividualRequest>;

const Estimated = z.object({
  estimate: z.number().nullable(),
  typical: z.number().nullable().describe("At η = 0."),
  lower: z.number().nullable(),
  upper: z.number().nullable(),
});

export const IndividualResult = z
  .object({
    id: z.string(),
    observations: z.int(),
    subpopulation: z.int().optional().describe("Of a mixture: the most probable one, to which the estimates belong."),
    probabilities: z.array(z.number()).optional().describe("Of each subpopulation. The intervals take in all of them."),
    eta: z.array(z.number()).describe("The conditional mode."),
    etaCovariance: Triangle,
    parameters: z.record(z.string(), Estimated).describe("At the patient's last record."),
    records: Records.pick({ row: true, time: true, dv: true, pred: true, ipred: true }).extend({
      lower: Column,
      upper: Column,
    }),
    regimens: z.array(z.object({ name: z.string(), ...perExposure(Estimated) })),
    warnings: z.array(z.string()),
  })
  .meta({ id: "IndividualResult" });
export type IndividualResult = z.infer<typeof IndividualResult>;
