// One patient's parameters from a few samples, given a population's: the maximum a posteriori estimate.
import type { IndividualRequest, IndividualResult } from "../../../schemas/exposure.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { withModes } from "../../estimation/diagnostics/individuals.ts";
import { describeRecords } from "../../estimation/diagnostics/records.ts";
import { Fitter } from "../../estimation/estimators/fit.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { LikelihoodSurface } from "../../estimation/estimators/surface.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { uncensored } from "../../model/calls.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import { toVector } from "../../model/slots.ts";
import { logChiSquareTail, normalQuantile } from "../../numerics/distributions.ts";
import { entry, semidefiniteFactor, type Triangle, triangle } from "../../numerics/linear.ts";
import { finiteOrNull, range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { requireValues } from "../../simulation/observations.ts";
import { Curves } from "./curves.ts";
import { Dosing } from "./dosing.ts";
import { Profiles } from "./profiles.ts";

const TOLERANCE = 1e-10;
/** One patient is cheap, and a wrong mode would be a wrong dose. */
const MODE_STARTS = 4;
const UNUSUAL = 0.001;
/** In standard deviations, for the slopes behind the intervals. */
const STEP = 0.01;

interface Posterior {
  eta: Float64Array;
  covariance: Triangle;
  /** Whether the samples are unlikely under the model. */
  isUnusual: boolean;
}

function posteriorOf({ model, dataset, settings }: Analysis, seed: number, compiler: Compiler): Posterior | undefined {
  const eta = new Float64Array(model.omega.names.length);
  if (dataset.observations === 0) return { eta, covariance: model.initial.omega, isUnusual: false };
  const surface = new LikelihoodSurface(withModes(model), dataset, compiler);
  const modeStarts = Math.max(settings.modeStarts, MODE_STARTS);
  const search = { estimate: false, covariance: "none", seed, retries: 0, maxIterations: 1, modeStarts } as const;
  new Fitter(surface, { estimates: model.initial }, search).run(Infinity);
  const { objective } = surface;
  const { slots, activeEtas } = objective.compiled;
  let posterior: Posterior | undefined;
  objective.evaluate(toVector(model, slots, model.initial), TOLERANCE, (_, { conditional, variance }) => {
    for (const [a, k] of activeEtas.entries()) eta[k] = conditional.eta[a];
    const at = range(eta.length).map((k) => activeEtas.indexOf(k));
    const covariance = triangle(eta.length, (i, j) =>
      at[i] < 0 || at[j] < 0 ? 0 : variance[at[i] * conditional.q + at[j]],
    );
    const isUnusual = logChiSquareTail(objective.trial.misfit[0], dataset.observations) < Math.log(UNUSUAL);
    posterior = { eta, covariance, isUnusual };
  });
  return posterior;
}

/** By the delta method, on the logarithmic scale for what is positive: exact for a log-normal parameter. */
function estimatesOf(
  { eta, covariance }: Posterior,
  z: number,
  measure: (eta?: Float64Array) => number[],
  isLog = false,
) {
  const factor = semidefiniteFactor(covariance);
  const moved = factor.flatMap((row, b) =>
    row[b] > 0 ? [measure(eta.map((value, a) => value + (a < b ? 0 : STEP * entry(factor, a, b))))] : [],
  );
  const typical = measure();
  return measure(eta).map((estimate, k) => {
    const isPositive = !isLog && estimate > 0 && moved.every((values) => values[k] > 0);
    const [to, back] = isPositive ? [Math.log, Math.exp] : [Number, Number];
    const reach = (z * Math.hypot(...moved.map((values) => to(values[k]) - to(estimate)))) / STEP;
    const [lower, upper] = [-reach, reach].map((shift) => finiteOrNull(back(to(estimate) + shift)));
    return { estimate: finiteOrNull(estimate), typical: finiteOrNull(typical[k]), lower, upper };
  });
}

export function estimateIndividual(request: Inline<IndividualRequest>, compiler: Compiler): IndividualResult {
  const analysis = checked(readFitted(request), compiler);
  const { model, dataset, effects } = analysis;
  if (dataset.subjects > 1)
    refuse("/data", `The data hold ${dataset.subjects} subjects. For several, fit with estimate false and tables true`);
  if (!request.fit && effects.length && "effects" in request.model) {
    const k = request.model.effects.findIndex(({ centre }) => centre === undefined);
    if (k >= 0) refuse(`/model/effects/${k}/centre`, "One patient's data give no centre; give it, or the fit");
  }
  requireValues(model);
  const evaluator = new Evaluator(uncensored(model), dataset, compiler);
  const last = dataset.table.size - 1;
  const posterior = posteriorOf(analysis, request.seed, compiler);
  if (!posterior) throw evaluator.explain(last);
  const z = normalQuantile((1 + request.confidence) / 2);
  const parametersAt = (eta?: Float64Array) => [
    ...evaluator.evaluate(model.initial, eta).subarray(last * evaluator.width + Output.Parameters),
  ];
  const predictionsAt = (eta?: Float64Array) => {
    const values = evaluator.evaluate(model.initial, eta);
    const flags = evaluator.column(values, Output.Flag);
    return evaluator.column(values, Output.Mean).map((mean, record) => (flags[record] ? Number.NaN : mean));
  };
  const isLog = logBaseOf(model, dataset, range(last + 1)) !== undefined;
  const parameters = estimatesOf(posterior, z, parametersAt);
  const predictions = estimatesOf(posterior, z, predictionsAt, isLog);
  const profiles = request.regimens.length ? new Profiles(analysis, compiler, true) : undefined;
  const { row, time, dv } = describeRecords(dataset);
  const missing = effects.filter(({ covariate }) =>
    dataset.values({ name: covariate, covariate: true, at: "record" }).some(Number.isNaN),
  );
  return {
    id: dataset.id(0),
    observations: dataset.observations,
    eta: [...posterior.eta],
    etaCovariance: posterior.covariance,
    parameters: Object.fromEntries(evaluator.parameters.map((name, k) => [name, parameters[k]])),
    records: {
      row,
      time,
      dv,
      pred: predictions.map(({ typical }) => typical),
      ipred: predictions.map(({ estimate }) => estimate),
      lower: predictions.map(({ lower }) => lower),
      upper: predictions.map(({ upper }) => upper),
    },
    regimens: request.regimens.map((regimen, k) => {
      const dosing = new Dosing(profiles as Profiles, regimen, `/regimens/${k}`);
      const curves = new Curves(dosing, [{ subject: 0 }]);
      const [auc, cmax, trough] = estimatesOf(posterior, z, (eta) =>
        dosing.exposuresOf(curves.at(model.initial, eta)[0]),
      );
      if (curves.isEndless) throw dosing.endless();
      return { name: dosing.name, auc, cmax, trough };
    }),
    warnings: [
      ...analysis.warnings,
      ...missing.map(({ covariate, parameter }) => `${covariate} is missing, so it has no effect on ${parameter}.`),
      ...(posterior.isUnusual
        ? ["The samples are very unlikely under this model. Check their times, units and doses."]
        : []),
    ],
  };
}
