import * as z from "zod";
import { Effects } from "./effect.ts";
import { Initial, Inputs } from "./fit.ts";
import { EstimationMethod } from "./model.ts";

export const ExportRequest = z
  .strictObject({
    ...Inputs,
    effects: Effects.default([]),
    options: z.strictObject({ method: EstimationMethod.optional(), initial: Initial.optional() }).prefault({}),
  })
  .meta({ id: "ExportRequest" });
export type ExportRequest = z.infer<typeof ExportRequest>;

export const ExportResult = z
  .object({
    nonmem: z.string().describe("The control stream. It reads data.csv."),
    data: z.string().describe("data.csv: the records that are kept, and the columns that are used."),
    phi: z
      .string()
      .optional()
      .describe("etas.phi, which $ETAS reads. Only if a search from η = 0 misses the fit's OFV."),
    equations: z.string().describe("The model as text, with its parameters' names and the effects' centres."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "ExportResult" });
export type ExportResult = z.infer<typeof ExportResult>;
