import * as z from "zod";
import { Estimates, Seed, Triangle } from "./common.ts";
import { DataInput, type InlineData } from "./data.ts";
import { Effects, FittedRelation } from "./effect.ts";
import { LIMITS } from "./limits.ts";
import { EstimationMethod, ModelInput } from "./model.ts";

export const CovarianceKind = z.enum(["sandwich", "r", "s", "none"]);
export type CovarianceKind = z.infer<typeof CovarianceKind>;

export const FitStatus = z
  .enum(["converged", "evaluated", "exhausted", "failed"])
  .describe("An optimum on a bound is converged, and listed in `onBound`.");
export type FitStatus = z.infer<typeof FitStatus>;

const Names = z.array(z.string()).max(LIMITS.thetas);

const Identity = z
  .object({
    version: z.int().describe("Of the hashes."),
    equations: z.string(),
    parameters: z.string().describe("Of the fixed values, the blocks of variances and the priors."),
    sites: z.record(z.string(), z.string()).optional().describe("Of where the effects on each parameter enter."),
    data: z.string(),
    observations: z.string().optional().describe("Of the values of DV that enter the likelihood."),
    theta: Names.describe("These three name the parameters in the order in which the equations use them."),
    omega: Names,
    sigma: Names,
  })
  .describe("Hashes of the model and the data, by which a fit that is passed on is checked.");
export type Identity = z.infer<typeof Identity>;

const ModeStarts = z.int().min(0).max(1000);

export const DEFAULT_OFV_ERROR = 0.1;
const OfvError = z.number().min(0.001).max(10);

/** Fits that were stored before these fields existed lack them. */
const Origin = {
  identity: Identity.optional(),
  settings: z
    .object({ missingValue: z.number(), modeStarts: ModeStarts.optional(), ofvError: OfvError.optional() })
    .optional(),
  etas: z
    .object({
      ids: z.array(z.string()),
      columns: z.array(z.array(z.number())),
      subpopulation: z.array(z.int().min(1)).optional().describe("Of a mixture: the one that `columns` belong to."),
      bySubpopulation: z
        .array(z.array(z.array(z.number())))
        .optional()
        .describe("The columns of each subpopulation."),
    })
    .optional()
    .describe("Each subject's η: one column for each row of `estimates.omega`."),
  samples: z.base64().optional().describe("Of an exact fit: the subjects' samples, by which it gives its OFV again."),
};

const Named = z.array(z.object({ name: z.string(), row: z.int().optional(), column: z.int().optional() })).optional();

export const FittedModel = z
  .object({
    estimates: Estimates,
    relations: z.array(FittedRelation).max(LIMITS.effects).default([]),
    theta: Named,
    omega: Named,
    sigma: Named,
    method: EstimationMethod.optional(),
    status: FitStatus.optional(),
    ofv: z.number().nullable().optional(),
    observations: z.int().optional(),
    onBound: z.array(z.string()).optional(),
    ...Origin,
  })
  .describe("A fit as it was returned. Published values need only `estimates`, in the model's order, and `relations`.")
  .meta({ id: "FittedModel" });
export type FittedModel = z.infer<typeof FittedModel>;

export const StoredFit = z
  .strictObject({ job: z.string().max(100) })
  .describe("A finished job's final fit. Its model and data stand in for those that the request leaves out.")
  .meta({ id: "StoredFit" });

/** The fields of every analysis. */
export const Inputs = {
  model: ModelInput.optional().describe("Needed unless `fit` names a job."),
  data: DataInput.optional(),
  fit: z.union([StoredFit, FittedModel]).optional(),
};
export type Inputs = z.infer<z.ZodObject<typeof Inputs>>;

/** A request that has the `Needed` inputs, and names nothing that only a service could look up. */
export type Inline<Request, Needed extends "model" | "data" = "model" | "data"> = Request &
  Pick<{ model: ModelInput; data: InlineData }, Needed> & { data?: InlineData; fit?: FittedModel };

export const Initial = Estimates.partial()
  .strict()
  .describe("Replaces the model's values. Give fixed, zero and SAME entries too.");

/** Options of every fit, also within a search or a study. */
export const EstimationOptions = z.strictObject({
  method: EstimationMethod.optional().describe("Default: the fit's, or the model's."),
  initial: Initial.optional(),
  retries: z.int().min(0).max(20).default(3).describe("Further attempts from seeded starts after a failure."),
  maxIterations: z.int().min(1).max(100_000).default(2000),
  modeStarts: ModeStarts.optional().describe("Further starts for every subject's η. Default: the fit's, MCETA, or 0."),
  ofvError: OfvError.optional().describe("The standard error that an exact OFV may have. Default: the fit's, or 0.1."),
});
export type EstimationOptions = z.infer<typeof EstimationOptions>;

export const FitOptions = z.strictObject({
  ...EstimationOptions.shape,
  estimate: z.boolean().optional().describe("False only evaluates. Default: true, unless MAXEVAL=0."),
  covariance: CovarianceKind.optional().describe("Default: as $COVARIANCE says, and sandwich for a JSON model."),
  tables: z.boolean().default(false).describe("Adds each subject's estimates and each record's predictions."),
});

export const FitRequest = z
  .strictObject({
    ...Inputs,
    effects: Effects.default([]).describe("Makes the model a candidate of a covariate search."),
    options: FitOptions.prefault({}),
    seed: Seed,
  })
  .meta({ id: "FitRequest" });
export type FitRequest = z.infer<typeof FitRequest>;

export const Distribution = z.enum(["log-normal", "normal", "proportional", "logit-normal", "other"]);
export type Distribution = z.infer<typeof Distribution>;
export const ThetaScale = z.enum(["log", "log10", "logit"]);
export type ThetaScale = z.infer<typeof ThetaScale>;

const Estimate = z.object({
  name: z.string(),
  estimate: z.number(),
  se: z.number().nullable().describe("Null if fixed, on a bound, or without a covariance step."),
  modelSe: z.number().optional().describe("Of a θ under the sandwich: that from R⁻¹ alone. Intervals take the larger."),
  fixed: z.boolean(),
});
const Element = z
  .object({
    ...Estimate.shape,
    row: z.int(),
    column: z.int(),
    sameAs: z.string().optional().describe("The name of the element that this one repeats, as for a later occasion."),
  })
  .describe("A variance or covariance.");
const Theta = Estimate.extend({
  scale: ThetaScale.optional().describe("If the code takes this θ as a logarithm or a logit."),
  backTransformed: z.number().optional().describe("Its estimate on the natural scale."),
});
const Omega = Element.extend({
  parameter: z.string().optional().describe("Of a variance: the parameter that its η varies."),
  distribution: Distribution.optional(),
  cv: z.number().nullable().optional().describe("Of that parameter, in percent, for a typical subject."),
});
export const Column = z.array(z.number().nullable());

export const Flag = z.object({
  kind: z.enum(["bound", "correlation", "condition", "imprecise", "shrinkage", "eta-mean"]),
  parameters: z.array(z.string()),
  message: z.string(),
});
export type Flag = z.infer<typeof Flag>;

const EtaBar = z
  .array(z.object({ name: z.string(), mean: z.number(), se: z.number(), p: z.number() }))
  .describe("The mean of each η that has a variance, and its test against 0.");

const Subpopulation = z.object({
  name: z.string(),
  probability: z.number().describe("Before a subject's observations are seen; the mean over the subjects."),
  subjects: z.int().describe("How many with observations have it as their most probable one."),
  certainty: z.number().nullable().describe("The mean probability that these belong to it."),
  shrinkage: z.object({ eta: Column, ebv: Column }).describe("Among these subjects; null for an η that does not act."),
  etaBar: EtaBar,
});

const Diagnostics = z.object({
  conditionNumber: z.number().nullable().describe("Of the estimates' correlation matrix."),
  effectsConditionNumber: z.number().nullable().describe("The same, for the covariate coefficients alone."),
  etaBar: EtaBar,
  flags: z.array(Flag),
});

export const Records = z
  .object({
    row: z.array(z.int()),
    subject: z.array(z.int()).describe("Index into `individuals`, which has the ID."),
    time: Column,
    tad: Column.describe("Time after the latest dose, additional ones included. Null before the first."),
    type: z
      .array(z.enum(["observation", "likelihood", "dose", "other"]))
      .describe(
        "`likelihood` is an observation with F_FLAG ≠ 0, such as one below the limit under M3. It has no predictions or residuals.",
      ),
    endpoint: Column.describe("Of an observation: its DVID, CMT or the like, if the data have one."),
    dv: Column.describe("Null where there is no observation."),
    pred: Column,
    ipred: Column,
    iwres: Column,
    cwres: Column,
  })
  .describe("One entry per record kept. Residuals are 0 where there is no observation; null marks no finite value.");
export type Records = z.infer<typeof Records>;

/** Fits that were stored before these fields existed lack them. */
const Criteria = {
  parameterCount: z.int().optional().describe("k: the θ and the elements of Ω and Σ that are estimated."),
  aic: z.number().nullable().optional().describe("OFV + 2k."),
  bic: z.number().nullable().optional().describe("OFV + k·ln n, for the n subjects with observations."),
};

export const History = z
  .object({
    iterations: z.array(
      z.object({
        iteration: z.int(),
        evaluations: z.int().describe("Of the objective function, up to here."),
        ofv: z.number(),
        estimates: Estimates,
        gradient: z.array(z.number()).describe("Along each estimated parameter, on the scale of the search."),
      }),
    ),
    digits: z.number().optional().describe("The significant digits that a further step would leave unchanged."),
  })
  .describe("The search, from its start to its end. Of a long one, only some 50 iterations are kept.");
export type History = z.infer<typeof History>;

const Approximation = z
  .object({
    method: EstimationMethod,
    ofv: z.number().nullable().describe("As the fit gave it. Null if these are not its data."),
    exactOfv: z.number().nullable().describe("At the fit's estimates."),
    excess: z.number().nullable().describe("How far `exactOfv` lies above the exact minimum. Null if none was found."),
    parameters: z.array(
      z.object({
        name: z.string(),
        approximate: z.number(),
        exact: z.number(),
        distance: z.number().nullable().describe("Their difference, in the exact fit's standard errors."),
      }),
    ),
  })
  .describe("Of a fit by another method that was passed to an exact one: how far it lies from that.");

export const FitResult = z
  .object({
    status: FitStatus,
    ofv: z.number().nullable().describe("−2 ln L without n·ln 2π, as in NONMEM. Null if it was never finite."),
    ...Criteria,
    ofvError: z.number().optional().describe("Under the exact method: the standard error of `ofv`."),
    method: EstimationMethod,
    subjects: z.int(),
    observations: z.int(),
    theta: z.array(Theta),
    omega: z.array(Omega),
    sigma: z.array(Element),
    estimates: Estimates.describe("In the form that `initial` takes."),
    relations: z.array(FittedRelation),
    covariates: z.array(z.string()).optional().describe("Of the relations, and those that the parameters' code reads."),
    onBound: z.array(z.string()),
    otherOptima: z
      .array(z.object({ ofv: z.number(), estimates: Estimates }))
      .optional()
      .describe("Where other attempts of this fit converged, from the lowest up."),
    covariance: z.object({ kind: CovarianceKind, names: z.array(z.string()), matrix: Triangle }).nullable(),
    shrinkage: z
      .object({ eta: Column, ebv: Column, epsilon: z.number().nullable() })
      .nullable()
      .describe("On the SD scale, in percent; null for an η without variance."),
    subpopulations: z.array(Subpopulation).optional().describe("Of a mixture."),
    individuals: z
      .array(
        z.object({
          id: z.string(),
          ofv: z.number(),
          subpopulation: z
            .int()
            .optional()
            .describe("The most probable one, from 1. η and predictions are those in it."),
          probabilities: z.array(z.number()).optional().describe("Of each subpopulation, given the observations."),
          eta: z.array(z.number()).describe("The conditional mode."),
          etaMean: z.array(z.number()).optional().describe("Under the exact method: the conditional mean."),
          etaVariance: Triangle.optional().describe("Under the exact method: the conditional variance."),
          parameters: z.record(z.string(), z.number().nullable()),
        }),
      )
      .optional(),
    records: Records.optional(),
    approximation: Approximation.optional(),
    diagnostics: Diagnostics,
    warnings: z.array(z.string()),
    iterations: z.int(),
    evaluations: z.int(),
    attempts: z.int(),
    history: History.optional(),
    ...Origin,
  })
  .meta({ id: "FitResult" });
export type FitResult = z.infer<typeof FitResult>;
