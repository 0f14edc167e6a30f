// One model and data set, and the work that a method may ask for on them. Requests and results are plain data.
import type { CovarianceKind, EstimationOptions, FitResult } from "../../schemas/fit.ts";
import type { Dataset } from "../data/dataset.ts";
import type { Analysis } from "../model/analysis.ts";
import { type ResolvedEffect, withEffects } from "../model/effects.ts";
import { type FremDesign, withCovariateModel } from "../model/frem.ts";
import { type Model, withInitial } from "../model/model.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { compileForEstimation } from "./compiled.ts";
import { type Fit, type FitState, Fitter, type Start } from "./fit.ts";
import { NEAR } from "./mode.ts";
import { reportOf } from "./report.ts";
import { checkStartingValues, withStartingValues } from "./starting-values.ts";
import { LikelihoodSurface } from "./surface.ts";

/** The workspace's model with something added. */
export interface Variant {
  effects: ResolvedEffect[];
  frem?: FremDesign;
  /** In place of the whole data set, these of its subjects. */
  subjects?: number[];
}

export interface FitWork extends Variant {
  kind: "fit";
  start?: Start;
  estimate: boolean;
  covariance: CovarianceKind;
  /** Asks for the result in the form that users get. */
  report?: { tables: boolean };
}

/** The objective at each point of the variant's `Coordinates`, with the modes started from those of a fit. */
export interface EvaluationWork extends Variant {
  kind: "evaluations";
  around: Pick<Fit, "point" | "etas">;
  points: Float64Array[];
}

export type Work = FitWork | EvaluationWork;
export type FitOutcome = Fit & { report?: FitResult };
export type Outcome = FitOutcome | number[];
export type WorkState = FitState | number[];

/** What every task returns: its result, or the state from which to go on. */
export type Slice<Result, State> = { result: Result } | { state: State };

export class Workspace {
  readonly model: Model;
  readonly dataset: Dataset;
  /** In instruction words, over all calls of `run`. */
  spent = 0;

  constructor(
    readonly analysis: Analysis,
    private readonly options: EstimationOptions,
    private readonly seed: number,
    private readonly compiler: Compiler,
  ) {
    const model = withInitial(analysis.model, options.initial ?? {}, "/options/initial");
    this.dataset = analysis.dataset;
    this.model = withStartingValues({ ...model, method: options.method ?? model.method }, this.dataset, compiler);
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

  modelOf({ effects, frem }: Variant): Model {
    const model = withEffects(this.model, effects);
    return frem ? withCovariateModel(model, frem) : model;
  }

  surfaceOf(variant: Variant): LikelihoodSurface {
    const dataset = variant.subjects ? this.dataset.select(variant.subjects) : this.dataset;
    return new LikelihoodSurface(this.modelOf(variant), dataset, this.compiler);
  }

  run(work: Work, budget: number, state?: WorkState): Slice<Outcome, WorkState> {
    const surface = this.surfaceOf(work);
    const slice =
      work.kind === "fit"
        ? this.fit(surface, work, budget, state as FitState)
        : evaluate(surface, work, budget, state as number[]);
    this.spent += surface.objective.work;
    return slice;
  }

  /** Where a fit that will not be resumed stands. */
  abandon(work: FitWork, state?: FitState): FitOutcome {
    const surface = this.surfaceOf(work);
    return this.outcomeOf(surface, work, this.fitterOf(surface, work, state));
  }

  private fitterOf(surface: LikelihoodSurface, { start, estimate, covariance }: FitWork, state?: FitState): Fitter {
    const { retries, maxIterations, modeStarts = this.analysis.settings.modeStarts } = this.options;
    const settings = { estimate, covariance, seed: this.seed, retries, maxIterations, modeStarts };
    return new Fitter(surface, start ?? { estimates: surface.model.initial }, settings, state);
  }

  private fit(surface: LikelihoodSurface, work: FitWork, budget: number, state?: FitState): Slice<Outcome, WorkState> {
    const fitter = this.fitterOf(surface, work, state);
    return fitter.run(budget) ? { result: this.outcomeOf(surface, work, fitter) } : { state: fitter.checkpoint() };
  }

  private outcomeOf(surface: LikelihoodSurface, { report, effects, covariance }: FitWork, fitter: Fitter): FitOutcome {
    const fit = fitter.result();
    if (!report) return fit;
    const { analysis } = this;
    const options = { ...report, covariance, effects: [...analysis.effects, ...effects], warnings: analysis.warnings };
    return { ...fit, report: reportOf(surface, fit, options, this.compiler) };
  }
}

function evaluate(
  { objective, coordinates }: LikelihoodSurface,
  { around, points }: EvaluationWork,
  budget: number,
  done: number[] = [],
): Slice<Outcome, WorkState> {
  objective.start(coordinates.toVector(around.point), NEAR, around.etas);
  objective.accept();
  const values = [...done];
  do values.push(objective.evaluate(coordinates.toVector(points[values.length]), NEAR));
  while (values.length < points.length && objective.work < budget);
  return values.length === points.length ? { result: values } : { state: values };
}
