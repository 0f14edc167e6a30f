// A study's specification, checked and made ready to simulate any of its replicates.

import type { Effect } from "../../../schemas/effect.ts";
import { InputError, refuse, within } from "../../../schemas/input-error.ts";
import type { CandidateEffect } from "../../../schemas/search.ts";
import type { StudySpec } from "../../../schemas/study.ts";
import { hasLikelihood } from "../../estimation/linearised/sensitivities.ts";
import { startingAt } from "../../model/effect-design.ts";
import { basisOf } from "../../model/effect-forms.ts";
import { siteOf } from "../../model/effect-site.ts";
import { covariatesOf, pairKey, resolveEffect, withEffects } from "../../model/effects.ts";
import { type Model, withInitial } from "../../model/model.ts";
import type { Position } from "../../numerics/random.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { requireValues, simulateObservations } from "../../simulation/observations.ts";
import { FitCache } from "../../workflow/fit-cache.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { select } from "../search/methods/index.ts";
import { checkInfluence, searchSpaceOf } from "../search/space.ts";
import { developmentOf } from "./development.ts";
import { parametersOf, type TrueEffect } from "./estimates.ts";
import { type Scenario, scenariosOf } from "./specification.ts";
import { measured, type Sample, type Subjects, subjectsOf } from "./subjects.ts";

/** Enough subjects to meet every arm, and few enough to cost little. */
const CHECKED_RECORDS = 2000;

/** A flag that cannot follow the simulated values would go on marking the original data's censored records. */
function requireOwnCensoring({ model }: Workspace, sample: Sample, compiler: Compiler): void {
  if (!hasLikelihood(model)) return;
  const { dataset } = measured(sample);
  const evaluator = new Evaluator(model, dataset, compiler);
  const flags = evaluator.column(evaluator.typical(model.initial), Output.Flag);
  if (flags.some((flag, record) => flag && dataset.observed[record])) {
    const reason =
      "A study can flag simulated records only under one limit for each endpoint. Let the model compare DV with the limit";
    throw new InputError("unsupported", reason, { pointer: "/model" });
  }
}

export class Study {
  readonly scenarios: Scenario[];
  /** With the true effects' centres on their own relations, so that estimates and truth mean the same. */
  readonly candidates: CandidateEffect[];
  readonly noise: string[];
  /** The true values of the parameters that the analysis model has too. */
  readonly parameters: Record<string, number>;
  private readonly subjects: Subjects;
  /** The one whose size varies comes first. */
  private readonly truths: TrueEffect[];

  constructor(
    readonly spec: StudySpec,
    readonly compiler: Compiler,
  ) {
    const { trueEffect, correlate, population } = spec;
    this.scenarios = scenariosOf(spec);
    this.subjects = subjectsOf(spec, compiler);
    const listed: [Effect, string][] = [
      [trueEffect, "/trueEffect"],
      ...spec.trueEffects.map((effect, k): [Effect, string] => [effect, `/trueEffects/${k}`]),
    ];
    const settled = listed
      .filter(([effect], k) => k === 0 || pairKey(effect) !== pairKey(trueEffect))
      .map(([effect, pointer]) => ({ ...within(pointer, () => this.subjects.settle(effect, pointer)), pointer }));
    const { truth, observe } = this.subjects.draw(2, 0, { seed: spec.seed });
    const model = this.atTruth(truth.model);
    requireValues(model);
    this.truths = settled.map(({ effect, contrast, pointer }, k) => {
      within(`${pointer}/parameter`, () => siteOf(model, effect.parameter));
      if (k > 0 && effect.initial === undefined) refuse(pointer, "Give a true effect's coefficients in `initial`");
      if (settled.slice(0, k).some((other) => pairKey(other.effect) === pairKey(effect)))
        refuse(pointer, `${effect.covariate} acts on ${effect.parameter} twice`);
      const resolved = within(pointer, () => resolveEffect(effect, truth.dataset));
      return { effect: { ...resolved, fixed: true }, contrast, span: basisOf(resolved)[0]?.(contrast[1]) };
    });
    if (this.truths[0].effect.coefficients.length > 1)
      refuse("/trueEffect", "A categorical true effect needs two levels, one of them its centre");
    const analysed = spec.analysisModel ? observe(new Float64Array(truth.dataset.table.size)).model : model;
    const shared = parametersOf(analysed, analysed.initial);
    this.parameters = Object.fromEntries(
      Object.entries(parametersOf(model, model.initial)).filter(([name]) => name in shared),
    );

    if (correlate === trueEffect.covariate) refuse("/correlate", "The correlate must differ from the true covariate");
    if (!correlate && spec.correlations.some(Boolean))
      refuse("/correlate", "Name the covariate that `correlations` are with");
    if (!spec.candidates.some((effect) => pairKey(effect) === pairKey(trueEffect)))
      refuse("/candidates", `No candidate has ${trueEffect.covariate} on ${trueEffect.parameter}`);
    if (spec.candidates.every(({ forced }) => forced)) refuse("/candidates", "Every candidate is forced");
    this.candidates = spec.candidates.map((candidate) => {
      const own = settled.find(({ effect }) => pairKey(effect) === pairKey(candidate));
      if (own && candidate.form === "custom")
        refuse("/candidates", "A true relation cannot be estimated in a custom form");
      return own ? { centre: own.effect.centre, ...candidate } : candidate;
    });
    const tested = covariatesOf(spec.candidates.filter(({ forced }) => !forced));
    const related = [
      correlate,
      ...covariatesOf([...settled.map(({ effect }) => effect), ...truth.effects]),
      ...(population?.correlations.flatMap(({ between }) => between) ?? []),
    ];
    this.noise = spec.noise ?? tested.filter((name) => !related.includes(name));
    this.noise.forEach((name, k) => {
      if (!tested.includes(name)) refuse(`/noise/${k}`, `${name} is not among the candidates`);
    });
  }

  /** Throws what would be wrong with every replicate of some scenario. */
  check(): void {
    const { subjects, correlations, seed } = this.spec;
    for (const correlation of correlations) this.subjects.draw(2, correlation, { seed });
    const most = Math.max(...subjects);
    const enough = Math.min(most, Math.ceil(CHECKED_RECORDS / this.subjects.records));
    if (most > enough) this.checkSize(most);
    const workspace = this.workspaceOf(this.subjects.draw(enough, 0, { seed }), 0, { seed });
    workspace.check();
    const selects = Object.values(this.spec.methods).some(({ method }) => method !== "frem" && method !== "develop");
    this.candidates.forEach(({ parameter, covariate }, k) => {
      if (!workspace.dataset.table.has(covariate))
        refuse(`/candidates/${k}/covariate`, `The subjects have no ${covariate}`);
      if (selects && workspace.analysis.effects.map(pairKey).includes(pairKey(this.candidates[k])))
        refuse(`/candidates/${k}`, `${covariate} on ${parameter} is in the model already, so no method can select it`);
      within(`/candidates/${k}/parameter`, () => siteOf(workspace.model, parameter));
      const isFirst = this.candidates.findIndex((other) => other.parameter === parameter) === k;
      if (isFirst)
        checkInfluence(workspace, [{ ...this.truths[0].effect, parameter, fixed: false }], () => `/candidates/${k}`);
    });
    this.checkMethods(workspace);
  }

  checkSize(subjects: number): void {
    this.subjects.draw(subjects, 0, { seed: this.spec.seed });
  }

  /** The number of a scenario with another size. It lies beyond the study's own, so its random streams are its own too. */
  resized(scenario: number, subjects: number): number {
    return subjects * this.scenarios.length + scenario;
  }

  scenarioAt(scenario: number): Scenario {
    const own = this.scenarios[scenario % this.scenarios.length];
    return { ...own, subjects: Math.floor(scenario / this.scenarios.length) || own.subjects };
  }

  /** A method says before its first fit if it cannot serve the model or the candidates. */
  private checkMethods(workspace: Workspace): void {
    for (const [name, method] of Object.entries(this.spec.methods)) {
      try {
        const space = searchSpaceOf(workspace, this.candidates, (k) => `/candidates/${k}`);
        const search = { cache: new FitCache(workspace), space, position: this.spec, warnings: new Set<string>() };
        if (method.method === "develop") developmentOf(this.spec, method, workspace, this.spec);
        else if (method.method !== "frem") select(search, method).next();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        // Any other fault may be that of these few subjects.
        const isOfSettings =
          method.method === "develop" && /^\/(route|space|endpoints|occasion)/.test(error.location.pointer ?? "");
        if (error.code === "unsupported" || error.code === "limit-exceeded" || isOfSettings)
          throw new InputError(error.code, error.reason, { pointer: `/methods/${name}` });
      }
    }
  }

  /** The true effects, with this coefficient for the first. */
  truthsAt(coefficient: number): TrueEffect[] {
    return this.truths.with(0, { ...this.truths[0], effect: startingAt(this.truths[0].effect, [coefficient]) });
  }

  positionOf(scenario: number, replicate: number): Position {
    return { seed: this.spec.seed, scenario, replicate };
  }

  /** One replicate's data, under the analysis model. */
  simulate(scenario: number, replicate: number): Workspace {
    const { subjects, effect, correlation } = this.scenarioAt(scenario);
    const position = this.positionOf(scenario, replicate);
    return this.workspaceOf(this.subjects.draw(subjects, correlation, position), effect, position);
  }

  /** Subjects that no replicate has seen, with the true model. Their streams lie below those of all replicates. */
  fresh(scenario: number, replicate: number): Sample & { model: Model } {
    const { effect, correlation } = this.scenarioAt(scenario);
    const sample = this.subjects.draw(this.spec.freshSubjects, correlation, this.positionOf(scenario, -1 - replicate));
    return { ...sample, model: this.trueModel(sample, effect) };
  }

  private atTruth(model: Model): Model {
    return this.spec.initial ? withInitial(model, this.spec.initial, "/initial") : model;
  }

  private trueModel({ truth }: Sample, coefficient: number): Model {
    const effects = this.truthsAt(coefficient).map(({ effect }) => effect);
    return withEffects(this.atTruth(truth.model), effects);
  }

  private workspaceOf(sample: Sample, coefficient: number, position: Position): Workspace {
    const { spec, compiler } = this;
    const { dv } = simulateObservations(this.trueModel(sample, coefficient), sample.truth.dataset, position, compiler);
    const initial = spec.analysisModel ? undefined : spec.initial;
    const workspace = new Workspace(sample.observe(dv), { ...spec.options, initial }, spec.seed, compiler);
    requireOwnCensoring(workspace, sample, compiler);
    return workspace;
  }
}
