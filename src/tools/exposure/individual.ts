// One patient's parameters from a few samples, given a population's: the maximum a posteriori estimate.

import type { IndividualRequest, IndividualResult } from "../../../schemas/exposure.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { withModes } from "../../estimation/diagnostics/individuals.ts";
import { membershipOf } from "../../estimation/diagnostics/membership.ts";
import { describeRecords } from "../../estimation/diagnostics/records.ts";
import { Fitter } from "../../estimation/estimators/fit.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { LikelihoodSurface } from "../../estimation/estimators/surface.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { uncensored } from "../../model/calls.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import type { Model } from "../../model/model.ts";
import { toVector } from "../../model/slots.ts";
import { logChiSquareTail, normalCdf, normalQuantile } from "../../numerics/distributions.ts";
import { dot, entry, semidefiniteFactor, type Triangle, triangle } from "../../numerics/linear.ts";
import { finiteOrNull, range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { Proportions } from "../../prediction/proportions.ts";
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
/** A subpopulation that is less probable than this moves no interval. */
const IMPROBABLE = 1e-6;

interface Posterior {
  /** From 0. Without a mixture there is one, with probability 1. */
  subpopulation: number;
  probability: number;
  eta: Float64Array;
  covariance: Triangle;
  /** Whether the samples are unlikely under the model. */
  isUnusual: boolean;
}

/** One for each subpopulation; or none, if the patient's OFV is not finite. */
function posteriorsOf({ model, dataset, settings }: Analysis, seed: number, compiler: Compiler): Posterior[] {
  const count = model.omega.names.length;
  if (dataset.observations === 0) {
    const [priors] = model.mixture ? new Proportions(model, dataset, compiler).at(model.initial) : [[1]];
    const typical = { eta: new Float64Array(count), covariance: model.initial.omega, isUnusual: false };
    return priors.map((probability, subpopulation) => ({ ...typical, subpopulation, probability }));
  }
  const modeStarts = Math.max(settings.modeStarts, MODE_STARTS);
  const search = { estimate: false, covariance: "none", seed, retries: 0, maxIterations: 1, modeStarts } as const;
  const evaluated = (own: Model) => {
    const surface = new LikelihoodSurface(own, dataset, compiler);
    new Fitter(surface, { estimates: model.initial }, search).run(Infinity);
    return surface.objective;
  };
  const atModes = withModes(model);
  const objective = evaluated(atModes);
  const { current } = model.mixture && atModes !== model ? evaluated(model) : objective;
  const [probabilities] = membershipOf({ model, dataset }, model.initial, current, compiler)?.probabilities ?? [[1]];
  const { slots, activeEtas } = objective.compiled;
  const q = activeEtas.length;
  const places = range(count).map((k) => activeEtas.indexOf(k));
  let posteriors: Posterior[] = [];
  objective.evaluate(toVector(model, slots, model.initial), TOLERANCE, (_, at) => {
    const { etas, misfit } = objective.trial;
    const isUnusual = logChiSquareTail(misfit[0], dataset.observations) < Math.log(UNUSUAL);
    posteriors = probabilities.map((probability, subpopulation) => {
      const { variance } = at.within?.(subpopulation) ?? at;
      const eta = Float64Array.from(places, (a) => (a < 0 ? 0 : etas[subpopulation * q + a]));
      const covariance = triangle(count, (i, j) =>
        places[i] < 0 || places[j] < 0 ? 0 : variance[places[i] * q + places[j]],
      );
      return { eta, covariance, isUnusual, subpopulation, probability };
    });
  });
  return posteriors;
}

/** A quantity in one subpopulation: normal on the scale of `to`, which is the logarithmic one for what is positive. */
interface Spread {
  estimate: number;
  sd: number;
  to(value: number): number;
  back(value: number): number;
}

type Measure = (subpopulation: number, eta?: Float64Array) => number[];

/** By the delta method: exact for a log-normal parameter. */
function spreadsOf({ eta, covariance, subpopulation }: Posterior, measure: Measure, isLog: boolean): Spread[] {
  const factor = semidefiniteFactor(covariance);
  const along = (b: number) => eta.map((value, a) => value + (a < b ? 0 : STEP * entry(factor, a, b)));
  const moved = factor.flatMap((row, b) => (row[b] > 0 ? [measure(subpopulation, along(b))] : []));
  return measure(subpopulation, eta).map((estimate, k) => {
    const isPositive = !isLog && estimate > 0 && moved.every((values) => values[k] > 0);
    const [to, back] = isPositive ? [Math.log, Math.exp] : [Number, Number];
    return { estimate, sd: Math.hypot(...moved.map((values) => to(values[k]) - to(estimate))) / STEP, to, back };
  });
}

/** A mixture's quantile lies between those of its parts, and is found by bisection. */
function quantileOf(parts: Spread[], weights: number[], p: number): number {
  const own = parts.map(({ estimate, sd, to, back }) => back(to(estimate) + normalQuantile(p) * sd));
  let [low, high] = [Math.min(...own), Math.max(...own)];
  for (let step = 0; step < 60 && low < high; step++) {
    const middle = (low + high) / 2;
    const below = parts.map(({ estimate, sd, to }) => {
      const z = (to(middle) - to(estimate)) / sd;
      return Number.isFinite(z) ? normalCdf(z) : +(middle >= estimate);
    });
    if (dot(below, weights) < p) low = middle;
    else high = middle;
  }
  return high;
}

/** The estimates in the first of `posteriors`, and intervals over all of them. */
function estimatesOf(posteriors: Posterior[], confidence: number, measure: Measure, isLog = false) {
  const spreads = posteriors.map((posterior) => spreadsOf(posterior, measure, isLog));
  const weights = posteriors.map(({ probability }) => probability);
  const typical = measure(posteriors[0].subpopulation);
  return spreads[0].map(({ estimate }, k) => {
    const parts = spreads.map((own) => own[k]);
    const [lower, upper] = [-1, 1].map((side) => finiteOrNull(quantileOf(parts, weights, (1 + side * confidence) / 2)));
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
  const all = posteriorsOf(analysis, request.seed, compiler);
  const posteriors = all.filter((it) => it.probability > IMPROBABLE).sort((a, b) => b.probability - a.probability);
  const [posterior] = posteriors;
  if (!posterior) throw evaluator.explain(last);
  const { confidence } = request;
  const parametersAt: Measure = (k, eta) => [
    ...evaluator.evaluate(model.initial, eta, [k]).subarray(last * evaluator.width + Output.Parameters),
  ];
  const predictionsAt: Measure = (k, eta) => {
    const values = evaluator.evaluate(model.initial, eta, [k]);
    const flags = evaluator.column(values, Output.Flag);
    return evaluator.column(values, Output.Mean).map((mean, record) => (flags[record] ? Number.NaN : mean));
  };
  const isLog = logBaseOf(model, dataset, range(last + 1)) !== undefined;
  const parameters = estimatesOf(posteriors, confidence, parametersAt);
  const predictions = estimatesOf(posteriors, confidence, predictionsAt, isLog);
  const profiles = request.regimens.length ? new Profiles(analysis, compiler, true) : undefined;
  const { row, time, dv } = describeRecords(dataset);
  const missing = effects.filter(({ covariate }) =>
    dataset.values({ name: covariate, covariate: true, at: "record" }).some(Number.isNaN),
  );
  return {
    id: dataset.id(0),
    observations: dataset.observations,
    ...(model.mixture && {
      subpopulation: posterior.subpopulation + 1,
      probabilities: all.map((it) => it.probability),
    }),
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
      const curves = all.map(({ subpopulation }) => new Curves(dosing, [{ subject: 0, subpopulation }]));
      const [auc, cmax, trough] = estimatesOf(posteriors, confidence, (own, eta) =>
        dosing.exposuresOf(curves[own].at(model.initial, eta)[0]),
      );
      if (curves.some(({ isEndless }) => isEndless)) throw dosing.endless();
      return { name: dosing.name, auc, cmax, trough };
    }),
    warnings: [
      ...analysis.warnings,
      ...missing.map(({ covariate, parameter }) => `${covariate} is missing, so it has no effect on ${parameter}.`),
      ...(posterior.probability < confidence
        ? [
            "The patient's subpopulation is uncertain. The estimates are those in the most probable one; see the intervals.",
          ]
        : []),
      ...(posterior.isUnusual
        ? ["The samples are very unlikely under this model. Check their times, units and doses."]
        : []),
    ],
  };
}
