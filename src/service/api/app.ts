import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import { version } from "../../../package.json";
import { InputError } from "../../../schemas/input-error.ts";
import { type Problem, problem, problemOfInput, problemOfIssues } from "../../../schemas/problem.ts";
import { ProblemError } from "../../../schemas/problem-error.ts";
import { logFault } from "../jobs/log.ts";
import { access, meter, origins } from "./access.ts";
import { accountRoutes } from "./account-routes.ts";
import { analysisRoutes } from "./analysis-routes.ts";
import { jsonBody } from "./body.ts";
import { exchange } from "./exchange.ts";
import { jobRoutes } from "./job-routes.ts";
import { openApiDocument } from "./openapi.ts";
import { pageRoutes } from "./page-routes.ts";
import { reportRoutes } from "./report-routes.ts";
import { type Api, notFound, Refusal, route } from "./router.ts";
import { runRoutes } from "./run-routes.ts";
import { size } from "./size.ts";
import { studyRoutes } from "./study-routes.ts";

function problemOf(error: Error, request: string): Problem {
  if (error instanceof Refusal || error instanceof ProblemError) return error.problem;
  if (error instanceof InputError) return problemOfInput(error);
  if (error instanceof HTTPException && error.status === 400) return problem("invalid-json", error.message);
  if (error instanceof HTTPException && error.status === 415)
    return problem("wrong-media-type", "Send Content-Type: application/json");
  logFault(error, { request });
  return problem("internal", `The fault is ours, and has been logged as request ${request}`);
}

const health = route("GET /health", {
  operationId: "getHealth",
  summary: "See whether the service is ready",
  security: [],
  answer: [z.object({ status: z.literal("ok"), version: z.string() }), "It is"],
  async handle({ service }) {
    const fault = await service.fault();
    if (fault) throw new Refusal(fault);
    return { status: "ok" as const, version };
  },
});

export const app = new OpenAPIHono<Api>({
  defaultHook(result) {
    if (!result.success) throw new Refusal(problemOfIssues(result.error.issues));
  },
});

function wrongMethod(c: Context<Api>, allowed: string): never {
  c.header("allow", allowed);
  throw new Refusal(problem("wrong-method", `This route takes ${allowed}`));
}

app.use(exchange, origins);
app.use("/v1/*", access, size, jsonBody, meter);
// Their last words would otherwise be taken for ids.
for (const path of ["/v1/jobs/dry-run", "/v1/studies/plan"])
  app.use(path, async (c, next) => (c.req.method === "POST" ? next() : wrongMethod(c, "POST")));
for (const add of [
  analysisRoutes,
  accountRoutes,
  jobRoutes,
  runRoutes,
  reportRoutes,
  studyRoutes,
  pageRoutes,
  health,
].flat())
  add(app);

app.get("/openapi.json", (c) => c.json(openApiDocument(app)));

app.all("*", (c) => {
  const { method, path } = c.req;
  const takes = (other: string) => app.router.match(other, path)[0].some(([[, route]]) => route.method === other);
  const allowed = ["GET", "POST", "PATCH", "DELETE"].filter(takes).join(", ").replace("GET", "GET, HEAD");
  if (!allowed) notFound(`${method} ${path.slice(0, 200)}; see /openapi.json`);
  return wrongMethod(c, allowed);
});

app.onError((error, c) => {
  const document = problemOf(error, c.var.request);
  if (document.code === "unauthorized") c.header("www-authenticate", "Bearer");
  if (document.retryAfter) c.header("retry-after", String(document.retryAfter));
  return c.json(document, document.status as 500, { "content-type": "application/problem+json" });
});
