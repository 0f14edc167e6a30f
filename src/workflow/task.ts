// A task is the unit of work that a tool asks for. Its input, result and state are plain data, so any lane can run it.
import { countWork, workDone } from "../numerics/meter.ts";
import { range } from "../numerics/statistics.ts";

/** What a task returns: its result, or the state from which to go on. */
export type Slice<Result, State = unknown> = { result: Result } | { state: State };

export interface TaskKind<Context = never, Input = never, Result = unknown, State = never> {
  name: string;
  /** Stops when the budget is spent. However it is sliced, the result has the same digits. */
  run(context: Context, input: Input, budget: Budget, state?: State): Slice<Result>;
  /** How many fits it stands for in the job's time left. Default 1. */
  fits?(input: Input): number;
  /** A result that says "failed", for a task that keeps crashing its lane. Without one, such a task fails the job. */
  lost?(context: Context, input: Input, reason: string): Result | undefined;
}

/** A kind of task that needs no context, and whose types follow from `run`. */
export const taskOf = <Input, Result, State = never>(
  name: string,
  run: (input: Input, budget: Budget, state?: State) => Slice<Result>,
): TaskKind<unknown, Input, Result, State> => ({ name, run: (_, ...rest) => run(...rest) });

export interface Task {
  kind: string;
  input: unknown;
  /** Receives the result while the wave still runs, in the order of the tasks. The wave then does not hold it. */
  take?(result: unknown): void;
  /** Where the result is stored, if it is read again after the job. Default: under the hash of the task. */
  key?: string;
}

/** The items from `first` on, which one task works through. */
export interface Batch {
  first: number;
  count: number;
}

export const batches = (total: number, size: number): Batch[] =>
  range(Math.ceil(total / size)).map((k) => ({ first: k * size, count: Math.min(size, total - k * size) }));

export interface Turns<Result, State = unknown> {
  done: Result[];
  /** Of the item that was interrupted. */
  state?: State;
}

/** So many instruction words of work from now on. Predictions, likelihoods and linear algebra count their own. */
export class Budget {
  private readonly end: number;

  constructor(words: number) {
    this.end = workDone() + words;
  }

  get left(): number {
    return this.end - workDone();
  }

  /** For work that a task does by other means. */
  spend(words: number): void {
    countWork(words);
  }

  /** Takes at least one step, and more until `step` gives the result or the budget is spent. */
  repeat<Result, State>(step: () => Result | undefined, checkpoint: () => State): Slice<Result, State> {
    do {
      const result = step();
      if (result !== undefined) return { result };
    } while (this.left > 0);
    return { state: checkpoint() };
  }

  /** Runs a batch's items one after the other. */
  inTurn<Result, State>(
    { first, count }: Batch,
    from: Turns<Result, State> | undefined,
    run: (item: number, budget: Budget, state?: State) => Slice<Result, State>,
  ): Slice<Result[], Turns<Result, State>> {
    const done = [...(from?.done ?? [])];
    let state = from?.state;
    do {
      const slice = run(first + done.length, this, state);
      if ("state" in slice) return { state: { done, state: slice.state } };
      done.push(slice.result);
      state = undefined;
    } while (done.length < count && this.left > 0);
    return done.length === count ? { result: done } : { state: { done } };
  }
}
