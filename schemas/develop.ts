// Model development: from data to a structural, stochastic and covariate model.
import * as z from "zod";
import { ColumnName, Name, Seed } from "./common.ts";
import { Level } from "./effect.ts";
import { Findings } from "./findings.ts";
import { EstimationOptions, FitResult, FitStatus, Inputs } from "./fit.ts";
import { Method } from "./methods.ts";
import { BelowLimit, Elimination, JsonModel, ResponseType } from "./model.ts";
import { Criterion } from "./search.ts";

export const Absorption = z
  .enum(["bolus", "first-order", "zero-order", "sequential", "transit", "transit-first-order"])
  .describe("sequential is zero-order input into a first-order depot. bolus has no absorption phase.");
export type Absorption = z.infer<typeof Absorption>;

export const ErrorForm = z.enum(["additive", "proportional", "combined", "power", "log-normal"]);
export type ErrorForm = z.infer<typeof ErrorForm>;

export const Link = z.enum(["none", "direct", "effect-compartment", ...ResponseType.exclude(["emax"]).options]);
export const Shape = z.enum(["linear", "emax", "sigmoid"]);

export const Part = z.enum([
  "structure",
  "elimination",
  "error",
  "variability",
  "correlations",
  "response",
  "covariates",
]);
export type Part = z.infer<typeof Part>;

const Compartments = z.int().min(1).max(3);
const among = <T extends z.ZodType>(option: T) => z.array(option).min(1).max(20).optional();

const Space = z
  .strictObject({
    compartments: among(Compartments),
    absorption: among(Absorption),
    transitCompartments: among(z.int().min(1).max(20)),
    lag: among(z.boolean()),
    bioavailability: among(z.boolean()).describe("Whether it is estimated or 1, where both routes occur."),
    elimination: among(Elimination),
    error: among(ErrorForm),
    response: among(Link),
    shape: among(Shape),
    responseError: among(ErrorForm),
    iiv: z.record(Name, z.boolean()).default({}).describe("Parameters that always, or never, have an η."),
    iov: z.record(Name, z.boolean()).default({}).describe("The same between occasions."),
    parameters: among(Name).describe("Those that covariates may act on. Default: CL or VMAX, V, and all with an η."),
  })
  .describe("The options of each choice. A single one fixes it, and a choice that is left out has all.");
export type Space = z.infer<typeof Space>;

export const DevelopSettings = z.strictObject({
  route: z
    .enum(["oral", "intravenous", "both"])
    .optional()
    .describe("Needed without a model. With both, oral doses have CMT 1 and intravenous ones CMT 2."),
  parts: z.array(Part).min(1).max(Part.options.length).optional().describe("Those to search. Default: all."),
  space: Space.prefault({}),
  search: z.enum(["stepwise", "exhaustive", "genetic"]).default("stepwise").describe("Within each part."),
  criterion: Criterion.prefault({ kind: "bic", size: "observations" }),
  selection: Method.optional().describe("Of covariates. Default: scm, with p < 0.01 to enter and 0.005 to stay."),
  allometry: z
    .strictObject({ covariate: ColumnName.default("WT"), centre: z.number().positive().default(70) })
    .optional()
    .describe("Fixed exponents: 0.75 on flows and 1 on volumes."),
  belowLimit: BelowLimit.optional().describe("Default: from the columns LLOQ or LOQ, and a flag such as BLQ or CENS."),
  occasion: ColumnName.optional().describe("The column of occasions. Default: OCC, if the data have it."),
  endpoints: z
    .strictObject({ column: ColumnName.default("DVID"), concentration: Level, response: Level })
    .optional()
    .describe("For a second endpoint: what the column holds on each one's records."),
});
export type DevelopSettings = z.infer<typeof DevelopSettings>;

export const DevelopRequest = z
  .strictObject({
    ...Inputs,
    model: JsonModel.optional().describe("Where the search starts. Default: one compartment."),
    covariates: z
      .array(z.union([ColumnName, z.strictObject({ name: ColumnName, categorical: z.boolean().optional() })]))
      .max(40)
      .default([]),
    ...DevelopSettings.shape,
    options: EstimationOptions.omit({ initial: true }).prefault({}),
    seed: Seed,
  })
  .meta({ id: "DevelopRequest" });
export type DevelopRequest = z.infer<typeof DevelopRequest>;

export const Kinetics = z.object({
  compartments: Compartments,
  absorption: Absorption,
  transitCompartments: z.int().optional(),
  lag: z.boolean(),
  bioavailability: z.boolean(),
  elimination: Elimination,
});
export type Kinetics = z.infer<typeof Kinetics>;

export const Response = z.object({
  link: Link,
  shape: Shape,
  complete: z.boolean().describe("An inhibition can reach 100%, so there is no IMAX."),
});
export type Response = z.infer<typeof Response>;

const Structure = z
  .object({
    ...Kinetics.partial().shape,
    response: Response.optional(),
    errors: z.array(ErrorForm.nullable()).describe("One for each endpoint; null for a form of your own."),
    iiv: z.array(z.string()),
    iov: z.array(z.string()),
    blocks: z.array(z.array(z.string())),
    features: z.array(z.string()).describe("The model in words, with its effects."),
  })
  .meta({ id: "Structure" });
export type Structure = z.infer<typeof Structure>;

const TriedModel = z
  .object({
    parent: z.int().nullable().describe("Index into `models`: where its fit started."),
    change: z.string(),
    part: Part.nullable(),
    round: z.int(),
    status: FitStatus,
    ofv: z.number().nullable(),
    parameters: z.int().describe("How many it estimates."),
    criterion: z.number().nullable().describe("Lower is better."),
    fault: z.string().optional().describe("Why it cannot win."),
  })
  .meta({ id: "TriedModel" });
export type TriedModel = z.infer<typeof TriedModel>;

export const DevelopProgress = z.object({
  model: JsonModel.describe("With its estimates as initial values."),
  structure: Structure,
  criterion: z.string().describe("What the models are ranked by."),
  models: z.array(TriedModel).describe("Every model that was fitted, in order."),
  chosen: z.int().describe("Index into `models`."),
  visited: z
    .array(z.object({ model: z.int(), change: z.string() }))
    .describe("The models that the search moved through."),
});
export type DevelopProgress = z.infer<typeof DevelopProgress>;

export const DevelopResult = z
  .object({
    ...DevelopProgress.shape,
    final: FitResult,
    nonmem: z.string().nullable().describe("The model as a control stream. The archive has its data file."),
    rivals: z
      .array(z.object({ model: z.int(), delta: z.number(), change: z.string().describe("From the chosen model.") }))
      .describe("The best other sound models, up to ten, whose criterion is less than 10 above the chosen one's."),
    searches: z.array(z.object({ stage: z.int(), ...Findings.shape })).describe("The last selection of covariates."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "DevelopResult" });
export type DevelopResult = z.infer<typeof DevelopResult>;
