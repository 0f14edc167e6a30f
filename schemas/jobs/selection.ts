// The kinds of job that select covariates on one data set.
import * as z from "zod";
import { FremRequest, FremResult } from "../frem.ts";
import { ScmRequest, ScmResult } from "../scm.ts";
import { CompareRequest, CompareResult, SelectRequest, SelectResult } from "../select.ts";

export const SELECTION_REQUESTS = [
  z.strictObject({ kind: z.literal("scm"), ...ScmRequest.shape }),
  z.strictObject({ kind: z.literal("frem"), ...FremRequest.shape }),
  z.strictObject({ kind: z.literal("select"), ...SelectRequest.shape }),
  z.strictObject({ kind: z.literal("compare"), ...CompareRequest.shape }),
] as const;

export const SELECTION_RESULTS = [ScmResult, FremResult, SelectResult, CompareResult] as const;
