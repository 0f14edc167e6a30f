// The objective far from a fit, where a subject's best mode may be another than the one that the fit's leads to.

import { otherModes } from "../../estimation/likelihood/other-modes.ts";
import { sum } from "../../numerics/statistics.ts";
import type { Slice, Task } from "../../workflow/task.ts";
import { type EvaluationWork, objectiveAround } from "../fit/evaluations.ts";

export interface SearchedWork extends Omit<EvaluationWork, "kind"> {
  kind: "searched";
  /** At this many points every subject is searched; at the rest, those that have shown a second mode. */
  pilots: number;
}

interface Progress {
  values: number[];
  watched: number[];
}

/** A mode that is worse by more than this will not be the better one at any point that matters. */
const CLOSE = 4;

export function searched(task: Task, work: SearchedWork, from?: Progress): Slice<number[], Progress> {
  const { objective, coordinates } = task.surface;
  const ofvAt = objectiveAround(task, work.around);
  const values = [...(from?.values ?? [])];
  const watched = new Set(from?.watched);

  const betterModes = (vector: Float64Array) => {
    const { trial } = objective;
    // The search goes by these signs of doubt.
    trial.misfit.fill(0);
    trial.nonlinearity.fill(values.length < work.pilots ? Infinity : 0);
    for (const subject of watched) trial.nonlinearity[subject] = Infinity;
    objective.accept();
    const { modes, rivals } = otherModes(objective, vector, 0, 0);
    // Swapping again puts the fit's own modes back, for the next point to start from.
    objective.accept();
    for (const { subject, excess } of rivals) if (excess < CLOSE) watched.add(subject);
    const before = modes && trial.lastModes.extract("z");
    for (const [k, z] of before?.entries() ?? [])
      if (z !== modes?.[k]) watched.add(Math.floor(k / objective.conditional.q));
    return modes;
  };
  const next = (point: Float64Array) => {
    const value = ofvAt(point);
    if (value === Infinity) return value;
    const vector = coordinates.toVector(point);
    const modes = (values.length < work.pilots || watched.size > 0) && betterModes(vector);
    return (modes ? objective.restore(vector, modes) : value) - sum(objective.trial.lift);
  };
  return task.repeat(
    () => (values.push(next(work.points[values.length])) === work.points.length ? values : undefined),
    () => ({ values, watched: [...watched] }),
  );
}
