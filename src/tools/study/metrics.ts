// A scenario's operating characteristics (Amann & Wicha 2023, equations 3 to 5), with their Monte Carlo standard
// errors (Morris, White & Crowther 2019, Stat Med 38:2074). They are running sums, so no replicate need be kept.
import {
  type Figures,
  type MethodMetrics,
  type MethodOutcome,
  RankedFigure,
  type ReplicateResult,
  type ScenarioMetrics,
} from "../../../schemas/study.ts";
import { covariatesOf, pairKey } from "../../model/effects.ts";
import { Moments } from "../../numerics/moments.ts";
import { finiteOrNull, mean } from "../../numerics/statistics.ts";
import { trueStructureOf } from "./development.ts";
import type { Study } from "./study.ts";

/** A figure and its standard error, as fractions. */
type Measure = [value: number, error: number];

const average = (values: Moments): Measure => [values.mean, values.standardError];

/** Reasons may name a subject or a value, and so be as many as the replicates. */
const MAX_REASONS = 1000;

/** The relative errors of one quantity's estimates. */
class Accuracy {
  readonly errors = new Moments();
  readonly within = new Moments();
  private readonly squares = new Moments();

  constructor(private readonly truth: number) {}

  add(estimate: number | null | undefined): void {
    if (typeof estimate !== "number" || this.truth === 0) return;
    const error = (estimate - this.truth) / this.truth;
    this.errors.add(error);
    this.squares.add(error * error);
    this.within.add(+(Math.abs(error) < 1));
  }

  get rootMeanSquare(): Measure {
    const root = Math.sqrt(this.squares.mean);
    return [root, this.squares.standardError / (2 * root)];
  }
}

class MethodTally {
  private readonly counts = { replicates: 0, found: 0, failedReplicates: 0, fits: 0, failedFits: 0 };
  private readonly reasons = new Map<string, number>();
  private readonly structures = new Map<string, number>();
  private readonly power = new Moments();
  private readonly typeI = new Moments();
  private readonly exact = new Moments();
  private readonly falseInclusions = new Moments();
  private readonly predictionError = new Moments();
  /** The relations that are open to selection. */
  private readonly tested: { real: string[]; idle: string[] };
  private readonly relations: [key: string, Moments, Accuracy][];
  private readonly inclusion: [covariate: string, Moments][];
  private readonly coefficient: Accuracy;
  private readonly parameters: [name: string, Accuracy][];

  constructor(
    private readonly study: Study,
    effect: number,
    private readonly selects: boolean,
  ) {
    const { spec } = study;
    const truths = study.truthsAt(effect).map((it) => it.effect);
    const real = truths.filter(({ coefficients }) => coefficients.some(({ initial }) => initial !== 0)).map(pairKey);
    const open = [...new Set(spec.candidates.filter(({ forced }) => !forced).map(pairKey))];
    this.tested = { real: open.filter((key) => real.includes(key)), idle: open.filter((key) => !real.includes(key)) };
    this.relations = truths.map((it) => [pairKey(it), new Moments(), new Accuracy(it.coefficients[0].initial)]);
    this.inclusion = covariatesOf(spec.candidates).map((name) => [name, new Moments()]);
    this.coefficient = new Accuracy(effect);
    this.parameters = Object.entries(study.parameters).map(([name, value]) => [name, new Accuracy(value)]);
  }

  add(outcome: MethodOutcome): void {
    const { counts, reasons } = this;
    counts.fits += outcome.fits;
    counts.failedFits += outcome.failedFits;
    if (outcome.status === "failed") {
      counts.failedReplicates++;
      const count = reasons.get(outcome.reason) ?? 0;
      if (count || reasons.size < MAX_REASONS) reasons.set(outcome.reason, count + 1);
      return;
    }
    counts.replicates++;
    if (outcome.structure) this.structures.set(outcome.structure, (this.structures.get(outcome.structure) ?? 0) + 1);
    this.power.add(+outcome.found);
    this.typeI.add(mean(this.study.noise.map((name) => +outcome.entered.includes(name))));
    for (const [name, rate] of this.inclusion) rate.add(+outcome.selected.includes(name));
    const has = (key: string) => key in outcome.relations;
    const { real, idle } = this.tested;
    this.exact.add(+(real.every(has) && !idle.some(has)));
    this.falseInclusions.add(idle.filter(has).length / idle.length);
    if (outcome.predictionError !== undefined) this.predictionError.add(outcome.predictionError);
    for (const [key, rate, accuracy] of this.relations) {
      rate.add(+has(key));
      accuracy.add(outcome.relations[key]);
    }
    if (!outcome.found) return;
    counts.found++;
    this.coefficient.add(outcome.coefficient);
    for (const [name, accuracy] of this.parameters) accuracy.add(outcome.parameters[name]);
  }

  metrics(): MethodMetrics {
    const failures = [...this.reasons]
      .map(([reason, count]) => ({ reason, count }))
      .sort((a, b) => b.count - a.count)
      .slice(0, 5);
    return { ...this.figures(0), mcse: this.figures(1), ...this.counts, failures };
  }

  private figures(part: 0 | 1): Figures {
    const { correlate } = this.study.spec;
    const percent = (measure: Measure) => finiteOrNull(100 * measure[part]);
    const accuracy = (own: Accuracy) => ({ rbias: percent(average(own.errors)), rrmse: percent(own.rootMeanSquare) });
    const inclusion = Object.fromEntries(this.inclusion.map(([name, rate]) => [name, percent(average(rate))]));
    const selection = {
      power: percent(average(this.power)),
      typeI: percent(average(this.typeI)),
      cov2: correlate ? (inclusion[correlate] ?? null) : null,
      inclusion,
      exact: percent(average(this.exact)),
      falseInclusions: percent(average(this.falseInclusions)),
      predictionError: percent(average(this.predictionError)),
    };
    const relations = this.relations.map(([key, rate, own]) => [
      key,
      { power: this.selects ? percent(average(rate)) : null, ...accuracy(own) },
    ]);
    const share = (count = 0) => {
      const [rate, { replicates }] = [count / this.counts.replicates, this.counts];
      return percent([rate, Math.sqrt((rate * (1 - rate)) / (replicates - 1))]);
    };
    const truth = this.structures.size > 0 && trueStructureOf(this.study.spec);
    const structures = [...this.structures].sort((a, b) => b[1] - a[1]).map(([name, count]) => [name, share(count)]);
    return {
      ...(truth && { trueStructure: share(this.structures.get(truth)) }),
      ...(structures.length > 0 && { structures: Object.fromEntries(structures) }),
      ...(this.selects && selection),
      ...accuracy(this.coefficient),
      predictive: percent(average(this.coefficient.within)),
      relations: Object.fromEntries(relations),
      parameters: Object.fromEntries(this.parameters.map(([name, own]) => [name, accuracy(own)])),
    };
  }
}

/** Methods that tie keep their order. */
function rankingOf(methods: ScenarioMetrics["methods"]): ScenarioMetrics["ranking"] {
  const ranked = RankedFigure.options.map((figure) => {
    const loss = (name: string) =>
      (figure === "power" || figure === "exact" ? -1 : 1) * Math.abs(methods[name][figure] ?? 0);
    const names = Object.keys(methods).filter((name) => typeof methods[name][figure] === "number");
    return [figure, names.sort((a, b) => loss(a) - loss(b))] as const;
  });
  return Object.fromEntries(ranked.filter(([, names]) => names.length));
}

export class ScenarioTally {
  private readonly methods: [name: string, MethodTally][];

  constructor(
    private readonly study: Study,
    private readonly scenario: number,
  ) {
    const { effect } = study.scenarios[scenario];
    this.methods = Object.entries(study.spec.methods).map(([name, { method }]) => [
      name,
      new MethodTally(study, effect, method !== "frem"),
    ]);
  }

  /** Replicates must come in the order of their index, so that sums do not depend on who ran what. */
  add(results: readonly ReplicateResult[]): this {
    for (const result of results) for (const [name, tally] of this.methods) tally.add(result.methods[name]);
    return this;
  }

  metrics(): ScenarioMetrics {
    const methods = Object.fromEntries(this.methods.map(([name, tally]) => [name, tally.metrics()]));
    return { ...this.study.scenarios[this.scenario], methods, ranking: rankingOf(methods) };
  }
}
