// The objective as the optimiser sees it.
import type { Dataset } from "../data/dataset.ts";
import type { Model } from "../model/model.ts";
import type { Surface } from "../numerics/quasi-newton.ts";
import { clamp } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Coordinates } from "./coordinates.ts";
import { NEAR } from "./mode.ts";
import { Objective } from "./objective.ts";

/** The longest step on a logarithmic scale. */
const REACH = 1.5;

export class LikelihoodSurface implements Surface {
  readonly objective: Objective;
  readonly coordinates: Coordinates;
  readonly lower: Float64Array;
  readonly upper: Float64Array;
  readonly reach: Float64Array;
  readonly far: number;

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
    this.far = 0.2 * dataset.subjects + 5;
  }

  evaluate(point: Float64Array, gradient: Float64Array, expected: number): number {
    // The modes need only be exact enough to tell this step's fall, and the next one's, from noise.
    const tolerance = clamp((0.01 * expected) / this.dataset.subjects, 1e-9, NEAR);
    return this.withGradient(this.objective.evaluate(this.coordinates.toVector(point), tolerance), point, gradient);
  }

  /** Sums the scores of the evaluation just made. Returns its value, or ∞ if a score is not finite. */
  withGradient(value: number, point: Float64Array, gradient: Float64Array): number {
    const { scores } = this.objective.trial;
    const slopes = this.coordinates.slopes(point);
    for (let k = 0; k < point.length; k++) {
      let sum = 0;
      for (let at = k; at < scores.length; at += point.length) sum += scores[at];
      gradient[k] = sum * slopes[k];
      if (!Number.isFinite(gradient[k])) return Infinity;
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
