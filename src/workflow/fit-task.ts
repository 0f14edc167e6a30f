// The task that every tool asks for: the fit of one candidate.

import type { CovarianceKind, FitResult } from "../../schemas/fit.ts";
import type { Individuals } from "../estimation/diagnostics/individuals.ts";
import { reportOf } from "../estimation/diagnostics/report.ts";
import { type FitState, Fitter, type Start } from "../estimation/estimators/fit.ts";
import { startOf } from "../estimation/estimators/given-fit.ts";
import { closeRivalOf } from "../estimation/estimators/other-optima.ts";
import type { Fit } from "../estimation/estimators/result.ts";
import { range } from "../numerics/statistics.ts";
import type { Candidate } from "./candidate.ts";
import { ask, type Procedure } from "./procedure.ts";
import type { Budget, Slice, TaskKind } from "./task.ts";
import type { Workspace } from "./workspace.ts";

export interface FitWork extends Candidate {
  start?: Start;
  /** Without a `start`: the given fit is evaluated at its own η. */
  keepsModes?: boolean;
  estimate: boolean;
  covariance: CovarianceKind;
  /** Asks for the result in the form that users get. */
  report?: { tables: boolean };
  /** How the estimates were found, if this only evaluates at them for a report. */
  found?: Partial<Pick<Fit, "status" | "onBound" | "iterations" | "evaluations" | "attempts">>;
  /** Leaves the subjects' η out of the outcome, for searches that hold thousands of fits. */
  lean?: boolean;
}

export type FitOutcome = Fit & { report?: FitResult; isPilot?: boolean };

/** A pilot need only reach the neighbourhood of the optimum. */
const PILOT_ITERATIONS = 150;

/** An exact fit that has no other to start from begins with a pilot by FOCE-I or Laplace's method, which costs far less. */
export function firstOf({ model, analysis }: Workspace, work: FitWork): FitWork {
  if (model.method !== "exact" || !work.estimate || work.start || analysis.given) return work;
  return { ...work, isPilot: true, covariance: "none", report: undefined, lean: false };
}

export const workOf = (candidate: Candidate, start?: Start): FitWork => ({
  ...candidate,
  start,
  estimate: true,
  covariance: "none",
});

/** The runs that can go on as they stand, should their state come back as the same object. */
const paused = new WeakMap<FitState, FitRun>();

export class FitRun {
  readonly fitter: Fitter;

  constructor(
    private readonly workspace: Workspace,
    private readonly work: FitWork,
    state?: FitState,
    readonly surface = workspace.surfaceOf(work),
  ) {
    const { seed, options, analysis } = workspace;
    const { retries, modeStarts = analysis.settings.modeStarts } = options;
    const maxIterations = Math.min(options.maxIterations, work.isPilot ? PILOT_ITERATIONS : Infinity);
    const { estimate, covariance, transformations, subjects, keepsModes } = work;
    const start = work.start ?? {
      ...startOf(transformations?.length || subjects ? {} : analysis, surface),
      keepsModes,
    };
    const isAlone = !!work.report;
    const settings = { estimate, covariance, seed, retries, maxIterations, modeStarts, keepsPath: isAlone, isAlone };
    this.fitter = new Fitter(surface, start, settings, state);
  }

  run(budget: Budget): Slice<FitOutcome, FitState> {
    if (this.fitter.run(budget.left)) return { result: this.outcome() };
    const state = this.fitter.checkpoint();
    paused.set(state, this);
    return { state };
  }

  /** Before the end, this is where the fit stands. */
  outcome(individuals?: Individuals): FitOutcome {
    const { report, effects, covariance, found, lean, isPilot } = this.work;
    const own = this.fitter.result();
    const fit = own.status === "evaluated" ? { ...own, ...found } : own;
    if (isPilot) {
      // An approximation loses variances that the exact likelihood keeps, and near 0 a search sees no slope.
      const { coordinates } = this.surface;
      const point = coordinates.reopened(fit.point)?.map((x, k) => (x + fit.point[k]) / 2) ?? fit.point;
      return { ...fit, estimates: coordinates.toEstimates(point), isPilot };
    }
    if (!report) return lean ? { ...fit, etas: new Float64Array(), samples: undefined } : fit;
    const { analysis, compiler } = this.workspace;
    const { modeStarts = analysis.settings.modeStarts } = this.workspace.options;
    const options = { ...analysis, ...report, covariance, modeStarts, effects: [...analysis.effects, ...effects] };
    return { ...fit, path: undefined, report: reportOf(this.surface, fit, { ...options, individuals }, compiler) };
  }
}

/** A method can go on without one of its fits, but not without the fit that it reports. */
export function lostFit(workspace: Workspace, work: FitWork, reason: string): FitOutcome | undefined {
  if (work.report) return undefined;
  return { ...new FitRun(workspace, work).outcome(), status: "failed", ofv: null, messages: [reason] };
}

export const fitTask: TaskKind<Workspace, FitWork, FitOutcome, FitState> = {
  name: "fit",
  run(workspace, work, budget, state) {
    // Rebuilding a fit costs a pass over its subjects, which for a large one is as much as it does in a turn.
    const run = state && paused.get(state);
    if (!run) return new FitRun(workspace, firstOf(workspace, work), state).run(budget);
    paused.delete(state);
    return run.run(budget);
  },
  lost: lostFit,
};

export function* fitAll(works: FitWork[]): Procedure<FitOutcome[]> {
  const fits = yield* ask(fitTask, works);
  const due = range(fits.length).filter((k) => fits[k].isPilot);
  const startOf = ({ estimates, etas, ofv, otherOptima }: Fit): Start => ({
    estimates,
    etas,
    rival: closeRivalOf(ofv, otherOptima)?.estimates,
  });
  const exact = yield* ask(
    fitTask,
    due.map((k) => ({ ...works[k], start: startOf(fits[k]) })),
  );
  for (const [at, k] of due.entries()) fits[k] = exact[at];
  return fits;
}
