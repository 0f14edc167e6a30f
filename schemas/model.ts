import * as z from "zod";
import { Name } from "./common.ts";
import { Effects } from "./effect.ts";
import { LIMITS } from "./limits.ts";

export const MAX_COMPARTMENTS = 50;

export const Code = z.string().max(LIMITS.codeCharacters);

export const EstimationMethod = z.enum(["fo", "foce", "focei", "laplace", "laplace-no-interaction"]);
export type EstimationMethod = z.infer<typeof EstimationMethod>;

const Variability = z.strictObject({
  variance: z.number().min(0).optional().describe("Of η. Default 0.1, or 10% of the typical value squared if normal."),
  distribution: z.enum(["log-normal", "normal", "proportional", "logit-normal"]).default("log-normal"),
  fixed: z.boolean().default(false),
});

const Parameter = z.strictObject({
  initial: z.number().optional().describe("The typical value. Left out, it is found from the data."),
  lower: z.number().optional().describe("Default 0 for pharmacokinetic and log-normal parameters, else none."),
  upper: z.number().optional(),
  fixed: z.boolean().default(false),
  iiv: Variability.optional().describe("Inter-individual variability."),
});
export type JsonParameter = z.infer<typeof Parameter>;

const ErrorTerm = z.strictObject({ sd: z.number().min(0).optional(), fixed: z.boolean().default(false) });

export const JsonModel = z
  .strictObject({
    compartments: z.int().min(0).max(3).describe("With 0 there is no dosing, and `prediction` gives IPRED."),
    parameters: z
      .record(Name, Parameter)
      .describe("CL and V; Q and V2; Q3 and V3; KA for first-order absorption; LAG, BIO, DUR; and any of your own."),
    blocks: z
      .array(z.strictObject({ parameters: z.array(Name).min(2), correlation: z.number().gt(-1).lt(1).default(0) }))
      .default([])
      .describe("Parameters whose random effects are correlated."),
    error: z.strictObject({
      additive: ErrorTerm.optional(),
      proportional: ErrorTerm.optional(),
      logTransformed: z.boolean().default(false).describe("DV holds natural logarithms; the error adds to LOG(IPRED)."),
    }),
    effects: Effects.default([]),
    equations: Code.optional().describe("Run after the parameters are drawn; may change them or define others."),
    prediction: Code.optional().describe("Sets IPRED from the concentration F and the amounts A(n)."),
    method: EstimationMethod.default("focei"),
  })
  .meta({ id: "JsonModel" });
export type JsonModel = z.infer<typeof JsonModel>;

const NonmemModel = z.strictObject({ nonmem: Code.describe("A control stream.") }).meta({ id: "NonmemModel" });

export const ModelInput = z.union([NonmemModel, JsonModel]);
export type ModelInput = z.infer<typeof ModelInput>;
