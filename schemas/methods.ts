// The selection methods, each with its settings.
import * as z from "zod";
import { Probability } from "./common.ts";
import { Uncertainty } from "./frem.ts";
import { ScmRules } from "./scm.ts";
import { Criterion, SELECTION_LIMITS } from "./search.ts";

const method = <Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) =>
  z.strictObject({ method: z.literal(name), ...shape });

const { direction, ...Stepwise } = ScmRules.shape;
const { pForward, pBackward, ...OneWay } = Stepwise;
const Bic = { criterion: Criterion.prefault({ kind: "bic" }) };
const folds = z.int().min(2).max(20).default(5).describe("Of the cross-validation over subjects.");

const Penalised = {
  folds,
  points: z.int().min(3).max(100).default(20).describe("Penalties on the path, from the base model to the full one."),
  rule: z
    .enum(["minimum", "one-se"])
    .default("minimum")
    .describe("one-se takes the largest penalty within one standard error of the best."),
  refit: z.boolean().default(false).describe("Estimates the chosen effects freely, instead of keeping them shrunken."),
};

export const METHODS = [
  method("forward", { pForward, ...OneWay }),
  method("backward", { pBackward, ...OneWay }),
  method("stepwise", Stepwise),
  method("scm", ScmRules.shape),
  method("scm-plus", {
    ...Stepwise,
    pCutoff: Probability.optional().describe("Effects with a larger p are set aside. Default: `pForward`."),
    reduceAfter: z.array(z.int().min(1)).max(200).default([1]).describe("The forward steps that set effects aside."),
    retest: z
      .boolean()
      .default(true)
      .describe("Tests the effects that were set aside again when the reduced search ends."),
  }),
  method("linearised-scm", Stepwise),
  method("gam", {
    criterion: Criterion.prefault({ kind: "aic" }),
    splines: z.boolean().default(true).describe("Also tries natural splines with 2 and 3 degrees of freedom."),
  }),
  method("samba", { ...Bic, maxIterations: z.int().min(1).max(100).default(20) }),
  method("all-subsets", Bic),
  method("wam", { ...Bic, refits: z.int().min(1).max(200).default(15).describe("How many of the best are fitted.") }),
  method("genetic", {
    ...Bic,
    population: z.int().min(4).max(200).default(24),
    generations: z.int().min(1).max(200).default(20),
    patience: z.int().min(1).max(200).default(5).describe("Ends after this many generations with no better model."),
    niches: z.int().min(1).max(10).default(2).describe("Distant good models that are kept and searched from."),
    nicheRadius: z
      .int()
      .min(0)
      .max(20)
      .default(2)
      .describe("A distance between models, counted in effects that differ. 0 turns fitness sharing off."),
    downhill: z.boolean().default(true).describe("Ends with one-effect changes from the best of each niche."),
  }),
  method("lasso", Penalised),
  method("adaptive-lasso", {
    ...Penalised,
    weights: z
      .enum(["lasso", "full", "adjusted"])
      .default("lasso")
      .describe("From a first lasso, from the full model, or from the full model over its standard errors."),
  }),
  method("scad", { ...Penalised, a: z.number().gt(2).default(3.7) }),
  method("bayesian", {
    inclusion: Probability.default(0.5).describe("The prior probability of each effect."),
    sd: z
      .number()
      .positive()
      .max(10)
      .default(0.25)
      .describe("Of a coefficient's normal prior, per SD of its covariate."),
    enumerate: z
      .int()
      .min(0)
      .max(SELECTION_LIMITS.enumeratedModels)
      .default(256)
      .describe("A space of more models is sampled."),
    chains: z.int().min(2).max(16).default(4),
    iterations: z.int().min(100).max(20_000).default(1000).describe("Of each chain, the first tenth discarded."),
  }),
  method("cross-validation", {
    folds,
    patience: z
      .int()
      .min(1)
      .max(200)
      .default(3)
      .describe("Ends after this many further steps that do not improve the prediction."),
  }),
  method("bootstrap-scm", {
    ...Stepwise,
    samples: z.int().min(2).max(2000).default(100),
    size: z.int().min(2).optional().describe("Subjects in each sample: m out of n. Default: all n."),
    threshold: Probability.default(0.5).describe("The final model has the effects chosen at least this often."),
  }),
  method("full-model", {
    reduce: z
      .enum(["none", "significance", "relevance", "both"])
      .default("none")
      .describe("What an effect must show to stay."),
    alpha: Probability.default(0.05),
    band: z
      .tuple([Probability, z.number().gt(1)])
      .default([0.8, 1.25])
      .describe("Ratios of a parameter that are of no clinical relevance."),
  }),
  method("frem-posthoc", Uncertainty.shape),
] as const;

export const MethodSettings = z.discriminatedUnion("method", METHODS).meta({ id: "MethodSettings" });
export type MethodSettings = z.infer<typeof MethodSettings>;
export type MethodName = MethodSettings["method"];
export type SettingsOf<Name extends MethodName> = Extract<MethodSettings, { method: Name }>;

export const MethodName = z.enum(METHODS.map(({ shape }) => shape.method.value));

export const Method = z.union([MethodName, MethodSettings]).describe("A name alone takes the method's defaults.");
export type Method = z.infer<typeof Method>;

export const settingsOf = (given: Method): MethodSettings =>
  typeof given === "string" ? MethodSettings.parse({ method: given }) : given;

/** The user's name for a method with its settings. */
export const MethodLabel = z.string().regex(/^[A-Za-z][\w-]{0,39}$/);

export const labelled = <T extends z.ZodType>(methods: T) =>
  z
    .record(MethodLabel, methods)
    .refine(
      (all) => Object.keys(all).length >= 1 && Object.keys(all).length <= SELECTION_LIMITS.methods,
      `Give 1 to ${SELECTION_LIMITS.methods} methods`,
    );
