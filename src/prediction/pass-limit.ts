// A pass over the subjects cannot be interrupted, so one that would take too long is given up as soon as that shows.
import { InputError } from "../../schemas/input-error.ts";

/** In instruction words. */
export const MAX_WORK = { subject: 5e9, pass: 2e10 };
const FORESEEN_AFTER = 3e8;

export const isTooLong = (spent: number, shareDone: number): boolean =>
  spent > FORESEEN_AFTER && spent > shareDone * MAX_WORK.pass;

export class LongPass extends InputError {
  constructor(remedy: string) {
    const reason = `One pass over these data would take more than ${MAX_WORK.pass.toExponential()} operations. ${remedy}`;
    super("limit-exceeded", reason, { pointer: "/data" });
  }
}
