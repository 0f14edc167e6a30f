// One base model and its data, on which a job's tasks work.
import type { EstimationOptions } from "../../schemas/fit.ts";
import type { Dataset } from "../data/dataset.ts";
import { cached } from "../data/table.ts";
import { withModes } from "../estimation/diagnostics/individuals.ts";
import type { Start } from "../estimation/estimators/fit.ts";
import { checkStartingValues, withStartingValues } from "../estimation/estimators/starting-values.ts";
import { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import { compiledOf } from "../estimation/likelihood/objective.ts";
import { type Analysis, methodOf } from "../formats/analysis.ts";
import { type ResolvedEffect, withEffects } from "../model/effects.ts";
import { type Model, withInitial } from "../model/model.ts";
import type { Compiler } from "../prediction/compiler.ts";
import {
  type Candidate,
  type ModelOnData,
  type Parent,
  startByName,
  startFrom,
  type Transformation,
  transformed,
} from "./candidate.ts";
import { hashOf } from "./hash.ts";
import type { Budget, Slice, TaskKind } from "./task.ts";

/** The records, in all, of the selections and transformed models that are kept for later tasks. */
const DERIVED_RECORDS = 200_000;

export class Workspace {
  readonly model: Model;
  readonly dataset: Dataset;
  private readonly derived = new Map<string, ModelOnData>();
  private readonly hashes = new WeakMap<Transformation, string>();

  constructor(
    readonly analysis: Analysis,
    readonly options: EstimationOptions,
    readonly seed: number,
    readonly compiler: Compiler,
  ) {
    const model = withInitial(analysis.model, options.initial ?? {}, "/options/initial");
    this.dataset = analysis.dataset;
    this.model = withStartingValues(
      { ...model, method: methodOf(analysis.settings, options.method), ofvError: options.ofvError ?? model.ofvError },
      this.dataset,
      compiler,
    );
  }

  /** Throws what a fit would find wrong with the model or the data, at far less cost. */
  check(effects: ResolvedEffect[] = []): void {
    checkStartingValues(withEffects(this.model, effects), this.dataset, this.compiler);
  }

  /** The free θ that the objective of a model with these effects does not depend on. */
  unusedThetas(effects: readonly ResolvedEffect[]): number[] {
    const model = withEffects(this.model, effects);
    const { slots, isUsed } = compiledOf(model, this.dataset, this.compiler);
    return slots
      .filter(({ free }) => free)
      .flatMap((slot, k) => (slot.kind === "theta" && !isUsed[k] ? [slot.index] : []));
  }

  modelOf({ transformations, effects, isPilot }: Candidate): Model {
    const model = withEffects(this.derive({ transformations }).model, effects);
    return isPilot ? withModes(model) : model;
  }

  surfaceOf(candidate: Candidate): LikelihoodSurface {
    return new LikelihoodSurface(this.modelOf(candidate), this.derive(candidate).dataset, this.compiler);
  }

  /** The parent's estimates as a start for the candidate, which has the same subjects. */
  startOf(parent: Parent, { transformations = [], effects }: Candidate): Start {
    const start = startFrom(parent, effects);
    const before = parent.transformations ?? [];
    if (before.length === transformations.length && this.keyOf(before) === this.keyOf(transformations)) return start;
    return startByName(start, this.modelOf({ ...parent, effects }), this.modelOf({ transformations, effects }));
  }

  private keyOf(transformations: readonly Transformation[]): string {
    return transformations.map((change) => cached(this.hashes, change, () => hashOf(change))).join();
  }

  private derive({ transformations = [], subjects }: Omit<Candidate, "effects">): ModelOnData {
    if (!subjects && transformations.length === 0) return this;
    const { derived } = this;
    const key = this.keyOf(transformations) + (subjects ? ` ${hashOf(subjects)}` : "");
    let own = derived.get(key);
    if (own) return own;
    const whole = subjects && this.derive({ transformations });
    own = whole
      ? { model: whole.model, dataset: whole.dataset.select(subjects) }
      : transformations.reduce<ModelOnData>((base, change) => transformed(base, change, this.compiler), this);
    if (derived.size * this.dataset.table.size > DERIVED_RECORDS) derived.clear();
    derived.set(key, own);
    return own;
  }
}

/** What a task on one candidate is given. */
export interface OnSurface {
  surface: LikelihoodSurface;
  dataset: Dataset;
  compiler: Compiler;
  budget: Budget;
}

export function surfaceTask<Input extends Candidate, Result, State = never>(
  name: string,
  run: (task: OnSurface, input: Input, state?: State) => Slice<Result>,
): TaskKind<Workspace, Input, Result, State> {
  return {
    name,
    run(workspace, input, budget, state) {
      const surface = workspace.surfaceOf(input);
      return run({ surface, dataset: surface.dataset, compiler: workspace.compiler, budget }, input, state);
    },
  };
}
