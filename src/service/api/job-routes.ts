import { streamSSE } from "hono/streaming";
import * as z from "zod";
import { SubsetResult } from "../../../schemas/frem.ts";
import {
  isOver,
  JobForecast,
  JobList,
  JobPartial,
  JobRequest,
  JobResult,
  JobStatus,
  labelOf,
} from "../../../schemas/job.ts";
import { problem } from "../../../schemas/problem.ts";
import { subsetOf } from "../../tools/frem/subsets.ts";
import { requestOf, specOf } from "../../tools/request.ts";
import { sendEvents } from "./job-events.ts";
import { lineageOf } from "./lineage.ts";
import { type Call, idempotency, notFound, paging, Refusal, route } from "./router.ts";
import { inline } from "./stored-inputs.ts";

const MAX_WAIT_SECONDS = 60;

const headers = z.object({
  prefer: z.string().optional().describe(`\`wait=SECONDS\` waits up to ${MAX_WAIT_SECONDS} s for the job to end.`),
});

/** RFC 7240. */
function waitOf({ req }: Call["c"]): number {
  const seconds = req.header("prefer")?.match(/(?:^|,)\s*wait\s*=\s*"?(\d+)/i)?.[1];
  return Math.min(Number(seconds ?? 0), MAX_WAIT_SECONDS);
}

export const noJob = (): never => notFound("job with this id");

const jobOf = async ({ service, body }: Call<JobRequest>) => specOf(await inline(service, body, []));

async function requireDone({ c, service, id }: Call): Promise<void> {
  const status = (await service.jobStatus(id, waitOf(c))) ?? noJob();
  if (status.state === "done") return;
  throw new Refusal(
    problem("no-result", `The job is ${status.state}${status.problem ? `. ${status.problem.detail}` : ""}`),
  );
}

/** Results are stored as JSON, and go out without being parsed. */
const storedJson = async ({ c, service, id }: Call, part: "result" | "partial") =>
  c.body((await service.jobBody(id, part)) ?? noJob(), 200, { "content-type": "application/json" });

export const jobRoutes = [
  route("POST /v1/jobs", {
    operationId: "createJob",
    summary: "Start a job",
    body: JobRequest,
    query: z.object({
      label: z.string().max(200).optional().describe("Better sent in the body, since proxies log URLs."),
      parent: z.string().max(100).optional().describe("The job that it follows from. Default: that of `fit`."),
    }),
    headers: headers.extend(idempotency.shape),
    answer: [JobStatus, "The job, whose inputs have been checked. The status is 200 if it has ended."],
    statuses: [202, 200],
    async handle(call) {
      const { c, service, query } = call;
      const idempotencyKey = c.req.header("idempotency-key");
      const spec = await jobOf(call);
      const lineage = await lineageOf(call, spec, query.parent);
      const created = await service.createJob(spec, {
        label: labelOf(call.body) ?? query.label,
        lineage,
        idempotencyKey,
      });
      if ("code" in created) throw new Refusal(created);
      c.header("location", `/v1/jobs/${created.id}`);
      if (!waitOf(c)) return created;
      const status = (await service.jobStatus(created.id, waitOf(c))) ?? noJob();
      return c.json(status, isOver(status) ? 200 : 202);
    },
  }),
  route("POST /v1/jobs/dry-run", {
    operationId: "forecastJob",
    summary: "Check a job, and estimate its fits and CPU time",
    body: JobRequest,
    answer: [JobForecast, "What the job would take. Nothing is stored."],
    async handle(call) {
      const forecast = await call.service.forecast(await jobOf(call));
      if ("code" in forecast) throw new Refusal(forecast);
      return forecast;
    },
  }),
  route("GET /v1/jobs", {
    operationId: "listJobs",
    summary: "List your jobs",
    query: paging.extend({ kind: JobStatus.shape.kind.optional() }),
    answer: [JobList, "The newest first"],
    handle: ({ service, query: { kind, ...page } }) => service.listJobs(page, kind),
  }),
  route("GET /v1/jobs/{id}", {
    operationId: "getJob",
    summary: "See how far a job has come",
    headers,
    answer: [JobStatus, "The job"],
    handle: async ({ c, service, id }) => (await service.jobStatus(id, waitOf(c))) ?? noJob(),
  }),
  route("GET /v1/jobs/{id}/events", {
    operationId: "followJob",
    summary: "Follow a job until it ends",
    answer: ["text/event-stream", "Server-sent events: `status` holds a JobStatus, and `partial` a JobPartial"],
    async handle({ c, service, id }) {
      const status = (await service.jobStatus(id)) ?? noJob();
      // A stream that breaks just ends, and its client connects again.
      return streamSSE(c, (stream) => sendEvents(stream, service, status).catch(() => undefined));
    },
  }),
  route("POST /v1/jobs/{id}/cancel", {
    operationId: "cancelJob",
    summary: "Stop a job that has not ended",
    answer: [JobStatus, "The job"],
    handle: async ({ service, id }) => (await service.cancelJob(id)) ?? noJob(),
  }),
  route("DELETE /v1/jobs/{id}", {
    operationId: "deleteJob",
    summary: "Stop a job, and delete it with its data and results",
    handle: async ({ service, id }) => (await service.deleteJob(id)) || noJob(),
  }),
  route("GET /v1/jobs/{id}/request", {
    operationId: "getJobRequest",
    summary: "Get the request that would run a job again",
    answer: [JobRequest, "With its data inline, and defaults and presets filled in"],
    handle: async ({ c, service, id }) => c.json<object>(requestOf((await service.jobSpec(id)) ?? noJob())),
  }),
  route("GET /v1/jobs/{id}/partial", {
    operationId: "getJobPartial",
    summary: "Get what is known of a job's result so far",
    answer: [JobPartial, "A search's steps, or a study's metrics"],
    handle: (call) => storedJson(call, "partial"),
  }),
  route("GET /v1/jobs/{id}/result", {
    operationId: "getJobResult",
    summary: "Get a finished job's result",
    headers,
    answer: [JobResult, "The result of the job's kind"],
    handle: (call) => requireDone(call).then(() => storedJson(call, "result")),
  }),
  route("GET /v1/jobs/{id}/coefficients", {
    operationId: "getJobCoefficients",
    summary: "Get a frem job's coefficients for a subset of its covariates",
    query: z.object({ covariates: z.string().max(2000).toUpperCase().describe("Separated by commas.") }),
    answer: [SubsetResult, "The fixed-effects model with these covariates"],
    async handle(call) {
      await requireDone(call);
      const result: JobResult = JSON.parse((await call.service.jobText(call.id, "result")) ?? noJob());
      if (!("variables" in result)) notFound("frem job with this id");
      return subsetOf(result, call.query.covariates.split(/[\s,]+/).filter(Boolean));
    },
  }),
];
