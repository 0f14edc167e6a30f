// How well a fitted model predicts subjects that it has not seen.

import { Dataset } from "../../data/dataset.ts";
import { uncensored } from "../../model/calls.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import type { Model } from "../../model/model.ts";
import { mean, range } from "../../numerics/statistics.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import type { Fitted } from "../../workflow/fit-cache.ts";
import { hashOf } from "../../workflow/hash.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { endpointsOf, observedRecords } from "../vpc/observed.ts";
import type { Study } from "./study.ts";
import { measured } from "./subjects.ts";

/** That of predictions with opposite signs, and of one that is not finite. */
const WORST = 2;

/**
 * The root mean square of the differences between the model's population predictions and the truth's, each relative
 * to the mean of the two. Neither η nor ε enters, so a model with the true effects and values has no error.
 */
export function predictionErrorOf(
  study: Study,
  scenario: number,
  index: number,
): (model: Fitted, workspace: Workspace) => number {
  const predict = (model: Model, dataset: Dataset, estimates = model.initial) => {
    const evaluator = new Evaluator(uncensored(model), dataset, study.compiler);
    const values = evaluator.typical(estimates);
    return { means: evaluator.column(values, Output.Mean), flags: evaluator.column(values, Output.Flag) };
  };
  const fresh = study.fresh(scenario, index);
  const { means: truth, flags } = predict(fresh.model, fresh.truth.dataset);
  const { dataset } = measured(fresh);
  const records = range(truth.length).filter(
    (record) => dataset.observed[record] && !flags[record] && truth[record] !== 0,
  );
  // A relative difference is that of the values themselves, not of their logarithms.
  const bases = new Float64Array(truth.length);
  const observations = observedRecords(dataset);
  for (const members of endpointsOf(dataset).values()) {
    const own = members.map((k) => observations[k]);
    const base = logBaseOf(fresh.model, dataset, own) ?? 0;
    for (const record of own) bases[record] = base;
  }
  const differenceAt = (record: number, predicted: number) => {
    const base = bases[record];
    const a = base ? base ** predicted : predicted;
    const b = base ? base ** truth[record] : truth[record];
    return (2 * (a - b)) / (Math.abs(a) + Math.abs(b));
  };
  const known = new Map<Fitted, number>();
  return (model, workspace) => {
    if (!known.has(model)) {
      // A model of another structure may read the doses in its own way.
      const { conventions } = workspace.dataset;
      const own =
        hashOf(conventions) === hashOf(dataset.conventions) ? dataset : new Dataset(dataset.table, conventions);
      const { means } = predict(workspace.modelOf(model), own, model.fit.estimates);
      const errors = records.map((k) => differenceAt(k, means[k]));
      known.set(model, Math.sqrt(mean(errors.map((error) => (Number.isFinite(error) ? error : WORST) ** 2))));
    }
    return known.get(model) as number;
  };
}
