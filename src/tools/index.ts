// The tools by the kind of job that they run.

import type { Inline } from "../../schemas/fit.ts";
import type { JobRequest, JobResult } from "../../schemas/job.ts";
import type { Job } from "../workflow/procedure.ts";
import { spreading } from "../workflow/spread.ts";
import type { Workspace } from "../workflow/workspace.ts";
import { openBootstrap } from "./bootstrap/bootstrap.ts";
import { openDevelop } from "./develop/job.ts";
import { openExposure } from "./exposure/exposure.ts";
import { openFit } from "./fit/fit.ts";
import { openForest } from "./forest/forest.ts";
import { openFrem } from "./frem/analysis.ts";
import { openProfile } from "./profile/profile.ts";
import { openCompare, openScm, openSelect } from "./search/job.ts";
import { openSir } from "./sir/job.ts";
import { openStudy } from "./study/job.ts";
import type { StudyJob } from "./study/specification.ts";
import { openVpc } from "./vpc/vpc.ts";

export type JobOf<Kind extends JobRequest["kind"]> = Inline<Extract<JobRequest, { kind: Kind }>>;
export type AnalysisJob = JobOf<Exclude<JobRequest["kind"], "study" | "develop">>;
export type DevelopJob = Inline<Extract<JobRequest, { kind: "develop" }>, "data">;
/** A job as it is stored and sent to lanes: its request with the data inline and any preset expanded. */
export type JobSpec = AnalysisJob | DevelopJob | StudyJob;

const TOOLS: { [Kind in AnalysisJob["kind"]]: (job: JobOf<Kind>) => Job<JobResult, Workspace> } = {
  fit: openFit,
  scm: openScm,
  select: openSelect,
  compare: openCompare,
  frem: openFrem,
  bootstrap: openBootstrap,
  sir: openSir,
  profile: openProfile,
  vpc: openVpc,
  forest: openForest,
  exposure: openExposure,
};

export function openJob(spec: JobSpec): Job<JobResult> {
  if (spec.kind === "study") return openStudy(spec);
  return spec.kind === "develop" ? openDevelop(spec) : spreading(TOOLS[spec.kind](spec as never));
}
