import { createRoute } from "@hono/zod-openapi";
import { ExportRequest, ExportResult } from "../../../schemas/export.ts";
import { ValidateRequest, ValidateResult } from "../../../schemas/validation.ts";
import { exportModel } from "../../tools/export/export.ts";
import { validate } from "../../tools/validate/validate.ts";
import { body, inline, json, problems, router } from "./router.ts";

export const modelRoutes = router();

modelRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/validate",
    summary: "List every problem of a model and its data, without fitting",
    request: body(ValidateRequest),
    responses: { 200: json(ValidateResult, "What was found, also if the inputs are not valid"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(validate({ ...request, data: request.data && (await inline(c, request.data)) }), 200);
  },
);

modelRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/export",
    summary: "Write a model and its data for NONMEM",
    request: body(ExportRequest),
    responses: { 200: json(ExportResult, "A control stream and its data file"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(exportModel({ ...request, data: await inline(c, request.data) }), 200);
  },
);
