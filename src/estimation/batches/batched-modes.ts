// Evaluates subjects a batch at a time. One whose search is not a plain one is handed to the estimator, but what is
// kept of it is computed here like the others', so that an evaluation depends on nothing but its states.
import { BATCH } from "../../language/interpreter-code.ts";
import { workingArray } from "../../numerics/linear.ts";
import type { Routing } from "../../prediction/routes.ts";
import { type Tape, Tapes } from "../../prediction/tape.ts";
import { PREDICTED } from "../covariance/hessian.ts";
import type { Conditional } from "../likelihood/conditional.ts";
import type { Batches, Estimator, Sweep } from "../likelihood/estimator.ts";
import { rowOf } from "../likelihood/evaluation.ts";
import type { LastModes } from "../likelihood/last-modes.ts";
import { EXACT } from "../likelihood/mode.ts";
import { Batch } from "./batch.ts";
import type { BatchPrograms } from "./programs.ts";

export class BatchedModes implements Batches<LastModes> {
  private readonly batch: Batch;
  private readonly tapes: Tapes;
  private latest?: Sweep<LastModes> = undefined;

  constructor(
    private readonly estimator: Pick<Estimator<LastModes>, "restore" | "addInformation"> & { conditional: Conditional },
    programs: BatchPrograms,
    routing: Routing,
    constants: readonly number[],
  ) {
    const { dataset, compiled } = estimator.conditional;
    this.batch = new Batch(programs, dataset, constants);
    this.tapes = Tapes.of(compiled.full, programs.format, dataset, routing);
  }

  get work(): number {
    return this.batch.work;
  }

  sweep(first: number, sweep: Sweep<LastModes>): boolean | undefined {
    const tape = this.tapes.at(first);
    if (!tape) return undefined;
    const { batch, estimator } = this;
    const { rows, moveTo } = batch.programs;
    const { parameters, origin, into } = sweep;
    batch.enter(first, parameters, sweep === this.latest);
    this.latest = sweep;
    if (origin.kind === "current") this.predict(sweep.from);
    else if (origin.kind === "start" && origin.values) {
      batch.read(rows.givenEta, origin.values, sweep.first);
      batch.run(moveTo);
    } else batch.read(rows.states, origin.values, sweep.first);

    const lost = origin.kind === "restore" ? 0 : batch.solve(tape, origin.tolerance);
    if (lost) {
      batch.write(rows.states, into.states);
      for (let m = 0; m < BATCH; m++) if (lost & (1 << m) && !sweep.alone(first + m)) return false;
      batch.enter(first, parameters, true);
      batch.read(rows.states, into.states);
    }
    if (lost || origin.kind === "restore") batch.measure(tape);
    const kept = this.keep(first, into);
    const information = sweep.informationOf?.(first);
    if (information) batch.addInformation(information, kept);
    for (let m = 0, left = batch.members & ~kept; left >> m; m++) {
      if (!(left & (1 << m))) continue;
      if (!estimator.restore(first + m, into, rowOf(into, into.states, first + m))) return false;
      if (information) estimator.addInformation(information);
    }
    return true;
  }

  addScoreChanges(
    total: Float64Array,
    first: number,
    { parameters, moved }: { parameters: Float64Array; moved: readonly Float64Array[] },
    current: LastModes,
    scratch: LastModes,
  ): boolean {
    const tape = this.tapes.at(first);
    if (!tape) return false;
    const { batch } = this;
    const { rows, finish, score } = batch.programs;
    const given = workingArray(BATCH * rows.given.length);
    batch.enter(first, parameters);
    if (!this.follow(tape, current, EXACT) || this.keep(first, scratch) !== batch.members) return false;
    batch.repeats(rows.given, given);
    const free = rows.scores.length;
    const changes = workingArray(moved.length * free);
    for (let move = 0; move < moved.length; move++) {
      batch.enter(first, moved[move]);
      // The parameters of a covariate model, for one, leave the modes where they were last found.
      if (batch.repeats(rows.given, given)) batch.run(score);
      else if (this.follow(tape, scratch, PREDICTED)) batch.run(finish);
      else return false;
      const { r, members } = batch;
      const { scores } = scratch;
      for (let k = 0; k < free; k++) {
        let sum = 0;
        for (let m = 0, row = rows.scores[k], at = first * free + k; m < BATCH; m++, at += free)
          if (members & (1 << m)) sum += r[row + m] - scores[at];
        if (!Number.isFinite(sum)) return false;
        changes[move * free + k] = sum;
      }
    }
    for (let k = 0; k < changes.length; k++) total[k] += changes[k];
    return true;
  }

  private follow(tape: Tape, from: LastModes, tolerance: number): boolean {
    this.predict(from);
    return this.batch.solve(tape, tolerance) === 0;
  }

  private predict(from: LastModes): void {
    const { batch } = this;
    const { rows, predict } = batch.programs;
    batch.read(rows.states, from.states);
    batch.read(rows.givenExpansion, from.expansions);
    batch.run(predict);
  }

  /** Evaluates the members at the z last measured, and returns those whose OFV is finite. */
  private keep(first: number, into: LastModes): number {
    const { batch } = this;
    const { rows, finish } = batch.programs;
    const { members } = batch;
    batch.run(finish);
    batch.write(rows.ofv, into.ofv);
    batch.write(rows.scores, into.scores);
    batch.write(rows.states, into.states);
    batch.write(rows.etas, into.etas);
    batch.write(rows.variances, into.variances);
    batch.write(rows.expansions, into.expansions);
    batch.write(rows.squares, into.squares);
    batch.write(rows.misfit, into.misfit);
    batch.write(rows.nonlinearity, into.nonlinearity);
    const { dataset } = this.estimator.conditional;
    for (let m = 0; members >> m; m++) into.gaussian[first + m] = dataset.observationsOf(first + m);
    return batch.finite(rows.ofv, members);
  }
}
