// The results of a search: in the form of scm, of select, and of a comparison of methods.

import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { type MethodSettings, settingsOf } from "../../../schemas/methods.ts";
import type { ScmResult } from "../../../schemas/scm.ts";
import type {
  CompareRequest,
  CompareResult,
  SearchContext,
  Selection,
  SelectRequest,
  SelectResult,
} from "../../../schemas/select.ts";
import { covariatesOf, fittedRelations } from "../../model/effects.ts";
import { sum } from "../../numerics/statistics.ts";
import { type Fitted, ofvOf } from "../../workflow/fit-cache.ts";
import { attempt, type Procedure, together } from "../../workflow/procedure.ts";
import { summariseCovariates } from "../covariates/summary.ts";
import { commonest } from "./folds.ts";
import { select } from "./methods/index.ts";
import { passedOverWarnings } from "./passed-over.ts";
import { covarianceKindOf, modelsOf, tableOf } from "./presentation.ts";
import { fitBase, type Search, type Verdict } from "./search.ts";
import { coefficientsOf, effectsOf, fullStates, namesOf, openTerms, statesOf } from "./space.ts";

type Request = Omit<SelectRequest, "method">;

interface Run {
  search: Search;
  settings: MethodSettings;
  verdict: Verdict;
}

export const labelledMethods = ({ methods }: Pick<CompareRequest, "methods">): [string, MethodSettings][] =>
  (Array.isArray(methods) ? [...new Set(methods)].map((name) => [name, name] as const) : Object.entries(methods)).map(
    ([label, method]) => [label, settingsOf(method)],
  );

function* run(shared: Search, settings: MethodSettings): Procedure<Run> {
  const search = {
    ...shared,
    cache: shared.cache.sibling(),
    warnings: new Set<string>(),
    passedOver: new Set<Fitted>(),
  };
  return { search, settings, verdict: yield* select(search, settings) };
}

/** The full model comes last, so that asking for it changes no method's result. */
function* report(
  shared: Search,
  request: Request,
  runs: Run[],
): Procedure<{ context: SearchContext; selections: Selection[]; warnings: string[] }> {
  const { cache, space } = shared;
  const { model, dataset } = cache.workspace;
  const base = yield* fitBase(shared);
  const parent = runs[0]?.verdict.final ?? base;
  const everything = effectsOf(space, fullStates(space));
  const isTooLarge = model.theta.length + coefficientsOf(everything) > Math.min(LIMITS.thetas, dataset.observations);
  const [full] = yield* cache.fit(request.fullModel && !isTooLarge ? [everything] : [], parent);
  const models = [...new Set<Fitted>([base, full ?? base, ...runs.map(({ verdict }) => verdict.final)])];
  const fits = yield* together(models.map((it) => cache.examine(it, covarianceKindOf(cache.workspace))));
  const reportOf = (it: Fitted) => fits[models.indexOf(it)].report;

  const all = space.flatMap(({ states }) => states.flat());
  const summary = summariseCovariates(
    dataset,
    covariatesOf(all).map((name) => ({ name, categorical: all.some((it) => it.covariate === name && it.levels) })),
  );
  const whole = full && reportOf(full);
  const warnings = [...summary.warnings];
  if (request.fullModel && isTooLarge) warnings.push("The full model has too many coefficients to be fitted.");
  if (whole && !whole.covariance)
    warnings.push(
      "The full model has no standard errors: the data may not support all these effects, and any search is then unstable.",
    );
  const context: SearchContext = {
    effects: space.flatMap(({ name: term, states, stage, forced }) =>
      states.flat().map(({ parameter, covariate, form }) => ({ parameter, covariate, form, term, stage, forced })),
    ),
    summary,
    base: reportOf(base),
    full: whole
      ? {
          fit: whole,
          conditionNumber: whole.diagnostics.conditionNumber,
          covariateConditionNumber: whole.diagnostics.effectsConditionNumber,
        }
      : null,
  };
  const selections = runs.map(({ search, settings, verdict }): Selection => {
    const final = reportOf(verdict.final);
    const { fits: count, failedFits } = search.cache.tally;
    const failures = failedFits ? [`${failedFits} of ${count} fits did not converge, and could not be chosen.`] : [];
    return {
      settings,
      criterion: verdict.ranking.label,
      ...modelsOf(search, verdict),
      searches: verdict.searches,
      final,
      table: tableOf(context.base, whole, final),
      fits: count,
      failedFits,
      warnings: [...passedOverWarnings(search, verdict), ...search.warnings, ...failures],
    };
  });
  return { context, selections, warnings };
}

export function* scmAnalysis(given: Search, settings: MethodSettings): Procedure<ScmResult> {
  const search = { ...given, passedOver: new Set<Fitted>() };
  const { final, searches, ...verdict } = yield* select(search, settings);
  const linearisedSteps = searches.flatMap((it) => it.linearisedSteps ?? []);
  const first = linearisedSteps.length ? yield* fitBase(search) : (verdict.first ?? final);
  const { analysis } = search.cache.workspace;
  const steps = searches.flatMap((it) => it.steps ?? []);
  const { estimates } = first.fit;
  const relations = fittedRelations([...analysis.effects, ...first.effects], estimates.theta);
  const { report } = yield* search.cache.examine(final, analysis.settings.covariance);
  return {
    warnings: passedOverWarnings(search, { ...verdict, final }),
    base: { ofv: ofvOf(first), estimates, relations },
    ...(linearisedSteps.length > 0 && { linearisedSteps }),
    steps,
    final: report,
    failedFits: [...linearisedSteps, ...steps]
      .flatMap(({ candidates }) => candidates)
      .filter(({ status }) => status !== "converged").length,
  };
}

export function* selectAnalysis(search: Search, request: SelectRequest): Procedure<SelectResult> {
  const settings = settingsOf(request.method);
  const { context, selections, warnings } = yield* report(search, request, [yield* run(search, settings)]);
  return { method: settings.method, ...context, ...selections[0], warnings: [...selections[0].warnings, ...warnings] };
}

/** The methods run one after the other, so that which of them fits a shared model follows from the request. */
export function* compareAnalysis(shared: Search, request: CompareRequest): Procedure<CompareResult> {
  const { space } = shared;
  yield* fitBase(shared);
  const runs = new Map<string, Run>();
  const failures: CompareResult["failures"] = {};
  for (const [label, settings] of labelledMethods(request)) {
    const outcome = yield* attempt(run(shared, settings));
    if (outcome instanceof InputError) failures[label] = outcome.message;
    else runs.set(label, outcome);
  }
  const { context, selections, warnings } = yield* report(shared, request, [...runs.values()]);
  const labels = [...runs.keys()];
  const chosen = [...runs.values()].map(({ verdict }) => namesOf(space, statesOf(space, verdict.final.effects)));
  const tallies = [...runs.values()].map(({ search }) => search.cache.tally);
  return {
    ...context,
    methods: Object.fromEntries(labels.map((label, k) => [label, selections[k]])),
    failures,
    agreement: openTerms(space).map((term) => {
      const chosenBy = labels.filter((_, k) => chosen[k].includes(space[term].name));
      return { term: space[term].name, chosenBy, share: chosenBy.length / labels.length || 0 };
    }),
    choices: commonest(chosen).map(({ value: terms }) => ({
      terms,
      chosenBy: labels.filter((_, k) => chosen[k].join() === terms.join()),
    })),
    fits: {
      asked: sum(tallies.map(({ fits }) => fits)),
      run: sum([shared.cache.tally, ...tallies].map((it) => it.run)),
    },
    warnings,
  };
}
