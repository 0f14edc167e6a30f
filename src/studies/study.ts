// A study's specification, checked and made ready to simulate any of its replicates.
import type { SearchEffect } from "../../schemas/effect.ts";
import { InputError, refuse, within } from "../../schemas/input-error.ts";
import type { StudySpec } from "../../schemas/study.ts";
import { Workspace } from "../estimation/workspace.ts";
import { joinData, type ReadModel, readModel } from "../model/analysis.ts";
import { covariatesOf, pairKey, type ResolvedEffect, siteOf, withEffects } from "../model/effects.ts";
import type { Position } from "../numerics/random.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { checkInfluence } from "../selection/search-space.ts";
import { datasetOf, requireValues, simulateObservations } from "../simulation/observations.ts";
import { Cohort, type Covariate, quantileFunction } from "../simulation/population.ts";
import { type Scenario, scenariosOf } from "./specification.ts";

export class Study {
  readonly scenarios: Scenario[];
  /** With the true effect's centre on its own relation, so that estimates and truth mean the same. */
  readonly candidates: SearchEffect[];
  readonly noise: string[];
  /** The true effect's centre, and one other value of its covariate. */
  readonly contrast: [centre: number, other: number];
  readonly truth: ReadModel;
  readonly analysis: ReadModel;
  private cohort?: { scenario: number; cohort: Cohort };

  constructor(
    readonly spec: StudySpec,
    private readonly compiler: Compiler,
  ) {
    const { analysisModel, trueEffect, correlate, population } = spec;
    this.scenarios = scenariosOf(spec);
    this.truth = readModel(spec.model);
    this.analysis = analysisModel ? relocated("/analysisModel", () => readModel(analysisModel)) : this.truth;
    requireValues(this.truth.model);
    within("/trueEffect/parameter", () => siteOf(this.truth.model, trueEffect.parameter));
    this.contrast = this.contrastOf(this.covariate(trueEffect.covariate, "/trueEffect/covariate"));
    if (correlate) this.covariate(correlate, "/correlate");
    if (correlate === trueEffect.covariate) refuse("/correlate", "The correlate must differ from the true covariate");
    if (!correlate && spec.correlations.some(Boolean))
      refuse("/correlate", "Name the covariate that `correlations` are with");
    const isTrue = (effect: SearchEffect) => pairKey(effect) === pairKey(trueEffect);
    if (!spec.candidates.some(isTrue))
      refuse("/candidates", `No candidate has ${trueEffect.covariate} on ${trueEffect.parameter}`);
    if (spec.candidates.some((effect) => isTrue(effect) && effect.form === "custom"))
      refuse("/candidates", "The true relation cannot be estimated in a custom form");
    this.candidates = spec.candidates.map((effect) =>
      isTrue(effect) ? { centre: this.contrast[0], ...effect } : effect,
    );
    const tested = covariatesOf(spec.candidates.filter(({ forced }) => !forced));
    const related = [
      trueEffect.covariate,
      correlate,
      ...covariatesOf(this.truth.effects),
      ...population.correlations.flatMap(({ between }) => between),
    ];
    this.noise = spec.noise ?? tested.filter((name) => !related.includes(name));
    this.noise.forEach((name, k) => {
      if (!tested.includes(name)) refuse(`/noise/${k}`, `${name} is not among the candidates`);
    });
  }

  /** Throws what would be wrong with every replicate of some scenario. */
  check(): void {
    const { subjects, correlations } = this.spec;
    for (const correlation of correlations) this.cohortOf({ subjects: 2, effect: 0, correlation });
    const { size } = this.cohortOf({ subjects: Math.max(...subjects), effect: 0, correlation: 0 });
    // Enough subjects to meet every arm, and few enough to cost little.
    const enough = Math.min(Math.max(...subjects), Math.ceil((2000 * Math.max(...subjects)) / size));
    const workspace = this.workspaceOf(this.cohortOf({ subjects: enough, effect: 0, correlation: 0 }), 0, {
      seed: this.spec.seed,
    });
    workspace.check();
    this.candidates.forEach(({ parameter, covariate }, k) => {
      if (!workspace.dataset.table.has(covariate))
        refuse(`/candidates/${k}/covariate`, `The population has no ${covariate}`);
      within(`/candidates/${k}/parameter`, () => siteOf(workspace.model, parameter));
      const isFirst = this.candidates.findIndex((other) => other.parameter === parameter) === k;
      if (isFirst)
        checkInfluence(workspace, [{ ...this.trueEffect(0), parameter, fixed: false }], () => `/candidates/${k}`);
    });
  }

  positionOf(scenario: number, replicate: number): Position {
    return { seed: this.spec.seed, scenario, replicate };
  }

  /** One replicate's data, under the analysis model. */
  simulate(scenario: number, replicate: number): Workspace {
    if (this.cohort?.scenario !== scenario) this.cohort = { scenario, cohort: this.cohortOf(this.scenarios[scenario]) };
    return this.workspaceOf(this.cohort.cohort, this.scenarios[scenario].effect, this.positionOf(scenario, replicate));
  }

  private workspaceOf(cohort: Cohort, coefficient: number, position: Position): Workspace {
    const { spec, compiler } = this;
    const columns = cohort.draw(position);
    const { model, dataset } = joinData(this.truth, datasetOf(columns, this.truth));
    const { dv } = simulateObservations(
      withEffects(model, [this.trueEffect(coefficient)]),
      dataset,
      position,
      compiler,
    );
    const analysis = joinData(this.analysis, datasetOf(columns.set("DV", dv), this.analysis));
    return new Workspace(analysis, spec.options, spec.seed, compiler);
  }

  private trueEffect(initial: number): ResolvedEffect {
    const { trueEffect } = this.spec;
    const [centre, other] = this.contrast;
    const levels = trueEffect.form === "categorical" ? [other] : undefined;
    return {
      ...trueEffect,
      centre,
      levels,
      coefficients: [{ initial, lower: -Infinity, upper: Infinity }],
      fixed: true,
      additive: false,
    };
  }

  private cohortOf({ subjects, correlation }: Scenario): Cohort {
    const { population, correlate, trueEffect } = this.spec;
    const varied = correlate
      ? [{ between: [trueEffect.covariate, correlate] as [string, string], value: correlation }]
      : [];
    return new Cohort({ ...population, correlations: [...population.correlations, ...varied] }, subjects);
  }

  private covariate(name: string, pointer: string): Covariate {
    return (
      this.spec.population.covariates.find((it) => it.name === name) ??
      refuse(pointer, `The population has no covariate ${name}`)
    );
  }

  private contrastOf(covariate: Covariate): [number, number] {
    const { form, centre } = this.spec.trueEffect;
    if ("mean" in covariate) {
      if (form === "categorical") refuse("/trueEffect/form", `${covariate.name} is continuous`);
      const [median, above] = [0, 1].map(quantileFunction(covariate));
      return [centre ?? median, (centre ?? median) + above - median];
    }
    const reference = centre ?? covariate.levels[0];
    const others = covariate.levels.filter((level) => level !== reference);
    if (form === "categorical" && others.length !== 1)
      refuse("/trueEffect", "A categorical true effect needs two levels, one of them its centre");
    return [reference, others[0]];
  }
}

/** Reading a model reports faults under /model. */
function relocated<T>(pointer: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError) error.location.pointer = error.location.pointer?.replace(/^\/model/, pointer);
    throw error;
  }
}
