// The rules by which the search for a mode sets the length of a step. `promise` is the length times Newton's decrement.

/** In prior standard deviations. */
export const MAX_STEP = 2;

/** Armijo's condition, with room for rounding. */
export const isLower = (next: number, value: number, promise: number): boolean =>
  next <= value - 1e-3 * promise + 1e-11 * (1 + Math.abs(value));

/** The share of a rejected step at which a parabola through its rise has its minimum. */
export const shortened = (rise: number, promise: number): number => Math.max(0.1, promise / (rise + 2 * promise));

export const isWorthTrying = (promise: number): boolean => promise > 1e-9;

/**
 * The length at which the next step starts. Far out, ℓ grows exponentially and Newton's steps are all of one short
 * length. Where it is not convex, those of the information are too short as well.
 */
export function nextReach(reach: number, length: number, decrement: number, fall: number): number {
  const isShort = fall > (decrement > 10 ? 1 : 1.5 * length) * decrement;
  return length === reach && isShort ? 2 * reach : 1;
}
