import * as z from "zod";
import { isOver } from "../../../schemas/job.ts";
import { DataReport, DataReportRequest, Report, Units } from "../../../schemas/report.ts";
import { archiveOf } from "../../reports/archive.ts";
import { htmlOf, POLICY } from "../../reports/document.tsx";
import { Inputs } from "../../reports/inputs.ts";
import { finishedReport, type ReportBundle, shortened, unfinishedReport } from "../../reports/report.ts";
import { noJob } from "./job-routes.ts";
import { type Call, route } from "./router.ts";
import { inline } from "./stored-inputs.ts";

const query = z.object({ units: Units });

async function bundleOf({ service, id, query }: Call<unknown, { units: Units }>): Promise<ReportBundle> {
  const job = (await service.jobStatus(id)) ?? noJob();
  // A running job is asked often, and its data may be large.
  const spec = isOver(job) ? ((await service.jobSpec(id)) ?? noJob()) : undefined;
  if (job.state !== "done" || !spec)
    return unfinishedReport(job, JSON.parse((await service.jobText(id, "partial")) ?? "{}"), spec);
  const units = { ...Units.parse(job.units), ...query.units };
  return finishedReport(job, spec, JSON.parse((await service.jobText(id, "result")) ?? noJob()), units);
}

const named = (disposition: string, { report: { job } }: ReportBundle, extension: string) => ({
  "content-disposition": `${disposition}; filename="covarium-${job.kind}-${job.id.slice(0, 8)}.${extension}"`,
});

export const reportRoutes = [
  route("GET /v1/jobs/{id}/report", {
    operationId: "getJobReport",
    summary: "Get a job's report, as one printable file",
    query,
    answer: ["text/html", "The report, or as much as is known of a job that is not done"],
    async handle(call) {
      const bundle = await bundleOf(call);
      const headers = { "content-security-policy": POLICY, ...named("inline", bundle, "html") };
      return call.c.html(htmlOf(shortened(bundle.report)), 200, headers);
    },
  }),
  route("GET /v1/jobs/{id}/report.json", {
    operationId: "getJobReportData",
    summary: "Get the report's tables and the series of its figures",
    query,
    answer: [Report, "The report, as data"],
    handle: async (call) => shortened((await bundleOf(call)).report),
  }),
  route("GET /v1/jobs/{id}/report.zip", {
    operationId: "getJobArchive",
    summary: "Get the report with the request, result, CSV tables, SVG figures and NONMEM export",
    query,
    answer: ["application/zip", "The archive"],
    async handle(call) {
      const bundle = await bundleOf(call);
      const headers = { "content-type": "application/zip", ...named("attachment", bundle, "zip") };
      const result = bundle.report.job.state === "done" ? await call.service.jobBody(call.id, "result") : undefined;
      return call.c.body(archiveOf(bundle, new Response(result).body), 200, headers);
    },
  }),
  route("POST /v1/report", {
    operationId: "reportData",
    summary: "Get a report's sections on the data and covariates, before any job",
    body: DataReportRequest,
    query,
    answer: [DataReport, "Tables and figures"],
    async handle({ service, body, query }) {
      const inputs = new Inputs(await inline(service, body), query.units);
      return { headline: [], warnings: inputs.analysis.warnings, sections: inputs.sections() };
    },
  }),
];
