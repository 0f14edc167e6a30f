// What the tools that examine one model start from: that model on its data, and its fit.

import type { FitRequest, FitResult, Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { Coordinates } from "../../estimation/estimators/coordinates.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import type { Model } from "../../model/model.ts";
import { slotsOf } from "../../model/slots.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import type { Candidate } from "../../workflow/candidate.ts";
import { requireConverged } from "../../workflow/fit-cache.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { fitRequested, isGivenFit, type RequestedFit, requestedFit } from "./fit.ts";

export interface Examined {
  fit: Fit;
  report: FitResult;
}

export class Examination {
  readonly compiler = sharedCompiler;
  readonly analysis: Analysis;
  readonly model: Model;
  readonly dataset: Dataset;
  readonly seed: number;
  /** Whether `fit` searches for the estimates, or takes the given ones. */
  readonly estimates: boolean;
  readonly workspace: Workspace;
  readonly coordinates: Coordinates;
  /** The examined model, as one of the workspace. */
  readonly candidate: Candidate;
  private readonly requested: RequestedFit;

  /** `defaults` stand in for the options that the request leaves open. */
  constructor(request: Inline<FitRequest>, defaults: Partial<FitRequest["options"]> = {}) {
    const options = { ...defaults, ...request.options, tables: request.options.tables || !!defaults.tables };
    const read = readFitted(request, defaults.estimate !== false || options.estimate === true);
    const { status, onBound } = request.fit ?? {};
    // Another search might end elsewhere, and then the job would examine another fit.
    const isFinal = status === "converged" && !options.estimate && isGivenFit(read, request);
    const own = { ...request, options: isFinal ? { ...options, estimate: false } : options };
    const { workspace, work, viaBase } = requestedFit(own, this.compiler, read);
    this.requested = {
      workspace,
      viaBase,
      work: isFinal ? { ...work, found: { status, onBound: onBound ?? [] } } : work,
    };
    this.candidate = { effects: work.effects };
    this.seed = request.seed;
    this.estimates = work.estimate;
    this.model = workspace.modelOf(work);
    this.dataset = read.dataset;
    this.analysis = { ...read, model: this.model, effects: [...read.effects, ...work.effects] };
    this.workspace = workspace;
    this.coordinates = new Coordinates(this.model, slotsOf(this.model));
  }

  *fit(): Procedure<Examined> {
    this.workspace.check(this.candidate.effects);
    const fit = yield* fitRequested(this.requested);
    if (fit.status !== "evaluated") requireConverged(fit, "The model");
    return { fit, report: fit.report };
  }

  requireParameters(): void {
    if (this.coordinates.axes.length === 0)
      throw new InputError("invalid-model", "Every parameter of the model is fixed", { pointer: "/model" });
  }
}
