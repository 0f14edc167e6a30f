// What each selection method shows of its search. A term is an effect or a group, named CL-WT or by the group's name.
import * as z from "zod";
import { Form } from "./effect.ts";
import { ScmStep } from "./scm.ts";

const Terms = z.array(z.string());
const Pair = { parameter: z.string(), covariate: z.string() };
const HeldOut = z.number().nullable().describe("The OFV of the held-out subjects over all folds. Null if one failed.");

const Path = z.object({
  names: z.array(z.string()).describe("Of the penalised coefficients."),
  scales: z.array(z.number()).describe("Coefficient × scale is the change per SD of the covariate."),
  points: z.array(
    z.object({
      lambda: z.number(),
      converged: z.boolean(),
      ofv: z.number().nullable().describe("Without the penalty."),
      coefficients: z.array(z.number()),
      heldOut: HeldOut,
      se: z.number().nullable().describe("The standard error of `heldOut` minus the lowest `heldOut`."),
    }),
  ),
  chosen: z.int().describe("Index into `points`."),
});

const Gam = z.object({
  shrinkage: z.array(z.object({ parameter: z.string(), percent: z.number() })),
  steps: z.array(z.object({ term: z.string(), shape: z.string(), score: z.number() })),
  curves: z.array(
    z.object({
      ...Pair,
      shape: z.string().describe("The effect's form, spline-2 or spline-3."),
      x: z.array(z.number()),
      eta: z.array(z.number()).describe("The term's contribution to η at each x."),
    }),
  ),
});

const Posterior = z.object({
  by: z.enum(["enumeration", "sampling"]),
  models: z.array(z.object({ terms: Terms, probability: z.number() })).describe("The 20 most probable."),
  acceptance: z.number().optional().describe("The share of the sampler's moves that were taken."),
});

const Relevance = z.object({
  term: z.string(),
  p: z.number().nullable().describe("Of Wald's test in the full model."),
  lowest: z.number().nullable().describe("Ratio to the reference, from the 5th to the 95th percentile or by level."),
  highest: z.number().nullable(),
  verdict: z.enum(["kept", "kept-jointly", "not-significant", "not-relevant"]),
});

export const Findings = z
  .object({
    steps: z.array(ScmStep).describe("The stepwise methods, and cross-validation's search on all subjects."),
    linearisedSteps: z.array(ScmStep).describe("linearised-scm. Its `steps` are the nonlinear confirmation."),
    setAside: Terms.describe("scm-plus."),
    path: Path.describe("lasso, adaptive-lasso and scad."),
    gam: Gam,
    iterations: z.array(z.object({ terms: Terms, criterion: z.number().nullable() })).describe("samba."),
    wam: z.object({
      ranking: z.array(z.object({ terms: Terms, approximate: z.number(), actual: z.number().nullable() })),
      agreement: z.number().nullable().describe("Spearman's correlation of the two criteria."),
    }),
    generations: z.array(z.object({ best: z.number(), median: z.number().nullable(), fits: z.int() })),
    posterior: Posterior,
    inclusion: z
      .array(z.object({ term: z.string(), probability: z.number(), se: z.number().nullable() }))
      .describe("bayesian and bootstrap-scm, with the Monte Carlo error."),
    bootstrap: z.object({
      samples: z.int(),
      failed: z.int(),
      size: z.int(),
      models: z.array(z.object({ terms: Terms, probability: z.number() })).describe("The 20 commonest."),
    }),
    sizes: z.array(z.object({ size: z.int(), heldOut: HeldOut, chosen: z.boolean() })).describe("cross-validation."),
    relevance: z.array(Relevance).describe("full-model."),
    frem: z.array(
      z.object({
        ...Pair,
        form: Form,
        level: z.number().nullable(),
        coefficient: z.number(),
        lower: z.number(),
        upper: z.number(),
        significant: z.boolean(),
      }),
    ),
  })
  .partial()
  .meta({ id: "Findings" });
export type Findings = z.infer<typeof Findings>;
