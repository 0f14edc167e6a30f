// The objective as the optimiser sees it.

import type { Dataset } from "../../data/dataset.ts";
import type { Model } from "../../model/model.ts";
import { thetaScalesOf } from "../../model/scales.ts";
import { submatrix } from "../../numerics/linear.ts";
import { countWork } from "../../numerics/meter.ts";
import type { Surface } from "../../numerics/quasi-newton.ts";
import { clamp } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import type { Origin } from "../likelihood/estimator.ts";
import { NEAR, NOISE } from "../likelihood/mode.ts";
import { Objective } from "../likelihood/objective.ts";
import type { Penalty } from "../likelihood/prior.ts";
import { Coordinates } from "./coordinates.ts";
import { addCovariateInformation } from "./covariate-information.ts";
import { addSums, Blocks, type Part, type Pass, runSteps, type Steps } from "./passes.ts";

/** The longest step on a logarithmic scale. */
const REACH = 1;
/** A sum over a sample is smooth, but not so exact that a smaller fall would be worth its steps. */
const SAMPLED_NOISE = 1e-3;

export class LikelihoodSurface implements Surface<Pass, Part[]> {
  readonly objective: Objective;
  readonly coordinates: Coordinates;
  readonly lower: Float64Array;
  readonly upper: Float64Array;
  readonly reach: Float64Array;
  readonly far = 2;
  radius: number;
  readonly noise: number;
  readonly blocks: Blocks;

  constructor(
    readonly model: Model,
    readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    this.objective = new Objective(model, dataset, compiler);
    const { slots, isUsed } = this.objective.compiled;
    this.coordinates = new Coordinates(model, slots);
    const { axes } = this.coordinates;
    const isHeld = (k: number) => {
      const slot = this.coordinates.slotOf(k);
      return !isUsed[k] || (slot.kind === "theta" && model.theta[slot.index].solved);
    };
    this.lower = new Float64Array(axes.map(({ lower }) => lower));
    this.upper = new Float64Array(axes.map(({ upper }) => upper));
    this.reach = new Float64Array(axes.map(({ scaled }, k) => (isHeld(k) ? 0 : scaled ? REACH : Infinity)));
    // No step moves the predictions by much more than their own spread, which keeps a search in its basin.
    this.radius = dataset.observations;
    this.noise = NOISE * this.objective.compiled.noise + (model.method === "exact" ? SAMPLED_NOISE : 0);
    this.blocks = new Blocks(this.objective);
  }

  probe(point: Float64Array, gradient: Float64Array, expected: number, hessian?: Float64Array): Steps<number> {
    // The modes need only be exact enough to tell this step's fall, and the next one's, from noise.
    const tolerance = clamp((0.01 * expected) / this.dataset.subjects, 1e-9, NEAR);
    return this.sweep(point, { kind: "current", tolerance }, gradient, hessian);
  }

  evaluate(point: Float64Array, gradient: Float64Array, expected: number, hessian?: Float64Array): number {
    return runSteps(this, this.probe(point, gradient, expected, hessian));
  }

  /** One evaluation of the objective, carried over to the coordinates. ∞ if its value or a score is not finite. */
  *sweep(point: Float64Array, origin: Origin, gradient: Float64Array, hessian?: Float64Array): Steps<number> {
    const parameters = this.coordinates.toVector(point);
    const parts = yield { kind: "sweep", parameters, origin, informs: !!hessian, blocks: [0, this.blocks.count] };
    const isSound = parts.every((part) => part.isSound);
    const value = this.objective.total(parameters, isSound);
    if (hessian) addSums(hessian, parts);
    const { covariateModel } = this.model;
    if (hessian && covariateModel?.mostMissing)
      addCovariateInformation(hessian, covariateModel, this.coordinates, parameters, this.dataset.subjects);
    const size = point.length;
    const penalty = this.penaltyAt(point);
    const { scores } = this.objective.trial;
    const slopes = this.coordinates.slopes(point);
    for (let i = 0; i < size; i++) {
      let sum = penalty?.gradient[i] ?? 0;
      for (let at = i; at < scores.length; at += size) sum += scores[at];
      gradient[i] = sum * slopes[i];
      if (!Number.isFinite(gradient[i])) return Infinity;
      if (!hessian) continue;
      for (let j = 0; j <= i; j++) {
        hessian[i * size + j] =
          (hessian[i * size + j] + (penalty?.information[i * size + j] ?? 0)) * slopes[i] * slopes[j];
        hessian[j * size + i] = hessian[i * size + j];
      }
      const { scaled } = this.coordinates.axes[i];
      // A standard deviation enters as its square, which bends the surface near 0, where the information vanishes.
      const bend = this.coordinates.isDeviation(i) && point[i] !== 0 ? Math.max(gradient[i] / point[i], 0) : 0;
      hessian[i * size + i] += 1e-6 * hessian[i * size + i] + (scaled ? 0.01 : 1e-8) + bend;
    }
    return value;
  }

  accept(): void {
    this.objective.accept();
  }

  /** What a prior adds, along the free parameters on their own scale. */
  penaltyAt(point: Float64Array): Omit<Penalty, "value"> | undefined {
    const penalty = this.model.prior && this.objective.penaltyAt(this.coordinates.toVector(point));
    if (!penalty) return undefined;
    const slots = this.coordinates.axes.map(({ slot }) => slot);
    return {
      gradient: Float64Array.from(slots, (slot) => penalty.gradient[slot]),
      information: submatrix(penalty.information, penalty.gradient.length, slots),
    };
  }

  /** For a search from afar: a θ that the model reads as a logarithm or a logit takes steps like any logarithm. */
  limitLogarithms(): void {
    const { coordinates, reach } = this;
    for (const [k, axis] of coordinates.axes.entries()) {
      if (axis.scaled || !thetaScalesOf(this.model)[axis.slot]) continue;
      axis.scaled = true;
      reach[k] = Math.min(reach[k], REACH);
    }
  }

  /** One diagonal element of `scoreProducts`, without a prior's. */
  scoreSquares(axis: number, point: Float64Array): number {
    const { scores } = this.objective.current;
    let sum = 0;
    for (let at = axis; at < scores.length; at += point.length) sum += scores[at] ** 2;
    return sum * this.coordinates.slopeOf(axis, point[axis]) ** 2;
  }

  /** A variance that is near 0 beside its initial value has not vanished if the data still tell it from twice as much. */
  isOnBound(point: Float64Array, k: number): boolean {
    const { coordinates } = this;
    const isSeen = () => coordinates.isDeviation(k) && this.scoreSquares(k, point) * point[k] ** 2 > 1;
    return coordinates.isOnBound(point, k) && !isSeen();
  }

  /** Σ ∇OFVᵢ ∇OFVᵢ′ at the current point. A prior adds its information, as further subjects would. */
  scoreProducts(point: Float64Array, correction?: Float64Array): Float64Array {
    const { scores } = this.objective.current;
    const size = point.length;
    const slopes = this.coordinates.slopes(point);
    countWork(size * scores.length);
    const products = this.penaltyAt(point)?.information.map((it) => 2 * it) ?? new Float64Array(size * size);
    for (let i = 0; i < size; i++) {
      for (let j = 0; j <= i; j++) {
        let sum = products[i * size + j] + (correction?.[i * size + j] ?? 0);
        for (let at = 0; at < scores.length; at += size) sum += scores[at + i] * scores[at + j];
        products[i * size + j] = sum * slopes[i] * slopes[j];
        products[j * size + i] = products[i * size + j];
      }
    }
    return products;
  }

  /** Half the scores' products estimate the Hessian (Berndt, Hall, Hall & Hausman 1974). */
  curvature(point: Float64Array): Float64Array {
    const size = point.length;
    const hessian = this.scoreProducts(point);
    for (let k = 0; k < hessian.length; k++) hessian[k] /= 2;
    // With few subjects for its size the matrix is nearly singular, and near a variance of 0 the scores vanish.
    const ridge = Math.min(0.5 * (size / this.dataset.subjects) ** 2, 1) + 1e-6;
    this.coordinates.axes.forEach(({ scaled }, k) => {
      hessian[k * size + k] += ridge * hessian[k * size + k] + (scaled ? 0.1 : 1e-8);
    });
    return hessian;
  }
}
