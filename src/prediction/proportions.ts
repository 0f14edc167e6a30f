// A mixture's probabilities for each subject, before its observations are seen.
import type { Estimates } from "../../schemas/common.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import type { Model } from "../model/model.ts";
import { toVector } from "../model/slots.ts";
import { range, sum } from "../numerics/statistics.ts";
import type { Compiler } from "./compiler.ts";
import { compileSetup, Setup } from "./setup.ts";
import type { Trace } from "./trace.ts";

/** People write a third as 0.333. */
const ROUNDING = 2e-3;
/** A remainder such as 1 − 0.9 − 0.1 may miss 0. */
const NEARLY_ZERO = 1e-12;

function build(trace: Trace) {
  const { slots, probabilities, parameters } = trace;
  const free = parameters.filter((_, k) => slots[k].free);
  return { slots, setup: compileSetup(trace, probabilities, probabilities, free) };
}

export class Proportions {
  /** Its values are the probabilities of the subject last entered, and its weights belong to them. */
  readonly setup: Setup;
  readonly compiled: ReturnType<typeof build>;

  constructor(
    private readonly model: Model,
    private readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    this.compiled = compiler.compile("proportions", model, dataset, build).product;
    this.setup = new Setup(this.compiled.setup, dataset, model.constants);
  }

  /** False if the subject's values are no probabilities at the parameters last set. */
  enter(subject: number): boolean {
    const { values } = this.setup;
    this.setup.enter(subject);
    let total = 0;
    for (let k = 0; k < values.length; k++) {
      if (!(values[k] > -NEARLY_ZERO)) return false;
      values[k] = Math.max(values[k], 0);
      total += values[k];
    }
    return Math.abs(total - 1) < ROUNDING;
  }

  /** A row for each subject. */
  at(estimates: Estimates): number[][] {
    const { model, setup, compiled } = this;
    setup.setParameters(toVector(model, compiled.slots, estimates));
    return range(this.dataset.subjects).map((subject) => {
      const isSound = this.enter(subject);
      const values = [...setup.values];
      if (!isSound)
        throw this.fault(
          subject,
          `are ${values.map((it) => Number(it.toPrecision(4))).join(", ")}`,
          "be 0 or more and",
        );
      const total = sum(values);
      return values.map((value) => value / total);
    });
  }

  /** Refuses values that are no probabilities, or that would stop being so as soon as a fit moved them. */
  check(estimates: Estimates): void {
    const { setup } = this;
    this.at(estimates);
    const slopes = new Float64Array(this.compiled.setup.isUsed.length);
    const ones = setup.values.map(() => 1);
    for (let subject = 0; subject < this.dataset.subjects; subject++) {
      setup.enter(subject);
      setup.scoreInto(slopes, 0, ones);
      if (slopes.some((slope) => Math.abs(slope) > 1e-8))
        throw this.fault(subject, "have a sum that changes with the parameters", "always");
    }
  }

  private fault(subject: number, fact: string, rule: string): InputError {
    const { dataset, model } = this;
    const reason = `The probabilities of the subpopulations ${fact} for ID ${dataset.id(subject)}. They must ${rule} add up to 1`;
    return new InputError("invalid-model", reason, {
      pointer: model.mixture?.origin,
      row: dataset.table.row(dataset.baseline(subject)),
    });
  }
}

/** The subpopulation that a uniform number in (0, 1) picks. */
export function pick(probabilities: readonly number[], uniform: number): number {
  let total = 0;
  const index = probabilities.findIndex((probability) => {
    total += probability;
    return uniform < total;
  });
  return index < 0 ? probabilities.findLastIndex(Boolean) : index;
}
