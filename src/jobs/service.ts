// What the API needs from the platform.
import type { InlineData } from "../../schemas/data.ts";
import type { JobStatus } from "../../schemas/job.ts";
import type { Problem } from "../../schemas/problem.ts";
import type { ReplicateResult, ScenarioMetrics, StudyEntry } from "../../schemas/study.ts";
import type { JobSpec } from "./spec.ts";

export interface ReplicatePage {
  total: number;
  /** Those of the range that have finished. */
  results: ReplicateResult[];
}

export interface Service {
  putDataset(data: InlineData): Promise<string>;
  getDataset(id: string): Promise<InlineData | undefined>;
  /** With `results`, a study that is finished at once. */
  createJob(spec: JobSpec, results?: ReplicateResult[]): Promise<JobStatus | Problem>;
  jobStatus(id: string): Promise<JobStatus | undefined>;
  cancelJob(id: string): Promise<JobStatus | undefined>;
  jobSpec(id: string): Promise<JobSpec | undefined>;
  /** As JSON text. */
  jobResult(id: string): Promise<string | undefined>;
  /** A `JobPartial`, as JSON text. */
  jobPartial(id: string): Promise<string | undefined>;
  replicates(id: string, offset: number, limit: number): Promise<ReplicatePage | undefined>;
  studyMetrics(id: string): Promise<ScenarioMetrics[] | undefined>;
  listStudies(cursor?: string): Promise<{ studies: StudyEntry[]; cursor?: string }>;
}
