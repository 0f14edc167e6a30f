// The objective function of a model on a data set, with each subject's score.

import type { Dataset } from "../../data/dataset.ts";
import type { Model } from "../../model/model.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { isTooLong, refuseLongPass } from "../../prediction/pass-limit.ts";
import { type Compiled, compileForEstimation } from "./compiled.ts";
import { Conditional } from "./conditional.ts";
import { Evaluation, type Range } from "./evaluation.ts";
import { Marginal } from "./marginal.ts";
import { ModeFinder } from "./mode.ts";
import { type Penalty, penaltyAt } from "./prior.ts";

/** The decrement at which a mode is as exact as rounding allows. */
export const EXACT = 1e-15;

/** Sees each subject as it is measured at its mode, with the conditional variance of its η. */
export type Visit = (subject: number, variance: Float64Array) => void;

/** Where the search for the modes begins. `values` has a row for each subject of the sweep. */
export type Origin =
  /** At these η, or else at the prior mean. */
  | { kind: "start"; tolerance: number; values?: Float64Array }
  | { kind: "current"; tolerance: number; values?: undefined }
  /** At these z, where an earlier evaluation ended and which are not moved. */
  | { kind: "restore"; values: Float64Array };

export class Objective {
  readonly compiled: Compiled;
  readonly free: number;
  /** The evaluation last accepted, from whose modes the next starts. */
  current: Evaluation;
  trial: Evaluation;
  evaluations = 0;
  readonly conditional: Conditional;
  readonly mode: ModeFinder;
  readonly marginal: Marginal;

  constructor(
    private readonly model: Model,
    readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    const { product, routing } = compiler.compile("estimation", model, dataset, compileForEstimation);
    this.compiled = product;
    this.free = product.setup.scores.length;
    this.conditional = new Conditional(product, dataset, routing, model.constants);
    this.mode = new ModeFinder(this.conditional);
    this.marginal = new Marginal(this.conditional, this.mode);
    this.current = new Evaluation(this.conditional, this.mode, dataset.subjects);
    this.trial = new Evaluation(this.conditional, this.mode, dataset.subjects);
  }

  get work(): number {
    return this.conditional.work;
  }

  accept(): void {
    [this.current, this.trial] = [this.trial, this.current];
  }

  /** Evaluates with no earlier modes to build on: from the given η, or else from the prior mean. */
  start(parameters: Float64Array, tolerance: number, etas?: Float64Array, visit?: Visit): number {
    return this.total(parameters, this.sweep(parameters, { kind: "start", tolerance, values: etas }, visit));
  }

  /** Evaluates from the current modes. ∞ if some subject has none. */
  evaluate(parameters: Float64Array, tolerance: number, visit?: Visit): number {
    return this.total(parameters, this.sweep(parameters, { kind: "current", tolerance }, visit));
  }

  /** Rebuilds, bit for bit, the evaluation that ended at these z. */
  restore(parameters: Float64Array, modes: Float64Array): number {
    return this.total(parameters, this.sweep(parameters, { kind: "restore", values: modes }));
  }

  penaltyAt(parameters: Float64Array): Penalty | undefined {
    return penaltyAt(this.model, this.compiled.slots, parameters);
  }

  /** Ends an evaluation, once `trial` holds every subject. The sum runs in their order, wherever they were swept. */
  total(parameters: Float64Array, isSound: boolean): number {
    const { ofv, lift } = this.trial;
    this.evaluations++;
    let total = this.penaltyAt(parameters)?.value ?? 0;
    for (let subject = 0; subject < ofv.length; subject++) total += ofv[subject] + lift[subject];
    return isSound ? total : Infinity;
  }

  /** Fills `trial` for these subjects. False if one of them has no finite value. */
  sweep(
    parameters: Float64Array,
    origin: Origin,
    visit?: Visit,
    [first, end]: Range = [0, this.dataset.subjects],
  ): boolean {
    const { conditional, marginal, trial, dataset } = this;
    const before = this.work;
    conditional.setup.setParameters(parameters);
    for (let subject = first; subject < end; subject++) {
      if (dataset.observationsOf(subject) === 0) continue;
      conditional.enter(subject);
      const value = this.locate(origin, subject, subject - first) ? marginal.evaluate() : Number.NaN;
      if (!Number.isFinite(value)) return false;
      trial.keep(subject, value, marginal);
      visit?.(subject, marginal.variance);
      if (origin.kind === "restore" || !isTooLong(this.work - before, (subject + 1 - first) / (end - first))) continue;
      return origin.kind === "start" && refuseLongPass("A job of kind fit spreads it over its lanes");
    }
    return true;
  }

  /** Finds the mode of the subject entered from where it was in an earlier evaluation. */
  follow({ lastModes }: Evaluation, subject: number, tolerance: number): boolean {
    const move = lastModes.predict(subject);
    if (move < Infinity && this.mode.solve(tolerance, true, move * move < 100 * tolerance)) return true;
    lastModes.recall(subject);
    return this.mode.solve(tolerance, true, false) || this.solveFromMean(tolerance);
  }

  private locate(origin: Origin, subject: number, row: number): boolean {
    if (origin.kind === "current") return this.follow(this.current, subject, origin.tolerance);
    const { q, mean, factor } = this.conditional;
    const { z } = this.mode;
    if (origin.kind === "restore") {
      for (let a = 0; a < q; a++) z[a] = origin.values[row * q + a];
      return this.mode.stay();
    }
    const { values, tolerance } = origin;
    for (let a = 0; values && a < q; a++) {
      let rest = values[row * q + a] - mean[a];
      for (let b = 0; b < a; b++) rest -= factor[a * q + b] * z[b];
      z[a] = Math.abs(factor[a * q + a]) > 1e-8 ? rest / factor[a * q + a] : 0;
    }
    return (values !== undefined && this.mode.solve(tolerance, true, true)) || this.solveFromMean(tolerance);
  }

  private solveFromMean(tolerance: number): boolean {
    this.mode.z.fill(0);
    return this.mode.solve(tolerance, true, false);
  }
}
