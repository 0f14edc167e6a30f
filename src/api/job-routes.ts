import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import { SubsetResult } from "../../schemas/frem.ts";
import { JobRequest, JobResult, JobStatus } from "../../schemas/job.ts";
import { problem } from "../../schemas/problem.ts";
import { studyJob } from "../jobs/kinds/study.ts";
import type { JobSpec } from "../jobs/spec.ts";
import { subsetOf } from "../selection/frem/subsets.ts";
import { type Api, body, inline, json, notFound, problems, Refusal, router } from "./router.ts";

export const jobRoutes = router();

export const params = z.object({ id: z.string().max(100) });

async function specOf(c: Context<Api>, request: JobRequest): Promise<JobSpec> {
  if (request.kind !== "study") return { ...request, data: await inline(c, request.data) };
  const { kind: _, chunkSize, ...study } = request;
  return studyJob(study, chunkSize);
}

async function resultOf({ env }: Context<Api>, id: string): Promise<string> {
  const result = await env.service.jobResult(id);
  if (result) return result;
  const status = (await env.service.jobStatus(id)) ?? notFound("job with this id");
  throw new Refusal(
    problem("no-result", `The job is ${status.state}${status.problem ? `. ${status.problem.detail}` : ""}`),
  );
}

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs",
    summary: "Start a fit, scm, frem or study",
    request: body(JobRequest),
    responses: { 202: json(JobStatus, "The job, whose inputs have been checked"), ...problems },
  }),
  async (c) => {
    const created = await c.env.service.createJob(await specOf(c, c.req.valid("json")));
    if ("code" in created) throw new Refusal(created);
    return c.json(created, 202, { location: `/v1/jobs/${created.id}` });
  },
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}",
    summary: "See how far a job has come",
    request: { params },
    responses: { 200: json(JobStatus, "The job"), ...problems },
  }),
  async (c) => c.json((await c.env.service.jobStatus(c.req.param("id"))) ?? notFound("job with this id"), 200),
);

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs/{id}/cancel",
    summary: "Stop a job that has not ended",
    request: { params },
    responses: { 200: json(JobStatus, "The job"), ...problems },
  }),
  async (c) => c.json((await c.env.service.cancelJob(c.req.param("id"))) ?? notFound("job with this id"), 200),
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/result",
    summary: "Get a finished job's result",
    request: { params },
    responses: { 200: json(JobResult, "The result of the job's kind"), ...problems },
  }),
  // The result is stored as JSON, and goes out without being parsed.
  async (c) => c.body(await resultOf(c, c.req.param("id")), 200, { "content-type": "application/json" }) as never,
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
    const result: JobResult = JSON.parse(await resultOf(c, c.req.param("id")));
    if (!("variables" in result)) notFound("frem job with this id");
    return c.json(
      subsetOf(
        result,
        c.req
          .valid("query")
          .covariates.split(/[\s,]+/)
          .filter(Boolean),
      ),
      200,
    );
  },
);
