// How far a fit by FOCE-I, or by another approximation, lies from the exact likelihood.
import type { FitRequest, FitResult } from "../../../schemas/fit.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { type FitOutcome, type FitWork, fitAll } from "../../workflow/fit-task.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";

type Reported = FitOutcome & { report: FitResult };

export const isCheck = ({ given }: Analysis, { effects, options }: FitRequest): boolean =>
  options.method === "exact" && (given?.fit.method ?? "exact") !== "exact" && effects.length === 0;

const freeOf = ({ theta, omega, sigma }: FitResult) =>
  [
    ...theta,
    ...omega.map((it) => ({ ...it, name: `OMEGA(${it.row},${it.column})` })),
    ...sigma.map((it) => ({ ...it, name: `SIGMA(${it.row},${it.column})` })),
  ].filter(({ fixed }) => !fixed);

/** The exact fit starts with the samples that gave the OFV at the given estimates, so the two have the same error. */
export function* checkAgainstExact(workspace: Workspace, work: FitWork, warnings: string[]): Procedure<Reported> {
  const { method = "exact", ofv, observations } = workspace.analysis.given?.fit ?? {};
  const evaluation = work.estimate ? { ...work, estimate: false, covariance: "none" as const } : work;
  const [there] = (yield* fitAll([evaluation])) as Reported[];
  if (there.ofv === null) workspace.check();
  const { estimates, etas, samples } = there;
  const [fit] = work.estimate
    ? ((yield* fitAll([{ ...work, start: { estimates, etas, samples } }])) as Reported[])
    : [there];
  const isMinimum = fit.status === "converged" && fit.ofv !== null && there.ofv !== null;
  const before = freeOf(there.report);
  const parameters = freeOf(fit.report).map(({ name, estimate, se }, k) => ({
    name,
    approximate: before[k].estimate,
    exact: estimate,
    distance: se && (before[k].estimate - estimate) / se,
  }));
  const approximation = {
    method,
    ofv: observations === fit.report.observations ? (ofv ?? null) : null,
    exactOfv: there.ofv,
    excess: isMinimum ? Math.max(Number(there.ofv) - Number(fit.ofv), 0) : null,
    parameters: isMinimum ? parameters : [],
  };
  const all = [...new Set([...warnings, ...fit.report.warnings])];
  return { ...fit, report: { ...fit.report, approximation, warnings: all } };
}
