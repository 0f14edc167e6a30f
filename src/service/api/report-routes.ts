import * as z from "zod";
import { refuse } from "../../../schemas/input-error.ts";
import { isOver } from "../../../schemas/job.ts";
import { CombinedReport, DataReport, DataReportRequest, MAX_COMBINED, Report, Units } from "../../../schemas/report.ts";
import { combinedReport } from "../../reports/combined.ts";
import { POLICY } from "../../reports/document.tsx";
import { unfinishedReport } from "../../reports/report.ts";
import { REPORT_FORMS, type ReportForm } from "../jobs/answers.ts";
import { noJob } from "./job-routes.ts";
import { type Call, respond, route } from "./router.ts";
import { inline } from "./stored-inputs.ts";

const query = z.object({ units: Units });

function headersOf(name: string, form: ReportForm): Record<string, string> {
  const named = (how: string) => ({
    "content-disposition": `${how}; filename="covarium-${name}.${form}"`,
  });
  if (form === "json") return {};
  if (form === "zip") return { "content-type": "application/zip", ...named("attachment") };
  return { "content-type": "text/html; charset=UTF-8", "content-security-policy": POLICY, ...named("inline") };
}

const report = (form: ReportForm) => async (call: Call<unknown, { units: Units }>) => {
  const { service, id } = call;
  const job = (await service.jobStatus(id)) ?? noJob();
  const headers = headersOf(`${job.kind}-${job.id.slice(0, 8)}`, form);
  if (job.state === "done") {
    const { isMemoryLimited } = call.c.env;
    const units = { ...Units.parse(job.units), ...call.query.units };
    return respond(
      call,
      await service.answer("jobReport", async () => ({ job, units, form, isMemoryLimited }), { jobId: id }),
      headers,
    );
  }
  // This evaluates no model. A running job is asked often, and its data may be large.
  const spec = isOver(job) ? ((await service.jobSpec(id)) ?? noJob()) : undefined;
  const bundle = unfinishedReport(job, JSON.parse((await service.jobText(id, "partial")) ?? "{}"), spec);
  return respond(call, { body: REPORT_FORMS[form](bundle), work: 0 }, headers);
};

const chosen = query.extend({
  jobs: z
    .string()
    .regex(new RegExp(`^\\w{1,100}(,\\w{1,100}){0,${MAX_COMBINED - 1}}$`), `Expected up to ${MAX_COMBINED} ids of jobs`)
    .describe("Ids of finished jobs, between commas, in the report's order."),
});

/** Each job's own report is small, so no two jobs' data are ever held at once. */
const combined = (form: ReportForm) => async (call: Call<unknown, z.infer<typeof chosen>>) => {
  const reports: Report[] = [];
  for (const id of new Set(call.query.jobs.split(","))) {
    const { state } = (await call.service.jobStatus(id)) ?? noJob();
    if (state !== "done") refuse("/jobs", `The job ${id} is ${state}. Choose jobs that are done`);
    reports.push(await (await report("json")({ ...call, id })).json());
  }
  const body = REPORT_FORMS[form]({ report: combinedReport(reports) });
  return respond(call, { body, work: 0 }, headersOf("report", form));
};

export const reportRoutes = [
  route("GET /v1/runs/report", {
    operationId: "getCombinedReport",
    summary: "Get one report of several jobs, as a printable file",
    query: chosen,
    answer: ["text/html", "The runs side by side, the data, and each run's sections"],
    handle: combined("html"),
  }),
  route("GET /v1/runs/report.json", {
    operationId: "getCombinedReportData",
    summary: "Get the tables and series of several jobs' report",
    query: chosen,
    answer: [CombinedReport, "The report, as data"],
    handle: combined("json"),
  }),
  route("GET /v1/runs/report.zip", {
    operationId: "getCombinedArchive",
    summary: "Get several jobs' report with its CSV tables and SVG figures",
    query: chosen,
    answer: ["application/zip", "The archive"],
    handle: combined("zip"),
  }),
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
  route("GET /v1/jobs/{id}/simulations.csv", {
    operationId: "downloadSimulations",
    summary: "Download the data sets that a vpc job has simulated",
    query: z.object({
      first: z.coerce.number().int().min(0).default(0),
      count: z.coerce.number().int().min(1).optional().describe("Default: all from `first` on."),
    }),
    answer: ["text/csv", "The data's records with a simulated DV, once for each value of REP"],
    async handle(call) {
      const { state } = (await call.service.jobStatus(call.id)) ?? noJob();
      if (state !== "done") refuse("", `This job is ${state}, so it has no simulations`);
      return respond(call, await call.service.answer("simulations", async () => call.query, { jobId: call.id }), {
        "content-type": "text/csv; charset=utf-8",
        "content-disposition": 'attachment; filename="simulations.csv"',
      });
    },
  }),
  route("POST /v1/report", {
    operationId: "reportData",
    summary: "Get a report's sections on the data and covariates, before any job",
    body: DataReportRequest,
    query,
    answer: [DataReport, "Tables and figures"],
    async handle({ c, service, body, query: { units } }) {
      const inputOf = async () => ({ request: await inline(service, body, ["data"]), units });
      return respond({ c }, await service.answer("dataReport", inputOf));
    },
  }),
];
