// A pass over the subjects cannot be interrupted, so one that would take too long is given up as soon as that shows.
import { InputError } from "../../schemas/input-error.ts";
import { foresee, foreseeable } from "../numerics/meter.ts";
import { range } from "../numerics/statistics.ts";

/** In instruction words. */
export const MAX_WORK = { subject: 5e9, pass: 2e10 };
const FORESEEN_AFTER = 3e8;
/** Of the subjects that are left. A smaller sample is too much a matter of chance, and a larger one uses the budget up. */
const TRIED = { least: 8, most: 32, oneIn: 10 };

export const isTooLong = (spent: number, shareDone: number, most = MAX_WORK.pass): boolean =>
  spent > FORESEEN_AFTER && spent > shareDone * most;

/** Judged by the subjects so far, whether the rest of a pass would outlast the request that it is part of. */
export const seemsBeyondCeiling = (spent: number, shareDone: number): boolean =>
  isTooLong(spent, shareDone, spent + foreseeable());

/** Throws `OutOfWork` if subjects from all over the rest confirm that: data are often sorted by study. */
export function tryRest(first: number, end: number, evaluate: (subject: number) => void): void {
  const count = Math.min(Math.floor((end - first) / TRIED.oneIn), TRIED.most);
  if (count < TRIED.least) return;
  const times = (end - first) / count;
  foresee(range(count).map((k) => ({ times, run: () => evaluate(first + Math.floor((k + 0.5) * times)) })));
}

export class LongPass extends InputError {
  constructor(remedy: string) {
    const reason = `One pass over these data would take more than ${MAX_WORK.pass.toExponential()} operations. ${remedy}`;
    super("limit-exceeded", reason, { pointer: "/data" });
  }
}
