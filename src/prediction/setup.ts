// The part of a model that runs once per subject: from parameters and covariates to the constants of the individual
// part, and back from the weights of those constants to the subject's score.

import type { Dataset, View } from "../data/dataset.ts";
import { Assembler } from "../language/assembler.ts";
import { adjoints } from "../language/derivatives.ts";
import type { Node } from "../language/graph.ts";
import { type Image, RegisterFile } from "../language/register-file.ts";
import type { Program } from "../language/schedule.ts";
import { countWork } from "../numerics/meter.ts";
import { Stage } from "./stages.ts";
import type { Trace } from "./trace.ts";

export interface SetupPrograms {
  image: Image;
  /** The first register of the parameters, which the model's constants follow, and the number of both. */
  parameters: number;
  parameterCount: number;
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
  const parameterCount = trace.parameters.length + trace.constants.length;
  const programs = { population, subject, score, image: assembler.image() };
  return { ...addresses, ...programs, parameters, parameterCount, weights, isUsed };
}

export class Setup {
  /** The outputs for the subject last entered. */
  readonly values: Float64Array;
  work = 0;
  private readonly file: RegisterFile;
  private r: Float64Array;
  /** What the registers were last given, from which they are filled again when they have moved. */
  private readonly parameters: number[] = [];
  private subject = -1;
  private readonly columns: { values: Float64Array; register: number }[];

  constructor(
    private readonly programs: SetupPrograms,
    private readonly dataset: Dataset,
    private readonly constants: readonly number[],
  ) {
    this.values = new Float64Array(programs.outputs.length);
    this.file = new RegisterFile(programs.image);
    this.r = this.file.registers;
    this.columns = programs.columns.map(({ view, register }) => ({ values: dataset.values(view), register }));
  }

  setParameters(vector: Float64Array): void {
    for (let k = 0; k < vector.length; k++) this.parameters[k] = vector[k];
    this.r = this.file.claim();
    countWork(this.runPopulation());
  }

  enter(subject: number): void {
    const { values } = this;
    const { outputs } = this.programs;
    const r = this.claim();
    this.subject = subject;
    this.count(this.runSubject());
    for (let k = 0; k < outputs.length; k++) values[k] = r[outputs[k]];
  }

  /** The score of the subject last entered. */
  scoreInto(out: Float64Array, offset: number, weights: Float64Array): void {
    const r = this.claim();
    const { scores, score, weights: first } = this.programs;
    r.set(weights, first);
    this.count(this.file.run(score));
    for (let k = 0; k < scores.length; k++) out[offset + k] = r[scores[k]];
  }

  /** Filling the registers again is not counted as work, which must depend on the request alone. */
  private claim(): Float64Array {
    if (this.file.claim() === this.r) return this.r;
    this.r = this.file.registers;
    this.runPopulation();
    if (this.subject >= 0) this.runSubject();
    return this.r;
  }

  private runPopulation(): number {
    const { r, parameters, constants } = this;
    const first = this.programs.parameters;
    for (let k = 0; k < parameters.length; k++) r[first + k] = parameters[k];
    for (let k = 0; k < constants.length; k++) r[first + parameters.length + k] = constants[k];
    return this.file.run(this.programs.population);
  }

  private runSubject(): number {
    const { r, columns } = this;
    const record = this.dataset.starts[this.subject];
    for (let k = 0; k < columns.length; k++) r[columns[k].register] = columns[k].values[record];
    return this.file.run(this.programs.subject);
  }

  private count(words: number): void {
    this.work += words;
    countWork(words);
  }
}
