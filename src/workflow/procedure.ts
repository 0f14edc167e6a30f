// Tools ask for work; they never run or store it.
//
// A tool is a generator that yields a wave of independent tasks and receives their results. It is deterministic, so its
// whole state is the list of results so far: replaying them brings a fresh generator to the same point. The coordinator
// spreads each wave over lanes, and `LocalRun` does the same work in a loop.
import { InputError } from "../../schemas/input-error.ts";
import type { JobPartial } from "../../schemas/job.ts";
import type { Task, TaskKind } from "./task.ts";

export type Procedure<Result> = Generator<Task[], Result, unknown[]>;

/** A request, opened. The coordinator only follows the plan, whose first step checks the inputs; lanes only run tasks. */
export interface Job<Result = unknown, Context = unknown> {
  /** What the tasks work on. */
  context: Context;
  /** Every kind that the plan asks for. */
  tasks: readonly TaskKind<Context>[];
  plan(): Procedure<Result>;
  /** What the plan knows of the result so far. */
  partial?(): JobPartial | undefined;
  /** Roughly how many fits the whole job takes, for the dry run and the time left. */
  fits?: number;
}

export function kindOf({ tasks }: Pick<Job, "tasks">, { kind }: Task): TaskKind<unknown, unknown, unknown, unknown> {
  const found = tasks.find(({ name }) => name === kind);
  if (!found) throw new Error(`The job does not list the task ${kind}`);
  return found;
}

export function* ask<Input, Result>(
  { name }: TaskKind<never, Input, Result>,
  inputs: NoInfer<Input>[],
): Procedure<Result[]> {
  return inputs.length ? ((yield inputs.map((input) => ({ kind: name, input }))) as Result[]) : [];
}

/** Runs procedures side by side: each wave holds the next wave of every one that has not ended. */
export function* together<Result>(procedures: Procedure<Result>[]): Procedure<Result[]> {
  let steps = procedures.map((procedure) => procedure.next());
  while (steps.some(({ done }) => !done)) {
    const results = [...(yield steps.flatMap((step) => (step.done ? [] : step.value)))];
    steps = steps.map((step, k) => (step.done ? step : procedures[k].next(results.splice(0, step.value.length))));
  }
  return steps.map(({ value }) => value as Result);
}

/** An input error becomes the result. One sample, or one method among several, may fail while the others go on. */
export function* attempt<Result>(procedure: Procedure<Result>): Procedure<Result | InputError> {
  try {
    return yield* procedure;
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}
