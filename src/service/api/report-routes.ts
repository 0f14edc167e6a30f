import * as z from "zod";
import { isOver, type JobStatus } from "../../../schemas/job.ts";
import { DataReport, DataReportRequest, Report, Units } from "../../../schemas/report.ts";
import { POLICY } from "../../reports/document.tsx";
import { unfinishedReport } from "../../reports/report.ts";
import { REPORT_FORMS, type ReportForm } from "../jobs/answers.ts";
import { noJob } from "./job-routes.ts";
import { type Call, respond, route } from "./router.ts";
import { inline } from "./stored-inputs.ts";

const query = z.object({ units: Units });

function headersOf({ kind, id }: JobStatus, form: ReportForm): Record<string, string> {
  const named = (how: string) => ({
    "content-disposition": `${how}; filename="covarium-${kind}-${id.slice(0, 8)}.${form}"`,
  });
  if (form === "json") return {};
  if (form === "zip") return { "content-type": "application/zip", ...named("attachment") };
  return { "content-type": "text/html; charset=UTF-8", "content-security-policy": POLICY, ...named("inline") };
}

const report = (form: ReportForm) => async (call: Call<unknown, { units: Units }>) => {
  const { service, id } = call;
  const job = (await service.jobStatus(id)) ?? noJob();
  const headers = headersOf(job, form);
  if (job.state === "done") {
    const { isMemoryLimited } = call.c.env;
    const units = { ...Units.parse(job.units), ...call.query.units };
    return respond(
      call,
      await service.answer("jobReport", async () => ({ job, units, form, isMemoryLimited }), id),
      headers,
    );
  }
  // This evaluates no model. A running job is asked often, and its data may be large.
  const spec = isOver(job) ? ((await service.jobSpec(id)) ?? noJob()) : undefined;
  const bundle = unfinishedReport(job, JSON.parse((await service.jobText(id, "partial")) ?? "{}"), spec);
  return respond(call, { body: REPORT_FORMS[form](bundle), work: 0 }, headers);
};

export const reportRoutes = [
  route("GET /v1/jobs/{id}/report", {
    operationId: "getJobReport",
    summary: "Get a job's report, as one printable file",
    query,
    answer: ["text/html", "The report, or as much as is known of a job that is not done"],
    handle: report("html"),
  }),
  route("GET /v1/jobs/{id}/report.json", {
    operationId: "getJobReportData",
    summary: "Get the report's tables and the series of its figures",
    query,
    answer: [Report, "The report, as data"],
    handle: report("json"),
  }),
  route("GET /v1/jobs/{id}/report.zip", {
    operationId: "getJobArchive",
    summary: "Get the report with the request, result, CSV tables, SVG figures and NONMEM export",
    query,
    answer: ["application/zip", "The archive"],
    handle: report("zip"),
  }),
  route("POST /v1/report", {
    operationId: "reportData",
    summary: "Get a report's sections on the data and covariates, before any job",
    body: DataReportRequest,
    query,
    answer: [DataReport, "Tables and figures"],
    async handle({ c, service, body, query: { units } }) {
      const inputOf = async () => ({ request: await inline(service, body), units });
      return respond({ c }, await service.answer("dataReport", inputOf));
    },
  }),
];
