import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import * as z from "zod";
import { SubsetResult } from "../../../schemas/frem.ts";
import { isOver, JobForecast, JobList, JobPartial, JobRequest, JobResult, JobStatus } from "../../../schemas/job.ts";
import { problem } from "../../../schemas/problem.ts";
import { subsetOf } from "../../tools/frem/subsets.ts";
import type { JobSpec } from "../../tools/index.ts";
import { sendEvents } from "./job-events.ts";
import {
  type Api,
  body,
  deleted,
  inline,
  json,
  notFound,
  paging,
  params,
  problems,
  Refusal,
  router,
  studyOf,
} from "./router.ts";

export const jobRoutes = router();

const MAX_WAIT_SECONDS = 60;
const JSON_TYPE = { "content-type": "application/json" };

const headers = z.object({
  prefer: z.string().optional().describe(`\`wait=SECONDS\` waits up to ${MAX_WAIT_SECONDS} s for the job to end.`),
});

/** RFC 7240. */
function waitOf({ req }: Context<Api>): number {
  const seconds = req.header("prefer")?.match(/(?:^|,)\s*wait\s*=\s*"?(\d+)/i)?.[1];
  return Math.min(Number(seconds ?? 0), MAX_WAIT_SECONDS);
}

const noJob = (): never => notFound("job with this id");

async function specOf(c: Context<Api>, request: JobRequest): Promise<JobSpec> {
  if (request.kind !== "study") return { ...request, data: await inline(c, request.data) };
  const { kind: _, chunkSize, ...study } = request;
  return studyOf(c, study, chunkSize);
}

async function requireDone(c: Context<Api>, id: string): Promise<void> {
  const status = (await c.env.service.jobStatus(id, waitOf(c))) ?? noJob();
  if (status.state === "done") return;
  throw new Refusal(
    problem("no-result", `The job is ${status.state}${status.problem ? `. ${status.problem.detail}` : ""}`),
  );
}

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs",
    summary: "Start a job",
    request: {
      ...body(JobRequest),
      query: z.object({ label: z.string().max(200).optional().describe("Shown in the job's status.") }),
      headers: headers.extend({
        "idempotency-key": z.string().min(1).max(255).optional().describe("The same key gives the same job."),
      }),
    },
    responses: {
      200: json(JobStatus, "The job, which has ended"),
      202: json(JobStatus, "The job, whose inputs have been checked"),
      ...problems,
    },
  }),
  async (c) => {
    const { service } = c.env;
    const options = { ...c.req.valid("query"), idempotencyKey: c.req.valid("header")["idempotency-key"] };
    const created = await service.createJob(await specOf(c, c.req.valid("json")), options);
    if ("code" in created) throw new Refusal(created);
    const location = { location: `/v1/jobs/${created.id}` };
    if (!waitOf(c)) return c.json(created, 202, location);
    const status = (await service.jobStatus(created.id, waitOf(c))) ?? noJob();
    return c.json(status, isOver(status) ? 200 : 202, location);
  },
);

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs/dry-run",
    summary: "Check a job, and estimate its fits and CPU time",
    request: body(JobRequest),
    responses: { 200: json(JobForecast, "What the job would take. Nothing is stored."), ...problems },
  }),
  async (c) => {
    const forecast = await c.env.service.forecast(await specOf(c, c.req.valid("json")));
    if ("code" in forecast) throw new Refusal(forecast);
    return c.json(forecast, 200);
  },
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs",
    summary: "List your jobs",
    request: { query: paging.extend({ kind: JobStatus.shape.kind.optional() }) },
    responses: { 200: json(JobList, "The newest first"), ...problems },
  }),
  async (c) => {
    const { kind, ...page } = c.req.valid("query");
    return c.json(await c.env.service.listJobs(page, kind), 200);
  },
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}",
    summary: "See how far a job has come",
    request: { params, headers },
    responses: { 200: json(JobStatus, "The job"), ...problems },
  }),
  async (c) => c.json((await c.env.service.jobStatus(c.req.param("id"), waitOf(c))) ?? noJob(), 200),
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/events",
    summary: "Follow a job until it ends",
    request: { params },
    responses: {
      200: {
        description: "Server-sent events: `status` holds a JobStatus, and `partial` a JobPartial",
        content: { "text/event-stream": { schema: z.string() } },
      },
      ...problems,
    },
  }),
  async (c) => {
    const { service } = c.env;
    const status = (await service.jobStatus(c.req.param("id"))) ?? noJob();
    // A stream that breaks just ends, and its client connects again.
    return streamSSE(c, (stream) => sendEvents(stream, service, status).catch(() => undefined)) as never;
  },
);

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs/{id}/cancel",
    summary: "Stop a job that has not ended",
    request: { params },
    responses: { 200: json(JobStatus, "The job"), ...problems },
  }),
  async (c) => c.json((await c.env.service.cancelJob(c.req.param("id"))) ?? noJob(), 200),
);

jobRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/jobs/{id}",
    summary: "Stop a job, and delete it with its data and results",
    request: { params },
    responses: deleted,
  }),
  async (c) => ((await c.env.service.deleteJob(c.req.param("id"))) ? c.body(null, 204) : noJob()),
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/request",
    summary: "Get the request that would run a job again",
    request: { params },
    responses: { 200: json(JobRequest, "With its data inline, and defaults and presets filled in"), ...problems },
  }),
  async (c) => {
    const spec = (await c.env.service.jobSpec(c.req.param("id"))) ?? noJob();
    return c.json(
      spec.kind === "study" ? { kind: spec.kind, ...spec.study, chunkSize: spec.chunkSize } : spec,
      200,
    ) as never;
  },
);

// Results are stored as JSON, and go out without being parsed.
jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/partial",
    summary: "Get what is known of a job's result so far",
    request: { params },
    responses: { 200: json(JobPartial, "A search's steps, or a study's metrics"), ...problems },
  }),
  async (c) => c.body((await c.env.service.jobBody(c.req.param("id"), "partial")) ?? noJob(), 200, JSON_TYPE) as never,
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/result",
    summary: "Get a finished job's result",
    request: { params, headers },
    responses: { 200: json(JobResult, "The result of the job's kind"), ...problems },
  }),
  async (c) => {
    const id = c.req.param("id");
    await requireDone(c, id);
    return c.body((await c.env.service.jobBody(id, "result")) ?? noJob(), 200, JSON_TYPE) as never;
  },
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/coefficients",
    summary: "Get a frem job's coefficients for a subset of its covariates",
    request: {
      params,
      query: z.object({ covariates: z.string().max(2000).toUpperCase().describe("Separated by commas.") }),
    },
    responses: { 200: json(SubsetResult, "The fixed-effects model with these covariates"), ...problems },
  }),
  async (c) => {
    const id = c.req.param("id");
    await requireDone(c, id);
    const result: JobResult = JSON.parse((await c.env.service.jobResult(id)) ?? noJob());
    if (!("variables" in result)) notFound("frem job with this id");
    const { covariates } = c.req.valid("query");
    return c.json(subsetOf(result, covariates.split(/[\s,]+/).filter(Boolean)), 200);
  },
);
