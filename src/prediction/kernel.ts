// The individual part of a model, compiled with the derivatives that one use of it needs.
import { LIMITS } from "../../schemas/limits.ts";
import { Assembler } from "../language/assembler.ts";
import { type Node, reachable } from "../language/graph.ts";
import { RegisterFile } from "../language/register-file.ts";
import type { Program } from "../language/schedule.ts";
import { type CarryProgram, carriedVariables, carryProgram } from "./carry.ts";
import { type Cascade, cascadeModes } from "./cascade.ts";
import { Builder } from "./doses.ts";
import { Jets } from "./jets.ts";
import { type LinearPrograms, linearPrograms } from "./linear-programs.ts";
import { modesOf } from "./modes.ts";
import { type OdePrograms, odePrograms } from "./ode-programs.ts";
import type { Onsets } from "./onsets.ts";
import type { Usage } from "./routes.ts";
import type { Separation } from "./separation.ts";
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
  /** Marks the outputs that are always 0. */
  zeros: boolean[];
  /** With `Onsets`: the program whose result is the level that a segment reaches. The outputs then stand in a row. */
  level?: { program: Program; top: number };
  /** Gives the same outputs in closed form, wherever its `checks` pass. */
  shortcut?: Kernel;
  /** Registers that hold 1 if the outputs are accurate: one for the segment, and one for the record. */
  checks?: { segment: number; record: number };
}

/** A shortcut must leave room in the graph for the kernels that cannot be done without. */
const SHORTCUT_ROOM = LIMITS.operations / 5;

function kineticsOf(
  builder: Builder,
  split: Split,
  { dynamics, ...rest }: NonNullable<Split["system"]>,
  options: Usage & { segments: boolean; order: number },
  cascade?: Cascade,
): { programs: LinearPrograms | OdePrograms; amounts: Node[]; checks?: Node[]; separation?: Separation } {
  const { graph: g } = builder;
  if (dynamics.kind === "closed") return linearPrograms(builder, rest, modesOf(g, dynamics, options), options);
  if (!cascade)
    return { programs: odePrograms(builder, split, { ...rest, dynamics }, options, options.order), amounts: [] };
  const modes = cascadeModes(g, cascade);
  const { state, ...closed } = linearPrograms(builder, rest, modes, options);
  const read = new Set(reachable(split.outputs));
  const resolved = split.amounts.map((node, c) => (read.has(node) ? modes.isResolved(state, c) : g.one));
  return { ...closed, checks: [modes.isSeparate, g.product(resolved)] };
}

/** `directions` counts the η and then the estimated constants; 0 gives values alone. `order` is that of the highest derivatives. */
export function compileKernel(
  split: Split,
  usage: Usage,
  directions: number,
  order = directions ? 2 : 0,
  onsets?: Onsets,
): Kernel {
  const kernel = assemble(split, usage, directions, order, onsets);
  const cascade = split.system?.dynamics.kind === "ode" ? split.system.dynamics.cascade : undefined;
  // Values alone are mostly wanted at the doses' own records too, where a closed form has no exact zeros.
  if (!cascade || order === 0 || split.carried.length) return kernel;
  const shortcut = split.graph.within(SHORTCUT_ROOM, () => assemble(split, usage, directions, order, onsets, cascade));
  return { ...kernel, shortcut };
}

function assemble(
  split: Split,
  usage: Usage,
  directions: number,
  order: number,
  onsets?: Onsets,
  cascade?: Cascade,
): Kernel {
  const { graph, system } = split;
  const jets = new Jets(
    graph,
    [...split.etas, ...split.inputs].slice(0, directions),
    order === 2 ? split.etas.length : 0,
  );
  const levelOf = (target: Node) => Math.max(0, ...(jets.pathOf.get(target) ?? []).map((e) => onsets?.levels[e] ?? 0));
  const assembler = new Assembler(onsets && { top: onsets.top, of: levelOf });
  const given = assembler.block(split.inputs);
  const etas = assembler.block(split.etas);
  const loads = (stage: number) =>
    split.records
      .filter(({ node }) => node.stage === stage)
      .map(({ node, source }) => ({ register: assembler.register(node), source }));
  const segmentLoads = loads(SEGMENT);
  const recordLoads = loads(EVENT);
  const builder = new Builder(graph, jets, assembler);
  const carried = carriedVariables(builder, split);
  builder.span(carried);
  const segments = segmentLoads.length > 0 || split.callsAtDoses || carried[0]?.value.stage === SEGMENT;
  const kinetics = system && kineticsOf(builder, split, system, { ...usage, segments, order }, cascade);
  const amounts = new Map(kinetics?.amounts.map((node, c) => [split.amounts[c], node]));
  const values = graph.substitute(split.outputs, amounts);
  const results = kinetics?.separation?.jetsOf(values) ?? values.flatMap((node) => jets.of(node));
  const nexts = graph.substitute(
    split.carried.map(({ next }) => next),
    amounts,
  );
  const carry = carried.length ? carryProgram(builder, split, carried, nexts) : undefined;
  // Only an input can have a level.
  const places = onsets && values.flatMap(() => jets.places());
  if (places) assembler.block(places);
  const observe = assembler.program(
    EVENT,
    [...(places ? [] : results), ...(kinetics?.checks ?? [])],
    places?.map((place, k) => [place, results[k]]),
  );
  const checks = kinetics?.checks && assembler.addresses(kinetics.checks);
  const outputs = assembler.addresses(places ?? results);
  const segment = assembler.program(0, assembler.takeDeferred());
  const level = onsets && { program: assembler.program(0, [onsets.reached]), top: onsets.top };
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
    zeros: results.map((node) => node === graph.zero),
    level,
    checks: checks && { segment: checks[0], record: checks[1] },
  };
}
