import * as z from "zod";
import { ColumnName, Estimates, Name, Seed, Triangle } from "./common.ts";
import { EstimationOptions, FitStatus, Inputs } from "./fit.ts";
import { LIMITS } from "./limits.ts";
import { Count, Schedule, SirIteration } from "./uncertainty.ts";

export const FremCovariate = z.strictObject({
  name: ColumnName,
  categorical: z
    .boolean()
    .optional()
    .describe(
      "With over two levels, each but the commonest becomes an indicator. Default: as /v1/validate finds, unless `log`.",
    ),
  log: z.boolean().default(false),
});
export type FremCovariate = z.infer<typeof FremCovariate>;

export const Uncertainty = z.strictObject({
  uncertainty: z.enum(["draws", "sir"]).default("draws").describe("The source of the intervals."),
  covariance: z.enum(["sandwich", "r", "s"]).default("sandwich").describe("For the draws, or SIR's first proposal."),
  draws: Count.default(1000).describe("Or SIR's resamples."),
  schedule: Schedule,
});
export type Uncertainty = z.infer<typeof Uncertainty>;

export const FremRequest = z
  .strictObject({
    ...Inputs,
    covariates: z.array(FremCovariate).min(1).max(LIMITS.fremCovariates),
    parameters: z
      .array(Name)
      .min(1)
      .optional()
      .describe("Default: every η that is estimated and not between occasions."),
    ...Uncertainty.shape,
    options: EstimationOptions.prefault({}),
    seed: Seed,
  })
  .meta({ id: "FremRequest" });
export type FremRequest = z.infer<typeof FremRequest>;

const Interval = z
  .object({ lower: z.number(), upper: z.number() })
  .nullable()
  .describe("90%. Null without a covariance step.");
export type Interval = z.infer<typeof Interval>;

const Variable = { covariate: z.string(), level: z.number().nullable().describe("Of an indicator.") };
const Ratio = z.object({
  value: z.number().describe("The covariate's value."),
  ratio: z.number().describe("Of the parameter, to that at the reference: the mean over the draws if there are any."),
  interval: Interval,
});

const Coefficient = z.object({
  parameter: z.string(),
  ...Variable,
  univariate: z.number().describe("Change of η per unit of the covariate, or of its logarithm, when only it is known."),
  multivariate: z.number().describe("The same, when all covariates are known."),
  univariateInterval: Interval,
  multivariateInterval: Interval,
  effects: z.array(Ratio).describe("At the 5th and 95th percentiles, or at the other of two values."),
});

export const SubsetResult = z
  .object({
    coefficients: z.array(z.object({ parameter: z.string(), ...Variable, coefficient: z.number() })),
    omega: Triangle.describe("Of the parameters' η, given these covariates."),
  })
  .meta({ id: "FremSubset" });
export type SubsetResult = z.infer<typeof SubsetResult>;

export const FremResult = z
  .object({
    status: FitStatus,
    ofv: z.number().describe("Of the whole FREM model, as NONMEM gives it."),
    baseOfv: z.number(),
    estimates: Estimates.describe("The model's own parameters; Ω is what the covariates leave unexplained."),
    parameters: z.array(z.string()),
    variables: z.array(
      z.object({
        ...Variable,
        labels: z.array(z.string()).optional().describe("For a text column: the label of level 0, 1, 2, …"),
        log: z.boolean(),
        mean: z.number(),
        sd: z.number(),
        reference: z.number(),
        missing: z.int(),
      }),
    ),
    omega: Triangle.describe("The joint block, in natural units: `parameters`, then `variables`."),
    coefficients: z.array(Coefficient),
    unexplained: z.array(
      z.object({
        parameter: z.string(),
        given: z.string().describe("none, all, or one covariate."),
        sd: z.number(),
        interval: Interval,
      }),
    ),
    posthoc: z
      .array(z.object({ parameter: z.string(), ...Variable, size: z.number(), largest: z.boolean() }))
      .nullable()
      .describe("The relations whose interval excludes no effect."),
    sir: z.array(SirIteration).optional(),
    effectiveSize: z.number().optional().describe("Of all SIR's samples."),
    onBound: z.array(z.string()),
    warnings: z.array(z.string()),
  })
  .meta({ id: "FremResult" });
export type FremResult = z.infer<typeof FremResult>;
