// The job `sir`.

import type { Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { SirRequest, SirResult } from "../../../schemas/uncertainty.ts";
import { dot, triangle } from "../../numerics/linear.ts";
import { mean, sum } from "../../numerics/statistics.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import type { Job } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { checkSampleSize } from "../bootstrap/bootstrap.ts";
import { Examination } from "../fit/examination.ts";
import { chiSquareReference, namesOf, summaryOf, valuesAt } from "../fit/sample-summary.ts";
import { EVALUATIONS_PER_FIT, searched } from "./searched.ts";
import { DEFAULT_ITERATIONS, sir, sirWarnings } from "./sir.ts";

export function openSir(request: Inline<SirRequest>): Job<SirResult, Workspace> {
  // The likelihood's own curvature is nearer to what SIR samples than the sandwich is.
  const examination = new Examination(request, { covariance: "r" });
  const { confidence, schedule, resamples, inflation } = request;
  const plan = { ...(schedule ? { schedule } : DEFAULT_ITERATIONS), resamples, inflation };
  return {
    fits: 1 + Math.round(sum(plan.schedule) / EVALUATIONS_PER_FIT),
    context: examination.workspace,
    tasks: [fitTask, searched],
    *plan() {
      examination.requireParameters();
      checkSampleSize(examination, Math.max(sum(plan.schedule), resamples), "/schedule");
      const { fit, report } = yield* examination.fit();
      const { candidate, coordinates, dataset } = examination;
      const sample = yield* sir({ candidate, coordinates, fit, subjects: dataset.subjects }, plan, request);
      const { points, deltas, axes, iterations, effectiveSize, converged } = sample;
      if (!points)
        throw new InputError("fit-failed", "Too few of SIR's samples have a finite OFV", { pointer: "/model" });
      const names = namesOf(examination);
      const held = names.filter((_, axis) => !axes.includes(axis));
      const values = points.map((point) => valuesAt(examination, point));
      const centred = names.map((_, k) => {
        const column = values.map((own) => own[k]);
        const centre = mean(column);
        return column.map((value) => value - centre);
      });
      const sampled = values.map((own) => own.map((value, axis) => (axes.includes(axis) ? value : Number.NaN)));
      return {
        fit: report,
        confidence,
        ...summaryOf(examination, report, sampled, confidence),
        effectiveSize,
        converged,
        ...chiSquareReference(axes.length),
        iterations,
        names,
        covariance: triangle(names.length, (i, j) => dot(centred[i], centred[j]) / (resamples - 1)),
        resamples: values.map((own, k) => ({ deltaOfv: deltas[k], values: own })),
        warnings: [
          ...held.map((name) => `The OFV does not rise along ${name}, so it is not sampled.`),
          ...sirWarnings(sample),
        ],
      };
    },
  };
}
