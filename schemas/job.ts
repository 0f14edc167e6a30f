import * as z from "zod";
import { DevelopProgress } from "./develop.ts";
import { EVALUATION_REQUESTS, EVALUATION_RESULTS } from "./jobs/evaluation.ts";
import { SELECTION_REQUESTS, SELECTION_RESULTS } from "./jobs/selection.ts";
import { Problem } from "./problem.ts";
import { Annotations, RunRecord, Verdict } from "./run.ts";
import { ScmResult } from "./scm.ts";
import { ScenarioMetrics, StudyRequest, StudyResult } from "./study.ts";

const ChunkSize = z.int().min(1).max(1000).optional().describe("Replicates per task. It changes no result.");

/** The label is no part of the work, so the tools' types leave it out. */
const labelled = <const Options extends z.ZodObject[]>(options: Options) =>
  options.map((option) => option.safeExtend({ label: Annotations.shape.label })) as unknown as Options;

export const labelOf = (request: JobRequest): string | undefined => (request as Annotations).label;

export const JobRequest = z
  .discriminatedUnion(
    "kind",
    labelled([
      ...EVALUATION_REQUESTS,
      ...SELECTION_REQUESTS,
      z.strictObject({ kind: z.literal("study"), ...StudyRequest.shape, chunkSize: ChunkSize }),
    ]),
  )
  .meta({ id: "JobRequest" });
export type JobRequest = z.infer<typeof JobRequest>;

export const JobStatus = z
  .object({
    id: z.string(),
    kind: z.enum(JobRequest.options.map(({ shape }) => shape.kind.value)),
    state: z.enum(["queued", "running", "done", "failed", "cancelled"]),
    ...Annotations.shape,
    parent: z.string().optional().describe("The job that this one follows from."),
    run: RunRecord.optional(),
    inputHash: z.string().describe("SHA-256 of the request, with its data and defaults filled in."),
    version: z.string().describe("Of the engine that runs the job."),
    created: z.string(),
    finished: z.string().optional(),
    tasks: z.object({
      done: z.int(),
      planned: z.int().describe("So far: a search plans one step at a time."),
      failed: z.int().optional().describe("Those of `done` that kept failing. The result counts them as failures."),
    }),
    secondsLeft: z.number().optional().describe("A rough estimate, once a running job has finished a task."),
    cpuSeconds: z.number().optional().describe("The time that lanes have spent on the job."),
    resumes: z.string().optional().describe("When a job that has used up its key's work quota goes on."),
    problem: Problem.optional().describe("Why the job failed."),
  })
  .meta({ id: "JobStatus" });
export type JobStatus = z.infer<typeof JobStatus>;

export const isOver = ({ state }: Pick<JobStatus, "state">): boolean => state !== "queued" && state !== "running";

export const JobList = z
  .object({ jobs: z.array(JobStatus), cursor: z.string().optional().describe("For the next page, if there is one.") })
  .meta({ id: "JobList" });
export type JobList = z.infer<typeof JobList>;

export const RunQuery = z
  .strictObject({
    search: z.string().max(200).default("").describe("Words, each in the name, note, model, changes or effects."),
    kind: JobStatus.shape.kind.optional(),
    verdict: Verdict.optional(),
    page: z.int().min(1).default(1),
    limit: z.int().min(1).max(200).default(50),
  })
  .meta({ id: "RunQuery" });
export type RunQuery = z.infer<typeof RunQuery>;

export const RunList = z
  .object({
    runs: z.array(
      z.object({
        job: JobStatus,
        depth: z.int().describe("How many of its ancestors stand above it in the tree."),
        deltaOfv: z.number().optional().describe("Its OFV less its parent's, if the two can be compared."),
      }),
    ),
    total: z.int().describe("On all pages."),
  })
  .meta({ id: "RunList" });
export type RunList = z.infer<typeof RunList>;

export const JobPartial = z
  .looseObject({
    steps: ScmResult.shape.steps.optional().describe("A search's finished steps."),
    ...DevelopProgress.partial().shape,
    scenarios: z.array(ScenarioMetrics).optional().describe("A study's metrics over the replicates so far."),
  })
  .describe("The fields of the result that are known so far.")
  .meta({ id: "JobPartial" });
export type JobPartial = z.infer<typeof JobPartial>;

export const JobForecast = z
  .object({
    fits: z.int(),
    cpuSeconds: z.number().describe("On one core, scaled up from a short trial."),
    basis: z
      .enum(["complete", "estimate", "lower-bound"])
      .describe("Whether the trial was the whole job, was scaled to it, or only to the steps planned so far."),
  })
  .meta({ id: "JobForecast" });
export type JobForecast = z.infer<typeof JobForecast>;

export const JobResult = z.union([...EVALUATION_RESULTS, ...SELECTION_RESULTS, StudyResult]);
export type JobResult = z.infer<typeof JobResult>;
