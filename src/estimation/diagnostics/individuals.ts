// Each subject's estimates at a fit's population parameters, with shrinkage and residuals.

import type { FitResult } from "../../../schemas/fit.ts";
import { subpopulationCount } from "../../model/mixture.ts";
import { isFirstOrder, type Model } from "../../model/model.ts";
import { toVector } from "../../model/slots.ts";
import { dot, type Triangle, triangle } from "../../numerics/linear.ts";
import { finiteOrNull, range, sum } from "../../numerics/statistics.ts";
import { inverseRoot, MAX_DECORRELATED } from "../../numerics/whitening.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import type { Fit } from "../estimators/result.ts";
import type { LikelihoodSurface } from "../estimators/surface.ts";
import type { Conditional } from "../likelihood/conditional.ts";
import { Objective, type Visit } from "../likelihood/objective.ts";
import { hasLikelihood } from "../linearised/sensitivities.ts";
import { membershipOf, mixtureWarnings } from "./membership.ts";
import { describeRecords } from "./records.ts";
import { type Summary, summaryOf } from "./summary.ts";

export type Individuals = Summary & Pick<FitResult, "individuals" | "records"> & { warnings?: string[] };

export const NO_INDIVIDUALS: Individuals = { shrinkage: null, etaBar: [] };

const TOLERANCE = 1e-9;

/** FO and the exact method have no modes of their own; like NONMEM's POSTHOC step, this model finds them afterwards. */
export function withModes(model: Model): Model {
  if (model.method === "exact") return { ...model, method: hasLikelihood(model) ? "laplace" : "focei" };
  return isFirstOrder(model) ? { ...model, method: model.method === "fo" ? "foce" : "focei" } : model;
}

/**
 * V^(−½)(y − f + Gη) with V = GΩG′ + R and the symmetric root (Hooker, Staatz & Karlsson 2007, Pharm Res 24:2187).
 * An observation that is given by its likelihood has none.
 */
function conditionalResidualsInto(cwres: Float64Array, conditional: Conditional): void {
  const { q, jets, width, observations, dv, first, eta, factor } = conditional;
  const own = range(observations).filter((j) => conditional.isGaussian(j));
  if (own.length === 0 || own.length > MAX_DECORRELATED) return;
  const slopes = own.map((j) => jets.subarray(2 * j * width + 1, 2 * j * width + 1 + q));
  const columns = range(q).map((b) => range(q).map((a) => factor[a * q + b]));
  const roots = slopes.map((slope) => columns.map((column) => dot(slope, column)));
  const variance = triangle(
    own.length,
    (i, j) => dot(roots[i], roots[j]) + (i === j ? jets[(2 * own[i] + 1) * width] : 0),
  );
  const residuals = own.map((j, k) => dv[first + j] - jets[2 * j * width] + dot(slopes[k], eta));
  for (const [k, row] of inverseRoot(variance).entries()) cwres[first + own[k]] = dot(row, residuals);
}

/** The conditional mean and variance of every η of each subject that has observations. */
function momentsOf({ objective, model, coordinates }: LikelihoodSurface, { point }: Fit, classes?: number[]) {
  const { activeEtas } = objective.compiled;
  const q = activeEtas.length;
  const places = model.omega.names.map((_, k) => activeEtas.indexOf(k));
  const moments: { etaMean: number[]; etaVariance: Triangle }[] = [];
  objective.evaluate(coordinates.toVector(point), TOLERANCE, (subject, at) => {
    const { variance } = at.within?.(classes?.[subject] ?? 0) ?? at;
    const row = subject * subpopulationCount(model) + (classes?.[subject] ?? 0);
    moments[subject] = {
      etaMean: places.map((a) => (a < 0 ? 0 : objective.trial.etas[row * q + a])),
      etaVariance: triangle(places.length, (i, j) =>
        Math.min(places[i], places[j]) < 0 ? 0 : variance[places[i] * q + places[j]],
      ),
    };
  });
  return moments;
}

export function individualsOf(surface: LikelihoodSurface, fit: Fit, tables: boolean, compiler: Compiler): Individuals {
  const { model, dataset } = surface;
  const ofv = surface.objective.current.ofv;
  const atModes = withModes(model);
  const objective = atModes === model ? surface.objective : new Objective(atModes, dataset, compiler);
  const { compiled } = objective;
  const q = compiled.activeEtas.length;
  const count = model.omega.names.length;
  const parts = subpopulationCount(model);
  const membership = membershipOf(surface, fit.estimates, surface.objective.current, compiler);
  const classes = membership?.classes;
  const modes = new Float64Array(dataset.subjects * parts * count);
  const variances = new Float64Array(modes.length);
  const cwres = new Float64Array(tables ? dataset.observations : 0).fill(Number.NaN);
  const isMeasuredAgain = tables || objective !== surface.objective;
  const visit: Visit | undefined = tables
    ? (subject, at) => conditionalResidualsInto(cwres, (at.within?.(classes?.[subject] ?? 0) ?? at).conditional)
    : undefined;
  if (
    isMeasuredAgain &&
    objective.start(toVector(model, compiled.slots, fit.estimates), TOLERANCE, fit, visit) === Infinity
  )
    return NO_INDIVIDUALS;
  const evaluation = isMeasuredAgain ? objective.trial : objective.current;
  evaluation.etas.forEach((eta, at) => {
    const place = Math.floor(at / q) * count + compiled.activeEtas[at % q];
    modes[place] = eta;
    variances[place] = evaluation.variances[at];
  });

  const meanSquare = sum(evaluation.squares) / sum(evaluation.gaussian);
  const summary = {
    ...summaryOf(surface, fit, { etas: modes, variances, meanSquare, membership }),
    warnings: mixtureWarnings(surface, surface.objective.current, membership),
  };
  if (!tables) return summary;

  const etas = modes.filter((_, k) => {
    const row = Math.floor(k / count);
    return !classes || classes[Math.floor(row / parts)] === row % parts;
  });
  const moments = model.method === "exact" ? momentsOf(surface, fit, classes) : [];
  const evaluator = new Evaluator(model, dataset, compiler);
  const values = evaluator.evaluate(fit.estimates, etas, classes);
  const fitted = model.fitsLogarithms
    ? new Evaluator({ ...model, fitsLogarithms: false }, dataset, compiler).evaluate(fit.estimates, etas, classes)
    : values;
  const at = (record: number, output: number) => fitted[record * evaluator.width + output];
  const records = range(dataset.table.size);
  const described = describeRecords(dataset);
  const isLikelihood = (record: number) => at(record, Output.Flag) !== 0;
  const predictions = (all: Float64Array) =>
    evaluator.column(all, Output.Mean).map((mean, record) => (isLikelihood(record) ? null : finiteOrNull(mean)));
  const perObservation = (residual: (record: number, observation: number) => number) => {
    let observation = 0;
    return records.map((record) => (dataset.observed[record] ? finiteOrNull(residual(record, observation++)) : 0));
  };
  return {
    ...summary,
    individuals: range(dataset.subjects).map((subject) => ({
      id: dataset.id(subject),
      ofv: ofv[subject],
      ...(membership && {
        subpopulation: membership.classes[subject] + 1,
        probabilities: membership.probabilities[subject],
      }),
      eta: [...etas.subarray(subject * count, (subject + 1) * count)],
      ...moments[subject],
      parameters: Object.fromEntries(
        evaluator.parameters.map((name, k) => [
          name,
          finiteOrNull(at(dataset.baseline(subject), Output.Parameters + k)),
        ]),
      ),
    })),
    records: {
      ...described,
      type: described.type.map((type, record) =>
        type === "observation" && isLikelihood(record) ? "likelihood" : type,
      ),
      pred: predictions(evaluator.evaluate(fit.estimates, undefined, classes)),
      ipred: predictions(values),
      iwres: perObservation((record, j) =>
        isLikelihood(record)
          ? Number.NaN
          : (dataset.dv[j] - at(record, Output.Mean)) / Math.sqrt(at(record, Output.Variance)),
      ),
      cwres: perObservation((_, j) => cwres[j]),
    },
  };
}
