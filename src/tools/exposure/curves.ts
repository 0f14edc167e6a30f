// A model's predictions under a regimen. A steady state or a tail that has no closed end is followed until it settles.
import type { Estimates } from "../../../schemas/common.ts";
import type { InputError } from "../../../schemas/input-error.ts";
import { uncensored } from "../../model/calls.ts";
import { range } from "../../numerics/statistics.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { simulable } from "../../simulation/censoring.ts";
import { batches } from "../../workflow/task.ts";
import { observedRecords } from "../vpc/observed.ts";
import { backTransformOf } from "./back-transform.ts";
import type { Dosing } from "./dosing.ts";
import { classesOf, type Profile } from "./profiles.ts";

/** The change of an exposure when the regimen's length doubles. Of an exponential approach, its square is then left. */
const SETTLED = 1e-3;
/** Keeps a long regimen for many subjects within a Worker's memory. */
const RECORDS_AT_ONCE = 50_000;

export class Curves {
  /** The most doublings that a subject has needed. */
  doublings = 0;
  /** Whether some subject's exposures never settled. */
  isEndless = false;
  private explanation?: () => InputError;
  private last?: { key: string; design: ReturnType<Curves["designOf"]> };

  /** With `fixed`, the regimen has been doubled in length so often, and is not followed further. */
  constructor(
    private readonly dosing: Dosing,
    private readonly subjects: readonly Profile[],
    private readonly fixed?: number,
  ) {}

  /** For each subject, the concentrations at the regimen's `times` and then over any tail. NaN if they never settle. */
  at(estimates: Estimates, etas?: Float64Array): Float64Array[] {
    const { dosing, fixed } = this;
    const [least, most] = fixed === undefined ? dosing.doublings : [fixed, fixed];
    let pending = range(this.subjects.length);
    const curves = this.evaluate(pending, least, estimates, etas);
    for (let doublings = least + 1; doublings <= most && pending.length; doublings++) {
      const longer = this.evaluate(pending, doublings, estimates, etas);
      pending = pending.filter((subject, k) => {
        const [before, after] = [curves[subject], longer[k]].map((curve) => dosing.exposuresOf(curve));
        curves[subject] = longer[k];
        return Math.abs(after[0] - before[0]) > SETTLED * Math.abs(after[0]);
      });
      this.doublings = Math.max(this.doublings, doublings);
    }
    for (const subject of most > least ? pending : []) {
      curves[subject].fill(Number.NaN);
      this.isEndless = true;
    }
    return curves;
  }

  /** Why some curve is not finite. */
  explain(): InputError {
    return this.explanation?.() ?? this.dosing.endless();
  }

  private evaluate(chosen: number[], doublings: number, estimates: Estimates, etas?: Float64Array): Float64Array[] {
    const width = (etas?.length ?? 0) / this.subjects.length;
    const atOnce = Math.ceil(RECORDS_AT_ONCE / this.dosing.recordCount(doublings));
    return batches(chosen.length, atOnce).flatMap(({ first, count }) => {
      const own = chosen.slice(first, first + count);
      const key = `${doublings} ${own}`;
      if (this.last?.key !== key) this.last = { key, design: this.designOf(own, doublings) };
      const { evaluator, records, backAt } = this.last.design;
      const back = backAt(estimates.theta);
      const values = evaluator.evaluate(
        estimates,
        etas && Float64Array.from(own.flatMap((subject) => [...etas.subarray(subject * width, (subject + 1) * width)])),
        classesOf(own.map((subject) => this.subjects[subject])),
      );
      const all = new Float64Array(records.length);
      for (let k = 0; k < all.length; k++) all[k] = back(values[records[k] * evaluator.width + Output.Mean]);
      const length = all.length / count;
      return range(count).map((k) => {
        const curve = all.subarray(k * length, (k + 1) * length);
        if (!Number.isFinite(this.dosing.areaOf(curve)))
          this.explanation ??= () => evaluator.explain(records[(k + 1) * length - 1]);
        return curve;
      });
    });
  }

  private designOf(chosen: number[], doublings: number) {
    const { dosing } = this;
    const { compiler, analysis } = dosing.profiles;
    const design = dosing.datasetOf(
      chosen.map((k) => this.subjects[k]),
      doublings,
    );
    const { model, dataset } = simulable(uncensored(analysis.model), design, compiler);
    const records = observedRecords(dataset);
    const backAt = backTransformOf(model, dataset, records);
    return { evaluator: new Evaluator(model, dataset, compiler, [], dataset.observed), records, backAt };
  }
}
