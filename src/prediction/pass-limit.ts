// A pass over the subjects cannot be interrupted, so one that would take too long is given up as soon as that shows.
import { InputError } from "../../schemas/input-error.ts";
import { foresee, foreseeable, type Specimen, standForMore, workDone } from "../numerics/meter.ts";
import { range } from "../numerics/statistics.ts";

/** In instruction words. */
export const MAX_WORK = { subject: 5e9, pass: 2e10 };
const FORESEEN_AFTER = 3e8;
/** Of the subjects that are left. A smaller sample is too much a matter of chance, and a larger one uses the budget up. */
const TRIED = { least: 8, most: 32, oneIn: 10 };

/**
 * Watches a pass over the subjects from `first` to `end`. Data are often sorted by study, so what the subjects so far
 * suggest must be confirmed by others from all over the rest, which `evaluate` takes out of turn.
 */
export class PassWatch {
  private readonly before: { own: number; all: number };
  private isCleared = false;
  private isForeseen = false;

  constructor(
    private readonly first: number,
    private readonly end: number,
    /** Unlike the thread's, this count depends on the request alone, and so may decide a result. */
    private readonly owner: { readonly work: number },
    private readonly evaluate: (subject: number) => void,
  ) {
    this.before = { own: owner.work, all: workDone() };
  }

  /** Whether the pass is beyond its limit, when it has come to the subject `next`. */
  isTooLong(next: number): boolean {
    const spent = this.owner.work - this.before.own;
    if (spent > MAX_WORK.pass) return true;
    if (this.isCleared || !this.suggestsMore(spent, next, MAX_WORK.pass)) return false;
    const specimens = this.specimensFrom(next);
    this.isCleared = specimens.length > 0 && !standForMore(specimens, MAX_WORK.pass - spent, () => this.owner.work);
    return !this.isCleared;
  }

  /** Throws `OutOfWork` if the pass would outlast the request that it is part of. */
  foresee(next: number): void {
    const spent = workDone() - this.before.all;
    if (this.isForeseen || !this.suggestsMore(spent, next, spent + foreseeable())) return;
    this.isForeseen = true;
    foresee(this.specimensFrom(next));
  }

  private suggestsMore(spent: number, next: number, most: number): boolean {
    return spent > FORESEEN_AFTER && spent > (most * (next - this.first)) / (this.end - this.first);
  }

  private specimensFrom(next: number): Specimen[] {
    const count = Math.min(Math.floor((this.end - next) / TRIED.oneIn), TRIED.most);
    const times = (this.end - next) / count;
    const subjects = range(count < TRIED.least ? 0 : count).map((k) => next + Math.floor((k + 0.5) * times));
    return subjects.map((subject) => ({ times, run: () => this.evaluate(subject) }));
  }
}

export class LongPass extends InputError {
  constructor(remedy: string) {
    const reason = `One pass over these data would take more than ${MAX_WORK.pass.toExponential()} operations. ${remedy}`;
    super("limit-exceeded", reason, { pointer: "/data" });
  }
}
