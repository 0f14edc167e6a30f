import { Workspace } from "../../estimation/workspace.ts";
import { readAnalysis } from "../../model/analysis.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { fremAnalysis } from "../../selection/frem/analysis.ts";
import { scmAnalysis, scmWorkspace } from "../../selection/scm-analysis.ts";
import { type JobOf, ofProcedure } from "./kind.ts";

export const SELECTION_KINDS = {
  scm(job: JobOf<"scm">) {
    const workspace = scmWorkspace(job, new Compiler());
    return ofProcedure(workspace, () => scmAnalysis(workspace, job));
  },
  frem(job: JobOf<"frem">) {
    const workspace = new Workspace(readAnalysis(job.model, job.data), job.options, job.seed, new Compiler());
    return ofProcedure(workspace, () => fremAnalysis(workspace, job));
  },
};
