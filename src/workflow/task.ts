// What each kind of work is given, and what it returns.
import type { Dataset } from "../data/dataset.ts";
import type { Coordinates } from "../estimation/estimators/coordinates.ts";
import type { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import type { ResolvedEffect } from "../model/effects.ts";
import type { FremDesign } from "../model/frem.ts";
import type { Compiler } from "../prediction/compiler.ts";
import type { Linearisation } from "../tools/search/tasks/linearised.ts";

/** The workspace's model with something added. */
export interface Variant {
  effects: ResolvedEffect[];
  frem?: FremDesign;
  /** In place of the whole data set, these of its subjects. */
  subjects?: number[];
  /** In place of the model, its first-order expansion. */
  linearised?: Linearisation;
}

/** What every task returns: its result, or the state from which to go on. */
export type Slice<Result, State> = { result: Result } | { state: State };

export class Task {
  private own = 0;

  constructor(
    readonly surface: LikelihoodSurface,
    readonly compiler: Compiler,
    private readonly budget: number,
  ) {}

  get dataset(): Dataset {
    return this.surface.dataset;
  }

  get spent(): number {
    return this.own + this.surface.objective.work;
  }

  /** Counts work that is done outside the objective. */
  spend(words: number): void {
    this.own += words;
  }

  /** Takes at least one step, and more until `step` gives the result or the budget is spent. */
  repeat<Result, State>(step: () => Result | undefined, checkpoint: () => State): Slice<Result, State> {
    do {
      const result = step();
      if (result !== undefined) return { result };
    } while (this.spent < this.budget);
    return { state: checkpoint() };
  }
}

/** The axis of each of these θ, which must be free. */
export const axesOf = (coordinates: Coordinates, thetas: readonly number[]): number[] =>
  thetas.map((index) => coordinates.axes.findIndex(({ slot }) => slot === index));
