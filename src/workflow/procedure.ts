// Methods ask for fits; they never run or store them.
//
// A method is written as a generator that yields a wave of work and receives its outcomes. It is deterministic, so its
// whole state is the list of outcomes so far, which is plain data: replaying them brings a fresh generator to the same
// point. A job spreads each wave over lanes; `runLocally` does the same work in a loop.
import { InputError } from "../../schemas/input-error.ts";
import type { FitOutcome, FitWork, Outcome, OutcomeOf, Slice, Work, WorkState, Workspace } from "./workspace.ts";

export type Procedure<Result> = Generator<Work[], Result, Outcome[]>;

export function* ask<Kind extends Work["kind"]>(works: (Work & { kind: Kind })[]): Procedure<OutcomeOf<Kind>[]> {
  return works.length ? ((yield works) as OutcomeOf<Kind>[]) : [];
}

export const fitAll: (works: FitWork[]) => Procedure<FitOutcome[]> = ask;

/** Runs procedures side by side: each wave holds the next wave of every one that has not ended. */
export function* together<Result>(procedures: Procedure<Result>[]): Procedure<Result[]> {
  let steps = procedures.map((procedure) => procedure.next());
  while (steps.some(({ done }) => !done)) {
    const outcomes = [...(yield steps.flatMap((step) => (step.done ? [] : step.value)))];
    steps = steps.map((step, k) => (step.done ? step : procedures[k].next(outcomes.splice(0, step.value.length))));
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

export interface LocalState {
  outcomes: Outcome[];
  /** The work that was interrupted, and how far it had come. */
  work: Work;
  state?: WorkState;
}

export function runLocally<Result>(
  procedure: Procedure<Result>,
  workspace: Workspace,
  budget: number,
  from?: LocalState,
): Slice<Result, LocalState> {
  const outcomes = [...(from?.outcomes ?? [])];
  const limit = workspace.spent + budget;
  let state = from?.state;
  let step = procedure.next();
  for (let first = 0, isFresh = true; !step.done; ) {
    const wave = step.value;
    while (outcomes.length < first + wave.length) {
      const work = wave[outcomes.length - first];
      if (!isFresh && workspace.spent >= limit) return { state: { outcomes, work } };
      const slice = workspace.run(work, limit - workspace.spent, state);
      if ("state" in slice) return { state: { outcomes, work, state: slice.state } };
      outcomes.push(slice.result);
      state = undefined;
      isFresh = false;
    }
    step = procedure.next(outcomes.slice(first, first + wave.length));
    first += wave.length;
  }
  return { result: step.value };
}
