import { readAnalysis } from "../../model/analysis.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { candidateOf, fitCandidate } from "../../selection/candidate.ts";
import { type JobOf, type OpenJob, ofProcedure } from "./kind.ts";

export function openFit(job: JobOf<"fit">): OpenJob {
  const candidate = candidateOf(readAnalysis(job.model, job.data), job, new Compiler());
  return ofProcedure(candidate.workspace, function* () {
    candidate.workspace.check(candidate.work.effects);
    return yield* fitCandidate(candidate);
  });
}
