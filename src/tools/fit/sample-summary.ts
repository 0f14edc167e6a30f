// Samples of the estimated parameters, summarised on their natural scale.
import chiSquareQuantile from "@stdlib/stats-base-dists-chisquare-quantile";
import type { Estimates } from "../../../schemas/common.ts";
import type { FitResult } from "../../../schemas/fit.ts";
import type { Summary } from "../../../schemas/uncertainty.ts";
import { assemble, type Model } from "../../model/model.ts";
import { type Matrix, type Slot, slotName } from "../../model/slots.ts";
import { triangle } from "../../numerics/linear.ts";
import {
  finiteOrNull,
  mean,
  percentileInterval,
  quantile,
  sorted,
  standardDeviation,
} from "../../numerics/statistics.ts";
import { DELTA_PROBABILITIES } from "../sir/sampling.ts";
import type { Examination } from "./examination.ts";

type Parameters = Pick<Examination, "model" | "coordinates">;

const freeSlots = ({ coordinates }: Parameters) => coordinates.axes.map((_, k) => coordinates.slotOf(k));

export const namesOf = (of: Parameters): string[] => freeSlots(of).map((slot) => slotName(of.model, slot));

export function valueIn(estimates: Estimates, model: Model, slot: Slot): number {
  if (slot.kind === "theta") return estimates.theta[slot.index];
  const { members } = model[slot.kind].blocks[slot.block];
  return estimates[slot.kind][members[slot.row]][members[slot.column]];
}

/** The θ, variances and covariances at a point, in the order of `namesOf`. */
export function valuesAt(of: Parameters, point: Float64Array): number[] {
  const estimates = of.coordinates.toEstimates(point);
  return freeSlots(of).map((slot) => valueIn(estimates, of.model, slot));
}

/** Each of `samples` holds the values of `namesOf`, with NaN for one that it lacks. */
export function summaryOf(of: Parameters, fit: FitResult, samples: readonly number[][], confidence: number): Summary {
  const slots = freeSlots(of);
  const describe = ({ name, estimate, fixed }: FitResult["theta"][number], column: number) => {
    const values = sorted(column < 0 ? [] : samples.map((it) => it[column]).filter((it) => !Number.isNaN(it)));
    return {
      name,
      estimate,
      fixed,
      mean: finiteOrNull(mean(values)),
      median: finiteOrNull(quantile(values, 0.5)),
      bias: finiteOrNull(mean(values) - estimate),
      se: values.length > 1 ? standardDeviation(values) : null,
      ...percentileInterval(values, confidence),
    };
  };
  const elementsOf = (kind: Matrix) => {
    const columns = assemble(of.model[kind], (block) =>
      triangle(of.model[kind].blocks[block].members.length, (row, column) =>
        slots.findIndex((it) => it.kind === kind && it.block === block && it.row === row && it.column === column),
      ),
    );
    return fit[kind].map((it) => ({
      ...describe(it, columns[it.row - 1][it.column - 1]),
      row: it.row,
      column: it.column,
    }));
  };
  const columnOf = (index: number) => slots.findIndex((it) => it.kind === "theta" && it.index === index);
  return {
    theta: fit.theta.map((it, index) => describe(it, columnOf(index))),
    omega: elementsOf("omega"),
    sigma: elementsOf("sigma"),
  };
}

/** What ΔOFV follows if the estimates are asymptotically normal (Dosne, Niebecker & Karlsson 2016, JPKPD 43:597). */
export const chiSquareReference = (df: number) => ({
  df,
  probabilities: DELTA_PROBABILITIES,
  chiSquare: DELTA_PROBABILITIES.map((p) => chiSquareQuantile(p, df)),
});
