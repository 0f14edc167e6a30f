import { refuse, within } from "../../schemas/input-error.ts";
import { Dataset } from "../data/dataset.ts";
import { numericTable } from "../data/table.ts";
import { conventionsOf, type ReadModel } from "../model/analysis.ts";
import { lackingInitial, type Model } from "../model/model.ts";
import { semidefiniteFactor } from "../numerics/linear.ts";
import { type Position, Purpose, Random } from "../numerics/random.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Evaluator, Output } from "../prediction/evaluator.ts";
import type { Columns } from "./population.ts";

export interface Simulated {
  /** NaN where a record is no observation. */
  dv: Float64Array;
  ipred: number[];
  etas: Float64Array;
}

/** Generated columns as a model reads them: by name, under either name of a synonym in $INPUT. */
export function datasetOf(columns: Columns, read: ReadModel): Dataset {
  const named = new Map(columns);
  for (const names of read.layout?.names ?? []) {
    const values = names.map((name) => columns.get(name)).find(Boolean);
    if (values) for (const name of names) named.set(name, values);
  }
  const table = numericTable(columns.get("ID")?.length ?? 0, named);
  return within("/population/arms", () => new Dataset(table, conventionsOf(read)));
}

export function requireValues(model: Model): void {
  const lacking = lackingInitial(model);
  if (lacking.length) refuse("/model", `Only a fit can find its own starting values; give ${lacking.join(", ")}`);
}

/** Draws η and ε at the model's initial values. A subject's draws depend on no other subject. */
export function simulateObservations(
  model: Model,
  dataset: Dataset,
  position: Position,
  compiler: Compiler,
): Simulated {
  requireValues(model);
  const evaluator = new Evaluator(model, dataset, compiler);
  const [omega, sigma] = [model.initial.omega, model.initial.sigma].map(semidefiniteFactor);
  const [effects, residuals] = [Purpose.effects, Purpose.residuals].map((purpose) => new Random(position, purpose));
  const etas = new Float64Array(dataset.subjects * omega.length);
  const eta = new Float64Array(omega.length);
  const epsilon = new Float64Array(sigma.length);
  for (let subject = 0; subject < dataset.subjects; subject++) {
    etas.set(effects.at(subject).correlatedInto(eta, omega), subject * omega.length);
    residuals.at(subject);
    for (let record = dataset.starts[subject]; record < dataset.starts[subject + 1]; record++) {
      if (!dataset.observed[record]) continue;
      residuals.correlatedInto(epsilon, sigma);
      for (let k = 0; k < epsilon.length; k++) evaluator.epsilons[k][record] = epsilon[k];
    }
  }
  const values = evaluator.evaluate(model.initial, etas);
  const dv = new Float64Array(evaluator.column(values, Output.Y)).map((y, record) => {
    if (dataset.observed[record] && !Number.isFinite(y)) throw evaluator.explain(record);
    return dataset.observed[record] ? y : Number.NaN;
  });
  return { dv, ipred: evaluator.column(values, Output.Mean), etas };
}
