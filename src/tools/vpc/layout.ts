// The strata and bins of a visual predictive check, and the statistics of one data set in them.

import { refuse } from "../../../schemas/input-error.ts";
import type { VpcRequest } from "../../../schemas/vpc.ts";
import type { Dataset } from "../../data/dataset.ts";
import { timesAfterDose } from "../../data/dose-times.ts";
import { requireColumn, type Stratum, strataOf } from "../../data/strata.ts";
import { endpointColumn } from "../../estimation/diagnostics/endpoints.ts";
import { columnOf } from "../../estimation/diagnostics/records.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import { median, nearestRankQuantile, sorted } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { edgesOf } from "./bins.ts";
import { endpointsOf, type Observed, observedRecords } from "./observed.ts";
import { splitStrata } from "./subpopulations.ts";

export type Choices = Required<Pick<VpcRequest, "x" | "stratify" | "predictionCorrected">>;
type Settled = VpcRequest & Choices;

interface Bin {
  from: number;
  to: number;
  members: number[];
  /** Of the members, only those count that a data set has in this subpopulation. */
  subpopulation?: number;
}

/** `classes` has each observation's subpopulation. */
export const membersOf = ({ members, subpopulation }: Bin, classes?: Int8Array): number[] =>
  classes ? members.filter((k) => classes[k] === subpopulation) : members;

export function stratified(dataset: Dataset, columns: readonly string[]): Stratum[] {
  const endpoint = endpointsOf(dataset).size > 1 ? endpointColumn(dataset) : undefined;
  return strataOf(dataset, observedRecords(dataset), [...new Set([...(endpoint ? [endpoint] : []), ...columns])]);
}

/** For each record; undefined for PRED, which needs the fit. */
export function abscissaOf(dataset: Dataset, x: string): Float64Array | undefined {
  if (x === "PRED") return undefined;
  if (x === "TAD" && dataset.events && !dataset.table.has(x)) return timesAfterDose(dataset);
  requireColumn(dataset, x, "/x");
  return columnOf(dataset, x);
}

function binned(members: number[], x: number[], bins: VpcRequest["bins"]): Bin[] {
  const ascending = members.toSorted((a, b) => x[a] - x[b]);
  const values = Float64Array.from(ascending, (k) => x[k]);
  const [least, most] = [values[0], values[values.length - 1]];
  const edges = Array.isArray(bins) ? [...sorted(bins)] : edgesOf(values, bins);
  let taken = 0;
  return [...edges, Infinity].flatMap((edge, k) => {
    const first = taken;
    while (taken < values.length && values[taken] <= edge) taken++;
    const span = { from: Math.max(edges[k - 1] ?? least, least), to: Math.min(edge, most) };
    return taken > first ? [{ ...span, members: ascending.slice(first, taken) }] : [];
  });
}

export class Layout {
  readonly strata: { label: string; bins: Bin[] }[] = [];
  readonly warnings: string[] = [];
  /** By observation. */
  readonly x: number[];
  readonly pred: number[];
  private readonly bins: Bin[];
  /** The prediction correction is y·scale + shift. */
  private readonly scale: Float64Array;
  private readonly shift: Float64Array;

  constructor(
    { model, dataset, records }: Observed,
    /** The same records, with the columns that the request may name. */
    labelled: Dataset,
    private readonly request: Settled,
    compiler: Compiler,
  ) {
    const { predictionCorrected, lowerBound } = request;
    const evaluator = new Evaluator(model, dataset, compiler, [], dataset.observed);
    // The correction must be the same for the data and for each simulation, so it cannot depend on a subpopulation.
    const typical = evaluator.column(evaluator.typical(model.initial), Output.Mean);
    const [pred, x] = [typical, abscissaOf(labelled, request.x) ?? typical].map((all) => records.map((k) => all[k]));
    this.x = x;
    this.pred = pred;
    this.scale = new Float64Array(x.length).fill(1);
    this.shift = new Float64Array(x.length);
    const left = { unplaced: 0, uncorrectable: 0 };
    const { columns, names } = splitStrata(model, request.stratify);
    for (const { label, members } of stratified(labelled, columns)) {
      const isLog =
        predictionCorrected &&
        logBaseOf(
          model,
          dataset,
          members.map((k) => records[k]),
        ) !== undefined;
      const placed = members.filter((k) => Number.isFinite(x[k]));
      const kept = placed.filter((k) => !predictionCorrected || isLog || pred[k] > lowerBound);
      left.unplaced += members.length - placed.length;
      left.uncorrectable += placed.length - kept.length;
      if (kept.length === 0) continue;
      const bins = binned(kept, x, request.bins);
      const within = names?.map((name, subpopulation) => ({
        label: `${label && `${label}, `}MIXEST = ${name}`,
        bins: bins.map((bin) => ({ ...bin, subpopulation })),
      }));
      this.strata.push(...(within ?? [{ label, bins }]));
      if (predictionCorrected) for (const bin of bins) this.correct(bin.members, pred, isLog);
    }
    if (left.unplaced) this.warnings.push(`${left.unplaced} observations have no ${request.x}, and are left out.`);
    if (left.uncorrectable)
      this.warnings.push(`${left.uncorrectable} observations have a PRED of lowerBound or less, and are left out.`);
    this.bins = this.strata.flatMap(({ bins }) => bins);
    if (this.bins.length === 0) refuse(left.unplaced ? "/x" : "/lowerBound", this.warnings.join(" "));
  }

  /** The length of `statistics`. */
  get size(): number {
    return this.bins.length * (this.request.percentiles.length + 1);
  }

  corrected(y: number, observation: number): number {
    return y * this.scale[observation] + this.shift[observation];
  }

  /** For each bin in turn, its percentiles and then its share below the limit, which `dv` marks by −∞. NaN if it is empty. */
  statistics(dv: Float64Array, classes?: Int8Array): Float64Array {
    const statistics = new Float64Array(this.size);
    let at = 0;
    for (const bin of this.bins) {
      const members = membersOf(bin, classes);
      const values = new Float64Array(members.length);
      for (let k = 0; k < values.length; k++) values[k] = this.corrected(dv[members[k]], members[k]);
      values.sort();
      for (const p of this.request.percentiles) {
        const value = nearestRankQuantile(values, p);
        statistics[at++] = Number.isNaN(value) && members.length ? -Infinity : value;
      }
      statistics[at++] = (values.lastIndexOf(-Infinity) + 1) / values.length;
    }
    return statistics;
  }

  /** Bergstrand, Hooker, Wallin & Karlsson 2011, AAPS J 13:143. */
  private correct(members: number[], pred: number[], isLog: boolean): void {
    const { lowerBound } = this.request;
    const centre = median(members.map((k) => pred[k]));
    for (const k of members) {
      this.scale[k] = isLog ? 1 : (centre - lowerBound) / (pred[k] - lowerBound);
      this.shift[k] = isLog ? centre - pred[k] : lowerBound * (1 - this.scale[k]);
    }
  }
}
