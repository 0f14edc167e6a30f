// Analyses that are answered within their request.

import { CovariateSummary, CovariateSummaryRequest } from "../../../schemas/covariates.ts";
import { ExportRequest, ExportResult } from "../../../schemas/export.ts";
import { ExposureRequest, ExposureResult, IndividualRequest, IndividualResult } from "../../../schemas/exposure.ts";
import { FitRequest, FitResult } from "../../../schemas/fit.ts";
import { PredictRequest, PredictResult, SimulateRequest, SimulateResult } from "../../../schemas/simulation.ts";
import { ValidateRequest, ValidateResult } from "../../../schemas/validation.ts";
import { covariateSummary } from "../../tools/covariates/summary.ts";
import { exportModel } from "../../tools/export/export.ts";
import { openExposure } from "../../tools/exposure/exposure.ts";
import { estimateIndividual } from "../../tools/exposure/individual.ts";
import { predict, simulate } from "../../tools/simulate/simulate.ts";
import { validate } from "../../tools/validate/validate.ts";
import { REQUEST_BUDGET } from "../../workflow/budgets.ts";
import { runWithin } from "../../workflow/local.ts";
import { compiler, fit } from "../jobs/stateless.ts";
import { route } from "./router.ts";
import { inline } from "./stored-inputs.ts";

export const analysisRoutes = [
  route("POST /v1/fit", {
    operationId: "fit",
    summary: "Fit one model",
    body: FitRequest,
    answer: [FitResult, "The fit. See `status` before the estimates."],
    handle: async ({ service, body }) => fit(await inline(service, body)),
  }),
  route("POST /v1/predict", {
    operationId: "predict",
    summary: "Predict for the typical subject",
    body: PredictRequest,
    answer: [PredictResult, "One prediction per record"],
    handle: async ({ service, body }) => predict(await inline(service, body)),
  }),
  route("POST /v1/simulate", {
    operationId: "simulate",
    summary: "Simulate one data set",
    body: SimulateRequest,
    answer: [SimulateResult, "The simulated observations"],
    handle: async ({ service, body }) => simulate(await inline(service, body, ["model"])),
  }),
  route("POST /v1/validate", {
    operationId: "validate",
    summary: "List every problem of a model and its data, without fitting",
    body: ValidateRequest,
    answer: [ValidateResult, "What was found, also if the inputs are not valid"],
    handle: async ({ service, body }) => validate(await inline(service, body, [])),
  }),
  route("POST /v1/export", {
    operationId: "exportModel",
    summary: "Write a model and its data for NONMEM",
    body: ExportRequest,
    answer: [ExportResult, "A control stream and its data file"],
    handle: async ({ service, body }) => exportModel(await inline(service, body)),
  }),
  route("POST /v1/covariates", {
    operationId: "summariseCovariates",
    summary: "Summarise covariates before a search",
    body: CovariateSummaryRequest,
    answer: [CovariateSummary, "Their spread, rare levels, correlations and eigenvalues"],
    handle: async ({ service, body }) => covariateSummary(await inline(service, body, ["data"])),
  }),
  route("POST /v1/individual", {
    operationId: "estimateIndividual",
    summary: "Estimate one patient's parameters and exposures from a fit",
    body: IndividualRequest,
    answer: [IndividualResult, "The patient's estimates"],
    handle: async ({ service, body }) => estimateIndividual(await inline(service, body), compiler),
  }),
  route("POST /v1/exposure", {
    operationId: "simulateExposure",
    summary: "Simulate exposures by subgroup and regimen",
    body: ExposureRequest,
    answer: [ExposureResult, "AUC, Cmax and trough of each group"],
    handle: async ({ service, body }) => runWithin(openExposure(await inline(service, body)), REQUEST_BUDGET),
  }),
];
