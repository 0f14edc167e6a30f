// The local driver: a job's tasks, one after the other in this thread.
import { withCeiling } from "../numerics/meter.ts";
import { type Job, kindOf, type Procedure } from "./procedure.ts";
import { Budget, type Task } from "./task.ts";

export interface Checkpoint {
  /** The results of the finished tasks, in order. */
  results: unknown[];
  /** The state of the task that was interrupted. */
  state?: unknown;
}

export class LocalRun<Result> {
  readonly tasks = { done: 0, planned: 0 };
  private readonly plan: Procedure<Result>;
  private step: IteratorResult<Task[], Result>;
  /** How many tasks the earlier waves had. */
  private first = 0;

  /** Goes on from an earlier run's `checkpoint`, if given. Throws an `InputError` if the job's inputs are at fault. */
  constructor(
    private readonly job: Job<Result>,
    readonly checkpoint: Checkpoint = { results: [] },
  ) {
    this.plan = job.plan();
    this.step = this.plan.next();
  }

  /** The task that `advance` has stopped in or before. */
  get interrupted(): Task {
    return (this.step.value as Task[])[this.tasks.done - this.first];
  }

  /** Works on at least one task, and returns the job's result if the budget lasts. */
  advance(allowed: Budget | number): { result: Result } | undefined {
    const budget = typeof allowed === "number" ? new Budget(allowed) : allowed;
    const { job, tasks, checkpoint } = this;
    const { results } = checkpoint;
    for (let hasWorked = false; !this.step.done; this.first = tasks.done) {
      tasks.planned = this.first + this.step.value.length;
      for (; tasks.done < tasks.planned; tasks.done++) {
        if (tasks.done < results.length) continue;
        if (hasWorked && budget.left <= 0) return undefined;
        const task = this.interrupted;
        const slice = kindOf(job, task).run(job.context, task.input, budget, checkpoint.state);
        checkpoint.state = "state" in slice ? slice.state : undefined;
        if ("state" in slice) return undefined;
        results.push(task.take ? task.take(slice.result) : slice.result);
        hasWorked = true;
      }
      this.step = this.plan.next(results.slice(this.first, tasks.done));
    }
    return { result: this.step.value };
  }
}

/** A whole job, or `OutOfWork` as soon as it shows that this much work is not enough. */
export function runWithin<Result>(job: Job<Result>, words: number): Result {
  return withCeiling(words, () => new LocalRun(job).advance(Infinity) as { result: Result }).result;
}
