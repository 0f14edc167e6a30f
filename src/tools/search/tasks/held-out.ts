// How well estimates predict subjects that did not inform them, subject by subject.

import type { Origin } from "../../../estimation/likelihood/estimator.ts";
import { NEAR } from "../../../estimation/likelihood/mode.ts";
import { logChiSquareTail } from "../../../numerics/distributions.ts";
import { range } from "../../../numerics/statistics.ts";
import { surfaceTask } from "../../../workflow/workspace.ts";
import type { EvaluationWork } from "../../fit/evaluations.ts";

/** A subject whose η and residuals are together this improbable is an outlier under that model. */
const OUTLYING = 1e-8;

export interface Prediction {
  /** ∞ if it cannot be evaluated. */
  ofv: number;
  isOutlier: boolean;
}

export const heldOutTask = surfaceTask(
  "held-out",
  ({ surface, budget }, { around, points }: EvaluationWork, done: Prediction[][] = []) => {
    const { objective, coordinates, dataset } = surface;
    const subjects = range(dataset.subjects);
    const sweep = (parameters: Float64Array, origin: Origin, subject: number) =>
      objective.sweep(parameters, origin, undefined, [subject, subject + 1]);
    const [centre, width] = [coordinates.toVector(around.point), around.etas.length / dataset.subjects];
    const isStarted = subjects.map((subject) => {
      const values = around.etas.subarray(subject * width, (subject + 1) * width);
      return sweep(centre, { kind: "start", tolerance: NEAR, values }, subject);
    });
    objective.accept();
    const predictionsAt = (parameters: Float64Array) =>
      subjects.map((subject): Prediction => {
        if (!sweep(parameters, { kind: isStarted[subject] ? "current" : "start", tolerance: NEAR }, subject))
          return { ofv: Infinity, isOutlier: true };
        const { ofv, lift, misfit } = objective.trial;
        const isOutlier = logChiSquareTail(misfit[subject], dataset.observationsOf(subject)) < Math.log(OUTLYING);
        return { ofv: ofv[subject] + lift[subject], isOutlier };
      });
    const all = [...done];
    return budget.repeat(
      () => (all.push(predictionsAt(coordinates.toVector(points[all.length]))) === points.length ? all : undefined),
      () => all,
    );
  },
);
