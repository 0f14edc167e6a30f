// The objective far from a fit, where a subject's best mode may be another than the one that the fit's leads to.
import { range, sum } from "../../numerics/statistics.ts";
import { surfaceTask } from "../../workflow/workspace.ts";
import { type EvaluationWork, objectiveAround } from "../fit/evaluations.ts";

export interface SearchedWork extends EvaluationWork {
  /** At this many points every subject is searched; at the rest, those that have shown a second mode. */
  pilots: number;
}

export interface Progress {
  values: number[];
  watched: number[];
}

/** A mode that is worse by more than this will not be the better one at any point that matters. */
const CLOSE = 4;

const searchedAt = surfaceTask("searched", (task, work: SearchedWork, from?: Progress) => {
  const { objective, coordinates } = task.surface;
  const ofvAt = objectiveAround(task, work.around);
  const values = [...(from?.values ?? [])];
  const watched = new Set(from?.watched);

  const { subjects } = task.dataset;
  const betterModes = (vector: Float64Array) => {
    const only = values.length < work.pilots ? new Set(range(subjects)) : watched;
    const { better, rivals } = objective.review(vector, { seed: 0, starts: 0, only }, objective.trial, [0, subjects]);
    for (const { subject } of [...better, ...rivals.filter(({ excess }) => excess < CLOSE)]) watched.add(subject);
    return better.length > 0 && objective.trial.statesWith(better);
  };
  const next = (point: Float64Array) => {
    const value = ofvAt(point);
    if (value === Infinity) return value;
    const vector = coordinates.toVector(point);
    const modes = (values.length < work.pilots || watched.size > 0) && betterModes(vector);
    return (modes ? objective.restore(vector, modes) : value) - sum(objective.trial.lift);
  };
  return task.budget.repeat(
    () => (values.push(next(work.points[values.length])) === work.points.length ? values : undefined),
    () => ({ values, watched: [...watched] }),
  );
});

/** A fit takes about as long as this many evaluations. */
export const EVALUATIONS_PER_FIT = 20;

export const searched = { ...searchedAt, fits: ({ points }: SearchedWork) => points.length / EVALUATIONS_PER_FIT };
