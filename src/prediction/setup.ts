// The part of a model that runs once per subject: from parameters and covariates to the constants of the individual
// part, and back from the weights of those constants to the subject's score.

import type { Dataset, View } from "../data/dataset.ts";
import { Assembler } from "../language/assembler.ts";
import { adjoints } from "../language/derivatives.ts";
import type { Node } from "../language/graph.ts";
import { execute } from "../language/interpreter.ts";
import type { Program } from "../language/schedule.ts";
import { countWork } from "../numerics/meter.ts";
import { Stage } from "./stages.ts";
import type { Trace } from "./trace.ts";

export interface SetupPrograms {
  registers: Float64Array;
  parameters: number;
  columns: { view: View; register: number }[];
  population: Program;
  subject: Program;
  outputs: Int32Array;
  weights: number;
  score: Program;
  scores: Int32Array;
  /** For each free parameter, whether anything depends on it. */
  isUsed: boolean[];
}

/** `weighted` are the nodes through which the objective depends on the `free` parameters. */
export function compileSetup(trace: Trace, outputs: Node[], weighted: Node[], free: Node[]): SetupPrograms {
  const { graph } = trace;
  const assembler = new Assembler();
  const parameters = assembler.block([...trace.parameters, ...trace.constants]);
  const pairs = weighted.map((node): [Node, Node] => [node, graph.input(Stage.record)]);
  const weights = assembler.block(pairs.map(([, weight]) => weight));
  const scores = adjoints(graph, pairs, free);
  const score = assembler.program(Stage.record, scores);
  const subject = assembler.program(Stage.subject, [...outputs, ...assembler.takeDeferred()]);
  const population = assembler.program(Stage.population, assembler.takeDeferred());
  const constant = [...trace.columns.values()].filter(({ varies }) => !varies);
  const addresses = {
    columns: constant.map(({ view, node }) => ({ view, register: assembler.register(node) })),
    outputs: assembler.addresses(outputs),
    scores: assembler.addresses(scores),
  };
  const isUsed = scores.map((node) => node !== graph.zero);
  return { ...addresses, parameters, population, subject, weights, score, isUsed, registers: assembler.registerFile() };
}

export class Setup {
  /** The outputs for the subject last entered. */
  readonly values: Float64Array;
  work = 0;
  private readonly r: Float64Array;
  private readonly columns: { values: Float64Array; register: number }[];

  constructor(
    private readonly programs: SetupPrograms,
    private readonly dataset: Dataset,
    private readonly constants: readonly number[],
  ) {
    this.values = new Float64Array(programs.outputs.length);
    this.r = programs.registers.slice();
    this.columns = programs.columns.map(({ view, register }) => ({ values: dataset.values(view), register }));
  }

  setParameters(vector: Float64Array): void {
    this.r.set(vector, this.programs.parameters);
    this.r.set(this.constants, this.programs.parameters + vector.length);
    countWork(execute(this.programs.population, this.r));
  }

  enter(subject: number): void {
    const { r, columns, values } = this;
    const { outputs, subject: program } = this.programs;
    const record = this.dataset.starts[subject];
    for (let k = 0; k < columns.length; k++) r[columns[k].register] = columns[k].values[record];
    this.run(program);
    for (let k = 0; k < outputs.length; k++) values[k] = r[outputs[k]];
  }

  /** The score of the subject last entered. */
  scoreInto(out: Float64Array, offset: number, weights: Float64Array): void {
    const { r } = this;
    const { scores, score, weights: first } = this.programs;
    for (let k = 0; k < weights.length; k++) r[first + k] = weights[k];
    this.run(score);
    for (let k = 0; k < scores.length; k++) out[offset + k] = r[scores[k]];
  }

  private run(program: SetupPrograms["score"]): void {
    const words = execute(program, this.r);
    this.work += words;
    countWork(words);
  }
}
