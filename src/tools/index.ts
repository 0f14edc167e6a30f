// A job as it is stored and sent to lanes: its request with the data inline and any preset expanded.
import type { JobRequest } from "../../schemas/job.ts";
import type { JobOf, OpenJob } from "../workflow/job.ts";
import { EVALUATION_KINDS } from "./evaluation.ts";
import { SELECTION_KINDS } from "./search/job.ts";
import { openStudy, type StudyJob } from "./study/job.ts";

export type AnalysisJob = JobOf<Exclude<JobRequest["kind"], "study">>;
export type JobSpec = AnalysisJob | StudyJob;

const KINDS: { [Kind in JobSpec["kind"]]: (job: Extract<JobSpec, { kind: Kind }>) => OpenJob } = {
  ...EVALUATION_KINDS,
  ...SELECTION_KINDS,
  study: openStudy,
};

export const openJob = (spec: JobSpec): OpenJob => (KINDS[spec.kind] as (job: JobSpec) => OpenJob)(spec);
