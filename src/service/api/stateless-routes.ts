import { createRoute } from "@hono/zod-openapi";
import { FitRequest, FitResult } from "../../../schemas/fit.ts";
import { PredictRequest, PredictResult, SimulateRequest, SimulateResult } from "../../../schemas/simulation.ts";
import { predict, simulate } from "../../tools/simulate/simulate.ts";
import { fit } from "../jobs/stateless.ts";
import { body, inline, json, problems, router } from "./router.ts";

export const statelessRoutes = router();

statelessRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/fit",
    summary: "Fit one model",
    request: body(FitRequest),
    responses: { 200: json(FitResult, "The fit. See `status` before the estimates."), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(fit({ ...request, data: await inline(c, request.data) }), 200);
  },
);

statelessRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/predict",
    summary: "Predict for the typical subject",
    request: body(PredictRequest),
    responses: { 200: json(PredictResult, "One prediction per record"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(predict({ ...request, data: await inline(c, request.data) }), 200);
  },
);

statelessRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/simulate",
    summary: "Simulate one data set",
    request: body(SimulateRequest),
    responses: { 200: json(SimulateResult, "The simulated observations"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(simulate({ ...request, data: request.data && (await inline(c, request.data)) }), 200);
  },
);
