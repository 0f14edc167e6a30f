// Parts of the subjects: fits on them, and predictions of the rest.
import type { Estimates } from "../../../schemas/common.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { informedSubjects, subjectRows } from "../../data/resample.ts";
import { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { ResolvedEffect } from "../../model/effects.ts";
import { slotsOf } from "../../model/slots.ts";
import { Random } from "../../numerics/random.ts";
import { range, sum } from "../../numerics/statistics.ts";
import { type Parent, startFrom } from "../../workflow/candidate.ts";
import { ask, type Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { type Search, Stream } from "./search.ts";
import { heldOutTask, type Prediction } from "./tasks/held-out.ts";

/** What it costs a model at most that a subject is an outlier under it, beyond the model that predicts the subject best. */
const OUTLIER_COST = 10;

export interface Fold {
  training: number[];
  test: number[];
}

export function coordinatesOf(workspace: Workspace, effects: ResolvedEffect[]): Coordinates {
  const model = workspace.modelOf({ effects });
  return new Coordinates(model, slotsOf(model));
}

/** The subjects that have observations are shuffled and dealt out. */
export function foldsOf({ cache, position }: Search, count: number): Fold[] {
  const { dataset } = cache.workspace;
  const random = new Random(position, Stream.folds).at(0);
  const informed = informedSubjects(dataset);
  if (informed.length < count) refuse("/method/folds", `${informed.length} subjects are too few for ${count} folds`);
  const keys = range(dataset.subjects).map(() => random.uniform());
  const shuffled = informed.sort((a, b) => keys[a] - keys[b]);
  return range(count).map((fold) => ({
    training: shuffled.filter((_, k) => k % count !== fold),
    test: shuffled.filter((_, k) => k % count === fold),
  }));
}

/** A fit to all subjects as the start of one to these. */
export function narrowed({ cache }: Search, parent: Parent, subjects: readonly number[]): Parent {
  const { etas, samples } = parent.fit;
  const rowsOf = (values: Float64Array) => subjectRows(values, cache.workspace.dataset, subjects);
  return { ...parent, fit: { ...parent.fit, etas: rowsOf(etas), samples: samples && rowsOf(samples) } };
}

export const onSubjects = (search: Search, base: Parent, subjects: number[]): Search => ({
  ...search,
  cache: search.cache.onSubjects(subjects, narrowed(search, base, subjects)),
  publish: undefined,
});

/** For each fold, at each of the estimates that its training subjects gave, the prediction of each held-out subject. */
export function* heldOut(
  search: Search,
  base: Parent,
  folds: readonly Fold[],
  trained: readonly { effects: ResolvedEffect[]; estimates: Estimates[] }[],
): Procedure<Prediction[][][]> {
  return yield* ask(
    heldOutTask,
    trained.map(({ effects, estimates }, k) => {
      const coordinates = coordinatesOf(search.cache.workspace, effects);
      const start = narrowed(search, base, folds[k].test);
      const around = {
        point: coordinates.toPoint(startFrom(start, effects, true).estimates),
        etas: start.fit.etas,
        samples: start.fit.samples,
      };
      const points = estimates.map((own) => coordinates.toPoint(own));
      return { effects, subjects: folds[k].test, around, points };
    }),
  );
}

/**
 * For each fold, the held-out OFV of each model. One wild record can add 10¹³ to that, by an amount that changes with every
 * digit of Σ. So a subject that no model predicts is left out, and one that some do not predict costs those a bounded amount.
 */
export function scoresOf(
  { cache }: Search,
  folds: readonly Fold[],
  predictions: readonly Prediction[][][],
): { byFold: number[][]; warning?: string } {
  const outliers: number[] = [];
  const byFold = predictions.map((models, fold) => {
    const bySubject = folds[fold].test.map((subject, k) => {
      const usual = models.flatMap((own) => (own[k].isOutlier ? [] : own[k].ofv));
      if (usual.length === 0) outliers.push(subject);
      const most = Math.max(Math.min(...usual) + OUTLIER_COST, ...usual);
      return models.map((own) => (usual.length ? Math.min(own[k].ofv, most) : 0));
    });
    return models.map((_, model) => sum(bySubject.map((own) => own[model])));
  });
  if (2 * outliers.length > sum(folds.map(({ test }) => test.length)))
    throw new InputError("fit-failed", "No model predicts most of the held-out subjects");
  const ids = outliers.sort((a, b) => a - b).map((subject) => cache.workspace.dataset.id(subject));
  const named = `ID ${ids.slice(0, 10).join(", ")}${ids.length > 10 ? ` and ${ids.length - 10} more` : ""}`;
  const warning = `No model predicts ${named} when held out, so the scores leave that out. Look for an outlying record.`;
  return { byFold, warning: ids.length ? warning : undefined };
}

/** The distinct values with their shares, the commonest first. */
export function commonest<T>(values: readonly T[]): { value: T; share: number }[] {
  const counts = new Map<string, { value: T; count: number }>();
  for (const value of values) counts.set(String(value), { value, count: (counts.get(String(value))?.count ?? 0) + 1 });
  return [...counts.values()]
    .sort((a, b) => b.count - a.count)
    .map(({ value, count }) => ({ value, share: count / values.length }));
}
