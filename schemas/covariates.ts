import * as z from "zod";
import { ColumnName, Probability, Triangle } from "./common.ts";
import { Inputs } from "./fit.ts";
import { LIMITS } from "./limits.ts";

export const SummaryLimits = z.strictObject({
  collinear: Probability.default(0.7).describe("A pair that correlates at least this strongly is flagged."),
  rare: Probability.default(0.05).describe("A level in a smaller share of the subjects, or in under 5, is flagged."),
});
export type SummaryLimits = z.infer<typeof SummaryLimits>;

export const CovariateSummaryRequest = z
  .strictObject({
    ...Inputs,
    model: Inputs.model.describe("For a control stream's column names and filters."),
    covariates: z
      .array(
        z.strictObject({
          name: ColumnName,
          categorical: z.boolean().optional().describe("Default: as /v1/validate finds. Text always is."),
        }),
      )
      .min(1)
      .max(LIMITS.effects),
    ...SummaryLimits.shape,
  })
  .meta({ id: "CovariateSummaryRequest" });
export type CovariateSummaryRequest = z.infer<typeof CovariateSummaryRequest>;

const Covariate = z.object({
  name: z.string(),
  missing: z.int().describe("Subjects without a value."),
  varying: z.int().describe("Subjects in whom it changes."),
  statistics: z
    .object({
      mean: z.number(),
      sd: z.number(),
      minimum: z.number(),
      p5: z.number(),
      median: z.number(),
      p95: z.number(),
      maximum: z.number(),
    })
    .optional()
    .describe("Of a continuous covariate, over the subjects' means."),
  levels: z.array(z.object({ level: z.number(), label: z.string(), subjects: z.int(), rare: z.boolean() })).optional(),
});

export const CovariateSummary = z
  .object({
    subjects: z.int(),
    covariates: z.array(Covariate),
    variables: z.array(z.string()).describe("Continuous covariates, and NAME=LEVEL for each level but the commonest."),
    correlations: Triangle.describe("Of `variables`, as lower-triangular rows."),
    eigenvalues: z.array(z.number()).describe("Of the correlations, the largest first."),
    conditionNumber: z.number().nullable().describe("Null if a variable follows exactly from the others."),
    collinear: z.array(z.object({ between: z.array(z.string()), correlation: z.number() })),
    warnings: z.array(z.string()),
  })
  .meta({ id: "CovariateSummary" });
export type CovariateSummary = z.infer<typeof CovariateSummary>;
