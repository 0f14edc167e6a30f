// The exponential of a linear compartmental system by uniformisation (Jensen 1953, Skand Aktuarietidskr 36:87): the
// mean of Euler's steps of length 1/μ over a Poisson number of them. With μ the fastest rate no term is negative.
import type { Equations } from "./equations.ts";

export class Uniformisation {
  private readonly sum: Float64Array;

  constructor(
    private readonly equations: Equations,
    private readonly tolerance: number,
  ) {
    this.sum = new Float64Array(equations.state.length);
  }

  /** Moves the state on by `length`, and returns the number of terms. */
  take(length: number, rate: number, order: number): number {
    const { equations, sum, tolerance } = this;
    const { state, slope, shape } = equations;
    const size = shape.sizes[order];
    const mean = Math.max(rate * length, 1e-3);
    const step = length / mean;
    let weight = Math.exp(-mean);
    for (let i = 0; i < size; i++) sum[i] = weight * state[i];
    let terms = 0;
    for (let isDone = false; !isDone; ) {
      equations.evaluate(0, order);
      weight *= mean / ++terms;
      for (let i = 0; i < size; i++) {
        const value = state[i] + step * slope[i];
        state[i] = value;
        sum[i] += weight * value;
      }
      // The amounts may vanish while their derivatives do not, so the weights must have faded as well.
      isDone = terms > mean && weight < tolerance;
      for (let c = 0; isDone && c < shape.n; c++)
        isDone = !(Math.abs(weight * state[c]) > tolerance * Math.abs(sum[c]));
    }
    for (let i = 0; i < size; i++) state[i] = sum[i];
    return terms;
  }
}
