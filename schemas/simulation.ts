import * as z from "zod";
import { Name, Seed } from "./common.ts";
import { Effects } from "./effect.ts";
import { Initial, Inputs } from "./fit.ts";
import { LIMITS } from "./limits.ts";

export const Correlation = z.number().gt(-1).lt(1);
export const Subjects = z.int().min(1).max(LIMITS.records);

const Continuous = z.strictObject({
  name: Name,
  mean: z.number(),
  sd: z.number().positive(),
  log: z.boolean().optional().describe("Log-normal: `mean` and `sd` are those of its logarithm."),
});

const Categorical = z
  .strictObject({
    name: Name,
    levels: z
      .array(z.number())
      .min(2)
      .max(LIMITS.levels)
      .describe("Cut, in this order, from a latent normal variable."),
    probabilities: z.array(z.number().positive()),
  })
  .refine(
    ({ levels, probabilities }) =>
      levels.length === probabilities.length && Math.abs(probabilities.reduce((a, b) => a + b, -1)) < 1e-6,
    {
      path: ["probabilities"],
      message: "Give one probability for each level, summing to 1",
    },
  );

const Arm = z.strictObject({
  share: z.int().min(1).max(1000).default(1).describe("Subjects are dealt to the arms in turn, this many at a time."),
  records: z.array(z.record(Name, z.number())).min(1).max(10_000).describe("One subject's records, without ID or DV."),
});

export const Population = z
  .strictObject({
    arms: z.array(Arm).min(1).max(100),
    covariates: z
      .array(z.union([Continuous, Categorical]))
      .max(100)
      .default([]),
    correlations: z
      .array(z.strictObject({ between: z.tuple([Name, Name]), value: Correlation }))
      .max(5000)
      .default([]),
  })
  .meta({ id: "Population" });
export type Population = z.infer<typeof Population>;

const Values = {
  effects: Effects.default([]).describe("With their coefficients in `initial`."),
  options: z.strictObject({ initial: Initial.optional() }).default({}),
};

export const PredictRequest = z.strictObject({ ...Inputs, ...Values }).meta({ id: "PredictRequest" });
export type PredictRequest = z.infer<typeof PredictRequest>;

const Rows = z.array(z.int()).describe("Where each record kept stands in the data.");

export const PredictResult = z
  .object({
    pred: z.array(z.number().nullable()).describe("Y at η = ε = 0. Of a mixture, the mean over its subpopulations."),
    bySubpopulation: z.array(z.array(z.number().nullable())).optional().describe("The same in each subpopulation."),
    row: Rows,
    warnings: z.array(z.string()),
  })
  .meta({ id: "PredictResult" });
export type PredictResult = z.infer<typeof PredictResult>;

export const SimulateRequest = z
  .strictObject({
    ...Inputs,
    data: Inputs.data.describe("The design, as a data set."),
    population: Population.optional().describe("In place of `data`, with `subjects`."),
    subjects: Subjects.optional(),
    ...Values,
    seed: Seed,
    replicate: z.int().min(0).max(0x7fffffff).default(0).describe("Each gives independent data."),
  })
  .meta({ id: "SimulateRequest" });
export type SimulateRequest = z.infer<typeof SimulateRequest>;

export const SimulateResult = z
  .object({
    dv: z.array(z.number().nullable()).describe("Null for a record that is no observation."),
    ipred: z.array(z.number().nullable()),
    row: Rows,
    individuals: z.array(
      z.object({
        id: z.string(),
        subpopulation: z.int().optional().describe("Of a mixture, from 1."),
        eta: z.array(z.number()),
      }),
    ),
    rows: z
      .array(z.record(z.string(), z.number().nullable()))
      .optional()
      .describe("For a population: the data set, ready to fit."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "SimulateResult" });
export type SimulateResult = z.infer<typeof SimulateResult>;
