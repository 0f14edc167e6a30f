// The objective as the optimiser sees it.
import type { Dataset } from "../data/dataset.ts";
import type { Model } from "../model/model.ts";
import type { Surface } from "../numerics/quasi-newton.ts";
import { clamp } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Coordinates } from "./coordinates.ts";
import { Information } from "./information.ts";
import { NEAR } from "./mode.ts";
import { Objective, type Visit } from "./objective.ts";

/** The longest step on a logarithmic scale. */
const REACH = 1;

export class LikelihoodSurface implements Surface {
  readonly objective: Objective;
  readonly coordinates: Coordinates;
  readonly lower: Float64Array;
  readonly upper: Float64Array;
  readonly reach: Float64Array;
  readonly far = 2;
  readonly radius: number;
  private readonly information: Information;

  constructor(
    readonly model: Model,
    readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    this.objective = new Objective(model, dataset, compiler);
    const { slots, setup } = this.objective.compiled;
    this.coordinates = new Coordinates(model, slots);
    const { axes } = this.coordinates;
    const isHeld = (k: number) => {
      const slot = this.coordinates.slotOf(k);
      return !setup.isUsed[k] || (slot.kind === "theta" && model.theta[slot.index].solved);
    };
    this.lower = new Float64Array(axes.map(({ lower }) => lower));
    this.upper = new Float64Array(axes.map(({ upper }) => upper));
    this.reach = new Float64Array(axes.map(({ scaled }, k) => (isHeld(k) ? 0 : scaled ? REACH : Infinity)));
    // No step moves the predictions by much more than their own spread, which keeps a search in its basin.
    this.radius = dataset.observations;
    this.information = new Information(
      this.objective.conditional,
      axes.length,
      model.covariateModel?.incomplete ?? false,
    );
  }

  evaluate(point: Float64Array, gradient: Float64Array, expected: number, hessian?: Float64Array): number {
    // The modes need only be exact enough to tell this step's fall, and the next one's, from noise.
    const tolerance = clamp((0.01 * expected) / this.dataset.subjects, 1e-9, NEAR);
    return this.measure(point, gradient, hessian, (vector, visit) => this.objective.evaluate(vector, tolerance, visit));
  }

  /** Carries one evaluation of the objective over to the coordinates. ∞ if its value or a score is not finite. */
  measure(
    point: Float64Array,
    gradient: Float64Array,
    hessian: Float64Array | undefined,
    sweep: (vector: Float64Array, visit?: Visit) => number,
  ): number {
    const size = point.length;
    const value = sweep(
      this.coordinates.toVector(point),
      hessian && (() => this.information.addInto(hessian, this.objective.expectedVariance())),
    );
    const { scores } = this.objective.trial;
    const slopes = this.coordinates.slopes(point);
    for (let i = 0; i < size; i++) {
      let sum = 0;
      for (let at = i; at < scores.length; at += size) sum += scores[at];
      gradient[i] = sum * slopes[i];
      if (!Number.isFinite(gradient[i])) return Infinity;
      if (!hessian) continue;
      for (let j = 0; j <= i; j++) {
        hessian[i * size + j] *= slopes[i] * slopes[j];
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

  /** Σ ∇OFVᵢ ∇OFVᵢ′ at the current point. */
  scoreProducts(point: Float64Array): Float64Array {
    const { scores } = this.objective.current;
    const size = point.length;
    const slopes = this.coordinates.slopes(point);
    const products = new Float64Array(size * size);
    for (let i = 0; i < size; i++) {
      for (let j = 0; j <= i; j++) {
        let sum = 0;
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
    const hessian = this.scoreProducts(point).map((product) => product / 2);
    // With few subjects for its size the matrix is nearly singular, and near a variance of 0 the scores vanish.
    const ridge = Math.min(0.5 * (size / this.dataset.subjects) ** 2, 1) + 1e-6;
    this.coordinates.axes.forEach(({ scaled }, k) => {
      hessian[k * size + k] += ridge * hessian[k * size + k] + (scaled ? 0.1 : 1e-8);
    });
    return hessian;
  }
}
