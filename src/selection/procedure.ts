// Methods ask for fits; they never run or store them.
//
// A method is written as a generator that yields a wave of work and receives its outcomes. It is deterministic, so its
// whole state is the list of outcomes so far, which is plain data: replaying them brings a fresh generator to the same
// point. A job spreads each wave over lanes; `runLocally` does the same work in a loop.
import type { FitOutcome, FitWork, Outcome, Slice, Work, WorkState, Workspace } from "../estimation/workspace.ts";

export type Procedure<Result> = Generator<Work[], Result, Outcome[]>;

export function* fitAll(works: FitWork[]): Procedure<FitOutcome[]> {
  return works.length ? ((yield works) as FitOutcome[]) : [];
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
