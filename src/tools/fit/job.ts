import { readAnalysis } from "../../formats/analysis.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { type JobOf, type OpenJob, ofProcedure } from "../../workflow/job.ts";
import { candidateOf, fitCandidate } from "./fit.ts";

export function openFit(job: JobOf<"fit">): OpenJob {
  const candidate = candidateOf(readAnalysis(job.model, job.data), job, new Compiler());
  return ofProcedure(candidate.workspace, function* () {
    candidate.workspace.check(candidate.work.effects);
    return yield* fitCandidate(candidate);
  });
}
