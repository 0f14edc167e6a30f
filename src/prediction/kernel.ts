// The individual part of a model, compiled with the derivatives that one use of it needs.
import { Assembler } from "../language/assembler.ts";
import { RegisterFile } from "../language/register-file.ts";
import type { Program } from "../language/schedule.ts";
import { type CarryProgram, carriedVariables, carryProgram } from "./carry.ts";
import { Builder } from "./doses.ts";
import { Jets } from "./jets.ts";
import { type LinearPrograms, linearPrograms } from "./linear-programs.ts";
import { type OdePrograms, odePrograms } from "./ode-programs.ts";
import type { Usage } from "./routes.ts";
import type { RecordInput, Split } from "./split.ts";
import { EVENT, SEGMENT } from "./stages.ts";

export interface Load {
  register: number;
  source: RecordInput["source"];
}

export interface Kernel {
  /** Shared by every user of the kernel, so nothing may be kept in it from one subject to the next. */
  file: RegisterFile;
  /** The first of the consecutive registers of the subject's constants, and of its η. */
  given: number;
  givenCount: number;
  etas: number;
  segmentLoads: Load[];
  recordLoads: Load[];
  /** Runs whenever η or a covariate of the kinetics changes. */
  segment: Program;
  kinetics?: LinearPrograms | OdePrograms;
  carry?: CarryProgram;
  callsAtDoses: boolean;
  observe: Program;
  /** The registers of each output's jet, one jet after the other. */
  outputs: Int32Array;
}

function kineticsOf(
  builder: Builder,
  split: Split,
  { dynamics, ...rest }: NonNullable<Split["system"]>,
  options: Parameters<typeof linearPrograms>[2],
) {
  if (dynamics.kind === "closed") return linearPrograms(builder, { ...rest, dynamics }, options);
  return {
    programs: odePrograms(builder, split, { ...rest, dynamics }, options, options.order),
    amounts: [],
    separation: undefined,
  };
}

/** `directions` counts the η and then the estimated constants; 0 gives values alone. `order` is that of the highest derivatives. */
export function compileKernel(split: Split, usage: Usage, directions: number, order = directions ? 2 : 0): Kernel {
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
  const jets = new Jets(
    graph,
    [...split.etas, ...split.inputs].slice(0, directions),
    order === 2 ? split.etas.length : 0,
  );
  const builder = new Builder(graph, jets, assembler);
  const carried = carriedVariables(builder, split);
  builder.span(carried);
  const segments = segmentLoads.length > 0 || split.callsAtDoses || carried[0]?.value.stage === SEGMENT;
  const kinetics = system && kineticsOf(builder, split, system, { ...usage, segments, order });
  const amounts = new Map(kinetics?.amounts.map((node, c) => [split.amounts[c], node]));
  const values = graph.substitute(split.outputs, amounts);
  const results = kinetics?.separation?.jetsOf(values) ?? values.flatMap((node) => jets.of(node));
  const nexts = graph.substitute(
    split.carried.map(({ next }) => next),
    amounts,
  );
  const carry = carried.length ? carryProgram(builder, split, carried, nexts) : undefined;
  const observe = assembler.program(EVENT, results);
  const outputs = assembler.addresses(results);
  const segment = assembler.program(0, assembler.takeDeferred());
  return {
    file: new RegisterFile(assembler.image()),
    given,
    givenCount: split.inputs.length,
    etas,
    segmentLoads,
    recordLoads,
    segment,
    kinetics: kinetics?.programs,
    carry,
    callsAtDoses: split.callsAtDoses,
    observe,
    outputs,
  };
}
