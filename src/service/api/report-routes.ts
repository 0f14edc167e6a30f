import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import { isOver } from "../../../schemas/job.ts";
import { DataReport, DataReportRequest, Report, Units } from "../../../schemas/report.ts";
import { archiveOf } from "../../reports/archive.ts";
import { htmlOf, POLICY } from "../../reports/document.tsx";
import { Inputs } from "../../reports/inputs.ts";
import { finishedReport, type ReportBundle, shortened, unfinishedReport } from "../../reports/report.ts";
import { type Api, body, inline, json, notFound, params, problems, router } from "./router.ts";

export const reportRoutes = router();

const request = { params, query: z.object({ units: Units }) };

async function bundleOf({ env: { service } }: Context<Api>, id: string, units: Units): Promise<ReportBundle> {
  const job = (await service.jobStatus(id)) ?? notFound("job with this id");
  // A running job is asked often, and its data may be large.
  const spec = isOver(job) ? ((await service.jobSpec(id)) ?? notFound("job with this id")) : undefined;
  if (job.state !== "done" || !spec)
    return unfinishedReport(job, JSON.parse((await service.jobPartial(id)) ?? "{}"), spec);
  return finishedReport(job, spec, JSON.parse((await service.jobResult(id)) ?? notFound("job with this id")), units);
}

const file = (type: string, description: string) => ({
  description,
  content: { [type]: { schema: z.string().meta(type === "text/html" ? {} : { format: "binary" }) } },
});

const named = (disposition: string, { report: { job } }: ReportBundle, extension: string) => ({
  "content-disposition": `${disposition}; filename="covarium-${job.kind}-${job.id.slice(0, 8)}.${extension}"`,
});

reportRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/report",
    summary: "Get a job's report, as one printable file",
    request,
    responses: { 200: file("text/html", "The report, or as much as is known of a job that is not done"), ...problems },
  }),
  async (c) => {
    const bundle = await bundleOf(c, c.req.param("id"), c.req.valid("query").units);
    const headers = { "content-security-policy": POLICY, ...named("inline", bundle, "html") };
    return c.html(htmlOf(shortened(bundle.report)), 200, headers) as never;
  },
);

reportRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/report.json",
    summary: "Get the report's tables and the series of its figures",
    request,
    responses: { 200: json(Report, "The report, as data"), ...problems },
  }),
  async (c) => c.json(shortened((await bundleOf(c, c.req.param("id"), c.req.valid("query").units)).report), 200),
);

reportRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/report.zip",
    summary: "Get the report with the request, result, CSV tables, SVG figures and NONMEM export",
    request,
    responses: { 200: file("application/zip", "The archive"), ...problems },
  }),
  async (c) => {
    const bundle = await bundleOf(c, c.req.param("id"), c.req.valid("query").units);
    const headers = { "content-type": "application/zip", ...named("attachment", bundle, "zip") };
    const { id, state } = bundle.report.job;
    const result = state === "done" ? await c.env.service.jobBody(id, "result") : undefined;
    return c.body(archiveOf(bundle, new Response(result).body), 200, headers) as never;
  },
);

reportRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/report",
    summary: "Get a report's sections on the data and covariates, before any job",
    request: { ...body(DataReportRequest), query: request.query },
    responses: { 200: json(DataReport, "Tables and figures"), ...problems },
  }),
  async (c) => {
    const { model, data } = c.req.valid("json");
    const inputs = new Inputs({ model, data: await inline(c, data) }, c.req.valid("query").units);
    return c.json({ headline: [], warnings: inputs.analysis.warnings, sections: inputs.sections() }, 200);
  },
);
