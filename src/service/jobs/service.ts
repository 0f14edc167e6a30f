// What the API needs from the platform. A service sees what one owner has stored, and nothing else.

import type { DatasetEntry, Usage } from "../../../schemas/account.ts";
import type { InlineData } from "../../../schemas/data.ts";
import type { JobForecast, JobList, JobStatus, RunList, RunQuery } from "../../../schemas/job.ts";
import type { Problem } from "../../../schemas/problem.ts";
import type { Annotations } from "../../../schemas/run.ts";
import type { ReplicateResult, ScenarioMetrics, StudyEntry } from "../../../schemas/study.ts";
import type { JobSpec } from "../../tools/index.ts";
import type { AnswerName, InputOf, Outcome } from "./answers.ts";

export interface ReplicatePage {
  total: number;
  /** Those of the range that have finished. */
  results: ReplicateResult[];
}

export type Lineage = Pick<JobStatus, "parent" | "run" | "dataName" | "units">;

export interface JobOptions {
  lineage?: Lineage;
  label?: string;
  idempotencyKey?: string;
  /** Makes a study that is finished at once. */
  results?: ReplicateResult[];
}

export interface Paging {
  limit: number;
  cursor?: string;
}

/** Any call may throw a `ProblemError`. */
export interface Service {
  of(owner: string): Service;
  /** Why the service cannot do all its work, if that is so. */
  fault(): Promise<Problem | undefined>;
  /** Before a deletion, which on a full disk needs room too. */
  makeRoom(): Promise<void>;
  /** Counts a request against the owner's rate, and says why if it must be refused. */
  admit(needsWork: boolean): Promise<Problem | undefined>;
  /** Charges the owner for these instruction words, and for all that this service's answers and forecasts took. */
  charge(work: number): void;
  usage(): Promise<Usage>;

  /**
   * Stateless work. `inputOf` is called when its turn has come, unless question and answer are known to be small. With
   * `jobId`, that job's request and result are added.
   */
  answer<Name extends AnswerName>(
    name: Name,
    inputOf: () => Promise<InputOf<Name>>,
    about?: { jobId?: string; isSmall?: boolean },
  ): Promise<Outcome>;

  putDataset(data: InlineData): Promise<string>;
  getDataset(id: string): Promise<InlineData | undefined>;
  listDatasets(paging: Paging): Promise<{ datasets: DatasetEntry[]; cursor?: string }>;
  /** Whether there was one. */
  deleteDataset(id: string): Promise<boolean>;

  createJob(spec: JobSpec, options: JobOptions): Promise<JobStatus | Problem>;
  forecast(spec: JobSpec): Promise<JobForecast | Problem>;
  /** Waits up to `seconds` for the job to end. */
  jobStatus(id: string, seconds?: number): Promise<JobStatus | undefined>;
  listJobs(paging: Paging, kind?: JobStatus["kind"]): Promise<JobList>;
  listRuns(query: RunQuery): Promise<RunList>;
  annotateJob(id: string, annotations: Annotations): Promise<JobStatus | undefined>;
  cancelJob(id: string): Promise<JobStatus | undefined>;
  deleteJob(id: string): Promise<boolean>;
  jobSpec(id: string): Promise<JobSpec | undefined>;
  /** A `JobSpec`, a `JobResult` or a `JobPartial`, as JSON text. */
  jobText(id: string, part: "spec" | "result" | "partial"): Promise<string | undefined>;
  /** The same, as the body of a response. */
  jobBody(id: string, part: "spec" | "result" | "partial"): Promise<string | ReadableStream | undefined>;

  replicates(id: string, offset: number, limit: number): Promise<ReplicatePage | undefined>;
  studyMetrics(id: string): Promise<ScenarioMetrics[] | undefined>;
  listStudies(paging: Paging): Promise<{ studies: StudyEntry[]; cursor?: string }>;
}
