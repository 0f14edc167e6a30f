// The objective function of a model on a data set, with each subject's score.

import { DEFAULT_OFV_ERROR } from "../../../schemas/fit.ts";
import type { Dataset } from "../../data/dataset.ts";
import { BATCH } from "../../language/interpreter-code.ts";
import type { Model } from "../../model/model.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { LongPass, PassWatch } from "../../prediction/pass-limit.ts";
import { ModeEstimator } from "../estimators/at-mode.ts";
import { ExactEstimator } from "../estimators/exact.ts";
import { MixtureEstimator } from "../estimators/mixture.ts";
import { compileForEstimation } from "./compiled.ts";
import { Conditional } from "./conditional.ts";
import type { Estimator, ModeSearch, ModesFound, Origin, Renewal } from "./estimator.ts";
import type { Evaluation, Range } from "./evaluation.ts";
import { type Penalty, penaltyAt } from "./prior.ts";

/** Sees each subject just after it was evaluated. */
export type Visit = (subject: number, at: Pick<Estimator, "conditional" | "variance" | "within">) => void;

/** What a fit has found out about its subjects, with a row for each. */
export interface Individual {
  /** The η with a variance; of a mixture, those in each subpopulation in turn. */
  etas?: Float64Array;
  /** The states of an exact fit. */
  samples?: Float64Array;
}

/** Tools that evaluate at many points around a fit bear with 10 times the error that a fit allows itself. */
const FAR: Renewal = { drift: 100 };

function estimatorOf(model: Model, dataset: Dataset, compiler: Compiler): Estimator {
  if (model.mixture && !model.subpopulation)
    return new MixtureEstimator(model, dataset, compiler, (own) => estimatorOf(own, dataset, compiler));
  const { product, routing } = compiler.compile("estimation", model, dataset, compileForEstimation);
  const conditional = new Conditional(product, dataset, routing, model.constants);
  // Without η there is nothing to integrate.
  if (model.method !== "exact" || conditional.q === 0) return new ModeEstimator(conditional, routing, model.constants);
  return new ExactEstimator(conditional, routing, model.ofvError ?? DEFAULT_OFV_ERROR);
}

/** What the objective depends on. Only a mixture needs its estimator to tell. */
export const compiledOf = (model: Model, dataset: Dataset, compiler: Compiler): Estimator["compiled"] =>
  model.mixture
    ? estimatorOf(model, dataset, compiler).compiled
    : compiler.compile("estimation", model, dataset, compileForEstimation).product;

export class Objective {
  readonly estimator: Estimator;
  readonly compiled: Estimator["compiled"];
  readonly free: number;
  /** The evaluation last accepted, on which the next builds. */
  current: Evaluation;
  trial: Evaluation;
  evaluations = 0;

  constructor(
    private readonly model: Model,
    readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    this.estimator = estimatorOf(model, dataset, compiler);
    this.compiled = this.estimator.compiled;
    this.free = this.compiled.isUsed.length;
    this.current = this.estimator.newEvaluation();
    this.trial = this.estimator.newEvaluation();
  }

  get work(): number {
    return this.estimator.work;
  }

  accept(): void {
    [this.current, this.trial] = [this.trial, this.current];
  }

  /** Evaluates with no earlier modes to build on: from the given η, or else from the prior mean. */
  start(parameters: Float64Array, tolerance: number, from: Individual = {}, visit?: Visit): number {
    const { etas: values, samples } = from;
    return this.total(parameters, this.sweep(parameters, { kind: "start", tolerance, values, samples }, visit));
  }

  /** Evaluates from the current modes. ∞ if some subject has none. */
  evaluate(parameters: Float64Array, tolerance: number, visit?: Visit): number {
    return this.total(parameters, this.sweep(parameters, { kind: "current", tolerance, renewal: FAR }, visit));
  }

  /** Rebuilds, bit for bit, the evaluation that had these states. */
  restore(parameters: Float64Array, states: Float64Array): number {
    return this.total(parameters, this.sweep(parameters, { kind: "restore", values: states }));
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

  /**
   * Fills `trial` for these subjects. False if one of them has no finite value. `informationOf` gives the lower
   * triangle to which a subject's expected Hessian is added, the same for all of a batch.
   */
  sweep(
    parameters: Float64Array,
    origin: Origin,
    visit?: Visit,
    [first, end]: Range = [0, this.dataset.subjects],
    informationOf?: (subject: number) => Float64Array,
  ): boolean {
    const { estimator, trial, current, dataset } = this;
    const row = (values: Float64Array, subject: number) => {
      const width = values.length / (end - first);
      return values.subarray((subject - first) * width, (subject + 1 - first) * width);
    };
    const alone = (subject: number) =>
      origin.kind === "current"
        ? estimator.follow(subject, trial, origin.tolerance, current, origin.renewal)
        : origin.kind === "restore"
          ? estimator.restore(subject, trial, row(origin.values, subject))
          : estimator.start(subject, trial, origin.tolerance, origin.values && row(origin.values, subject), {
              state: origin.samples && row(origin.samples, subject),
              isDraft: origin.isDraft,
            });
    const sweep = { parameters, origin, first, into: trial, from: current, alone, informationOf };
    const batches = visit ? undefined : estimator.batches;
    const watch = new PassWatch(first, end, this, (other) => dataset.observationsOf(other) > 0 && alone(other));
    estimator.setParameters(parameters);
    for (let subject = first; subject < end; subject++) {
      const last = Math.min(subject + BATCH, dataset.subjects) - 1;
      const isSound = subject % BATCH === 0 && last < end ? batches?.sweep(subject, sweep) : undefined;
      if (isSound === false) return false;
      if (isSound) subject = last;
      else if (dataset.observationsOf(subject) > 0) {
        if (!alone(subject)) return false;
        visit?.(subject, estimator);
        if (informationOf) estimator.addInformation(informationOf(subject));
      }
      // A sampler keeps to a limit of its own, which rises as a smaller error is asked for.
      if (origin.kind !== "restore" && !(trial.errorVariance[subject] > 0) && watch.isTooLong(subject + 1)) {
        if (origin.kind === "start") throw new LongPass("Use fewer subjects, or simpler equations");
        return false;
      }
      if (origin.kind === "start") watch.foresee(subject + 1);
    }
    return true;
  }

  /** Looks for better states than these subjects have in `at`, which was evaluated at `parameters`. */
  review(parameters: Float64Array, search: ModeSearch, at: Evaluation, [first, end]: Range): ModesFound {
    const found: ModesFound = { better: [], rivals: [], remote: [] };
    this.estimator.setParameters(parameters);
    for (let subject = first; subject < end; subject++)
      if (this.dataset.observationsOf(subject) > 0) this.estimator.review(subject, at, search, found);
    return found;
  }
}
