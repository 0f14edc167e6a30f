// The objective function of a model on a data set, with each subject's score.
import type { Dataset } from "../data/dataset.ts";
import type { Model } from "../model/model.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Anchors } from "./anchors.ts";
import { type Compiled, compileForEstimation } from "./compiled.ts";
import { Conditional } from "./conditional.ts";
import { Marginal } from "./marginal.ts";
import { ModeFinder } from "./mode.ts";

/** The decrement at which a mode is as exact as rounding allows. */
export const EXACT = 1e-15;
/** Sees each subject as it is measured at its mode, with the conditional variance of its η. */
export type Visit = (subject: number, variance: Float64Array) => void;

/** All that one evaluation leaves behind. */
export interface Evaluation {
  anchors: Anchors;
  /** A row for each subject, a column for each free parameter. */
  scores: Float64Array;
  ofv: Float64Array;
  /** What the search's objective adds to each of those; see `Laplace.bound`. */
  lift: Float64Array;

  /** The part of 2ℓ + z′z that is χ² distributed, and how far from linear the model is at the mode. */
  misfit: Float64Array;
  nonlinearity: Float64Array;
}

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
    model: Model,
    readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    const { product, routing } = compiler.compile("estimation", model, dataset, compileForEstimation);
    const { subjects } = dataset;
    this.compiled = product;
    this.free = product.setup.scores.length;
    this.conditional = new Conditional(product, dataset, routing, model.constants);
    this.mode = new ModeFinder(this.conditional);
    this.marginal = new Marginal(this.conditional, this.mode);
    const evaluation = () => ({
      anchors: new Anchors(this.conditional, this.mode, subjects),
      scores: new Float64Array(subjects * this.free),
      ofv: new Float64Array(subjects),
      lift: new Float64Array(subjects),

      misfit: new Float64Array(subjects),
      nonlinearity: new Float64Array(subjects),
    });
    this.current = evaluation();
    this.trial = evaluation();
  }

  get work(): number {
    return this.conditional.work;
  }

  /** During a visit: the conditional variance of the subject's η in the linearised model. */
  expectedVariance(): Float64Array {
    this.marginal.expect();
    return this.marginal.variance;
  }

  accept(): void {
    [this.current, this.trial] = [this.trial, this.current];
  }

  /** Evaluates with no earlier modes to build on: from the given η, or else from the prior mean. */
  start(parameters: Float64Array, tolerance: number, etas?: Float64Array, visit?: Visit): number {
    const { q, mean, factor } = this.conditional;
    const { z } = this.mode;
    return this.sweep(
      parameters,
      (subject) => {
        for (let a = 0; etas && a < q; a++) {
          let rest = etas[subject * q + a] - mean[a];
          for (let b = 0; b < a; b++) rest -= factor[a * q + b] * z[b];
          z[a] = Math.abs(factor[a * q + a]) > 1e-8 ? rest / factor[a * q + a] : 0;
        }
        return (etas !== undefined && this.mode.solve(tolerance, true, true)) || this.solveFromMean(tolerance);
      },
      visit,
    );
  }

  /** Evaluates from the current modes. ∞ if some subject has none. */
  evaluate(parameters: Float64Array, tolerance: number, visit?: Visit): number {
    const { anchors } = this.current;
    return this.sweep(
      parameters,
      (subject) => {
        const move = anchors.predict(subject);
        if (move < Infinity && this.mode.solve(tolerance, true, move * move < 100 * tolerance)) return true;
        anchors.recall(subject);
        return this.mode.solve(tolerance, true, false) || this.solveFromMean(tolerance);
      },
      visit,
    );
  }

  /** Rebuilds, bit for bit, the evaluation that ended at these z. */
  restore(parameters: Float64Array, modes: Float64Array): number {
    const { z } = this.mode;
    const locate = (subject: number) => {
      for (let a = 0; a < z.length; a++) z[a] = modes[subject * z.length + a];
      return this.mode.stay();
    };
    return this.sweep(parameters, locate);
  }

  private solveFromMean(tolerance: number): boolean {
    this.mode.z.fill(0);
    return this.mode.solve(tolerance, true, false);
  }

  private sweep(parameters: Float64Array, locate: (subject: number) => boolean, visit?: Visit): number {
    const { conditional, mode, marginal, trial, dataset } = this;
    conditional.setup.setParameters(parameters);
    this.evaluations++;
    let total = 0;
    for (let subject = 0; subject < dataset.subjects; subject++) {
      if (dataset.observationsOf(subject) === 0) continue;
      conditional.enter(subject);
      const ofv = locate(subject) ? marginal.evaluate() : Number.NaN;
      if (!Number.isFinite(ofv)) return Infinity;
      conditional.setup.scoreInto(trial.scores, subject * this.free, marginal.weights);
      trial.anchors.keep(subject);
      let misfit = conditional.squares;
      for (let a = 0; a < mode.z.length; a++) misfit += mode.z[a] * mode.z[a];
      trial.ofv[subject] = ofv - marginal.lift;
      trial.lift[subject] = marginal.lift;

      trial.misfit[subject] = misfit;
      trial.nonlinearity[subject] = marginal.nonlinearity;
      visit?.(subject, marginal.variance);
      total += ofv;
    }
    return total;
  }
}
