// One replicate: each of a study's methods on one simulated data set. The methods share their fits.

import type { Uncertainty } from "../../../schemas/frem.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { MethodSettings } from "../../../schemas/methods.ts";
import type { MethodOutcome, ReplicateResult, StudyMethod } from "../../../schemas/study.ts";
import { factorOf } from "../../model/effect-forms.ts";
import { siteOf } from "../../model/effect-site.ts";
import { covariatesOf, fittedRelations, pairKey, type ResolvedEffect } from "../../model/effects.ts";
import { Variability } from "../../model/individual.ts";
import { finiteOrNull, sum } from "../../numerics/statistics.ts";
import { FitCache, type Fitted, type Tally } from "../../workflow/fit-cache.ts";
import { attempt, type Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { structureText } from "../develop/design.ts";
import type { Development } from "../develop/development.ts";
import { workspaceOf } from "../develop/tasks.ts";
import { codedValue } from "../frem/design.ts";
import { fremOf, significantStates } from "../search/methods/frem-posthoc.ts";
import { select } from "../search/methods/index.ts";
import { fitRequired, type Search } from "../search/search.ts";
import { type SearchSpace, searchSpaceOf } from "../search/space.ts";
import { developmentOf } from "./development.ts";
import { coefficientOf, type Factor, parametersOf, type TrueEffect, withTypicalFactor } from "./estimates.ts";
import { predictionErrorOf } from "./prediction.ts";
import type { Study } from "./study.ts";

type Answer = Omit<Extract<MethodOutcome, { status: "ok" }>, "status" | "fits" | "failedFits">;

export class Replicate {
  private readonly cache: FitCache;
  private readonly truths: TrueEffect[];
  private space?: SearchSpace;
  private errorOf?: ReturnType<typeof predictionErrorOf>;

  constructor(
    private readonly study: Study,
    private readonly workspace: Workspace,
    private readonly scenario: number,
    private readonly index: number,
  ) {
    this.cache = new FitCache(workspace);
    this.truths = study.truthsAt(study.scenarioAt(scenario).effect);
  }

  *run(names = Object.keys(this.study.spec.methods)): Procedure<ReplicateResult["methods"]> {
    const outcomes: ReplicateResult["methods"] = {};
    const known = new Map<string, { answer: Answer | InputError; tally: Tally }>();
    for (const name of names) {
      const method = this.study.spec.methods[name];
      const key = JSON.stringify({ ...method, without: undefined });
      const cache = this.cache.sibling();
      // A sample may lack a level or defeat a fit. That is a result of the study, not a fault of its request.
      const { answer, tally } = known.get(key) ?? {
        answer: yield* attempt(this.answer(cache, method)),
        tally: cache.tally,
      };
      known.set(key, { answer, tally });
      const { fits, failedFits } = tally;
      if (answer instanceof InputError) outcomes[name] = { status: "failed", fits, failedFits, reason: answer.message };
      else {
        const isExcluded = "without" in method && answer.selected.includes(method.without ?? "");
        outcomes[name] = { status: "ok", fits, failedFits, ...answer, found: answer.found && !isExcluded };
      }
    }
    return outcomes;
  }

  private *answer(cache: FitCache, method: StudyMethod): Procedure<Answer> {
    const { study, workspace } = this;
    const position = study.positionOf(this.scenario, this.index);
    if (method.method === "develop")
      return yield* this.develop(cache, developmentOf(study.spec, method, workspace, position));
    this.space ??= searchSpaceOf(workspace, study.candidates, (k) => `/candidates/${k}`);
    const search = { cache, space: this.space, position, warnings: new Set<string>() };
    if (method.method === "frem") return yield* this.frem(search);
    return yield* method.method === "frem-posthoc" ? this.frem(search, method) : this.select(search, method);
  }

  private *select(search: Search, settings: MethodSettings): Procedure<Answer> {
    const { final, entered = final } = yield* select(search, settings);
    return this.answerOf(final, final.effects, entered.effects);
  }

  private *develop(cache: FitCache, development: Development): Procedure<Answer> {
    const outcome = yield* attempt(development.search());
    cache.count(development.trials.all.map(({ fit }) => fit?.status === "converged"));
    if (outcome instanceof InputError) throw outcome;
    const workspace = workspaceOf(this.workspace, outcome.json);
    const final = { effects: [], fit: outcome.fit as Fitted["fit"], refitted: false };
    const effects = workspace.analysis.effects.filter(({ fixed }) => !fixed);
    return { ...this.answerOf(final, effects, effects, workspace), structure: structureText(outcome.design) };
  }

  /** The coefficients of `effects` end the final model's θ. */
  private answerOf(
    final: Fitted,
    effects: ResolvedEffect[],
    entered: ResolvedEffect[],
    workspace = this.workspace,
  ): Answer {
    const relations = fittedRelations(effects, final.fit.estimates.theta);
    const keys = relations.map(pairKey);
    const areTrue = relations.filter((it) => this.truths.some(({ effect }) => pairKey(effect) === pairKey(it)));
    const factors = new Map(areTrue.map((it) => [pairKey(it), factorOf(it)]));
    return {
      ...this.estimatesOf(final.fit, factors, keys, workspace),
      selected: covariatesOf(relations),
      entered: covariatesOf(entered),
      found: factors.has(pairKey(this.study.spec.trueEffect)),
      ...this.predictionOf(final, workspace),
    };
  }

  /** As in Amann & Wicha, the estimates are frem's own. Without `uncertainty` nothing is selected, and all count. */
  private *frem(search: Search, uncertainty?: Uncertainty): Procedure<Answer> {
    const { trueEffect, methods, freshSubjects } = this.study.spec;
    // A method that needs no covariance step shares the fit of one that does.
    const shared = uncertainty ?? Object.values(methods).find((it) => it.method === "frem-posthoc");
    const { frem, findings } = yield* fremOf(search, shared?.covariance ?? "none", uncertainty);
    const ofPair = (key: string) => findings.filter((finding) => pairKey(finding) === key);
    const factorOfPair = (key: string): Factor => {
      const all = ofPair(key);
      const { model, dataset } = this.workspace;
      const variability = new Variability(model, dataset, frem.design.etas[all[0].eta], frem.fit.estimates.theta);
      const { link } = siteOf(model, all[0].parameter);
      return (value) =>
        Math.exp(variability.shift(link, sum(all.map((it) => it.coefficient * (codedValue(it, value) - it.mean)))));
    };
    const own = ofPair(pairKey(trueEffect));
    if (own.length === 0)
      throw new InputError("invalid-model", `${trueEffect.parameter} has no random effect for frem to explain`);
    const trueKeys = this.truths.map(({ effect }) => pairKey(effect)).filter((key) => ofPair(key).length);
    const factors = new Map(trueKeys.map((key) => [key, factorOfPair(key)]));
    const significant = findings.filter((it) => it.significant);
    const selected = covariatesOf(significant);
    const states = significantStates(search, findings);
    const final =
      uncertainty &&
      freshSubjects > 0 &&
      (yield* fitRequired(search, states, frem.base, "The model of the significant effects"));
    return {
      ...this.estimatesOf(frem.fit, factors, (uncertainty ? significant : findings).map(pairKey)),
      selected,
      entered: selected,
      found: !uncertainty || own.some((it) => it.significant && it.largest),
      ...(final && this.predictionOf(final)),
    };
  }

  /** The typical values are carried to the true effects' centres. */
  private estimatesOf(fit: Fitted["fit"], factors: Map<string, Factor>, chosen: string[], { model } = this.workspace) {
    let { theta } = fit.estimates;
    const coefficients = new Map<string, number | null>();
    for (const truth of this.truths) {
      const { parameter } = truth.effect;
      const factor = factors.get(pairKey(truth.effect));
      if (!factor) continue;
      coefficients.set(pairKey(truth.effect), finiteOrNull(coefficientOf(truth, factor)));
      theta = withTypicalFactor(model, theta, parameter, factor(truth.contrast[0]));
    }
    const parameters = parametersOf(model, { ...fit.estimates, theta });
    const relations = Object.fromEntries(chosen.map((key) => [key, coefficients.get(key) ?? null]));
    return { coefficient: coefficients.get(pairKey(this.study.spec.trueEffect)) ?? null, relations, parameters };
  }

  private predictionOf(model: Fitted, workspace = this.workspace): Pick<Answer, "predictionError"> {
    // Of a further size, only the power is read.
    if (this.study.spec.freshSubjects === 0 || this.scenario >= this.study.scenarios.length) return {};
    this.errorOf ??= predictionErrorOf(this.study, this.scenario, this.index);
    return { predictionError: finiteOrNull(this.errorOf(model, workspace)) ?? undefined };
  }
}
