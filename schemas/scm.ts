import * as z from "zod";
import { Estimates, Probability, Seed } from "./common.ts";
import { FittedRelation, Form, Relation } from "./effect.ts";
import { EstimationOptions, FitResult, FitStatus, Inputs } from "./fit.ts";
import { Code } from "./model.ts";
import { CandidateEffects, Criterion } from "./search.ts";

const Thresholds = z.record(z.string().regex(/^\d+$/), z.number().min(0));

export const ScmRules = z.strictObject({
  direction: z.enum(["forward", "backward", "both"]).default("both"),
  pForward: Probability.default(0.05),
  pBackward: Probability.default(0.01),
  criterion: Criterion.optional().describe("In place of the p-values, in both directions."),
  parallelStates: z.boolean().default(false).describe("Try every later form of a pair at once, not only the next."),
  maxSteps: z.int().min(1).optional().describe("For each direction."),
  thresholds: z
    .strictObject({ forward: Thresholds, backward: Thresholds })
    .optional()
    .describe(
      "PsN's gof=ofv: the change of OFV needed, by number of coefficients, in place of p. The largest drop wins.",
    ),
  escapes: z
    .boolean()
    .optional()
    .describe("As PsN, compare a form only with the one before it, so that a late form can escape the backward test."),
});
export type ScmRules = z.infer<typeof ScmRules>;

export const ScmRequest = z
  .strictObject({
    ...Inputs,
    effects: CandidateEffects.optional(),
    rules: ScmRules.optional().describe("With `effects`."),
    psnConfig: Code.optional().describe("The text of a PsN scm configuration, in place of `effects` and `rules`."),
    options: EstimationOptions.prefault({}),
    seed: Seed,
  })
  .meta({ id: "ScmRequest" });
export type ScmRequest = z.infer<typeof ScmRequest>;

const Change = z.object({
  ...Relation.shape,
  group: z
    .string()
    .optional()
    .describe("Set if the candidate is a group. The relation shown is then the group's first."),
  from: Form.nullable().describe("Null is no relation. `form` is `to` in a forward step and `from` in a backward one."),
  to: Form.nullable(),
});

const Candidate = z.object({
  ...Change.shape,
  status: FitStatus,
  ofv: z.number().nullable(),
  drop: z.number().nullable().describe("The current model's OFV minus this one's. Null unless it converged."),
  df: z.int().describe("Coefficients gained."),
  p: z.number().nullable().describe("Null if the models are not nested, or this one did not converge."),
  logP: z.number().nullable(),
  qualifies: z.boolean(),
  coefficients: z.array(z.number()),
  onBound: z.array(z.string()),
  refitted: z.boolean().describe("Its OFV was above that of a model nested in it, so it was fitted again from there."),
  warnings: z.array(z.string()),
});
export type ScmCandidate = z.infer<typeof Candidate>;

export const ScmStep = z.object({
  direction: z.enum(["forward", "backward"]),
  baseOfv: z.number(),
  candidates: z.array(Candidate),
  chosen: Change.nullable(),
});
export type ScmStep = z.infer<typeof ScmStep>;

export const ScmResult = z
  .object({
    warnings: z
      .array(z.string())
      .optional()
      .describe("Names any failed candidate that lay below a winner. Results stored by 0.1.0 lack it."),
    base: z.object({ ofv: z.number(), estimates: Estimates, relations: z.array(FittedRelation) }),
    linearisedSteps: z.array(ScmStep).optional().describe("With PsN's `linearize`. `steps` then confirm their result."),
    steps: z.array(ScmStep),
    final: FitResult,

    failedFits: z.int(),
  })
  .meta({ id: "ScmResult" });
export type ScmResult = z.infer<typeof ScmResult>;
