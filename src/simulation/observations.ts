import { InputError, refuse, within } from "../../schemas/input-error.ts";
import { Dataset } from "../data/dataset.ts";
import { numericTable } from "../data/table.ts";
import { conventionsOf, type ReadModel } from "../formats/analysis.ts";
import { uncensored } from "../model/calls.ts";
import { lackingInitial, type Model } from "../model/model.ts";
import { semidefiniteFactor, type Triangle } from "../numerics/linear.ts";
import { type Position, Purpose, Random } from "../numerics/random.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Evaluator, Output } from "../prediction/evaluator.ts";
import { Proportions, pick } from "../prediction/proportions.ts";
import { simulable } from "./censoring.ts";
import { EtaDraws } from "./eta-draws.ts";
import type { Columns } from "./population.ts";

export interface Simulated {
  /** NaN where a record is no observation. */
  dv: Float64Array;
  ipred: number[];
  etas: Float64Array;
  /** Of a mixture: each subject's subpopulation, from 0. */
  classes?: number[];
}

/** Generated columns as a model reads them: by name, under either name of a synonym in $INPUT. */
export function datasetOf(columns: Columns, read: ReadModel, starts?: Int32Array): Dataset {
  const named = new Map(columns);
  for (const names of read.layout?.names ?? []) {
    const values = names.map((name) => columns.get(name)).find(Boolean);
    if (values) for (const name of names) named.set(name, values);
  }
  const table = numericTable(columns.get("ID")?.length ?? 0, named);
  return within("/population/arms", () => new Dataset(table, conventionsOf(read), starts));
}

export function requireValues(model: Model): void {
  const lacking = lackingInitial(model);
  if (lacking.length) refuse("/model", `Only a fit can find its own starting values; give ${lacking.join(", ")}`);
}

/** Draws η and ε at the model's initial values. A subject's draws depend on no other subject. */
export class Simulator {
  readonly evaluator: Evaluator;
  private readonly etaDraws: EtaDraws;
  private readonly sigma: Triangle;
  /** Observations that follow each other with one value of L2 share their ε. */
  private readonly groups?: Float64Array;
  /** Of a mixture's subpopulations, for each subject. */
  private readonly probabilities?: number[][];

  /** Model and data must be `simulable`. */
  constructor(
    private readonly model: Model,
    private readonly dataset: Dataset,
    compiler: Compiler,
    wanted?: Uint8Array,
    variables: readonly string[] = [],
  ) {
    this.evaluator = new Evaluator(model, dataset, compiler, variables, wanted);
    if (this.evaluator.carriesDv) {
      const reason = "The model hands DV on to later records, so it cannot be simulated";
      throw new InputError("unsupported", reason, { pointer: "/model" });
    }
    this.etaDraws = new EtaDraws(model, model.initial, () => dataset);
    this.sigma = semidefiniteFactor(model.initial.sigma);
    if (model.mixture) this.probabilities = new Proportions(model, dataset, compiler).at(model.initial);
    if (dataset.table.has("L2")) this.groups = dataset.values({ name: "L2", covariate: false, at: "record" });
  }

  /** `dv` holds the observations only, and `values` the evaluator's outputs. */
  draw(position: Position): Omit<Simulated, "ipred"> & { values: Float64Array } {
    const { model, dataset, evaluator, etaDraws, sigma, groups } = this;
    const { starts, observed } = dataset;
    const [effects, residuals] = [Purpose.effects, Purpose.residuals].map((purpose) => new Random(position, purpose));
    const random = this.probabilities && new Random(position, Purpose.subpopulations);
    const classes = random && this.probabilities?.map((own, subject) => pick(own, random.at(subject).uniform()));
    const count = model.omega.names.length;
    const etas = new Float64Array(dataset.subjects * count);
    const epsilon = new Float64Array(sigma.length);
    for (let subject = 0; subject < dataset.subjects; subject++) {
      const eta = etaDraws.draw(effects.at(subject), subject, classes?.[subject]);
      for (let k = 0; k < count; k++) etas[subject * count + k] = eta[k];
      residuals.at(subject);
      for (let record = starts[subject], isShared = false; record < starts[subject + 1]; record++) {
        isShared &&= groups !== undefined && groups[record] === groups[record - 1];
        if (!observed[record]) continue;
        if (!isShared) residuals.correlatedInto(epsilon, sigma);
        for (let k = 0; k < epsilon.length; k++) evaluator.epsilons[k][record] = epsilon[k];
        isShared = true;
      }
    }
    const values = evaluator.evaluate(model.initial, etas, classes);
    const dv = new Float64Array(dataset.observations);
    for (let record = 0, count = 0; count < dv.length; record++) {
      if (!observed[record]) continue;
      dv[count] = values[record * evaluator.width + Output.Y];
      if (!Number.isFinite(dv[count++])) throw evaluator.explain(record);
    }
    return { dv, values, etas, classes };
  }
}

/** Draws whole data sets. Under M3, values below the limit are left as they are drawn. */
export function simulatorOf(model: Model, dataset: Dataset, compiler: Compiler): (position: Position) => Simulated {
  requireValues(model);
  const ready = simulable(uncensored(model), dataset, compiler);
  const simulator = new Simulator(ready.model, ready.dataset, compiler);
  return (position) => {
    const { dv, values, etas, classes } = simulator.draw(position);
    let count = 0;
    return {
      dv: new Float64Array(dataset.observed).map((isObserved) => (isObserved ? dv[count++] : Number.NaN)),
      ipred: simulator.evaluator.column(values, Output.Mean),
      etas,
      classes,
    };
  };
}

export const simulateObservations = (
  model: Model,
  dataset: Dataset,
  position: Position,
  compiler: Compiler,
): Simulated => simulatorOf(model, dataset, compiler)(position);
