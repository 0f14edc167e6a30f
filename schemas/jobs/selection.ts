// The kinds of job that select covariates, or a whole model, on one data set.
import * as z from "zod";
import { DevelopRequest, DevelopResult } from "../develop.ts";
import { FremRequest, FremResult } from "../frem.ts";
import { ScmRequest, ScmResult } from "../scm.ts";
import { CompareRequest, CompareResult, SelectRequest, SelectResult } from "../select.ts";

export const SELECTION_REQUESTS = [
  z.strictObject({ kind: z.literal("scm"), ...ScmRequest.shape }),
  z.strictObject({ kind: z.literal("frem"), ...FremRequest.shape }),
  z.strictObject({ kind: z.literal("select"), ...SelectRequest.shape }),
  z.strictObject({ kind: z.literal("compare"), ...CompareRequest.shape }),
  z.strictObject({ kind: z.literal("develop"), ...DevelopRequest.shape }),
] as const;

export const SELECTION_RESULTS = [ScmResult, FremResult, SelectResult, CompareResult, DevelopResult] as const;
