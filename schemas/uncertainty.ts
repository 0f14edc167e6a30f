// Bootstrap, sampling importance resampling and likelihood profiles.
import * as z from "zod";
import { ColumnName, Triangle } from "./common.ts";
import { Column, FitRequest, FitResult, FitStatus } from "./fit.ts";

/** The fields of a job that fits one model and then examines it. */
export const Examined = FitRequest.shape;

export const Confidence = z.number().min(0.5).max(0.9999);

const OfIntervals = Confidence.default(0.95).describe("Of the intervals.");

const Summarised = z.object({
  name: z.string(),
  estimate: z.number().describe("Of the original fit."),
  fixed: z.boolean(),
  mean: z.number().nullable(),
  median: z.number().nullable(),
  bias: z.number().nullable().describe("The mean less the estimate."),
  se: z.number().nullable(),
  lower: z.number().nullable(),
  upper: z.number().nullable(),
});
const Element = z.object({ ...Summarised.shape, row: z.int(), column: z.int() });

export const Summary = z
  .object({ theta: z.array(Summarised), omega: z.array(Element), sigma: z.array(Element) })
  .describe("In the order of a fit's. Null for a fixed parameter, or with too few samples.");
export type Summary = z.infer<typeof Summary>;

const Names = z.array(z.string()).describe("The estimated parameters: θ by name, then OMEGA(i,j) and SIGMA(i,j).");

const DeltaCurve = z.array(z.number()).describe("Quantiles of ΔOFV at `probabilities`.");
const Reference = {
  df: z.int().describe("The number of estimated parameters."),
  probabilities: z.array(z.number()),
  chiSquare: DeltaCurve,
};

export const BootstrapRequest = z
  .strictObject({
    ...Examined,
    samples: z.int().min(2).max(10_000).default(1000),
    stratify: z
      .array(ColumnName)
      .max(5)
      .default([])
      .describe("Columns whose combinations keep their numbers of subjects."),
    confidence: OfIntervals,
    deltaOfv: z.boolean().default(false).describe("Also evaluates each sample's estimates on the original data."),
  })
  .meta({ id: "BootstrapRequest" });
export type BootstrapRequest = z.infer<typeof BootstrapRequest>;

export const BootstrapResult = z
  .object({
    fit: FitResult,
    confidence: z.number(),
    counts: z.object({
      samples: z.int(),
      converged: z.int().describe("Those on a bound included. `theta`, `omega` and `sigma` summarise these."),
      onBound: z.int(),
      unconverged: z.int().describe("Ended with estimates, but short of an optimum."),
      failed: z.int().describe("Ended without estimates."),
    }),
    ...Summary.shape,
    interior: Summary.describe("Converged and on no bound: what PsN reports by default."),
    all: Summary.describe("Every sample with estimates, converged or not."),
    names: Names,
    runs: z.array(
      z.object({
        status: FitStatus,
        onBound: z.boolean(),
        ofv: z.number().nullable(),
        deltaOfv: z.number().nullable().optional(),
        values: Column.describe("Of `names`. Null for one that this sample's subjects say nothing about."),
      }),
    ),
    deltaOfv: z.object({ ...Reference, quantiles: DeltaCurve }).optional(),
    warnings: z.array(z.string()),
  })
  .meta({ id: "BootstrapResult" });
export type BootstrapResult = z.infer<typeof BootstrapResult>;

export const Count = z.int().min(20).max(20_000);

export const Schedule = z
  .array(Count)
  .min(2)
  .max(10)
  .optional()
  .describe(
    "Samples in each SIR iteration. Default: 1000, 1000, 1000, 2000, 2000, and up to five more of 2000 until it converges.",
  );

export const SirRequest = z
  .strictObject({
    ...Examined,
    schedule: Schedule,
    resamples: Count.default(2000).describe("How many vectors the result lists."),
    inflation: z.number().min(0.01).max(100).default(1).describe("Multiplies the first proposal's variances."),
    confidence: OfIntervals,
  })
  .meta({ id: "SirRequest" });
export type SirRequest = z.infer<typeof SirRequest>;

export const SirIteration = z.object({
  samples: z.int(),
  failed: z.int().describe("Samples without a finite OFV."),
  effectiveSize: z.number().describe("(Σw)²/Σw² of this iteration's samples."),
  lowestDelta: z.number().describe("Below 0, a sample fits better than the estimates do."),
  meanDelta: z.number().describe("Of the resamples: the degrees of freedom that they imply."),
  proposal: DeltaCurve,
  resamples: DeltaCurve,
});
export type SirIteration = z.infer<typeof SirIteration>;

export const SirResult = z
  .object({
    fit: FitResult,
    confidence: z.number(),
    ...Summary.shape,
    effectiveSize: z.number().describe("Of the samples of all iterations, from which the resamples are drawn."),
    converged: z.boolean().describe("The last two ΔOFV curves agree, and the effective size suffices."),
    ...Reference,
    iterations: z.array(SirIteration),
    names: Names,
    covariance: Triangle,
    resamples: z.array(z.object({ deltaOfv: z.number(), values: z.array(z.number()) })),
    warnings: z.array(z.string()),
  })
  .meta({ id: "SirResult" });
export type SirResult = z.infer<typeof SirResult>;

export const ProfileRequest = z
  .strictObject({
    ...Examined,
    parameters: z
      .array(z.string().max(200))
      .min(1)
      .max(600)
      .optional()
      .describe("θ by name or as THETA(i), OMEGA(i,i), SIGMA(i,i). Default: every estimated θ and variance."),
    confidence: OfIntervals,
  })
  .meta({ id: "ProfileRequest" });
export type ProfileRequest = z.infer<typeof ProfileRequest>;

const Limit = z.object({
  value: z.number().nullable(),
  status: z
    .enum(["found", "bound", "open", "failed"])
    .describe("bound: the OFV stays below the threshold up to the parameter's bound; open: however far it goes."),
});

export const ProfileResult = z
  .object({
    fit: FitResult,
    confidence: z.number(),
    threshold: z.number().describe("The rise in OFV at the limits."),
    profiles: z.array(
      z.object({
        name: z.string(),
        estimate: z.number(),
        lower: Limit,
        upper: Limit,
        points: z
          .array(z.object({ value: z.number(), deltaOfv: z.number().nullable(), status: FitStatus }))
          .describe("Ascending, the estimate among them."),
      }),
    ),
    warnings: z.array(z.string()),
  })
  .meta({ id: "ProfileResult" });
export type ProfileResult = z.infer<typeof ProfileResult>;
