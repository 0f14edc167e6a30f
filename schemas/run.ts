// The run record: what a project's log says of each job.
import * as z from "zod";
import { CovarianceKind, FitResult } from "./fit.ts";

const UNITS = /^([\w.]{1,40}:[^,]{1,40}(,[\w.]{1,40}:[^,]{1,40})*)?$/;
export const UnitsText = z.string().max(2000).regex(UNITS, "Expected names with units, such as TIME:h,DV:mg/L,CL:L/h");

export const Annotations = z
  .strictObject({
    label: z.string().max(200).optional().describe("Your name for the job."),
    note: z.string().max(2000).optional(),
    dataName: z.string().max(200).optional().describe("Such as the file's. Default: the parent's, on the same data."),
    units: UnitsText.optional().describe("For its reports. Default: the parent's, on the same data."),
  })
  .meta({ id: "Annotations" });
export type Annotations = z.infer<typeof Annotations>;

const RunFit = z.object({
  ...FitResult.pick({ status: true, ofv: true, parameterCount: true, aic: true, bic: true, covariates: true }).shape,
  covariance: CovarianceKind.optional().describe("The kind of its standard errors."),
  basis: z.string().optional().describe("The method and the observations. OFVs of one basis can be compared."),
  effects: z.array(z.string()).optional().describe("Such as `WT on CL (power)`."),
});

export const RunRecord = z
  .object({
    model: z.string().describe("A control stream's $PROBLEM, or a JSON model's structure in words."),
    changes: z.array(z.string()).describe("What the request changes, against the parent's request and final fit."),
    fit: RunFit.optional().describe("The fit that a finished job ends in or stands on. It may not have converged."),
  })
  .meta({ id: "RunRecord" });
export type RunRecord = z.infer<typeof RunRecord>;

export const Verdict = z
  .enum(["unfinished", "good", "unconverged", "failed", "cancelled"])
  .describe("A job that is done is `unconverged` if its fit is exhausted or failed, and otherwise `good`.");
export type Verdict = z.infer<typeof Verdict>;
