// The kinds of job that fit or evaluate one model.
import * as z from "zod";
import { FitRequest, FitResult } from "../fit.ts";

export const EVALUATION_REQUESTS = [z.strictObject({ kind: z.literal("fit"), ...FitRequest.shape })] as const;

export const EVALUATION_RESULTS = [FitResult] as const;
