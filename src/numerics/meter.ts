// Counts the work that this thread does, in instruction words, since a deployed Worker's clock stands still. Only the
// difference between two readings with no await between them means anything, and no digit of a result depends on one.

/** The work allowed by `withCeiling` has run out, in the middle of a step. */
export class OutOfWork extends Error {}

// A fraction makes V8 keep the field as a double from the start.
const meter = { words: 0.5, ceiling: Infinity };

export const workDone = (): number => meter.words;

/** Work whose size is known beforehand is counted first, so that a step too long for the ceiling never begins. */
export function countWork(words: number): void {
  meter.words += words;
  if (meter.words <= meter.ceiling) return;
  meter.words -= words;
  throw new OutOfWork();
}

/** A forecast is rough, so work is refused beforehand only if it seems to need this many times what is left. */
const BENEFIT_OF_DOUBT = 1.2;

/** The most work that a forecast may give without a refusal. ∞ where there is no ceiling, as in a job. */
export const foreseeable = (): number => BENEFIT_OF_DOUBT * (meter.ceiling - meter.words);

/** A piece of work that stands for so many `times` as much. */
export interface Specimen {
  times: number;
  run(): void;
}

/** Runs them until that shows. The costliest may stand for nothing but itself, so it is left out. */
export function standForMore(specimens: readonly Specimen[], most: number, workSoFar = workDone): boolean {
  let [total, costliest] = [0, 0];
  return specimens.some(({ times, run }) => {
    const before = workSoFar();
    run();
    const work = times * (workSoFar() - before);
    total += work;
    costliest = Math.max(costliest, work);
    return total - costliest > most;
  });
}

/** Throws `OutOfWork` if the work that these stand for would pass the ceiling. Without one, none is run. */
export function foresee(specimens: readonly Specimen[]): void {
  if (meter.ceiling < Infinity && standForMore(specimens, foreseeable())) throw new OutOfWork();
}

/** Throws `OutOfWork` as soon as `action` has done more than this, however deep in a step it is. */
export function withCeiling<Result>(words: number, action: () => Result): Result {
  const outer = meter.ceiling;
  meter.ceiling = Math.min(outer, meter.words + words);
  try {
    return action();
  } finally {
    meter.ceiling = outer;
  }
}
