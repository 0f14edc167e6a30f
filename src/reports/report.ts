// From a job of any kind to its report.
import type { DevelopProgress, DevelopResult } from "../../schemas/develop.ts";
import type { FitResult, FittedModel } from "../../schemas/fit.ts";
import type { JobPartial, JobResult, JobStatus } from "../../schemas/job.ts";
import type { Figure } from "../../schemas/plot.ts";
import type { Block, Report, Section, Table, Units } from "../../schemas/report.ts";
import type { StudyResult } from "../../schemas/study.ts";
import type { VpcResult } from "../../schemas/vpc.ts";
import { fittedRelations } from "../model/effects.ts";
import { formatCount } from "../plots/format.ts";
import { Examination } from "../tools/fit/examination.ts";
import { storedFit } from "../tools/fit/stored.ts";
import type { AnalysisJob, DevelopJob, JobOf, JobSpec } from "../tools/index.ts";
import { requestOf } from "../tools/request.ts";
import { runOf } from "../tools/runs/record.ts";
import { REQUEST_BUDGET } from "../workflow/budgets.ts";
import { type Content, type File, facts, plural, present, sentences } from "./blocks.ts";
import { developContent, developSoFar } from "./develop.ts";
import { diagnosticsOf } from "./diagnostics.ts";
import { equationSection, estimateSection, fitHeadline, fitWarnings } from "./estimates.ts";
import { exposureContent, forestContent } from "./exposure.ts";
import { fremContent } from "./frem.ts";
import { Inputs } from "./inputs.ts";
import { nonmemFiles } from "./nonmem-files.ts";
import { relabelled } from "./relabel.ts";
import { readableJson, rerunSection } from "./rerun.ts";
import { compareContent, scmContent, selectContent, stepsSoFar } from "./selection.ts";
import { studyContent } from "./study.ts";
import { bootstrapContent, profileContent, sirContent } from "./uncertainty.ts";
import { vpcContent } from "./vpc.ts";

/** A report, and what its archive adds. */
export interface ReportBundle {
  report: Report;
  attachments(): (Table | Figure)[];
  files(): Iterable<File>;
}

interface Kind<Result> {
  content(result: Result, inputs: Inputs): Content;
  /** How the report refers to the model that the job arrives at. */
  name?: string;
  diagnosed?: boolean;
}

const withUnits =
  <Result>(content: (result: Result, units: Units) => Content) =>
  (result: Result, { units }: Inputs) =>
    content(result, units);

const searched = { name: "Final model", diagnosed: true };

/** A job with the model that it has fitted. */
type Analysis = AnalysisJob | (DevelopJob & Pick<DevelopResult, "model">);

const KINDS: Record<Analysis["kind"], Kind<never>> = {
  fit: {
    content: (fit: FitResult) => ({
      title: "Model fit",
      headline: fitHeadline(fit),
      warnings: fitWarnings(fit),
      sections: [],
    }),
    diagnosed: true,
  },
  scm: { content: scmContent, ...searched },
  select: { content: selectContent, ...searched },
  compare: { content: compareContent, name: "Commonest final model" },
  develop: { content: developContent, ...searched },
  frem: { content: (result, inputs) => fremContent(result, inputs, inputs.analysis.model) },
  bootstrap: { content: withUnits(bootstrapContent) },
  sir: { content: withUnits(sirContent) },
  profile: { content: withUnits(profileContent) },
  vpc: { content: withUnits(vpcContent), diagnosed: true },
  forest: { content: withUnits(forestContent) },
  exposure: { content: withUnits(exposureContent) },
};

/** Of a job that simulated from its request's values and fitted nothing. */
function givenValues(spec: JobOf<"exposure">): FittedModel {
  const { model, analysis } = new Examination(spec, { estimate: false });
  const relations = fittedRelations(analysis.effects, model.initial.theta);
  return { estimates: model.initial, relations, method: model.method, settings: spec.fit?.settings };
}

function analysisContent(job: JobStatus, spec: Analysis, result: JobResult, units: Units, budget: number): Content {
  const kind = KINDS[spec.kind] as Kind<unknown>;
  const fit = storedFit(spec, result);
  const values = fit ?? (spec.kind === "exposure" ? givenValues(spec) : spec.fit);
  const inputs = new Inputs(
    { ...spec, fit: values, options: values ? {} : spec.options },
    units,
    spec.kind === "frem" || spec.kind === "develop"
      ? spec.covariates.map((it) => (typeof it === "string" ? { name: it } : it))
      : spec.effects,
  );
  const own = kind.content(result, inputs);
  const npde = spec.kind === "vpc" ? (result as VpcResult).npde?.values : undefined;
  const diagnostics = fit && fit.ofv !== null && kind.diagnosed ? diagnosticsOf(fit, inputs, budget, npde) : undefined;
  return {
    ...own,
    data: inputs,
    sections: present([
      ...own.sections,
      fit && estimateSection(fit, inputs.units, kind.name),
      equationSection(inputs.analysis.model),
      ...(diagnostics?.sections ?? []),
      ...inputs.sections(),
    ]),
    attachments: () => [own, diagnostics].flatMap((it) => it?.attachments?.() ?? []),
    *files() {
      yield* own.files?.() ?? [];
      yield* nonmemFiles(inputs.request, fit, job, budget);
      yield* diagnostics?.files?.() ?? [];
    },
  };
}

function bundleOf(job: JobStatus, content: Content, spec?: JobSpec): ReportBundle {
  const { title, headline, warnings, attachments = () => [] } = content;
  // The long list of candidates would stand between a search and its final model.
  const isAppendix = ({ id }: Section) => +(id === "candidates");
  const sections = present([
    ...content.sections.toSorted((a, b) => isAppendix(a) - isAppendix(b)),
    spec && rerunSection(job, spec),
  ]);
  const { summary, labels = new Map() } = content.data ?? {};
  const counts = summary && [plural(summary.subjects, "subject"), plural(summary.observations, "observation")];
  const report = {
    title,
    job,
    inputs: facts({
      Run: job.label,
      Model: (job.run ?? (spec && runOf(requestOf(spec))))?.model,
      Data: present([job.dataName, ...(counts ?? [])]).join(", "),
      Note: job.note,
    }),
    headline,
    warnings: [...new Set(warnings)],
    sections: sections.filter(({ blocks }) => blocks.length),
  };
  return {
    report: relabelled(report, labels),
    attachments,
    *files() {
      if (spec) yield ["request.json", [readableJson(requestOf(spec)), "\n"]];
      yield* content.files?.() ?? [];
    },
  };
}

/** `budget` limits the work on the residuals, and on each kind of NONMEM's files. */
export function finishedReport(
  job: JobStatus,
  spec: JobSpec,
  result: JobResult,
  units: Units,
  budget = REQUEST_BUDGET,
): ReportBundle {
  if (spec.kind === "study") return bundleOf(job, studyContent(result as StudyResult), spec);
  const analysis = spec.kind === "develop" ? { ...spec, model: (result as DevelopResult).model } : spec;
  return bundleOf(job, analysisContent(job, analysis, result, units, budget), spec);
}

/** Of a job that is running, failed or was cancelled. */
export function unfinishedReport(job: JobStatus, partial: JobPartial, spec?: JobSpec): ReportBundle {
  const own: Content =
    partial.study && partial.scenarios
      ? studyContent(partial as StudyResult)
      : partial.structure
        ? developSoFar(partial as DevelopProgress)
        : {
            title: `Unfinished ${job.kind} job`,
            headline: [],
            warnings: [],
            sections: stepsSoFar(partial.steps ?? []),
          };
  const state = sentences(
    job.state === "failed" ? "The job failed." : `The job is ${job.state}.`,
    job.problem && `${job.problem.detail.replace(/\.$/, "")}.`,
    own.sections.some(({ blocks }) => blocks.length) && "This is what it has found so far, and not its result.",
  );
  return bundleOf(job, { ...own, warnings: [state, ...own.warnings] }, spec);
}

const ROWS = 400;

function shortenedBlock(block: Block): Block {
  if (block.type !== "table" || block.rows.length <= ROWS) return block;
  const caption = sentences(
    block.caption,
    `The first ${ROWS} of ${formatCount(block.rows.length)} rows; the run's own archive has all.`,
  );
  return { ...block, caption, rows: block.rows.slice(0, ROWS), marked: block.marked?.filter((row) => row < ROWS) };
}

/** For a page, as against the archive's tables. */
export const shortened = <Own extends Pick<Report, "sections">>(report: Own): Own => ({
  ...report,
  sections: report.sections.map((own) => ({ ...own, blocks: own.blocks.map(shortenedBlock) })),
});
