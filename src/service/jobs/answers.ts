// All work that is answered within its request, by name. A question is plain data, so any process can answer it.

import { InputError } from "../../../schemas/input-error.ts";
import type { JobResult, JobStatus } from "../../../schemas/job.ts";
import { type Problem, problemOfInput } from "../../../schemas/problem.ts";
import type { Units } from "../../../schemas/report.ts";
import { OutOfWork, withCeiling, workDone } from "../../numerics/meter.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import { archiveOf } from "../../reports/archive.ts";
import { dataReport } from "../../reports/data-report.ts";
import { htmlOf } from "../../reports/document.tsx";
import type { Bundle } from "../../reports/files.ts";
import { finishedReport, shortened } from "../../reports/report.ts";
import { heldAtOnce, type Part, simulationsCsv, vpcSimulations } from "../../reports/simulations.ts";
import { covariateSummary } from "../../tools/covariates/summary.ts";
import { exportModel } from "../../tools/export/export.ts";
import { openExposure } from "../../tools/exposure/exposure.ts";
import { estimateIndividual } from "../../tools/exposure/individual.ts";
import type { JobSpec } from "../../tools/index.ts";
import { outputFiles } from "../../tools/outputs/request.ts";
import { predict, simulate } from "../../tools/simulate/simulate.ts";
import { validate } from "../../tools/validate/validate.ts";
import { jsonOf } from "../../workflow/answer.ts";
import { REQUEST_BUDGET, REQUEST_CEILING, SLICE_BUDGET } from "../../workflow/budgets.ts";
import { runWithin } from "../../workflow/local.ts";
import { isLong, jsonParts } from "./json-parts.ts";
import { isTooLongForTables } from "./memory.ts";
import { fit, replicate, studyPlan } from "./stateless.ts";
import { streamOf } from "./text-stream.ts";

export type Body = string | ReadableStream<Uint8Array>;

/** The forms in which a report is sent. */
export const REPORT_FORMS = {
  html: ({ report }: Bundle) => htmlOf(shortened(report)),
  json: ({ report }: Bundle) => jsonOf(shortened(report)),
  zip: (bundle: Bundle, result?: JobResult) => archiveOf(bundle, result ? streamOf(jsonParts(result)) : null),
};
export type ReportForm = keyof typeof REPORT_FORMS;

/** A finished job's parts, which the service adds to a question that names the job. */
export interface Stored {
  spec: JobSpec;
  result: JobResult;
}

interface ReportQuestion {
  job: JobStatus;
  units: Units;
  form: ReportForm;
  isMemoryLimited: boolean;
}

/** Each gives a body, or an object to be sent as JSON. */
const ANSWERS = {
  fit: (request: Parameters<typeof fit>[0]) => fit(request),
  replicate,
  studyPlan,
  predict,
  simulate,
  validate,
  outputs: (request: Parameters<typeof outputFiles>[0]) => outputFiles(request, sharedCompiler, new Date()),
  export: (request: Parameters<typeof exportModel>[0]) => exportModel(request),
  covariates: covariateSummary,
  individual: (request: Parameters<typeof estimateIndividual>[0]) => estimateIndividual(request, sharedCompiler),
  exposure: (request: Parameters<typeof openExposure>[0]) =>
    runWithin(openExposure(request), REQUEST_BUDGET + SLICE_BUDGET),
  dataReport: ({ request, units }: { request: Parameters<typeof dataReport>[0]; units: Units }) =>
    dataReport(request, units),
  simulations: (part: Part, { spec, result }: Stored) =>
    streamOf(simulationsCsv(heldAtOnce(vpcSimulations(spec, result, part)))),
  jobReport({ job, units, form, isMemoryLimited }: ReportQuestion, { spec, result }: Stored) {
    const hasNoRoom = isMemoryLimited && spec.kind !== "study" && isTooLongForTables(spec.data);
    return REPORT_FORMS[form](finishedReport(job, spec, result, units, hasNoRoom ? 0 : REQUEST_BUDGET), result);
  },
};

export type AnswerName = keyof typeof ANSWERS;
export type InputOf<Name extends AnswerName> = Parameters<(typeof ANSWERS)[Name]>[0];

export interface Question extends Partial<Stored> {
  name: AnswerName;
  input: unknown;
}

export type Outcome = { work: number } & ({ body: Body } | { problem: Problem });

function bodyOf(value: object | string): Body {
  if (typeof value === "string" || value instanceof ReadableStream) return value;
  return isLong(value) ? streamOf(jsonParts(value)) : jsonOf(value);
}

const tooMuch = () =>
  new InputError(
    "limit-exceeded",
    "This needs more work than one request may do. Run it as a job, or ask for less at a time",
  );

export async function outcomeOf({ name, input, ...stored }: Question): Promise<Outcome> {
  const before = workDone();
  const pending = withCeiling(REQUEST_CEILING, async () => ANSWERS[name](input as never, stored as Stored));
  const work = workDone() - before;
  try {
    return { body: bodyOf(await pending), work };
  } catch (error) {
    const refusal = error instanceof OutOfWork ? tooMuch() : error;
    if (refusal instanceof InputError) return { problem: problemOfInput(refusal), work };
    throw error;
  }
}
