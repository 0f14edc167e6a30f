import { createRoute } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import { version } from "../../package.json";
import { InputError } from "../../schemas/input-error.ts";
import { type Problem, problem, problemOfInput } from "../../schemas/problem.ts";
import { evaluationRoutes } from "./evaluation-routes.ts";
import { jobRoutes } from "./job-routes.ts";
import { access, keepAlive, size } from "./middleware.ts";
import { modelRoutes } from "./model-routes.ts";
import { pageRoutes } from "./page-routes.ts";
import { reportRoutes } from "./report-routes.ts";
import { json, notFound, Refusal, router } from "./router.ts";
import { selectionRoutes } from "./selection-routes.ts";
import { statelessRoutes } from "./stateless-routes.ts";
import { studyRoutes } from "./study-routes.ts";

function problemOf(error: Error): Problem {
  if (error instanceof Refusal) return error.problem;
  if (error instanceof InputError) return problemOfInput(error);
  if (error instanceof HTTPException && error.status === 400) return problem("invalid-json", error.message);
  if (error instanceof HTTPException && error.status === 415)
    return problem("wrong-media-type", "Send Content-Type: application/json");
  console.error(error);
  return problem("internal", "The fault is ours, and has been logged");
}

export const app = router();

app.use("/v1/*", access, size, keepAlive);
for (const routes of [
  statelessRoutes,
  modelRoutes,
  selectionRoutes,
  evaluationRoutes,
  jobRoutes,
  reportRoutes,
  studyRoutes,
  pageRoutes,
])
  app.route("/", routes);

app.openapi(
  createRoute({
    method: "get",
    path: "/health",
    summary: "See whether the service is ready",
    security: [],
    responses: { 200: json(z.object({ status: z.literal("ok"), version: z.string() }), "It is") },
  }),
  (c) => c.json({ status: "ok" as const, version }, 200),
);

app.openAPIRegistry.registerComponent("securitySchemes", "key", { type: "http", scheme: "bearer" });
app.doc31("/openapi.json", {
  openapi: "3.1.0",
  info: {
    title: "Covarium",
    version,
    description: "Population pharmacokinetic estimation and covariate selection",
    license: { name: "MIT" },
  },
  security: [{ key: [] }],
});

app.all("*", (c) => notFound(`${c.req.method} ${c.req.path.slice(0, 200)}; see /openapi.json`));

app.onError((error) => {
  const document = problemOf(error);
  const challenge = document.code === "unauthorized" ? { "www-authenticate": "Bearer" } : undefined;
  return Response.json(document, {
    status: document.status,
    headers: { "content-type": "application/problem+json", ...challenge },
  });
});
