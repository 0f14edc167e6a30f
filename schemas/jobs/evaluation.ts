// The kinds of job that fit or evaluate one model.
import * as z from "zod";
import { ExposureRequest, ExposureResult, ForestRequest, ForestResult } from "../exposure.ts";
import { FitRequest, FitResult } from "../fit.ts";
import {
  BootstrapRequest,
  BootstrapResult,
  ProfileRequest,
  ProfileResult,
  SirRequest,
  SirResult,
} from "../uncertainty.ts";
import { VpcRequest, VpcResult } from "../vpc.ts";

export const EVALUATION_REQUESTS = [
  z.strictObject({ kind: z.literal("fit"), ...FitRequest.shape }),
  z.strictObject({ kind: z.literal("bootstrap"), ...BootstrapRequest.shape }),
  z.strictObject({ kind: z.literal("sir"), ...SirRequest.shape }),
  z.strictObject({ kind: z.literal("profile"), ...ProfileRequest.shape }),
  z.strictObject({ kind: z.literal("vpc"), ...VpcRequest.shape }),
  z.strictObject({ kind: z.literal("forest"), ...ForestRequest.shape }),
  z.strictObject({ kind: z.literal("exposure"), ...ExposureRequest.shape }),
] as const;

export const EVALUATION_RESULTS = [
  FitResult,
  BootstrapResult,
  SirResult,
  ProfileResult,
  VpcResult,
  ForestResult,
  ExposureResult,
] as const;
