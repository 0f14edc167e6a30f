// Fits a FREM model and samples its uncertainty.
import type { Interval, Uncertainty } from "../../../schemas/frem.ts";
import { type Sample, widenedCovariance } from "../../estimation/covariance/small-sample.ts";
import { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import type { ResolvedEffect } from "../../model/effects.ts";
import type { CovariateModel, Model } from "../../model/model.ts";
import { scaleThetaOf } from "../../model/scales.ts";
import { slotsOf } from "../../model/slots.ts";
import { workingArray } from "../../numerics/linear.ts";
import type { Position } from "../../numerics/random.ts";
import { range, selectQuantile } from "../../numerics/statistics.ts";
import type { Candidate } from "../../workflow/candidate.ts";
import { type FitCache, type Fitted, requireConverged } from "../../workflow/fit-cache.ts";
import { fitAll, workOf } from "../../workflow/fit-task.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { normalRows } from "../sir/sampling.ts";
import { DEFAULT_ITERATIONS, type SirSample, sir } from "../sir/sir.ts";
import type { DescribedDesign } from "./design.ts";

export interface FremFit {
  design: DescribedDesign;
  model: Model;
  covariateModel: CovariateModel;
  coordinates: Coordinates;
  base: Fitted;
  fit: Fit;
  subjects: number;
}

export interface FremSample {
  /** In the fit's coordinates, one after the other. Lacking if the uncertainty could not be had. */
  points?: Float64Array;
  sir?: SirSample;
}

export const fremCandidate = (design: DescribedDesign, effects: ResolvedEffect[]): Candidate => ({
  transformations: [{ kind: "frem", design }],
  effects,
});

export function* fitFrem(
  cache: FitCache,
  given: DescribedDesign,
  covariance: Uncertainty["covariance"] | "none",
  effects: ResolvedEffect[] = [],
): Procedure<FremFit> {
  const base = yield* cache.fitFirst(effects);
  requireConverged(base.fit, "The base model");
  const scales = given.etas
    .flatMap((eta) => scaleThetaOf(cache.workspace.model, eta) ?? [])
    .map((theta) => ({ theta, value: base.fit.estimates.theta[theta] }));
  const design = { ...given, scales };
  const candidate = fremCandidate(design, effects);
  const model = cache.workspace.modelOf(candidate);
  const [fit] = yield* fitAll([{ ...workOf(candidate, cache.workspace.startOf(base, candidate)), covariance }]);
  requireConverged(fit, "The FREM model");
  return {
    design,
    model,
    covariateModel: model.covariateModel as CovariateModel,
    coordinates: new Coordinates(model, slotsOf(model)),
    base,
    fit,
    subjects: cache.workspace.dataset.subjects,
  };
}

/** Each η is regressed on all the covariates. */
export const regressionSample = ({ variables }: DescribedDesign, subjects: number): Sample => ({
  units: subjects,
  coefficients: variables.length + 1,
});

export function* sampleFrem(
  { design, coordinates, covariateModel, base, fit, subjects }: FremFit,
  { uncertainty, draws, schedule }: Uncertainty,
  position: Position,
): Procedure<FremSample> {
  const { point } = fit;
  if (uncertainty === "sir") {
    const target = { candidate: fremCandidate(design, base.effects), coordinates, fit, subjects };
    const sample = yield* sir(
      target,
      { ...(schedule ? { schedule } : DEFAULT_ITERATIONS), resamples: draws },
      position,
    );
    return { points: sample.points && new Float64Array(sample.points.flatMap((it) => [...it])), sir: sample };
  }
  // R⁻¹ and S⁻¹ are taken as they are, so that published studies can be reproduced.
  const covariance = fit.modelVariances
    ? widenedCovariance(fit, regressionSample(design, subjects), 0.9)
    : fit.covariance;
  if (!covariance) return {};
  const thetas = [covariateModel.coefficients, covariateModel.factor].flat(2);
  const axes = range(point.length).filter((k) => {
    const slot = coordinates.slotOf(k);
    return slot.kind === "theta"
      ? thetas.includes(slot.index)
      : slot.kind === "omega" && slot.block === covariateModel.block;
  });
  return { points: normalRows(point, covariance, axes, draws, position) };
}

const TAIL = 0.05;

export function intervalOf(draws: Float64Array | number[] | undefined): Interval {
  const values = draws && new Float64Array(draws);
  return values ? { lower: selectQuantile(values, TAIL), upper: selectQuantile(values, 1 - TAIL) } : null;
}

/** Whether `intervalOf` does. Counting tells, unless one of its ends lies between the draws on either side of 0. */
export function excludesZero(draws: Float64Array): boolean {
  let [below, above] = [0, 0];
  for (let k = 0; k < draws.length; k++) {
    below += +(draws[k] < 0);
    above += +(draws[k] > 0);
  }
  const excess = Math.max(below, above) - (1 - TAIL) * draws.length;
  if (Math.abs(excess) > 2 && below + above === draws.length) return excess > 0;
  const interval = intervalOf(draws);
  return interval !== null && (interval.lower > 0 || interval.upper < 0);
}

/**
 * The univariate coefficient (BΩcc)ₚₖ/(Ωcc)ₖₖ of each parameter and variable, at each point. It carries the effects
 * of the variable's correlates, so it is uncertain through Ωcc too.
 */
export function univariateCoefficients(
  { covariateModel, coordinates, design }: FremFit,
  points: Float64Array,
): Float64Array[][] {
  const { coefficients, factor } = covariateModel;
  const size = coordinates.axes.length;
  const count = points.length / size;
  const first = coordinates.toVector(points.subarray(0, size));
  /** A θ at every point. */
  const drawsOf = (slot: number) => {
    const axis = coordinates.axes.findIndex((it) => it.slot === slot);
    const values = workingArray(count);
    for (let n = 0; n < count; n++)
      values[n] = axis < 0 ? first[slot] : coordinates.valueOn(axis, points[n * size + axis]);
    return values;
  };
  const dotOf = (left: Float64Array[], right: Float64Array[]) => {
    const sums = workingArray(count);
    for (let i = 0; i < left.length; i++) addProducts(sums, left[i], right[i]);
    return sums;
  };
  const roots = factor.map((row) => row.map(drawsOf));
  const variances = roots.map((row) => dotOf(row, row));
  return coefficients.map((own) => {
    const slopes = own.map(drawsOf);
    const rotated = roots.map((_, k) =>
      dotOf(
        slopes.slice(k),
        roots.slice(k).map((row) => row[k]),
      ),
    );
    return roots.map((row, k) => quotients(dotOf(row, rotated), variances[k], design.variables[k].sd));
  });
}

function addProducts(sums: Float64Array, left: Float64Array, right: Float64Array): void {
  for (let n = 0; n < sums.length; n++) sums[n] += left[n] * right[n];
}

function quotients(values: Float64Array, divisors: Float64Array, scale: number): Float64Array {
  for (let n = 0; n < values.length; n++) values[n] = values[n] / divisors[n] / scale;
  return values;
}

export interface Finding {
  /** Indexes into the design's η and variables. */
  eta: number;
  variable: number;
  coefficient: number;
  significant: boolean;
  size: number;
  largest: boolean;
}

/** frem-posthoc (Amann & Wicha 2023): an effect is significant if its 90% interval does not contain 0. */
export function findingsOf(frem: FremFit, draws?: Float64Array[][]): Finding[] {
  return univariateCoefficients(frem, frem.fit.point).flatMap((row, eta) => {
    const sizes = row.map(([coefficient], k) => Math.abs(coefficient) * frem.design.variables[k].reach);
    return row.map(([coefficient], variable) => {
      const significant = draws !== undefined && excludesZero(draws[eta][variable]);
      return {
        eta,
        variable,
        coefficient,
        significant,
        size: sizes[variable],
        largest: sizes[variable] === Math.max(...sizes),
      };
    });
  });
}
