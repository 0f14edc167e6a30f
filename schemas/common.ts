import * as z from "zod";
import { columnName } from "./column-name.ts";

/** Names are matched without regard to case, as in NONMEM, and reported in upper case. */
export const Name = z
  .string()
  .regex(/^[A-Za-z][A-Za-z0-9_]{0,39}$/, "Use a letter followed by up to 39 letters, digits or underscores")
  .toUpperCase();

/** A column of the data, by its name or by its header as the file has it. */
export const ColumnName = z.string().trim().min(1).max(200).overwrite(columnName);

export const Seed = z
  .int()
  .min(0)
  .max(0xffffffff)
  .default(1)
  .describe("The same request and seed give the same digits.");

export const Probability = z.number().gt(0).lt(1);

export const Triangle = z.array(z.array(z.number())).describe("Variances and covariances, as lower-triangular rows.");

export const Estimates = z
  .object({ theta: z.array(z.number()), omega: Triangle, sigma: Triangle })
  .meta({ id: "Estimates" });
export type Estimates = z.infer<typeof Estimates>;

export const Hash = z.string().regex(/^[0-9a-f]{64}$/, "Expected 64 hexadecimal digits");
