// The kinds of job that select covariates on one data set.
import * as z from "zod";
import { FremRequest, FremResult } from "../frem.ts";
import { ScmRequest, ScmResult } from "../scm.ts";

export const SELECTION_REQUESTS = [
  z.strictObject({ kind: z.literal("scm"), ...ScmRequest.shape }),
  z.strictObject({ kind: z.literal("frem"), ...FremRequest.shape }),
] as const;

export const SELECTION_RESULTS = [ScmResult, FremResult] as const;
