// A problem's $SIMULATION: one data set for each subproblem.
import type { Estimates } from "../../../schemas/common.ts";
import type { Dataset } from "../../data/dataset.ts";
import { withColumns } from "../../data/with-columns.ts";
import { columnOf } from "../../estimation/diagnostics/records.ts";
import { joinData, type ReadModel, readModel } from "../../formats/analysis.ts";
import { streamOf } from "../../formats/nonmem/problems.ts";
import type { ControlRecord } from "../../formats/nonmem/records.ts";
import { type RandomSource, type Simulation, simulatedRecords } from "../../formats/nonmem/simulation.ts";
import { rewritten, targetsOf } from "../../language/syntax.ts";
import { codeOf, type Model, withCode, withInitial } from "../../model/model.ts";
import { semidefiniteFactor } from "../../numerics/linear.ts";
import { type Position, Purpose, Random } from "../../numerics/random.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Output } from "../../prediction/evaluator.ts";
import { requireValues, Simulator } from "../../simulation/observations.ts";

export interface Subproblem {
  /** With its true values as the initial ones. */
  model: Model;
  /** With the simulated DV, and any other item that the code has set. */
  dataset: Dataset;
  etas: Float64Array;
  subpopulations?: { classes: number[] };
  variables: Map<string, Float64Array>;
}

/** IREP becomes a constant of the model, so that all subproblems share their compiled form. */
export const inSubproblem = (model: Model, number: number): Model => ({
  ...withCode(model, (code) =>
    rewritten(code, (term) =>
      term.kind === "name" && term.name === "IREP" ? { kind: "constant", index: model.constants.length } : term,
    ),
  ),
  constants: [...model.constants, number],
});

export class ProblemSimulation {
  /** The model as the simulation runs it, and the layout of the data file. */
  readonly read: ReadModel;
  private readonly draws: { column: string; source: RandomSource }[];
  private model?: Model;

  constructor(
    records: readonly ControlRecord[],
    readonly settings: Simulation,
    /** The seed, and the stream of its numbers that this problem takes. */
    private readonly position: Position,
    private readonly truth?: Estimates,
  ) {
    const { records: own, draws } = simulatedRecords(records, settings);
    const read = readModel({ nonmem: streamOf(own) });
    const layout = read.layout && { ...read.layout, names: read.layout.names.slice(0, -draws.length || undefined) };
    this.draws = draws;
    this.read = { ...read, layout, warnings: read.warnings.filter((warning) => !warning.includes("ICALL")) };
  }

  /** `replicate` counts from 0. `wanted` are the variables whose values are kept. */
  draw(original: Dataset, replicate: number, wanted: readonly string[], compiler: Compiler): Subproblem {
    const position = { ...this.position, replicate };
    const dataset = withColumns(original, this.randomColumns(original.table.size, position));
    this.model ??= inSubproblem(withInitial(joinData(this.read, dataset).model, this.truth ?? {}, "/model"), 0);
    const model = { ...this.model, constants: this.model.constants.with(-1, replicate + 1) };
    requireValues(model);
    const assigned = targetsOf(codeOf(model));
    const items = original.table.names.filter((name) => assigned.has(name));
    const names = [...new Set([...items, ...wanted.filter((name) => assigned.has(name))])];
    const simulator = new Simulator(model, dataset, compiler, undefined, names);
    this.drawUnobserved(simulator.evaluator.epsilons, model, dataset, position);
    const { values, etas, classes } = simulator.draw(position);
    const column = (output: number) => new Float64Array(simulator.evaluator.column(values, output));
    const variables = new Map(names.map((name, k) => [name, column(Output.Parameters + k)]));

    const [y, flag, variance] = [Output.Y, Output.Flag, Output.Variance].map(column);
    const set = variables.get("DV");
    // Where the code sets DV, a Y without an ε is a likelihood, whatever the records say.
    const takesY = (record: number) => !set || (!this.settings.setsDv && flag[record] === 0 && variance[record] > 0);
    const dv = (set ?? columnOf(dataset, "DV")).map((own, record) =>
      dataset.observed[record] && takesY(record) ? y[record] : own,
    );
    const changed = new Map(items.map((name) => [name, variables.get(name) as Float64Array])).set("DV", dv);
    const synonyms = [...changed].flatMap(([name, own]) =>
      original.table.synonyms(name).map((it) => [it, own] as const),
    );
    for (const name of changed.keys()) variables.delete(name);
    return {
      model,
      dataset: withColumns(dataset, new Map([...synonyms, ...changed])),
      etas,
      subpopulations: classes && { classes },
      variables,
    };
  }

  private randomColumns(size: number, position: Position): Map<string, Float64Array> {
    const columns = this.draws.map(({ column, source }, k) => {
      const random = new Random({ ...position, seed: source.seed ?? position.seed }, Purpose.covariates).at(k);
      return [
        column,
        new Float64Array(size).map(() => (source.isUniform ? random.uniform() : random.normal())),
      ] as const;
    });
    return new Map(columns);
  }

  /** NONMEM draws the ε of every record, so Y has its error also where DV is not set. */
  private drawUnobserved(epsilons: Float64Array[], model: Model, { observed }: Dataset, position: Position): void {
    const factor = semidefiniteFactor(model.initial.sigma);
    const [random, draw] = [new Random(position, Purpose.draws), new Float64Array(factor.length)];
    for (let record = 0; record < observed.length; record++) {
      if (observed[record]) continue;
      random.correlatedInto(draw, factor);
      for (let k = 0; k < draw.length; k++) epsilons[k][record] = draw[k];
    }
  }
}
