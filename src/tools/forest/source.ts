// Where a forest plot's effects and their uncertainty come from: the model itself, or a FREM model around it.
import type { Estimates } from "../../../schemas/common.ts";
import type { ForestRequest } from "../../../schemas/exposure.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { sampleOf, widenedCovariance } from "../../estimation/covariance/small-sample.ts";
import { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { CovariateModel } from "../../model/model.ts";
import { slotsOf } from "../../model/slots.ts";
import { dot } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import { FitCache } from "../../workflow/fit-cache.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { resampler } from "../bootstrap/bootstrap.ts";
import type { Values } from "../exposure/profiles.ts";
import type { Examination, Examined } from "../fit/examination.ts";
import { jointOmega } from "../frem/analysis.ts";
import {
  baselineWarnings,
  codedValue,
  type DescribedDesign,
  type DescribedVariable,
  fremDesign,
} from "../frem/design.ts";
import { fitFrem, fremCandidate, regressionSample } from "../frem/estimate.ts";
import { regression } from "../frem/subsets.ts";
import { normalDraws } from "../sir/sampling.ts";
import { searched } from "../sir/searched.ts";
import { DEFAULT_ITERATIONS, sir, sirWarnings } from "../sir/sir.ts";

function designOf({ model, dataset }: Examination, { frem, uncertainty }: ForestRequest): DescribedDesign | undefined {
  if (!frem) return undefined;
  if (uncertainty === "bootstrap") refuse("/uncertainty", "With frem, take draws or sir");
  try {
    return fremDesign(model, dataset, frem);
  } catch (error) {
    if (error instanceof InputError) error.location.pointer = error.location.pointer?.replace("/covariates", "/frem");
    throw error;
  }
}

export function sourceOf(examination: Examination, request: ForestRequest) {
  const { uncertainty, draws, seed } = request;
  const { workspace, dataset } = examination;
  const design = designOf(examination, request);
  const { effects } = examination.candidate;
  const candidate = design ? fremCandidate(design, effects) : { effects };
  const model = workspace.modelOf(candidate);
  const coordinates = new Coordinates(model, slotsOf(model));
  const bootstrap = resampler(examination, [], seed);
  const count = model.omega.names.length;

  /** The η that a FREM model expects of the reference subject, each row's moved by only the covariates that it names. */
  function etasAt(own: DescribedDesign, point: Float64Array, reference: Values, sets: Values[]): Float64Array {
    const { variables } = own;
    const covariateModel = model.covariateModel as CovariateModel;
    const omega = jointOmega({ model, coordinates, design: own, covariateModel }, coordinates.toVector(point));
    const shifts = (known: number[], distanceOf: (variable: DescribedVariable) => number) => {
      const places = known.map((k) => own.etas.length + k);
      const distances = known.map((k) => distanceOf(variables[k]));
      return regression(omega, own.etas.length, places).coefficients.map((row) => dot(row, distances));
    };
    const coded = (variable: DescribedVariable, values: Values) => codedValue(variable, values[variable.covariate]);
    const origin = shifts(range(variables.length), (it) => coded(it, reference) - it.mean);
    const etas = new Float64Array(sets.length * count);
    sets.forEach((set, row) => {
      const known = range(variables.length).filter((k) => variables[k].covariate in set);
      const moves = shifts(known, (it) => coded(it, set) - coded(it, reference));
      for (const [p, eta] of own.etas.entries()) etas[row * count + eta] = origin[p] + moves[p];
    });
    return etas;
  }

  return {
    tasks: [fitTask, searched, bootstrap.task],
    fits: { draws: 1, sir: 350, bootstrap: draws }[uncertainty],

    at(point: Float64Array, reference: Values, sets: Values[]): { estimates: Estimates; etas?: Float64Array } {
      return { estimates: coordinates.toEstimates(point), etas: design && etasAt(design, point, reference, sets) };
    },

    *sample(): Procedure<{
      report: Examined["report"];
      point: Float64Array;
      points: Float64Array[];
      warnings: string[];
    }> {
      examination.requireParameters();
      const { report, fit: own } = yield* examination.fit();
      const kind = report.covariance?.kind ?? "sandwich";
      const { fit } = design
        ? yield* fitFrem(new FitCache(workspace), design, kind === "none" ? "sandwich" : kind, effects)
        : { fit: own };
      const { point } = fit;
      const result = (points: Float64Array[], warnings: (string | false)[]) => ({
        report,
        point,
        points,
        warnings: [...(design ? baselineWarnings(design, dataset) : []), ...warnings.filter((it) => it !== false)],
      });
      if (uncertainty === "sir") {
        const target = { candidate, coordinates, fit, subjects: dataset.subjects };
        const sample = yield* sir(target, { ...DEFAULT_ITERATIONS, resamples: draws }, request);
        return result(sample.points ?? [], sirWarnings(sample));
      }
      if (uncertainty === "bootstrap") {
        const good = (yield* bootstrap.run(fit, draws)).filter((it) => it.status === "converged" && !it.lost.length);
        const left = `${draws - good.length} of ${draws} bootstrap samples did not converge or lack a level, and are left out.`;
        return result(
          good.map((it) => it.point),
          [good.length < draws && left],
        );
      }
      const size = design ? regressionSample(design, dataset.subjects) : sampleOf(report);
      const covariance = widenedCovariance(fit, size, request.confidence);
      if (!covariance)
        return result([], ["The fit has no covariance matrix, so there are no intervals. Take sir or bootstrap."]);
      const held = range(point.length).flatMap((k) => {
        const slot = coordinates.slotOf(k);
        return slot.kind === "theta" && covariance[k * point.length + k] === 0 ? model.theta[slot.index].name : [];
      });
      return result(
        normalDraws(point, covariance, range(point.length), draws, request),
        held.map(
          (name) =>
            `${name} ${fit.onBound.includes(name) ? "is on its bound" : "has no standard error"}, so the intervals leave out its uncertainty. Take sir or bootstrap.`,
        ),
      );
    },
  };
}
