// What every selection method shares: the effects to choose from, and the criterion to choose by.
import * as z from "zod";
import { Name, Probability } from "./common.ts";
import { SearchEffect } from "./effect.ts";
import { LIMITS } from "./limits.ts";

export const SELECTION_LIMITS = {
  /** That all-subsets fits, or bayesian enumerates. */
  enumeratedModels: 4096,
  methods: 30,
} as const;

export const CandidateEffect = z
  .strictObject({
    ...SearchEffect.shape,
    group: Name.optional().describe("Effects of one group enter and leave together."),
    stage: z
      .int()
      .min(1)
      .max(9)
      .optional()
      .describe("Each stage is searched with the choices of the earlier ones locked in. Default 1."),
  })
  .meta({ id: "CandidateEffect" });
export type CandidateEffect = z.infer<typeof CandidateEffect>;

export const CandidateEffects = z
  .array(CandidateEffect)
  .min(1)
  .max(LIMITS.effects)
  .describe("Several forms for one parameter and covariate are that pair's states, in order.");

export const Criterion = z
  .discriminatedUnion("kind", [
    z.strictObject({ kind: z.literal("lrt"), alpha: Probability.default(0.01) }),
    z.strictObject({ kind: z.literal("aic") }),
    z.strictObject({ kind: z.literal("aicc") }),
    z.strictObject({
      kind: z.literal("bic"),
      size: z.enum(["subjects", "observations", "effective"]).default("subjects").describe("`effective` is Jones's."),
    }),
    z.strictObject({ kind: z.literal("penalty"), value: z.number().min(0).describe("For each coefficient.") }),
  ])
  .meta({ id: "Criterion" });
export type Criterion = z.infer<typeof Criterion>;
