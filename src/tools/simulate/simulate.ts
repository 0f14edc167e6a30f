// Prediction and simulation as users ask for them.

import type { Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import type { PredictRequest, PredictResult, SimulateRequest, SimulateResult } from "../../../schemas/simulation.ts";
import type { Dataset } from "../../data/dataset.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { type Analysis, joinData, readModel, withRequestedEffects } from "../../formats/analysis.ts";
import { baseOf, readFitted, withFit } from "../../formats/fitted-model.ts";
import { uncensored } from "../../model/calls.ts";
import { type Model, withInitial } from "../../model/model.ts";
import { finiteOrNull, range } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { datasetOf, requireValues, type Simulated, simulatorOf } from "../../simulation/observations.ts";
import { Cohort, type Columns } from "../../simulation/population.ts";
import { LazyList } from "../../workflow/answer.ts";

const modelOf = (analysis: Analysis, request: Pick<PredictRequest, "effects" | "options">): Model =>
  withRequestedEffects(analysis, request, (base) =>
    withInitial(base, request.options.initial ?? {}, "/options/initial"),
  );

export function predict(request: Inline<PredictRequest>): PredictResult {
  const compiler = new Compiler();
  const analysis = checked(readFitted(request), compiler);
  const { dataset } = analysis;
  const given = uncensored(modelOf(analysis, request));
  // At η = ε = 0 the variances do not matter.
  const [omega, sigma] = [given.initial.omega, given.initial.sigma].map((rows) =>
    rows.map((row) => row.map((value) => value || 0)),
  );
  const model = { ...given, initial: { ...given.initial, omega, sigma } };
  requireValues(model);
  const evaluator = new Evaluator(model, dataset, compiler);
  const predictionsIn = (values: Float64Array) => evaluator.column(values, Output.Y).map(finiteOrNull);
  const pred = predictionsIn(evaluator.typical(model.initial));
  const bySubpopulation = model.mixture?.names.map((_, k) => predictionsIn(evaluator.typicalIn(k, model.initial)));
  const undefinedAt = pred.findIndex((value, record) => value === null && dataset.observed[record]);
  if (undefinedAt >= 0) throw evaluator.explain(undefinedAt);
  const warnings = pred.includes(null) ? ["Null marks records, none an observation, where Y is not finite."] : [];
  return {
    pred,
    bySubpopulation,
    row: range(pred.length).map(dataset.table.row),
    warnings: [...analysis.warnings, ...warnings],
  };
}

type Request = Inline<SimulateRequest, "model">;

function designOf(request: Request): { analysis: Analysis; columns?: Columns } {
  const { data, population, subjects } = request;
  if (data && (population || subjects)) refuse("/data", "Give data, or population and subjects, not both");
  if (data) return { analysis: readFitted({ ...request, data }) };
  if (!population || !subjects)
    refuse(population ? "/subjects" : "/population", "Give data, or population and subjects");
  const read = readModel(baseOf(request));
  const columns = new Cohort(population, subjects).draw(request);
  return { analysis: withFit(joinData(read, datasetOf(columns, read)), request), columns };
}

export interface SimulatedSet extends Simulated {
  replicate: number;
  dataset: Dataset;
  /** Of a population that was drawn. */
  columns?: Columns;
  etaNames: string[];
  warnings: string[];
}

/** The request's replicate and those after it. A population is drawn anew for each. */
export function* simulatedSets(request: Request, count: number): Generator<SimulatedSet> {
  const compiler = new Compiler();
  const open = (replicate: number) => {
    const { analysis, columns } = designOf({ ...request, replicate });
    const { dataset, warnings } = checked(analysis, compiler);
    const model = modelOf(analysis, request);
    return { dataset, columns, warnings, etaNames: model.omega.names, draw: simulatorOf(model, dataset, compiler) };
  };
  let design: ReturnType<typeof open> | undefined;
  for (let replicate = request.replicate; replicate < request.replicate + count; replicate++) {
    if (!design || design.columns) design = open(replicate);
    const { draw, ...own } = design;
    yield { replicate, ...own, ...draw({ seed: request.seed, replicate }) };
  }
}

type Rows = NonNullable<SimulateResult["rows"]>;

/** As objects, the rows of a large population would take ten times the room of its columns. */
export function simulate(request: Request): Omit<SimulateResult, "rows"> & { rows?: LazyList<Rows[number]> } {
  const [{ dataset, columns, warnings, etaNames, dv, ipred, etas, classes }] = simulatedSets(request, 1);
  const count = etaNames.length;
  const records = range(dv.length);
  const cells = columns && [...columns.set("DV", dv)];
  return {
    dv: Array.from(dv, finiteOrNull),
    ipred: ipred.map(finiteOrNull),
    row: records.map(dataset.table.row),
    individuals: range(dataset.subjects).map((subject) => ({
      id: dataset.id(subject),
      subpopulation: classes && classes[subject] + 1,
      eta: [...etas.subarray(subject * count, (subject + 1) * count)],
    })),
    rows:
      cells &&
      new LazyList(dv.length, (record) =>
        Object.fromEntries(cells.map(([name, values]) => [name, finiteOrNull(values[record])])),
      ),
    warnings,
  };
}
