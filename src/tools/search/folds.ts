// Parts of the subjects: fits on them, and predictions of the rest.
import type { Estimates } from "../../../schemas/common.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { informedSubjects, subjectRows } from "../../data/resample.ts";
import { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { ResolvedEffect } from "../../model/effects.ts";
import { slotsOf } from "../../model/slots.ts";
import { Random } from "../../numerics/random.ts";
import { range } from "../../numerics/statistics.ts";
import { type Parent, startFrom } from "../../workflow/candidate.ts";
import { ask, type Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { evaluations } from "../fit/evaluations.ts";
import { type Search, Stream } from "./search.ts";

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
  return { ...parent, fit: { ...parent.fit, etas: subjectRows(parent.fit.etas, cache.workspace.dataset, subjects) } };
}

export const onSubjects = (search: Search, base: Parent, subjects: number[]): Search => ({
  ...search,
  cache: search.cache.onSubjects(subjects, narrowed(search, base, subjects)),
  publish: undefined,
});

/** For each fold, the OFV of its held-out subjects at each of the estimates that its training subjects gave. */
export function* heldOut(
  search: Search,
  base: Parent,
  folds: readonly Fold[],
  trained: readonly { effects: ResolvedEffect[]; estimates: Estimates[] }[],
): Procedure<number[][]> {
  return yield* ask(
    evaluations,
    trained.map(({ effects, estimates }, k) => {
      const coordinates = coordinatesOf(search.cache.workspace, effects);
      const start = narrowed(search, base, folds[k].test);
      const around = { point: coordinates.toPoint(startFrom(start, effects, true).estimates), etas: start.fit.etas };
      const points = estimates.map((own) => coordinates.toPoint(own));
      return { effects, subjects: folds[k].test, around, points };
    }),
  );
}

/** The distinct values with their shares, the commonest first. */
export function commonest<T>(values: readonly T[]): { value: T; share: number }[] {
  const counts = new Map<string, { value: T; count: number }>();
  for (const value of values) counts.set(String(value), { value, count: (counts.get(String(value))?.count ?? 0) + 1 });
  return [...counts.values()]
    .sort((a, b) => b.count - a.count)
    .map(({ value, count }) => ({ value, share: count / values.length }));
}
