import * as z from "zod";
import { ColumnName, Name } from "./common.ts";
import { LIMITS } from "./limits.ts";

export const Form = z.enum(["linear", "hockey-stick", "exponential", "power", "categorical", "custom"]);
export type Form = z.infer<typeof Form>;

export const Relation = z.object({ parameter: Name, covariate: ColumnName, form: Form }).meta({ id: "Relation" });
export type Relation = z.infer<typeof Relation>;

/** A number, or a label of a text column. */
export const Level = z.union([z.number(), z.string().max(200)]);
export type Level = z.infer<typeof Level>;

const PerCoefficient = z.union([z.number(), z.array(z.number()).min(1).max(LIMITS.levels)]);

export const Effect = z
  .strictObject({
    ...Relation.shape,
    code: z
      .string()
      .max(2000)
      .optional()
      .describe("For the custom form: sets the factor PARCOV from COV and its own THETA(1), ..."),
    centre: Level.optional().describe(
      "The covariate value with no effect. Default: the median over subjects, or the commonest level.",
    ),
    levels: z
      .array(Level)
      .min(1)
      .max(LIMITS.levels)
      .optional()
      .describe("The level of each coefficient of a categorical effect. Default: all others in the data, ascending."),
    initial: PerCoefficient.optional().describe("One value for all coefficients, or one for each. Default 0."),
    lower: PerCoefficient.optional().describe("Default: PsN's bound for the form."),
    upper: PerCoefficient.optional(),
    fixed: z.boolean().optional().describe("Keep the coefficients at `initial`."),
    additive: z.boolean().optional().describe("Add the function less 1, for a typical value on the logit scale."),
  })
  .meta({ id: "Effect" });
export type Effect = z.infer<typeof Effect>;

export const Effects = z.array(Effect).max(LIMITS.effects);

export const SearchEffect = z
  .strictObject({
    ...Effect.shape,
    forced: z.boolean().optional().describe("In every model, and never tested."),
    included: z.boolean().optional().describe("In the first model, but open to removal."),
  })
  .meta({ id: "SearchEffect" });
export type SearchEffect = z.infer<typeof SearchEffect>;

export const FittedRelation = z
  .object({
    ...Relation.shape,
    centre: z.number(),
    levels: z.array(z.number()).optional().describe("The level of each coefficient of a categorical effect."),
    labels: z.array(z.string()).optional().describe("For a text column: the label of level 0, 1, 2, …"),
    coefficients: z.array(z.number()),
    lower: z.array(z.number()).optional().describe("The bound of each coefficient, if they have any."),
    upper: z.array(z.number()).optional(),
    ...Effect.pick({ code: true, fixed: true, additive: true }).shape,
    scale: z
      .enum(["log", "logit"])
      .optional()
      .describe("`logit`: the factor is an odds ratio. For an additive effect, the scale that it adds on."),
  })
  .meta({ id: "FittedRelation" });
export type FittedRelation = z.infer<typeof FittedRelation>;

export const labelOf = ({ labels }: { labels?: readonly string[] }, level: number): string =>
  labels?.[level] ?? String(level);
