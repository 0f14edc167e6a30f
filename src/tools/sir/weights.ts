import { dot } from "../../numerics/linear.ts";
import { sum } from "../../numerics/statistics.ts";

export const effectiveSize = (weights: Float64Array): number => 1 / dot(weights, weights);

/** Weights that sum to 1, each raised to `power` first. */
export function normalised(logWeights: Float64Array, power = 1): Float64Array {
  const top = logWeights.reduce((a, b) => Math.max(a, b));
  const weights = logWeights.map((it) => Math.exp(power * (it - top)));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** Flattened until they are worth `least` points, so that a poor proposal moves by steps and does not collapse. */
export function tempered(logWeights: Float64Array, least: number): Float64Array {
  for (let power = 1; ; power *= 0.8) {
    const weights = normalised(logWeights, power);
    if (effectiveSize(weights) >= Math.min(least, weights.length / 2)) return weights;
  }
}

/** For each of the ascending `shares`, the index at which the running sum of the weights passes it. */
export function indexesAt(weights: ArrayLike<number>, shares: readonly number[]): number[] {
  let index = 0;
  let passed = weights[0];
  return shares.map((share) => {
    while (passed < share && index < weights.length - 1) passed += weights[++index];
    return index;
  });
}
