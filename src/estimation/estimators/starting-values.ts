// Starting values for what a model leaves out: rough scales from the doses and samples, then a coarse pooled fit.

import type { Estimates } from "../../../schemas/common.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { namingCause } from "../../data/table.ts";
import { uncensored } from "../../model/calls.ts";
import { alternativesOf } from "../../model/mixture.ts";
import { lackingInitial, type Model } from "../../model/model.ts";
import { type Role, rolesOf } from "../../model/roles.ts";
import { thetaScalesOf } from "../../model/scales.ts";
import { median, range, sum } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, LOG_Y, Output } from "../../prediction/evaluator.ts";
import { FIT_TOLERANCE } from "../../prediction/ode-programs.ts";
import { Proportions } from "../../prediction/proportions.ts";
import { roughThetas, samplesByEndpoint } from "./rough-values.ts";

const FLOWS: Role[] = ["clearance", "peripheral-clearance", "capacity"];
const VOLUMES: Role[] = ["volume", "peripheral-volume"];
/** These keep their rough values, which lie on the right side of the flip-flop and of the first samples. */
const KEPT: Role[] = ["absorption-rate", "lag", "bioavailability", "steepness", "michaelis-constant"];
const DECADES = [0.1, 0.01, 1e-3, 1e-4, 10, 100, 1000, -1];
const MAX_SWEEPS = 8;
/** In log-likelihood for each observation: a smaller gain is not worth a step. */
const LEAST_GAIN = 0.005;
/** How many subjects the pooled fit looks at, and by which factors it moves. Differential equations get less of both. */
const EFFORT = {
  mammillary: { subjects: 100, factors: [8, 3, 1.7, 1.25] },
  differential: { subjects: 10, factors: [4, 1.7] },
};
const PROBED_SUBJECTS = 40;
/** The search and the check run before a job is accepted, so the work of each is bounded. */
const MAX_WORK = 2e8;

/** A pattern search by ever smaller factors. */
function pooledThetas(model: Model, rough: number[], factors: number[], misfit: (theta: number[]) => number): number[] {
  let theta = rough;
  let least = misfit(theta);
  const attempt = (group: number[], change: (value: number, k: number) => number) => {
    const trial = theta.map((value, k) => (group.includes(k) ? change(value, k) : value));
    const isInside =
      group.length > 0 && group.every((k) => model.theta[k].lower < trial[k] && trial[k] < model.theta[k].upper);
    const value = isInside ? misfit(trial) : Infinity;
    if (value < least - LEAST_GAIN) [theta, least] = [trial, value];
  };
  const unknown = range(theta.length).filter((k) => Number.isNaN(model.initial.theta[k]));
  const [roles, scales] = [rolesOf(model), thetaScalesOf(model)];
  const [flows, volumes, kept] = [FLOWS, VOLUMES, KEPT].map((own) =>
    unknown.filter((k) => own.some((it) => it === roles[k])),
  );
  const times = (factor: number, value: number, k: number) =>
    scales[k] ? value + Math.log(factor) / (scales[k] === "log10" ? Math.LN10 : 1) : factor * value;
  const others = unknown.filter((k) => ![...flows, ...volumes, ...kept].includes(k));
  // The user's own parameters may have any size.
  const own = others.filter((k) => rough[k] === 1);
  for (const group of [own, ...own.map((k) => [k])])
    for (const decade of DECADES) attempt(group, (_, k) => decade * rough[k]);
  for (const factor of factors) {
    for (let sweep = 0, before = Infinity; sweep < MAX_SWEEPS && least < before; sweep++) {
      before = least;
      // Flows and volumes move together, as a pooled fit cannot tell compartments apart.
      for (const group of [[...flows, ...volumes], flows, volumes, ...others.map((k) => [k])]) {
        for (const by of [factor, 1 / factor]) attempt(group, (value, k) => times(by, value, k));
      }
    }
  }
  return theta;
}

function thinned(dataset: Dataset, most: number): Dataset {
  const observed = range(dataset.subjects).filter((subject) => dataset.observationsOf(subject) > 0);
  return observed.length > most
    ? dataset.select(range(most).map((k) => observed[Math.floor((k * observed.length) / most)]))
    : dataset;
}

export function withStartingValues(model: Model, all: Dataset, compiler: Compiler): Model {
  if (lackingInitial(model).length === 0) return model;
  const { subjects, factors } = EFFORT[model.kinetics?.kind ?? "mammillary"];
  const dataset = thinned(all, subjects);
  const endpoints = samplesByEndpoint(dataset);
  const sizes = endpoints.map((samples) => median(samples.map(({ value }) => Math.abs(value))) || 1);
  // An ε is named after its endpoint and its kind.
  const endpointOf = (epsilon: string) =>
    Math.max(dataset.conventions.endpoints?.findIndex(({ name }) => epsilon.startsWith(`${name} `)) ?? 0, 0);
  const filled = (rows: number[][], value: (k: number) => number) =>
    rows.map((row, k) => (Number.isNaN(row[k]) ? row.with(k, value(k)) : row));
  const estimatesAt = (theta: number[], spreads: number[]): Estimates => ({
    theta,
    omega: filled(model.initial.omega, (k) => {
      const parameter = model.theta.findLastIndex(({ name }) => `${model.omega.names[k]}_`.startsWith(`${name}_`));
      return 0.1 * (theta[parameter] ** 2 || 1);
    }),
    sigma: filled(model.initial.sigma, (k) => {
      const { names } = model.sigma;
      const isCombined = names.includes(names[k].replace(/additive$/, "proportional"));
      return (
        (/(proportional|log-normal)$/.test(names[k]) ? 0.25 : spreads[endpointOf(names[k])] / (isCombined ? 3 : 1)) ** 2
      );
    }),
  });
  const rough = roughThetas(model, dataset, endpoints);
  const evaluator = new Evaluator(uncensored({ ...model, initial: estimatesAt(rough, sizes) }), dataset, compiler);
  const predictions = (theta: number[]) => {
    const values = evaluator.typical(estimatesAt(theta, sizes));
    return endpoints.map((samples) =>
      samples.map(({ record, value }) => ({
        value,
        mean: values[record * evaluator.width + Output.Mean],
        flag: values[record * evaluator.width + Output.Flag],
      })),
    );
  };
  // The negative log-likelihood, with Laplace errors that are relative for large values and absolute near and below 0.
  const misfit = (theta: number[]) => {
    if (evaluator.work > MAX_WORK) return Infinity;
    const terms = predictions(theta).map((own, endpoint) => {
      const level = (value: number) => Math.asinh((10 * value) / sizes[endpoint]);
      const distances = own.filter(({ flag }) => !flag).map(({ mean, value }) => Math.abs(level(mean) - level(value)));
      const given = own.map(({ mean, flag }) => (flag === 1 ? -Math.log(mean) : flag ? mean / 2 : 0));
      return sum(given) + (distances.length ? distances.length * Math.log(sum(distances)) : 0);
    });
    const value = sum(terms) / dataset.observations;
    return Number.isNaN(value) ? Infinity : value;
  };

  const theta = pooledThetas(model, rough, factors, misfit);
  const spreads = predictions(theta).map(
    (own, k) => median(own.map(({ mean, value }) => Math.abs(mean - value))) || sizes[k],
  );
  return { ...model, initial: estimatesAt(theta, spreads) };
}

/** As many of the first subjects as `budget` pays for. Only differential equations can make that fewer than all. */
function affordable(model: Model, dataset: Dataset, compiler: Compiler, budget: number): Dataset {
  if (model.kinetics?.kind !== "differential" || dataset.subjects < 5 * PROBED_SUBJECTS) return dataset;
  const probe = new Evaluator(model, dataset.select(range(PROBED_SUBJECTS)), compiler);
  probe.typical(model.initial);
  const count = Math.max(Math.floor((PROBED_SUBJECTS * budget) / probe.work), PROBED_SUBJECTS);
  return count < dataset.subjects ? dataset.select(range(count)) : dataset;
}

/** What makes the likelihood undefined at the starting values, record by record. */
export function* startingFaults(
  model: Model,
  all: Dataset,
  compiler: Compiler,
  budget = MAX_WORK,
): Generator<InputError> {
  const dataset = affordable(model, all, compiler, budget);
  if (!model.mixture) return yield* faultsOf(model, dataset, compiler);
  const proportions = new Proportions(model, all, compiler);
  proportions.check(model.initial);
  const priors = proportions.at(model.initial);
  for (const [k, own] of alternativesOf(model).entries()) {
    const members = range(dataset.subjects).filter((it) => priors[it][k] > 0 && dataset.observationsOf(it) > 0);
    for (const fault of members.length ? faultsOf(own, dataset.select(members), compiler) : [])
      yield new InputError(fault.code, `In subpopulation ${model.mixture.names[k]}: ${fault.reason}`, fault.location);
  }
}

function* faultsOf(model: Model, dataset: Dataset, compiler: Compiler): Generator<InputError> {
  const evaluator = new Evaluator(
    { ...model, fitsLogarithms: undefined },
    dataset,
    compiler,
    undefined,
    undefined,
    FIT_TOLERANCE,
  );
  const values = evaluator.evaluate(model.initial);
  const { dv, observed, table } = dataset;
  let logs: Float64Array | undefined;
  const isUnderflow = (record: number) => {
    logs ??= new Evaluator(model, dataset, compiler, [LOG_Y]).evaluate(model.initial);
    return Number.isFinite(logs[record * (Output.Parameters + 1) + Output.Parameters]);
  };
  for (let record = 0, count = 0; record < table.size; record++) {
    if (!observed[record]) continue;
    const value = dv[count++];
    const at = record * evaluator.width;
    const [mean, variance, flag] = [values[at + Output.Mean], values[at + Output.Variance], values[at + Output.Flag]];
    const fault = (reason: string) =>
      new InputError("invalid-model", reason, { pointer: "/model", row: table.row(record) });
    if (Number.isNaN(value) && !(flag && Number.isFinite(mean))) dataset.lacksDv(record);
    // Observations that are impossible in one subpopulation only put their subject into another.
    else if (flag === 1 && mean === 0 && !model.mixture && !isUnderflow(record))
      yield fault(`The likelihood of DV ${value} is 0`);
    else if (Number.isFinite(mean) && (flag === 2 || (flag === 1 ? mean >= 0 : flag === 0 && variance > 0))) continue;
    else if (flag && Number.isFinite(mean))
      yield fault(flag === 1 ? `The likelihood is ${mean}` : `F_FLAG is ${flag}, and must be 0, 1 or 2`);
    else if (model.fitsLogarithms && value <= 0) yield fault(`A log-normal error needs a DV above 0, not ${value}`);
    else if (!Number.isFinite(mean + variance + flag)) yield evaluator.explain(record);
    else
      yield fault(
        `The residual variance is 0 where ${value} is observed and ${mean} predicted. Add an additive error, or leave the record out with MDV 1`,
      );
  }
}

/** Refuses a model whose likelihood is not defined at its starting values, and says at which record. */
export function checkStartingValues(model: Model, dataset: Dataset, compiler: Compiler, budget = MAX_WORK): void {
  namingCause(dataset.table, () => {
    for (const fault of startingFaults(model, dataset, compiler, budget)) throw fault;
  });
}
