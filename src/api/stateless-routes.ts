import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { InlineData, StoredData } from "../../schemas/data.ts";
import { FitRequest, FitResult } from "../../schemas/fit.ts";
import { PredictRequest, PredictResult, SimulateRequest, SimulateResult } from "../../schemas/simulation.ts";
import { fit } from "../jobs/stateless.ts";
import { predict, simulate } from "../simulation/requests.ts";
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

// A file may also be sent as it is, which the JSON validator below would refuse.
statelessRoutes.post("/v1/datasets", async (c, next) => {
  if (!c.req.header("content-type")?.startsWith("text/")) return next();
  return c.json({ id: await c.env.service.putDataset({ text: await c.req.text() }) }, 201);
});

statelessRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/datasets",
    summary: "Store a data set for later requests",
    request: {
      body: {
        required: true,
        content: { "application/json": { schema: InlineData }, "text/csv": { schema: z.string() } },
      },
    },
    responses: { 201: json(StoredData, "What to send as `data`"), ...problems },
  }),
  async (c) => c.json({ id: await c.env.service.putDataset(c.req.valid("json") as InlineData) }, 201),
);
