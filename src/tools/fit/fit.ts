// One fit as a user asks for it: a model, perhaps with effects.
import type { Effect } from "../../../schemas/effect.ts";
import type { FitRequest, FitResult } from "../../../schemas/fit.ts";
import type { FitState } from "../../estimation/estimators/fit.ts";
import { type Analysis, resolveAll } from "../../formats/analysis.ts";
import { type ResolvedEffect, resolveEffect, resolveEstimable, withEffects } from "../../model/effects.ts";
import { withInitial } from "../../model/model.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { ABOVE, ofvOf, startFrom, workOf } from "../../workflow/fit-cache.ts";
import { fitAll, type Procedure, runLocally } from "../../workflow/procedure.ts";
import { type FitOutcome, type FitWork, Workspace } from "../../workflow/workspace.ts";
import { checkInfluence } from "../search/space.ts";

export interface Candidate {
  workspace: Workspace;
  work: FitWork;
  /** Whether the model without the effects is fitted first, so that this one cannot end above it. */
  viaBase: boolean;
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

export function candidateOf(
  analysis: Analysis,
  request: Omit<FitRequest, "model" | "data">,
  compiler: Compiler,
): Candidate {
  const { model, dataset, settings } = analysis;
  const { estimate = settings.estimate, covariance = settings.covariance, tables, initial } = request.options;
  const resolved = resolveAll(request.effects, model, dataset, "/effects", estimate ? resolveEstimable : resolveEffect);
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
  return { workspace, work: { kind: "fit", effects, estimate, covariance, report: { tables } }, viaBase };
}

function reportOf({ report }: FitOutcome): FitResult {
  if (!report) throw new Error("The fit came back without its report");
  return report;
}

export function* fitCandidate({ workspace, work, viaBase }: Candidate): Procedure<FitResult> {
  const [base] = yield* fitAll(viaBase ? [workOf([])] : []);
  const fromBase = (exact: boolean) => ({ ...work, start: startFrom({ effects: [], fit: base }, work.effects, exact) });
  const limit = base ? ofvOf({ fit: base }) : Infinity;
  let [fit] = yield* fitAll([limit < Infinity ? fromBase(false) : work]);
  if ((fit.ofv ?? Infinity) > limit + ABOVE) [fit] = yield* fitAll([fromBase(true)]);
  if (fit.ofv === null) workspace.check(work.effects);
  return reportOf(fit);
}

/** The whole fit within one budget. If that runs out, the result is `exhausted` and holds the estimates so far. */
export function fitWithin(candidate: Candidate, budget: number): FitResult {
  const { workspace, work } = candidate;
  const slice = runLocally(fitCandidate(candidate), workspace, budget);
  if ("result" in slice) return slice.result;
  const interrupted = slice.state.work as FitWork;
  const fit = workspace.abandon(interrupted, slice.state.state as FitState | undefined);
  return reportOf(
    interrupted.report ? fit : workspace.abandon({ ...work, start: startFrom({ effects: [], fit }, work.effects) }),
  );
}
