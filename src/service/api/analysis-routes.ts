// Analyses that are answered within their request.

import { CovariateSummary, CovariateSummaryRequest } from "../../../schemas/covariates.ts";
import { ExportRequest, ExportResult } from "../../../schemas/export.ts";
import { ExposureRequest, ExposureResult, IndividualRequest, IndividualResult } from "../../../schemas/exposure.ts";
import type { Inputs } from "../../../schemas/fit.ts";
import { FitRequest, FitResult } from "../../../schemas/fit.ts";
import { OutputsRequest, OutputsResult } from "../../../schemas/outputs.ts";
import { PredictRequest, PredictResult, SimulateRequest, SimulateResult } from "../../../schemas/simulation.ts";
import { ValidateRequest, ValidateResult } from "../../../schemas/validation.ts";
import type { AnswerName, InputOf } from "../jobs/answers.ts";
import { type Call, respond, route } from "./router.ts";
import { inline, isSmall } from "./stored-inputs.ts";

/** `needed` says which of the model and the data the request must have. */
const answering =
  <Name extends AnswerName>(name: Name, needed?: ("model" | "data")[], Fit?: typeof FitResult) =>
  async (call: Call<Inputs>) => {
    const inputOf = () => inline(call.service, call.body, needed, Fit) as Promise<InputOf<Name>>;
    return respond(
      call,
      await call.service.answer(name, inputOf, { isSmall: name === "fit" && isSmall(call, call.body) }),
    );
  };

export const analysisRoutes = [
  route("POST /v1/fit", {
    operationId: "fit",
    summary: "Fit one model",
    body: FitRequest,
    answer: [FitResult, "The fit. See `status` before the estimates."],
    handle: answering("fit"),
  }),
  route("POST /v1/predict", {
    operationId: "predict",
    summary: "Predict for the typical subject",
    body: PredictRequest,
    answer: [PredictResult, "One prediction per record"],
    handle: answering("predict"),
  }),
  route("POST /v1/simulate", {
    operationId: "simulate",
    summary: "Simulate one data set",
    body: SimulateRequest,
    answer: [SimulateResult, "The simulated observations"],
    handle: answering("simulate", ["model"]),
  }),
  route("POST /v1/validate", {
    operationId: "validate",
    summary: "List every problem of a model and its data, without fitting",
    body: ValidateRequest,
    answer: [ValidateResult, "What was found, also if the inputs are not valid"],
    handle: answering("validate", []),
  }),
  route("POST /v1/export", {
    operationId: "exportModel",
    summary: "Write a model and its data for NONMEM",
    body: ExportRequest,
    answer: [ExportResult, "A control stream and its data file"],
    handle: answering("export"),
  }),
  route("POST /v1/outputs", {
    operationId: "writeOutputFiles",
    summary: "Write a fit's tables, listing and other files as NONMEM does",
    body: OutputsRequest,
    answer: [OutputsResult, "The files, by name"],
    handle: answering("outputs", undefined, FitResult),
  }),
  route("POST /v1/covariates", {
    operationId: "summariseCovariates",
    summary: "Summarise covariates before a search",
    body: CovariateSummaryRequest,
    answer: [CovariateSummary, "Their spread, rare levels, correlations and eigenvalues"],
    handle: answering("covariates", ["data"]),
  }),
  route("POST /v1/individual", {
    operationId: "estimateIndividual",
    summary: "Estimate one patient's parameters and exposures from a fit",
    body: IndividualRequest,
    answer: [IndividualResult, "The patient's estimates"],
    handle: answering("individual"),
  }),
  route("POST /v1/exposure", {
    operationId: "simulateExposure",
    summary: "Simulate exposures by subgroup and regimen",
    body: ExposureRequest,
    answer: [ExposureResult, "AUC, Cmax and trough of each group"],
    handle: answering("exposure"),
  }),
];
