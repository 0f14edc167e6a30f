import * as z from "zod";
import { DataInput } from "./data.ts";
import { Effects } from "./effect.ts";
import { Initial, PastFit } from "./fit.ts";
import { EstimationMethod, ModelInput } from "./model.ts";

export const ExportRequest = z
  .strictObject({
    model: ModelInput,
    data: DataInput,
    effects: Effects.default([]),
    fit: PastFit.extend({ method: EstimationMethod.optional() })
      .optional()
      .describe(
        "A fit's result or a search's `final`, as it came. It takes the place of `effects` and `options.initial`.",
      ),
    options: z.strictObject({ method: EstimationMethod.optional(), initial: Initial.optional() }).prefault({}),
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
