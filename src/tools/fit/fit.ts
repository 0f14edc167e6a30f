// One fit as a user asks for it: a model, perhaps with effects.

import type { Effect } from "../../../schemas/effect.ts";
import type { FitRequest, FitResult, Inline } from "../../../schemas/fit.ts";
import { checked, checkOfv } from "../../estimation/estimators/given-fit.ts";
import { type Analysis, resolveAll } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { type ResolvedEffect, resolveEffect, resolveEstimable, withEffects } from "../../model/effects.ts";
import { withInitial } from "../../model/model.ts";
import { OutOfWork, withCeiling } from "../../numerics/meter.ts";
import { type Compiler, sharedCompiler } from "../../prediction/compiler.ts";
import { SLICE_BUDGET } from "../../workflow/budgets.ts";
import { startFrom } from "../../workflow/candidate.ts";
import { ABOVE, ofvOf } from "../../workflow/fit-cache.ts";
import { type FitOutcome, FitRun, type FitWork, firstOf, fitAll, fitTask, workOf } from "../../workflow/fit-task.ts";
import { LocalRun } from "../../workflow/local.ts";
import type { Job, Procedure } from "../../workflow/procedure.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { checkInfluence } from "../search/space.ts";
import { checkAgainstExact, isCheck } from "./check.ts";

export interface RequestedFit {
  workspace: Workspace;
  work: FitWork;
  /** Whether the model without the effects is fitted first, so that this one cannot end above it. */
  viaBase: boolean;
  /** Whether the given fit is an approximate one, which is compared with this one. */
  checks?: boolean;
}

/** `initial.theta` may go on past the model's own θ to the effects' coefficients. */
function splitInitial(
  analysis: Analysis,
  effects: ResolvedEffect[],
  theta?: number[],
): { own?: number[]; effects: ResolvedEffect[] } {
  const count = analysis.model.theta.length;
  if (!theta || theta.length === count) return { own: theta, effects };
  withInitial(withEffects(analysis.model, effects), { theta }, "/options/initial");
  const rest = theta.slice(count);
  const started = (effect: ResolvedEffect) =>
    effect.coefficients.map((it) => ({ ...it, initial: rest.shift() ?? it.initial }));
  return {
    own: theta.slice(0, count),
    effects: effects.map((effect) => ({ ...effect, coefficients: started(effect) })),
  };
}

/** Whether the request asks for nothing but the fit that it was given, whose OFV must hold. */
export const isGivenFit = ({ given }: Analysis, { effects, options }: FitRequest): boolean =>
  given?.ofv !== undefined && !!given.fit.identity && effects.length === 0 && options.modeStarts === undefined;

export function requestedFit(
  request: Inline<FitRequest>,
  compiler: Compiler,
  analysis = readFitted(request, request.options.estimate !== false),
): RequestedFit {
  const { settings } = analysis;
  const checks = isCheck(analysis, request);
  const usual = checks && settings.covariance === "none" ? "sandwich" : settings.covariance;
  const { estimate = settings.estimate || checks, covariance = usual, tables, initial } = request.options;
  const resolved = resolveAll(request.effects, analysis, "/effects", estimate ? resolveEstimable : resolveEffect);
  const { own, effects } = splitInitial(analysis, resolved, initial?.theta);
  const workspace = new Workspace(
    analysis,
    { ...request.options, initial: { ...initial, theta: own } },
    request.seed,
    compiler,
  );
  if (effects.length) checkInfluence(workspace, effects, (k) => `/effects/${k}`);
  const isOpen = (effect: Effect) => effect.initial === undefined && !effect.fixed && effect.form !== "custom";
  const viaBase = estimate && effects.length > 0 && !initial && request.effects.every(isOpen);
  const keepsModes = !estimate && isGivenFit(analysis, request);
  return { workspace, work: { effects, keepsModes, estimate, covariance, report: { tables } }, viaBase, checks };
}

export type ReportedFit = FitOutcome & { report: FitResult };

export function* fitRequested({ workspace, work, viaBase, checks }: RequestedFit): Procedure<ReportedFit> {
  const { analysis, compiler } = workspace;
  const { warnings } = checked(analysis, compiler, work.estimate);
  if (checks) return yield* checkAgainstExact(workspace, work, warnings);
  const [base] = yield* fitAll(viaBase ? [workOf({ effects: [] })] : []);
  const fromBase = (exact: boolean) => ({ ...work, start: startFrom({ effects: [], fit: base }, work.effects, exact) });
  const limit = base ? ofvOf({ fit: base }) : Infinity;
  let [fit] = yield* fitAll([limit < Infinity ? fromBase(false) : work]);
  if ((fit.ofv ?? Infinity) > limit + ABOVE) [fit] = yield* fitAll([fromBase(true)]);
  if (fit.ofv === null) workspace.check(work.effects);
  if (work.keepsModes) checkOfv(analysis, fit.ofv);
  const { report } = fit as ReportedFit;
  return {
    ...fit,
    report: { ...report, warnings: [...new Set([...(work.keepsModes ? [] : warnings), ...report.warnings])] },
  };
}

export function openFit(request: Inline<FitRequest>): Job<FitResult, Workspace> {
  const requested = requestedFit(request, sharedCompiler);
  return {
    context: requested.workspace,
    tasks: [fitTask],
    *plan() {
      requested.workspace.check(requested.work.effects);
      return (yield* fitRequested(requested)).report;
    },
  };
}

/**
 * The whole fit within one budget, with `grace` for the step under way. If that runs out, the result is `exhausted` and
 * holds the estimates so far. Throws `OutOfWork` if there are none, because not even one evaluation was finished.
 */
export function fitWithin(requested: RequestedFit, budget: number, grace = SLICE_BUDGET): FitResult {
  const { workspace, work } = requested;
  let unfinished: FitRun | undefined;
  const task: typeof fitTask = {
    name: fitTask.name,
    run(_, own, left) {
      unfinished = new FitRun(workspace, firstOf(workspace, own));
      const slice = unfinished.run(left);
      if ("result" in slice) unfinished = undefined;
      return slice;
    },
  };
  const run = new LocalRun({ context: workspace, tasks: [task], plan: () => fitRequested(requested) });
  try {
    const ending = withCeiling(budget + grace, () => run.advance(budget));
    if (ending) return ending.result.report;
  } catch (error) {
    if (!(error instanceof OutOfWork && unfinished?.fitter.checkpoint().search)) throw error;
  }
  const fit = (unfinished ?? new FitRun(workspace, run.interrupted.input as FitWork)).outcome();
  const start = startFrom({ effects: [], fit }, work.effects);
  return fit.report ?? (new FitRun(workspace, { ...work, start }).outcome() as ReportedFit).report;
}
