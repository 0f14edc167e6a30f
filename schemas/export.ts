import * as z from "zod";
import { Estimates } from "./common.ts";
import { DataInput } from "./data.ts";
import { Effects, FittedRelation } from "./effect.ts";
import { LIMITS } from "./limits.ts";
import { EstimationMethod, ModelInput } from "./model.ts";

export const ExportRequest = z
  .strictObject({
    model: ModelInput,
    data: DataInput,
    effects: Effects.default([]),
    fit: z
      .object({
        estimates: Estimates,
        relations: z.array(FittedRelation).max(2 * LIMITS.effects),
        method: EstimationMethod.optional(),
      })
      .optional()
      .describe("A fit's result or a search's `final`, as it came. It takes the place of `effects` and `options`."),
    options: z
      .strictObject({ method: EstimationMethod.optional(), initial: Estimates.partial().strict().optional() })
      .prefault({}),
  })
  .meta({ id: "ExportRequest" });
export type ExportRequest = z.infer<typeof ExportRequest>;

export const ExportResult = z
  .object({
    nonmem: z.string().describe("The control stream. It reads data.csv."),
    data: z.string().describe("data.csv: the records that are kept, and the columns that are used."),
    equations: z.string().describe("The model as text, with its parameters' names and the effects' centres."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "ExportResult" });
export type ExportResult = z.infer<typeof ExportResult>;
