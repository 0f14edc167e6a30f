// The tables of a fit that was run without them, from one evaluation at its estimates.
import type { FitResult } from "../../schemas/fit.ts";
import type { FitState } from "../estimation/estimators/fit.ts";
import { range } from "../numerics/statistics.ts";
import { REQUEST_BUDGET } from "../workflow/budgets.ts";
import type { FitOutcome, FitWork, Workspace } from "../workflow/workspace.ts";
import { evenly } from "./series.ts";

/** A difference in OFV that only another mode of some subject's η explains. */
const OTHER_MODE = 0.05;
const TRIAL_SUBJECTS = 10;
/** Roughly, as a multiple of the first descent to every η. */
const MODE_SEARCH = 10;

const WORK: FitWork = { kind: "fit", effects: [], estimate: false, covariance: "none", report: { tables: true } };

export const hasOtherModes = (tables: FitResult, fit: FitResult): boolean =>
  Math.abs((tables.ofv ?? Infinity) - (fit.ofv ?? 0)) > OTHER_MODE;

/**
 * Nothing if it would take more than a request may do. A pass over the subjects cannot be interrupted, so its cost is
 * judged on a few of them first. The search for further modes is made only if the first ones miss the fit's OFV.
 */
export function tablesAt(workspace: Workspace, fit: FitResult, budget = REQUEST_BUDGET): FitResult | undefined {
  const subjects = [...evenly(range(workspace.dataset.subjects), TRIAL_SUBJECTS)];
  workspace.run({ ...WORK, subjects, report: undefined }, 0);
  const descent = (workspace.spent * workspace.dataset.subjects) / subjects.length;
  if (descent > budget) return undefined;

  const first = workspace.run(WORK, 0);
  if ("result" in first) return (first.result as FitOutcome).report;
  const { report } = workspace.abandon(WORK, structuredClone(first.state as FitState));
  if (!report || !hasOtherModes(report, fit) || MODE_SEARCH * descent > budget) return report;
  const searched = workspace.run(WORK, budget, first.state);
  return "result" in searched ? (searched.result as FitOutcome).report : report;
}
