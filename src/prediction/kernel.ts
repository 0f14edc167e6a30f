// The individual part of a model, compiled with the derivatives that one use of it needs.
import { Assembler } from "../language/assembler.ts";
import type { Program } from "../language/schedule.ts";
import { Jets } from "./jets.ts";
import { type LinearPrograms, linearPrograms } from "./linear-programs.ts";
import type { Usage } from "./routes.ts";
import { EVENT, type RecordInput, SEGMENT, type Split } from "./split.ts";

export interface Load {
  register: number;
  source: RecordInput["source"];
}

export interface Kernel {
  registers: Float64Array;
  /** The first of the consecutive registers of the subject's constants, and of its η. */
  given: number;
  givenCount: number;
  etas: number;
  segmentLoads: Load[];
  recordLoads: Load[];
  /** Runs whenever η or a covariate of the kinetics changes. */
  segment: Program;
  linear?: LinearPrograms;
  observe: Program;
  /** The registers of each output's jet, one jet after the other. */
  outputs: Int32Array;
}

/** `directions` counts the η and then the estimated constants; 0 gives values alone. */
export function compileKernel(split: Split, usage: Usage, directions: number): Kernel {
  const { graph, system } = split;
  const assembler = new Assembler();
  const given = assembler.block(split.inputs);
  const etas = assembler.block(split.etas);
  const loads = (stage: number) =>
    split.records
      .filter(({ node }) => node.stage === stage)
      .map(({ node, source }) => ({ register: assembler.register(node), source }));
  const segmentLoads = loads(SEGMENT);
  const recordLoads = loads(EVENT);
  const jets = new Jets(graph, [...split.etas, ...split.inputs].slice(0, directions), split.etas.length);
  const options = { ...usage, segments: segmentLoads.length > 0, derivatives: directions > 0 };
  const linear = system && linearPrograms({ graph, jets, assembler }, system, options);
  const amounts = new Map(linear?.amounts.map((node, c) => [split.amounts[c], node]));
  const results = graph.substitute(split.outputs, amounts).flatMap((node) => jets.of(node));
  const observe = assembler.program(EVENT, results);
  const outputs = assembler.addresses(results);
  const segment = assembler.program(0, assembler.takeDeferred());
  const registers = assembler.registerFile();
  return {
    registers,
    given,
    givenCount: split.inputs.length,
    etas,
    segmentLoads,
    recordLoads,
    segment,
    linear: linear?.programs,
    observe,
    outputs,
  };
}
