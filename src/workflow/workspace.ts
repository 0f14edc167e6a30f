// One model and data set, and the work that a method may ask for on them. Requests and results are plain data.
import type { CovarianceKind, EstimationOptions, FitResult } from "../../schemas/fit.ts";
import type { Dataset } from "../data/dataset.ts";
import { reportOf } from "../estimation/diagnostics/report.ts";
import { type Fit, type FitState, Fitter, type Start } from "../estimation/estimators/fit.ts";
import { startOf } from "../estimation/estimators/given-fit.ts";
import { checkStartingValues, withStartingValues } from "../estimation/estimators/starting-values.ts";
import { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import { compileForEstimation } from "../estimation/likelihood/compiled.ts";
import { type Analysis, methodOf } from "../formats/analysis.ts";
import { type ResolvedEffect, withEffects } from "../model/effects.ts";
import { withCovariateModel } from "../model/frem.ts";
import { type Model, withInitial } from "../model/model.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { type EvaluationWork, evaluations } from "../tools/fit/evaluations.ts";
import { curvature } from "../tools/search/tasks/curvature.ts";
import { jumps } from "../tools/search/tasks/jumps.ts";
import { linearise } from "../tools/search/tasks/linearised.ts";
import { path } from "../tools/search/tasks/path.ts";
import { regression } from "../tools/search/tasks/regression.ts";
import { centres, effectiveSize } from "../tools/search/tasks/sensitivities.ts";
import { wald } from "../tools/search/tasks/wald.ts";
import { searched } from "../tools/sir/searched.ts";
import { type Slice, Task, type Variant } from "./task.ts";

export type { EvaluationWork, Slice, Variant };

export interface FitWork extends Variant {
  kind: "fit";
  start?: Start;
  estimate: boolean;
  covariance: CovarianceKind;
  /** Asks for the result in the form that users get. */
  report?: { tables: boolean };
  /** How the estimates were found, if this only evaluates at them for a report. */
  found?: Pick<Fit, "status" | "iterations" | "evaluations" | "attempts">;
  /** Leaves the subjects' η out of the outcome, for searches that hold thousands of fits. */
  lean?: boolean;
}

export type FitOutcome = Fit & { report?: FitResult };

/** The kinds of work besides fits. */
const RUNNERS = {
  evaluations,
  searched,
  curvature,
  path,
  jumps,
  wald,
  regression,
  centres,
  "effective-size": effectiveSize,
};
type Runner = (typeof RUNNERS)[keyof typeof RUNNERS];

export type Work = FitWork | Parameters<Runner>[1];
export type OutcomeOf<Kind extends Work["kind"]> = Kind extends keyof typeof RUNNERS
  ? Extract<ReturnType<(typeof RUNNERS)[Kind]>, { result: unknown }>["result"]
  : FitOutcome;
export type Outcome = OutcomeOf<Work["kind"]>;
export type WorkState = FitState | NonNullable<Parameters<Runner>[2]>;

/** The records, in all, of the selections and expansions that are kept for later work. */
const DERIVED_RECORDS = 200_000;

export class Workspace {
  readonly model: Model;
  readonly dataset: Dataset;
  /** In instruction words, over all calls of `run`. */
  spent = 0;
  private readonly derived = new Map<string, { model: Model; dataset: Dataset }>();

  constructor(
    readonly analysis: Analysis,
    private readonly options: EstimationOptions,
    private readonly seed: number,
    private readonly compiler: Compiler,
  ) {
    const model = withInitial(analysis.model, options.initial ?? {}, "/options/initial");
    this.dataset = analysis.dataset;
    this.model = withStartingValues(
      { ...model, method: methodOf(analysis.settings, options.method) },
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
    const { slots, setup } = this.compiler.compile(
      "estimation",
      withEffects(this.model, effects),
      this.dataset,
      compileForEstimation,
    ).product;
    return slots
      .filter(({ free }) => free)
      .flatMap((slot, k) => (slot.kind === "theta" && !setup.isUsed[k] ? [slot.index] : []));
  }

  modelOf({ effects, frem, linearised }: Variant): Model {
    const model = withEffects(linearised ? this.derive({ linearised }).model : this.model, effects);
    return frem ? withCovariateModel(model, frem) : model;
  }

  surfaceOf(variant: Variant): LikelihoodSurface {
    const { dataset } = variant.subjects || variant.linearised ? this.derive(variant) : this;
    return new LikelihoodSurface(this.modelOf(variant), dataset, this.compiler);
  }

  run(work: Work, budget: number, state?: WorkState): Slice<Outcome, WorkState> {
    const task = new Task(this.surfaceOf(work), this.compiler, budget);
    const slice =
      work.kind === "fit"
        ? this.fit(task.surface, work, budget, state as FitState)
        : RUNNERS[work.kind](task, work as never, state as never);
    this.spent += task.spent;
    return slice;
  }

  /** Where a fit that will not be resumed stands. */
  abandon(work: FitWork, state?: FitState): FitOutcome {
    const surface = this.surfaceOf(work);
    return this.outcomeOf(surface, work, this.fitterOf(surface, work, state));
  }

  private derive({ subjects, linearised }: Pick<Variant, "subjects" | "linearised">) {
    const { model, dataset, derived } = this;
    const key = JSON.stringify([subjects, linearised?.effects, linearised?.sites, linearised?.at.estimates]);
    const known = derived.get(key);
    if (known) return known;
    const whole = linearised ? linearise(model, dataset, this.compiler, linearised) : { model, dataset };
    const own = subjects ? { ...whole, dataset: whole.dataset.select(subjects) } : whole;
    if (derived.size * dataset.table.size > DERIVED_RECORDS) derived.clear();
    derived.set(key, own);
    return own;
  }

  fitterOf(surface: LikelihoodSurface, work: FitWork, state?: FitState): Fitter {
    const { start, estimate, covariance } = work;
    const { retries, maxIterations, modeStarts = this.analysis.settings.modeStarts } = this.options;
    const settings = { estimate, covariance, seed: this.seed, retries, maxIterations, modeStarts };
    return new Fitter(
      surface,
      start ?? startOf(work.frem || work.linearised || work.subjects ? {} : this.analysis, surface),
      settings,
      state,
    );
  }

  private fit(surface: LikelihoodSurface, work: FitWork, budget: number, state?: FitState): Slice<Outcome, WorkState> {
    const fitter = this.fitterOf(surface, work, state);
    return fitter.run(budget) ? { result: this.outcomeOf(surface, work, fitter) } : { state: fitter.checkpoint() };
  }

  outcomeOf(surface: LikelihoodSurface, work: FitWork, fitter: Fitter): FitOutcome {
    const { report, effects, covariance, found, lean } = work;
    const own = fitter.result();
    const fit = own.status === "evaluated" ? { ...own, ...found } : own;
    if (!report) return lean ? { ...fit, etas: new Float64Array() } : fit;
    const { analysis } = this;
    const { modeStarts = analysis.settings.modeStarts } = this.options;
    const options = { ...analysis, ...report, covariance, modeStarts, effects: [...analysis.effects, ...effects] };
    return { ...fit, report: reportOf(surface, fit, options, this.compiler) };
  }
}
