// Diagnostics by simulation: the visual predictive check and normalised prediction distribution errors.
import * as z from "zod";
import { ColumnName, Probability } from "./common.ts";
import { Column, FitResult } from "./fit.ts";
import { Confidence, Examined } from "./uncertainty.ts";

const MAX_BINS = 100;

export const VpcRequest = z
  .strictObject({
    ...Examined,
    samples: z.int().min(20).max(10_000).default(1000).describe("Simulated data sets."),
    x: ColumnName.optional().describe(
      "TIME, TAD, PRED or a column. TAD is computed unless the data have it. Default: TAD after repeated doses, else TIME.",
    ),
    stratify: z
      .array(ColumnName)
      .max(5)
      .optional()
      .describe(
        "Columns, or a mixture's MIXEST. DOSE and ROUTE are computed unless the data have them. Default: those two, if they make a few large groups. Endpoints are always kept apart.",
      ),
    bins: z
      .union([z.int().min(1).max(MAX_BINS), z.array(z.number()).min(1).max(MAX_BINS)])
      .optional()
      .describe("Their number, or the values between them. Default: found for each stratum."),
    predictionCorrected: z.boolean().optional().describe("Default: if a stratum mixes doses."),
    log: z.boolean().optional().describe("Of the report's y axis. Default: if the observations span a factor of 10."),
    lowerBound: z.number().default(0).describe("Of the predictions, for their correction."),
    lloq: z
      .union([z.number(), ColumnName])
      .optional()
      .describe("The limit of quantification on DV's scale, or its column. Default: an M3 model's own."),
    percentiles: z.array(Probability).min(1).max(9).default([0.05, 0.5, 0.95]),
    confidence: Confidence.default(0.95).describe("Of the bands."),
    npde: z.boolean().default(true),
  })
  .meta({ id: "VpcRequest" });
export type VpcRequest = z.infer<typeof VpcRequest>;

const Compared = z
  .object({
    observed: z.number().nullable(),
    lower: z.number().nullable(),
    median: z.number().nullable(),
    upper: z.number().nullable(),
  })
  .describe("A statistic of the data, and its range over the simulations. Null where it lies below the limit.");

const Bin = z.object({
  from: z.number(),
  to: z.number(),
  x: z.number().describe("The median."),
  observations: z.int(),
  percentiles: z.array(Compared),
  belowLimit: Compared.optional().describe("The share, from 0 to 1."),
});

const NpdeSummary = z.object({
  endpoint: z.number().nullable(),
  observations: z.int(),
  mean: z.number(),
  variance: z.number(),
  meanP: z.number().describe("Of the test against 0."),
  varianceP: z.number().describe("Of the test against 1."),
  normalityP: z.number().describe("Of the test of skewness and kurtosis."),
});

export const VpcResult = z
  .object({
    fit: FitResult.describe("With tables."),
    x: z.string(),
    stratify: z.array(z.string()).optional(),
    predictionCorrected: z.boolean(),
    log: z.boolean().optional().describe("As in the request."),
    reasons: z.array(z.string()).optional().describe("What was chosen where the request left it open, and why."),
    percentiles: z.array(z.number()),
    confidence: z.number(),
    samples: z.int(),
    strata: z.array(
      z.object({
        label: z.string().describe("Such as `SEX = 1, DOSE = 100`; empty if there is one stratum."),
        lloq: z.number().nullable().describe("Null without a limit, or with several."),
        bins: z.array(Bin),
        points: z.object({ x: z.array(z.number()), y: z.array(z.number()) }).describe("The quantified observations."),
      }),
    ),
    npde: z
      .object({
        values: Column.describe("One for each of `fit.records`."),
        pred: Column.optional().describe("The population prediction of each, also below the limit."),
        summaries: z.array(NpdeSummary),
      })
      .optional(),
    warnings: z.array(z.string()),
  })
  .meta({ id: "VpcResult" });
export type VpcResult = z.infer<typeof VpcResult>;
