// The times at which a curve is computed, and their weights in its area.

const STEPS = 120;
/** Of the tail, for each doubling of the time since the dose. */
const TAIL_STEPS = 8;

export interface Quadrature {
  times: number[];
  weights: number[];
}

const simpson = (step: number, steps: number) => (step === 0 || step === steps ? 1 : step % 2 ? 4 : 2) / 3;

/** Simpson's rule in √t, which crowds the times where concentrations change fastest: after a dose or an infusion. */
export function overInterval(ends: number[]): Quadrature {
  const times = [0];
  const weights = [0];
  const steps = STEPS / ends.length;
  ends.forEach((end, k) => {
    const start = ends[k - 1] ?? 0;
    for (let step = 1; step <= steps; step++) {
      times.push(start + (end - start) * (step / steps) ** 2);
      weights.push((simpson(step, steps) * 2 * (end - start) * step) / steps ** 2);
    }
  });
  return { times, weights };
}

/** Goes on until the last time has doubled so often, by Simpson's rule in ln t. */
export function withTail({ times, weights }: Quadrature, doublings: number): Quadrature {
  const [end, steps] = [times[times.length - 1], doublings * TAIL_STEPS];
  const tail = Array.from({ length: steps + 1 }, (_, step) => end * 2 ** (step / TAIL_STEPS));
  const [joint, ...rest] = tail.map((time, step) => (simpson(step, steps) * time * Math.LN2) / TAIL_STEPS);
  return {
    times: [...times, ...tail.slice(1)],
    weights: [...weights.slice(0, -1), weights[weights.length - 1] + joint, ...rest],
  };
}
