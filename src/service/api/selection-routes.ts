import { createRoute } from "@hono/zod-openapi";
import { CovariateSummary, CovariateSummaryRequest } from "../../../schemas/covariates.ts";
import { covariateSummary } from "../../tools/covariates/summary.ts";
import { body, inline, json, problems, router } from "./router.ts";

export const selectionRoutes = router();

selectionRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/covariates",
    summary: "Summarise covariates before a search",
    request: body(CovariateSummaryRequest),
    responses: { 200: json(CovariateSummary, "Their spread, rare levels, correlations and eigenvalues"), ...problems },
  }),
  async (c) => {
    const request = c.req.valid("json");
    return c.json(covariateSummary({ ...request, data: await inline(c, request.data) }), 200);
  },
);
