import type { Fit } from "../../estimation/estimators/result.ts";
import { NEAR } from "../../estimation/likelihood/mode.ts";
import type { Candidate } from "../../workflow/candidate.ts";
import type { OnSurface } from "../../workflow/workspace.ts";

/** The objective at each point of the candidate's `Coordinates`, with the modes started from those of a fit. */
export interface EvaluationWork extends Candidate {
  around: Pick<Fit, "point" | "etas" | "samples">;
  points: Float64Array[];
}

/** The objective as a function of the point alone: no value depends on those asked for before it. */
export function objectiveAround(
  { surface }: OnSurface,
  around: EvaluationWork["around"],
): (point: Float64Array) => number {
  const { objective, coordinates } = surface;
  objective.start(coordinates.toVector(around.point), NEAR, around);
  objective.accept();
  return (point) => objective.evaluate(coordinates.toVector(point), NEAR);
}
