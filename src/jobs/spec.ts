// A job as it is stored and sent to lanes: its request with the data inline and any preset expanded.
import type { InlineData } from "../../schemas/data.ts";
import type { JobRequest } from "../../schemas/job.ts";
import type { StudyRequest, StudySpec } from "../../schemas/study.ts";
import { Workspace } from "../estimation/workspace.ts";
import { readAnalysis } from "../model/analysis.ts";
import { Compiler } from "../prediction/compiler.ts";
import { candidateOf, fitCandidate } from "../selection/candidate.ts";
import { fremAnalysis } from "../selection/frem/analysis.ts";
import { scmAnalysis, scmWorkspace } from "../selection/scm-analysis.ts";
import { specificationOf } from "../studies/specification.ts";
import { sha256 } from "./codec.ts";

export type AnalysisJob = Exclude<JobRequest, { kind: "study" }> & { data: InlineData };

export interface StudyJob {
  kind: "study";
  study: StudySpec;
  hash: string;
  chunkSize?: number;
}

export type JobSpec = AnalysisJob | StudyJob;

export async function studyJob(request: StudyRequest, chunkSize?: number): Promise<StudyJob> {
  const study = specificationOf(request);
  // A replicate is the same however many others there are, and whatever order the request's fields came in.
  const sortKeys = (_: string, value: unknown) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const orders = [
    study.methods,
    ...[study.model, study.analysisModel].map((model) => (model && "parameters" in model ? model.parameters : {})),
  ];
  const hash = await sha256(JSON.stringify([{ ...study, replicates: 0 }, orders.map(Object.keys)], sortKeys));
  return { kind: "study", study, hash, chunkSize };
}

/** The coordinator follows the procedure; lanes only use the workspace. */
export function openAnalysis(job: AnalysisJob) {
  const compiler = new Compiler();
  if (job.kind === "scm") {
    const workspace = scmWorkspace(job, compiler);
    return { workspace, procedure: scmAnalysis(workspace, job) };
  }
  const analysis = readAnalysis(job.model, job.data);
  if (job.kind === "frem") {
    const workspace = new Workspace(analysis, job.options, job.seed, compiler);
    return { workspace, procedure: fremAnalysis(workspace, job) };
  }
  const candidate = candidateOf(analysis, job, compiler);
  const procedure = function* () {
    candidate.workspace.check(candidate.work.effects);
    return yield* fitCandidate(candidate);
  };
  return { workspace: candidate.workspace, procedure: procedure() };
}
