// How the jobs of this layer spread their work. A job defines its kinds of task when it is opened, in the same order
// for the coordinator and for every lane; its plan then asks for waves of them.
import { InputError } from "../../schemas/input-error.ts";
import type { FitState } from "../estimation/estimators/fit.ts";
import { range, sum } from "../numerics/statistics.ts";
import type { Procedure } from "./procedure.ts";
import { Spreader, type SpreadTask } from "./spread.ts";
import type { FitWork, Outcome, Slice, Work, WorkState, Workspace } from "./workspace.ts";

export type Steps<Result> = Generator<
  { count: number; fits?: number; task(index: number): unknown; lost?(index: number): unknown },
  Result,
  (index: number) => unknown
>;

type Runner<Task, Result, State> = (task: Task, budget: number, state?: State) => Slice<Result, State>;

export interface Job<Result> {
  plan(): Steps<Result>;
  run: Runner<unknown, unknown, unknown>;
  fits?: number;
}

/** A fit takes about as long as this many evaluations. */
export const EVALUATIONS_PER_FIT = 20;

const fitsIn = (work: Work) => (work.kind === "searched" ? work.points.length / EVALUATIONS_PER_FIT : 1);

export class Tasks {
  private readonly runners: Job<unknown>["run"][] = [];

  readonly run: Job<unknown>["run"] = (task, budget, state) => {
    const [kind, own] = task as [number, unknown];
    return this.runners[kind](own, budget, state);
  };

  /**
   * Returns the step that runs a wave of such tasks, which stand for so many `fits` in the job's time left. `lost` gives
   * the result of one that keeps crashing its lane.
   */
  define<Task, Result, State>(
    runner: Runner<Task, Result, State>,
    lost?: (task: Task) => Result,
  ): (tasks: Task[], fits?: number) => Steps<Result[]> {
    const kind = this.runners.push(runner as Job<unknown>["run"]) - 1;
    return function* (tasks, fits) {
      if (tasks.length === 0) return [];
      const task = (index: number) => [kind, tasks[index]];
      const read = yield { count: tasks.length, fits, task, lost: lost && ((index) => lost(tasks[index])) };
      return tasks.map((_, index) => read(index) as Result);
    };
  }

  /** Returns the step that follows a procedure, with its work done in this workspace. */
  follower(workspace: Workspace): <Result>(procedure: Procedure<Result>) => Steps<Result> {
    const runAll = this.define<Work, Outcome, WorkState>((work, budget, state) => workspace.run(work, budget, state));
    const spreader = new Spreader(workspace);
    const share = this.define<SpreadTask, unknown, unknown>((task, budget, state) =>
      spreader.run(task, budget, state as FitState),
    );
    function* spread(work: FitWork): Steps<Outcome[]> {
      const steps = spreader.fit(work);
      let step = steps.next();
      for (let fits = 1; !step.done; fits = 0) {
        const results = yield* share(step.value, fits);
        step = steps.next((index) => results[index]);
      }
      return [step.value];
    }
    return function* (procedure) {
      let step = procedure.next();
      while (!step.done) {
        const [first, ...rest] = step.value;
        const isLone = rest.length === 0 && first?.kind === "fit" && first.estimate;
        step = procedure.next(yield* isLone ? spread(first) : runAll(step.value, sum(step.value.map(fitsIn))));
      }
      return step.value;
    };
  }
}

/** A fit that is large enough to be spread has more. */
const MAX_WAVES = 5;

/** A whole job in one call. Each wave may spend `budget`, which its tasks share evenly. */
export function runWithin<Result>({ plan, run }: Job<Result>, budget: number): Result {
  const steps = plan();
  let step = steps.next();
  for (let wave = 0; !step.done; wave++) {
    const { count, task } = step.value;
    const results = range(count).map((index) => {
      const slice = run(task(index), budget / count);
      if ("result" in slice && wave < MAX_WAVES) return slice.result;
      throw new InputError("limit-exceeded", "This needs more work than one request may do. Run it as a job");
    });
    step = steps.next((index) => results[index]);
  }
  return step.value;
}

export interface Batch {
  first: number;
  count: number;
}

export const batches = (total: number, size: number): Batch[] =>
  range(Math.ceil(total / size)).map((k) => ({ first: k * size, count: Math.min(size, total - k * size) }));

export interface Turns<Result, State = never> {
  done: Result[];
  /** Of the one that was interrupted. */
  state?: State;
}

/** Runs a batch's items one after the other. `spent` tells the work done so far, counted from any origin. */
export function inTurn<Result, State = never>(
  { first, count }: Batch,
  { budget, spent, from }: { budget: number; spent: () => number; from?: Turns<Result, State> },
  runner: Runner<number, Result, State>,
): Slice<Result[], Turns<Result, State>> {
  const done = [...(from?.done ?? [])];
  const limit = spent() + budget;
  let state = from?.state;
  do {
    const slice = runner(first + done.length, limit - spent(), state);
    if ("state" in slice) return { state: { done, state: slice.state } };
    done.push(slice.result);
    state = undefined;
  } while (done.length < count && spent() < limit);
  return done.length === count ? { result: done } : { state: { done } };
}
