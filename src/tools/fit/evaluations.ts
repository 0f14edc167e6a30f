import type { Fit } from "../../estimation/estimators/fit.ts";
import { NEAR } from "../../estimation/likelihood/mode.ts";
import type { Slice, Task, Variant } from "../../workflow/task.ts";

/** The objective at each point of the variant's `Coordinates`, with the modes started from those of a fit. */
export interface EvaluationWork extends Variant {
  kind: "evaluations";
  around: Pick<Fit, "point" | "etas">;
  points: Float64Array[];
}

/** The objective as a function of the point alone: no value depends on those asked for before it. */
export function objectiveAround({ surface }: Task, around: EvaluationWork["around"]): (point: Float64Array) => number {
  const { objective, coordinates } = surface;
  objective.start(coordinates.toVector(around.point), NEAR, around.etas);
  objective.accept();
  return (point) => objective.evaluate(coordinates.toVector(point), NEAR);
}

export function evaluations(
  task: Task,
  { around, points }: EvaluationWork,
  done: number[] = [],
): Slice<number[], number[]> {
  const ofvAt = objectiveAround(task, around);
  const values = [...done];
  return task.repeat(
    () => (values.push(ofvAt(points[values.length])) === points.length ? values : undefined),
    () => values,
  );
}
