// FO, FOCE and Laplace's method: each approximates a subject's integral by an expansion at the mode of its η.
import type { Routing } from "../../prediction/routes.ts";
import { BatchedModes } from "../batches/batched-modes.ts";
import { batchProgramsOf } from "../batches/programs.ts";
import { ModeScoreChanges } from "../covariance/hessian.ts";
import type { Conditional } from "../likelihood/conditional.ts";
import type { Estimator, ModeSearch, ModesFound } from "../likelihood/estimator.ts";
import { Information } from "../likelihood/information.ts";
import { LastModes } from "../likelihood/last-modes.ts";
import { Marginal } from "../likelihood/marginal.ts";
import { ModeFinder } from "../likelihood/mode.ts";
import { searchModes } from "../likelihood/other-modes.ts";

export class ModeEstimator implements Estimator<LastModes> {
  readonly compiled: Conditional["compiled"];
  readonly variance: Float64Array;
  readonly marginal: Marginal;
  private information?: Information;
  private batched?: BatchedModes;

  constructor(
    readonly conditional: Conditional,
    private readonly routing: Routing,
    private readonly constants: readonly number[],
  ) {
    this.compiled = conditional.compiled;
    this.marginal = new Marginal(conditional, new ModeFinder(conditional));
    this.variance = this.marginal.variance;
  }

  get batches(): BatchedModes | undefined {
    const programs = batchProgramsOf(this.compiled);
    this.batched ??= programs && new BatchedModes(this, programs, this.routing, this.constants);
    return this.batched;
  }

  get work(): number {
    return this.conditional.work + (this.batched?.work ?? 0);
  }

  newEvaluation(): LastModes {
    return new LastModes(this.marginal, this.conditional.dataset.subjects);
  }

  setParameters(parameters: Float64Array): void {
    this.conditional.setup.setParameters(parameters);
  }

  start(subject: number, into: LastModes, tolerance: number, eta?: Float64Array): boolean {
    const { mode } = this.marginal;
    this.conditional.enter(subject);
    if (eta) mode.moveTo(eta);
    return ((eta && mode.solveInPiece(tolerance, true, true)) || mode.solveFromMean(tolerance)) && into.keep(subject);
  }

  follow(subject: number, into: LastModes, tolerance: number, from: LastModes): boolean {
    this.conditional.enter(subject);
    return from.follow(subject, tolerance) && into.keep(subject);
  }

  restore(subject: number, into: LastModes, z: Float64Array): boolean {
    this.conditional.enter(subject);
    this.marginal.mode.z.set(z);
    return this.marginal.mode.stay() && into.keep(subject);
  }

  addInformation(total: Float64Array): void {
    this.information ??= new Information(this.conditional);
    this.information.addInto(total, this.marginal.expected());
  }

  review(subject: number, current: LastModes, search: ModeSearch, found: ModesFound): void {
    searchModes(this.marginal, subject, current, search, found);
  }

  scoreChanges(parameters: Float64Array, moved: readonly Float64Array[], current: LastModes, scratch: LastModes) {
    return new ModeScoreChanges(this.marginal, parameters, moved, current, scratch);
  }
}
