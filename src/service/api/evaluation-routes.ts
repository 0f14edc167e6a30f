import { createRoute } from "@hono/zod-openapi";
import { ExposureRequest, ExposureResult, IndividualRequest, IndividualResult } from "../../../schemas/exposure.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { openExposure } from "../../tools/exposure/exposure.ts";
import { estimateIndividual } from "../../tools/exposure/individual.ts";
import { REQUEST_BUDGET } from "../../workflow/budgets.ts";
import { runWithin } from "../../workflow/tasks.ts";
import { body, inline, json, problems, router } from "./router.ts";

/** A dosing application sends one model again and again. Nothing of a patient's data or results is kept. */
const compiler = new Compiler();

export const evaluationRoutes = router();

evaluationRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/individual",
    summary: "Estimate one patient's parameters and exposures from a fit",
    request: body(IndividualRequest),
    responses: { 200: json(IndividualResult, "The patient's estimates"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(estimateIndividual({ ...request, data: await inline(c, request.data) }, compiler), 200);
  },
);

evaluationRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/exposure",
    summary: "Simulate exposures by subgroup and regimen",
    request: body(ExposureRequest),
    responses: { 200: json(ExposureResult, "AUC, Cmax and trough of each group"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    // The fit is one wave and the simulation another.
    return c.json(
      runWithin(openExposure({ ...request, data: await inline(c, request.data) }), REQUEST_BUDGET / 2),
      200,
    );
  },
);
