import { settingsOf } from "../../../schemas/methods.ts";
import { readAnalysis } from "../../formats/analysis.ts";
import { sum } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { type JobOf, ofProcedure } from "../../workflow/job.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { fremAnalysis } from "../frem/analysis.ts";
import { roughFits } from "./methods/index.ts";
import { scmAnalysis, scmEffects, scmWorkspace } from "./scm-analysis.ts";
import { compareAnalysis, labelledMethods, selectAnalysis } from "./select-analysis.ts";

/** The base, full and final models with their covariance steps. */
const REPORTED_FITS = 6;

const workspaceOf = (job: JobOf<"frem" | "select" | "compare">) =>
  new Workspace(readAnalysis(job.model, job.data), job.options, job.seed, new Compiler());

export const SELECTION_KINDS = {
  scm(job: JobOf<"scm">) {
    const workspace = scmWorkspace(job, new Compiler());
    const method = settingsOf(job.rules?.direction === "backward" ? "backward" : "scm");
    const fits = roughFits(method, scmEffects(workspace, job).length);
    return ofProcedure(workspace, (publish) => scmAnalysis(workspace, job, publish), fits);
  },
  frem(job: JobOf<"frem">) {
    const workspace = workspaceOf(job);
    return ofProcedure(workspace, () => fremAnalysis(workspace, job));
  },
  select(job: JobOf<"select">) {
    const workspace = workspaceOf(job);
    const fits = roughFits(settingsOf(job.method), job.effects.length) + REPORTED_FITS;
    return ofProcedure(workspace, (publish) => selectAnalysis(workspace, job, publish), fits);
  },
  compare(job: JobOf<"compare">) {
    const workspace = workspaceOf(job);
    const fits = sum(labelledMethods(job).map(([, method]) => roughFits(method, job.effects.length))) + REPORTED_FITS;
    return ofProcedure(workspace, () => compareAnalysis(workspace, job), fits);
  },
};
