// What every job of this layer starts from: one model on one data set, and its fit.
import type { EstimationOptions, FitRequest, FitResult, Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { Fit } from "../../estimation/estimators/fit.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import type { Model } from "../../model/model.ts";
import { slotsOf } from "../../model/slots.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { requireConverged } from "../../workflow/fit-cache.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { type Steps, Tasks } from "../../workflow/tasks.ts";
import { type FitOutcome, Workspace } from "../../workflow/workspace.ts";
import { type Candidate, candidateOf, fitCandidate } from "./fit.ts";

export type { Inline };

export interface Examined {
  fit: Fit;
  report: FitResult;
}

/** The model with nothing added: an examination's effects are part of it. */
export const WHOLE = { effects: [] };

/** The procedure's last outcome is the fit that it reports. */
function* examined(candidate: Candidate): Procedure<Examined> {
  const procedure = fitCandidate(candidate);
  for (let step = procedure.next(), fit: FitOutcome | undefined; ; ) {
    if (step.done) return { fit: fit as Fit, report: step.value };
    const outcomes = yield step.value;
    fit = outcomes.at(-1) as FitOutcome;
    step = procedure.next(outcomes);
  }
}

export class Examination {
  readonly tasks = new Tasks();
  readonly compiler = new Compiler();
  readonly analysis: Analysis;
  readonly model: Model;
  readonly dataset: Dataset;
  readonly options: EstimationOptions;
  readonly seed: number;
  /** Whether `fit` searches for the estimates, or takes the given ones. */
  readonly estimates: boolean;
  readonly workspace: Workspace;
  readonly coordinates: Coordinates;
  readonly follow: ReturnType<Tasks["follower"]>;
  private readonly candidate: Candidate;
  private readonly followCandidate: ReturnType<Tasks["follower"]>;

  /** `defaults` stand in for the options that the request leaves open. */
  constructor(request: Inline<FitRequest>, defaults: Partial<FitRequest["options"]> = {}) {
    const options = { ...defaults, ...request.options, tables: request.options.tables || !!defaults.tables };
    const read = readFitted(request, defaults.estimate !== false || options.estimate === true);
    const candidate = candidateOf(read, { ...request, options }, this.compiler);
    const { workspace, work } = candidate;
    this.candidate = candidate;
    this.seed = request.seed;
    this.estimates = work.estimate;
    this.model = workspace.modelOf(work);
    this.dataset = read.dataset;
    this.analysis = { ...read, model: this.model, effects: [...read.effects, ...work.effects] };
    this.options = { ...options, initial: undefined };
    this.workspace = new Workspace(this.analysis, this.options, request.seed, this.compiler);
    this.coordinates = new Coordinates(this.model, slotsOf(this.model));
    this.follow = this.tasks.follower(this.workspace);
    this.followCandidate = this.tasks.follower(workspace);
  }

  *fit(): Steps<Examined> {
    this.workspace.check();
    const result = yield* this.followCandidate(examined(this.candidate));
    if (result.fit.status !== "evaluated") requireConverged(result.fit, "The model");
    return result;
  }

  requireParameters(): void {
    if (this.coordinates.axes.length === 0)
      throw new InputError("invalid-model", "Every parameter of the model is fixed", { pointer: "/model" });
  }
}
