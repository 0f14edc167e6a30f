import * as z from "zod";
import { ColumnName, Name } from "./common.ts";
import { Effects, Level } from "./effect.ts";
import { LIMITS } from "./limits.ts";

export const MAX_COMPARTMENTS = 50;
export const MAX_SUBPOPULATIONS = 16;

export const Code = z.string().max(LIMITS.codeCharacters);
const Formula = z.union([z.number(), z.string().max(2000)]);
const Correlation = z.number().gt(-1).lt(1).default(0);
const DegreesOfFreedom = z.number().positive().describe("How many subjects or observations the prior is worth.");

export const EstimationMethod = z.enum(["fo", "foi", "foce", "focei", "laplace", "laplace-no-interaction", "exact"]);
export type EstimationMethod = z.infer<typeof EstimationMethod>;

const Variability = z.strictObject({
  variance: z.number().min(0).optional().describe("Of η. Default 0.1, or 10% of the typical value squared if normal."),
  distribution: z.enum(["log-normal", "normal", "proportional", "logit-normal"]).default("log-normal"),
  fixed: z.boolean().default(false),
  prior: z.strictObject({ variance: z.number().positive(), df: DegreesOfFreedom }).optional(),
});

const Parameter = z.strictObject({
  initial: z.number().optional().describe("The typical value. Left out, it is found from the data."),
  lower: z.number().optional().describe("Default 0 for pharmacokinetic and log-normal parameters, else none."),
  upper: z.number().optional(),
  fixed: z.boolean().default(false),
  iiv: Variability.optional().describe("Inter-individual variability."),
  iov: Variability.pick({ variance: true, fixed: true })
    .optional()
    .describe("Between-occasion variability, on the scale of `iiv`."),
  prior: z.strictObject({ mean: z.number(), sd: z.number().positive() }).optional().describe("On the typical value."),
});
export type JsonParameter = z.infer<typeof Parameter>;

const ErrorTerm = z.strictObject({
  sd: z.number().min(0).optional(),
  fixed: z.boolean().default(false),
  prior: z.strictObject({ sd: z.number().positive(), df: DegreesOfFreedom }).optional(),
});

export const Likelihood = z.enum(["binary", "poisson", "time-to-event", "custom", "custom-2ll"]);
export type Likelihood = z.infer<typeof Likelihood>;

export const BelowLimit = z.strictObject({
  limit: z.union([z.number(), ColumnName]).describe("The limit of quantification, or its column. Never a logarithm."),
  flag: ColumnName.optional().describe("A column that is 1 below the limit. Default: DV is less than the limit."),
});

export const Elimination = z.enum(["linear", "michaelis-menten", "mixed"]);

/** How one kind of observation arises. */
const Observation = z.strictObject({
  prediction: Code.optional().describe(
    "A formula, or code that sets IPRED, from the concentration F, RESPONSE and the amounts.",
  ),
  error: z
    .strictObject({
      additive: ErrorTerm.optional(),
      proportional: ErrorTerm.optional(),
      logNormal: ErrorTerm.optional().describe("Adds to LOG(IPRED). DV and the OFV stay on the data's own scale."),
      power: z
        .strictObject({ exponent: Formula, centre: z.number().positive().default(1) })
        .optional()
        .describe("The proportional term grows as this power of IPRED, and has its relative `sd` at `centre`."),
      scale: Formula.optional().describe("Multiplies every term, such as a parameter with an η."),
      logTransformed: z.boolean().default(false).describe("DV holds natural logarithms; the error adds to LOG(IPRED)."),
    })
    .optional(),
  belowLimit: BelowLimit.optional().describe("Such records count with the probability of lying below the limit (M3)."),
  likelihood: Likelihood.optional().describe(
    "In place of `error`. IPRED is the probability of 1, the mean count or the hazard; custom code sets Y itself.",
  ),
});
export type Observation = z.infer<typeof Observation>;

const Endpoint = z.strictObject({
  name: Name,
  value: Level.describe("What `endpointColumn` holds on this endpoint's records."),
  ...Observation.shape,
});

const State = z.strictObject({
  name: Name.describe("Stands for the amount in code."),
  derivative: Formula.optional().describe("Of the amounts, F and the time T. Flows add to it."),
  initial: Formula.optional().describe("The amount at a subject's first record. Default 0."),
  initiallyOff: z.boolean().default(false).describe("It holds nothing until a dose or EVID 2 switches it on."),
});

const Flow = z.strictObject({
  from: Name,
  to: Name.optional().describe("Left out, the flow is elimination."),
  rate: Formula.describe("A first-order rate constant."),
});

const Subpopulation = z.strictObject({
  name: Name.optional().describe("Default: its number, from 1."),
  probability: z
    .union([
      z.strictObject({ initial: z.number().min(0).max(1).optional(), fixed: z.boolean().default(false) }),
      z.string().max(2000),
    ])
    .optional()
    .describe(
      "A parameter, or a formula of typical values and of columns at the first observation. The first subpopulation has what the others leave. Default: estimated, from equal shares.",
    ),
  parameters: z
    .record(Name, Parameter.omit({ iov: true }).extend({ iiv: Variability.omit({ distribution: true }).optional() }))
    .default({})
    .describe("Where it differs from the first: with `initial` a typical value of its own, and with `iiv` its own η."),
});

export const ResponseType = z.enum(["emax", "inhibit-input", "inhibit-output", "stimulate-input", "stimulate-output"]);

export const JsonModel = z
  .strictObject({
    compartments: z
      .int()
      .min(0)
      .max(3)
      .describe("Central and peripheral. With 0, `odes` and `prediction` are the model."),
    absorption: z
      .enum(["first-order", "zero-order", "transit"])
      .optional()
      .describe(
        "Needs KA, DUR or MTT. KA adds a depot after either of the others. Default: first-order if there is a KA.",
      ),
    transitCompartments: z.int().min(1).max(20).optional().describe("For transit absorption. Default 3."),
    elimination: Elimination.default("linear").describe("Needs CL; VMAX and KM; or all three."),
    response: ResponseType.optional().describe(
      "Sets RESPONSE from E0, EMAX and EC50; indirect ones need KOUT. SLOPE in place of EMAX and EC50 is linear. HILL and KE0 (an effect compartment) are optional.",
    ),
    odes: z.array(State).max(MAX_COMPARTMENTS).default([]).describe("Your own compartments, after those built in."),
    flows: z.array(Flow).max(500).default([]),
    odeEquations: Code.optional().describe("Run before the derivatives, at every time T."),
    ignoreZerosBeforeDose: z
      .boolean()
      .optional()
      .describe("Leaves out the first endpoint's observations of exactly 0 up to the time of a subject's first dose."),
    observeByCmt: z
      .boolean()
      .optional()
      .describe(
        "As in NONMEM, CMT says which compartment F refers to, and a negative one switches it off. Needed if observations differ in CMT.",
      ),
    parameters: z
      .record(Name, Parameter)
      .describe("CL and V; Q and V2; Q3 and V3; KA for first-order absorption; LAG, BIO, DUR; and any of your own."),
    blocks: z
      .array(z.strictObject({ parameters: z.array(Name).min(2), correlation: Correlation }))
      .default([])
      .describe("Parameters whose random effects are correlated."),
    occasions: z
      .strictObject({
        column: ColumnName.default("OCC"),
        levels: z.array(Level).min(1).max(LIMITS.levels).optional().describe("Default: all that the data have."),
      })
      .prefault({})
      .describe("For parameters with `iov`."),
    ...Observation.shape,
    endpoints: z.array(Endpoint).max(20).default([]).describe("In place of `error`, for several kinds of observation."),
    endpointColumn: ColumnName.default("DVID"),
    errorBlocks: z
      .array(z.strictObject({ endpoints: z.array(Name).min(2), correlation: Correlation }))
      .max(20)
      .default([])
      .describe("Endpoints whose residuals are correlated in records that share the column L2."),
    subpopulations: z
      .array(Subpopulation)
      .min(2)
      .max(MAX_SUBPOPULATIONS)
      .optional()
      .describe("Makes the model a mixture. Code can read a subject's subpopulation as MIXNUM, from 1."),
    effects: Effects.default([]),
    equations: Code.optional().describe("Run after the parameters are drawn; may change them or define others."),
    method: EstimationMethod.optional().describe("Default: laplace with `belowLimit` or `likelihood`, else focei."),
  })
  .meta({ id: "JsonModel" });
export type JsonModel = z.infer<typeof JsonModel>;

const NonmemModel = z.strictObject({ nonmem: Code.describe("A control stream.") }).meta({ id: "NonmemModel" });

export const ModelInput = z.union([NonmemModel, JsonModel]);
export type ModelInput = z.infer<typeof ModelInput>;
