// Starting values for what a JSON model leaves out: rough scales from the doses and samples, then a coarse pooled fit.
import type { Estimates } from "../../schemas/common.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { isDose } from "../data/events.ts";
import { lackingInitial, type Model } from "../model/model.ts";
import { median, quantile, range, sorted } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Evaluator, Output } from "../prediction/evaluator.ts";

const FLOW = /^(CL|Q[23]?)$/;
const VOLUME = /^V[123]?$/;
/** These keep their rough values, which lie on the right side of the flip-flop and of the first samples. */
const ABSORPTION = /^(KA|LAG|BIO)$/;
const DECADES = [0.1, 0.01, 1e-3, 1e-4, 10, 100, 1000];
const FACTORS = [8, 3, 1.7, 1.25];
const MAX_SWEEPS = 8;

/** Typical values of a dose over the highest sample after it, of that sample's delay, and the first and a late delay. */
function scalesOf(dataset: Dataset): { volume: number; peak: number; early: number; late: number } {
  const { events, starts, observed, dv } = dataset;
  const [volumes, peaks, delays]: number[][] = [[], [], []];
  for (let subject = 0, count = 0; events && subject < dataset.subjects; subject++) {
    let dose = -1;
    let highest = { value: -Infinity, amount: 0, delay: 0 };
    for (let k = starts[subject]; k < starts[subject + 1]; k++) {
      if (isDose(events.evid[k]) && events.amount[k] > 0) dose = k;
      if (!observed[k]) continue;
      const value = dv[count++];
      if (dose < 0) continue;
      const since = events.time[k] - events.time[dose];
      const delay =
        since -
        events.interval[dose] * Math.min(events.additional[dose], Math.floor(since / events.interval[dose]) || 0);
      if (delay > 0) delays.push(delay);
      if (value > highest.value) highest = { value, amount: events.amount[dose], delay };
    }
    if (highest.value > 0) volumes.push(highest.amount / highest.value);
    if (highest.delay > 0) peaks.push(highest.delay);
  }
  return {
    volume: median(volumes) || 1,
    peak: median(peaks) || 1,
    early: sorted(delays)[0] || 1,
    late: quantile(sorted(delays), 0.9) || 1,
  };
}

function roughThetas({ theta, initial }: Model, dataset: Dataset): number[] {
  const { volume, peak, early, late } = scalesOf(dataset);
  const clearance = (1.5 * volume) / late;
  const rough: Record<string, number | undefined> = {
    ...{ CL: clearance, Q: 2 * clearance, Q2: 2 * clearance, Q3: clearance / 2 },
    ...{ V: volume, V1: volume, V2: 1.5 * volume, V3: 5 * volume },
    ...{ KA: Math.max(3 / peak, 6 / late), LAG: early / 2, DUR: peak / 2, BIO: 0.7 },
  };
  return theta.map(({ name, lower, upper }, k) => {
    if (!Number.isNaN(initial.theta[k])) return initial.theta[k];
    const candidates = [rough[name] ?? 1, (lower + upper) / 2, lower + 1, upper - 1];
    return candidates.find((value) => lower < value && value < upper) ?? 1;
  });
}

/** A pattern search by ever smaller factors. */
function pooledThetas(model: Model, rough: number[], misfit: (theta: number[]) => number): number[] {
  let theta = rough;
  let least = misfit(theta);
  const attempt = (group: number[], change: (value: number) => number) => {
    const trial = theta.map((value, k) => (group.includes(k) ? change(value) : value));
    const isInside =
      group.length > 0 && group.every((k) => model.theta[k].lower < trial[k] && trial[k] < model.theta[k].upper);
    const value = isInside ? misfit(trial) : Infinity;
    if (value < 0.995 * least) [theta, least] = [trial, value];
  };
  const unknown = range(theta.length).filter((k) => Number.isNaN(model.initial.theta[k]));
  const [flows, volumes, absorption] = [FLOW, VOLUME, ABSORPTION].map((pattern) =>
    unknown.filter((k) => pattern.test(model.theta[k].name)),
  );
  const others = unknown.filter((k) => ![...flows, ...volumes, ...absorption].includes(k));
  const singles = others.map((k) => [k]);
  // The user's own parameters may have any size.
  for (const group of [others, ...singles]) for (const decade of DECADES) attempt(group, () => decade);
  for (const factor of FACTORS) {
    for (let sweep = 0, before = Infinity; sweep < MAX_SWEEPS && least < before; sweep++) {
      before = least;
      // Flows and volumes move together, as a pooled fit cannot tell compartments apart.
      for (const group of [[...flows, ...volumes], flows, volumes, ...singles]) {
        for (const by of [factor, 1 / factor]) attempt(group, (value) => value * by);
      }
    }
  }
  return theta;
}

export function withStartingValues(model: Model, dataset: Dataset, compiler: Compiler): Model {
  if (lackingInitial(model).length === 0) return model;
  const { dv, observed } = dataset;
  const size = median(dv.map(Math.abs)) || 1;
  const filled = (rows: number[][], value: (k: number) => number) =>
    rows.map((row, k) => (Number.isNaN(row[k]) ? row.with(k, value(k)) : row));
  const estimatesAt = (theta: number[], additive: number): Estimates => ({
    theta,
    omega: filled(
      model.initial.omega,
      (k) => 0.1 * (theta[model.theta.findIndex(({ name }) => name === model.omega.names[k])] ** 2 || 1),
    ),
    sigma: filled(model.initial.sigma, (k) => (model.sigma.names[k] === "proportional" ? 0.25 : additive) ** 2),
  });
  const rough = roughThetas(model, dataset);
  const evaluator = new Evaluator({ ...model, initial: estimatesAt(rough, size) }, dataset, compiler);
  const predictions = (values: number[]) =>
    evaluator.column(evaluator.evaluate(estimatesAt(values, size)), Output.Mean).filter((_, k) => observed[k]);
  // Relative differences for large values, absolute ones near and below 0.
  const level = (value: number) => Math.asinh((10 * value) / size);
  const misfit = (values: number[]) =>
    predictions(values).reduce((total, f, j) => total + Math.abs(level(f) - level(dv[j])), 0) || Infinity;

  const theta = pooledThetas(model, rough, misfit);
  const spread = median(predictions(theta).map((f, j) => Math.abs(f - dv[j]))) || size;
  return { ...model, initial: estimatesAt(theta, model.sigma.names.length > 1 ? spread / 3 : spread) };
}

/** Refuses a model whose likelihood is not defined at its starting values, and says at which record. */
export function checkStartingValues(model: Model, dataset: Dataset, compiler: Compiler): void {
  const evaluator = new Evaluator(model, dataset, compiler);
  const values = evaluator.evaluate(model.initial);
  const records = range(dataset.table.size).filter((record) => dataset.observed[record]);
  dataset.dv.forEach((dv, j) => {
    const record = records[j];
    const [mean, variance, flag] = [Output.Mean, Output.Variance, Output.Flag].map(
      (output) => values[record * evaluator.width + output],
    );
    if (Number.isFinite(mean) && (flag === 2 || (flag === 1 ? mean >= 0 : variance > 0))) return;
    if (flag !== 0 && Number.isFinite(mean)) {
      const reason = flag === 1 ? `The likelihood is ${mean}` : `F_FLAG is ${flag}, and must be 0, 1 or 2`;
      throw new InputError("invalid-model", reason, { pointer: "/model", row: dataset.table.row(record) });
    }
    if (!Number.isFinite(mean + variance)) throw evaluator.explain(record);
    const reason = `The residual variance is 0 where ${dv} is observed and ${mean} predicted. Add an additive error, or leave the record out with MDV 1`;
    throw new InputError("invalid-model", reason, { pointer: "/model", row: dataset.table.row(record) });
  });
}
