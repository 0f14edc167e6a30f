// Normalised prediction distribution errors (Brendel, Comets, Laffont, Laveille & Mentré 2006, Pharm Res 23:2036).
import type { VpcResult } from "../../../schemas/vpc.ts";
import type { Dataset } from "../../data/dataset.ts";
import { logChiSquareTail, normalCdf, normalQuantile } from "../../numerics/distributions.ts";
import { dot, triangle } from "../../numerics/linear.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { clamp, finiteOrNull, mean, range, standardDeviation } from "../../numerics/statistics.ts";
import { inverseRoot, MAX_DECORRELATED } from "../../numerics/whitening.ts";
import { Simulator } from "../../simulation/observations.ts";
import type { Batch, Budget, Turns } from "../../workflow/task.ts";
import type { Examination } from "../fit/examination.ts";
import { endpointsOf, type Observed, observedRecords } from "./observed.ts";

export const SIMULATIONS = 1000;
const OBSERVATIONS_PER_TASK = 250;

/** Runs of subjects. A subject with too many observations to decorrelate is in none. */
export function npdeBatches(dataset: Dataset): Batch[] {
  const batches: Batch[] = [];
  for (let subject = 0, held = Infinity; subject < dataset.subjects; subject++) {
    const count = dataset.observationsOf(subject);
    held += count;
    if (count > MAX_DECORRELATED) held = Infinity;
    else if (held <= OBSERVATIONS_PER_TASK) batches[batches.length - 1].count++;
    else if (count > 0) {
      batches.push({ first: subject, count: 1 });
      held = count;
    }
  }
  return batches;
}

/**
 * Observed or simulated, a value below the limit becomes a draw from the simulated ones below it, so that both are
 * treated alike (Nguyen, Comets & Mentré 2012, J Pharmacokinet Pharmacodyn 39:499).
 */
export function imputed(values: Float64Array, limit: number, random: Random): Float64Array {
  const below = values.filter((y) => y < limit && y > -Infinity);
  return values.map((y) => (y < limit ? (below[Math.floor(random.uniform() * below.length)] ?? limit) : y));
}

/** Each of `columns` is one observation's simulations and then its value in the data. The root is the symmetric one. */
export function errorsOf(columns: Float64Array[]): number[] {
  const count = columns[0].length - 1;
  const centred = columns.map((column) => {
    const centre = mean(column);
    return column.map((y) => y - centre);
  });
  // With the data among the simulations, its rank is uniform however many observations the covariance has.
  const root = inverseRoot(triangle(centred.length, (i, j) => dot(centred[i], centred[j])));
  return root.map((row) => {
    const white = new Float64Array(count + 1);
    row.forEach((weight, j) => {
      for (let k = 0; k <= count; k++) white[k] += weight * centred[j][k];
    });
    const below = white.reduce((total, y) => total + +(y < white[count]), 0);
    return normalQuantile(clamp(below, 0.5, count - 0.5) / count);
  });
}

/** The NPDE of a batch's observations. */
export function npdeOf(
  { model, dataset, dv, limits }: Observed,
  { first, count }: Batch,
  { compiler, seed }: Pick<Examination, "compiler" | "seed">,
  budget: Budget,
  from?: Turns<Float64Array>,
) {
  const own = dataset.select(range(count).map((k) => first + k));
  const simulator = new Simulator(model, own, compiler, own.observed);
  const position = { seed, scenario: first + 1 };
  const slice = budget.inTurn({ first: 0, count: SIMULATIONS }, from, (replicate) => ({
    result: simulator.draw({ ...position, replicate }).dv,
  }));
  if ("state" in slice) return slice;
  const offset = dataset.observationStarts[first];
  const random = new Random(position, Purpose.draws);
  const columnOf = (j: number) => {
    const values = new Float64Array(SIMULATIONS + 1).fill(dv[offset + j]);
    for (let k = 0; k < SIMULATIONS; k++) values[k] = slice.result[k][j];
    return limits[offset + j] > -Infinity ? imputed(values, limits[offset + j], random.at(j)) : values;
  };
  const result = range(count)
    .filter((subject) => own.observationsOf(subject))
    .flatMap((subject) =>
      errorsOf(range(own.observationsOf(subject)).map((j) => columnOf(own.observationStarts[subject] + j))),
    );
  return { result };
}

function summaryOf(values: number[]) {
  const n = values.length;
  const [centre, variance] = [mean(values), standardDeviation(values) ** 2];
  const moment = (order: number) => mean(values.map((value) => (value - centre) ** order));
  const [skewness, excess] = [moment(3) / moment(2) ** 1.5, moment(4) / moment(2) ** 2 - 3];
  const above = Math.exp(logChiSquareTail((n - 1) * variance, n - 1));
  return {
    observations: n,
    mean: centre,
    variance,
    meanP: 2 * normalCdf(-Math.abs(centre) * Math.sqrt(n / variance)),
    varianceP: 2 * Math.min(above, 1 - above),
    // Jarque & Bera 1980, Econ Lett 6:255: χ² with 2 degrees of freedom.
    normalityP: Math.exp((-n / 12) * (skewness ** 2 + excess ** 2 / 4)),
  };
}

export function npdeResult(
  dataset: Dataset,
  batches: Batch[],
  errors: number[][],
  pred: number[],
): NonNullable<VpcResult["npde"]> {
  const all = new Float64Array(dataset.observations).fill(Number.NaN);
  for (const [k, { first }] of batches.entries()) all.set(errors[k], dataset.observationStarts[first]);
  const byRecord = (own: ArrayLike<number>) => {
    const values: (number | null)[] = Array(dataset.table.size).fill(null);
    for (const [k, record] of observedRecords(dataset).entries()) values[record] = finiteOrNull(own[k]);
    return values;
  };
  const summaries = [...endpointsOf(dataset)].flatMap(([endpoint, members]) => {
    const own = members.map((k) => all[k]).filter(Number.isFinite);
    return standardDeviation(own) > 0 ? [{ endpoint, ...summaryOf(own) }] : [];
  });
  return { values: byRecord(all), pred: byRecord(pred), summaries };
}
