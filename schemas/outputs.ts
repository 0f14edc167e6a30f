import * as z from "zod";
import { Tables } from "./export.ts";
import { FitRequest, FitResult, FitStatus, StoredFit } from "./fit.ts";

export const OutputsRequest = z
  .strictObject({
    ...FitRequest.shape,
    fit: z
      .union([StoredFit, FitResult])
      .optional()
      .describe("Whole, as it was returned. Default: the model is fitted."),
    tables: Tables,
  })
  .meta({ id: "OutputsRequest" });
export type OutputsRequest = z.infer<typeof OutputsRequest>;

export const OutputsResult = z
  .object({
    status: FitStatus,
    files: z
      .record(z.string(), z.string())
      .describe("By name: the export, model.lst with its companions, and the tables."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "OutputsResult" });
export type OutputsResult = z.infer<typeof OutputsResult>;
