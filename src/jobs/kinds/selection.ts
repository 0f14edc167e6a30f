import { settingsOf } from "../../../schemas/methods.ts";
import { Workspace } from "../../estimation/workspace.ts";
import { readAnalysis } from "../../model/analysis.ts";
import { sum } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { fremAnalysis } from "../../selection/frem/analysis.ts";
import { roughFits } from "../../selection/methods/index.ts";
import { scmAnalysis, scmEffects, scmWorkspace } from "../../selection/scm-analysis.ts";
import { compareAnalysis, labelledMethods, selectAnalysis } from "../../selection/select-analysis.ts";
import { type JobOf, ofProcedure } from "./kind.ts";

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
