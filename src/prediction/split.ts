// Cuts a model's graph in two. What is constant within a subject and free of η (typical values, covariate effects)
// is computed once per subject. Only the rest runs in the search for η, and it is differentiated along the η and a
// few of those constants, however many θ stand behind them.

import type { View } from "../data/dataset.ts";
import { dependents } from "../language/derivatives.ts";
import { Graph, type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { contributionOf } from "./contribution.ts";
import type { Counter } from "./counters.ts";
import { checkDoseCalls } from "./dose-calls.ts";
import { dynamicsOf, type Ode } from "./dynamics.ts";
import type { Held } from "./held.ts";
import { EVENT, SEGMENT, Stage } from "./stages.ts";
import { type ClosedForm, mapSystem, nodesOf, type System, systemOf } from "./system.ts";
import type { Carried, Trace } from "./trace.ts";

/** An input that is read from each record. */
export interface RecordInput {
  node: Node;
  source: View | "compartment" | Counter | { epsilon: number };
}

export interface Split {
  /** Nodes of the trace that the individual graph takes as inputs. The first `estimated` of them are directions. */
  given: Node[];
  estimated: number;
  /** For each η, the node of the trace whose changes act exactly like changes of that η. */
  shifts: Node[];
  /** The rest belongs to the individual graph. */
  graph: Graph;
  inputs: Node[];
  etas: Node[];
  amounts: Node[];
  records: RecordInput[];
  system?: System<ClosedForm | Ode>;
  /** Those that the kinetics read come first. */
  carried: Carried[];
  outputs: Node[];
  /** All that the outputs, the solver and later records read. */
  sinks: Node[];
  /** Whether the code before the kinetics also runs at each additional dose. */
  callsAtDoses: boolean;
  /** All that these nodes depend on, also by way of the amounts and of earlier records. */
  upstream(roots: readonly Node[]): Set<Node>;
}

const isOuter = (node: Node) => node.stage <= Stage.subject;

/**
 * Finds what NONMEM calls mu references. In u·exp(η + a), the derivatives by a and by ln u are those by η, so neither
 * needs a direction of its own. Returns the shift a + ln u, and adds the operations that apply it to `folded`.
 */
function foldInto(
  g: Graph,
  eta: Node,
  consumers: Map<Node, (Node | undefined)[]>,
  moving: Set<Node>,
  folded: Set<Node>,
): Node {
  let shift = g.zero;
  let exponentiated = false;
  for (let node = eta; ; ) {
    const [consumer, ...others] = consumers.get(node) ?? [];
    if (!consumer || others.length) return shift;
    const [direct, inverse] = exponentiated ? [Op.Multiply, Op.Divide] : [Op.Add, Op.Subtract];
    if (consumer.op === Op.Exp && !exponentiated) exponentiated = true;
    else if (consumer.op === direct || (consumer.op === inverse && consumer.operands[0] === node)) {
      const other = consumer.operands[consumer.operands[0] === node ? 1 : 0];
      if (isOuter(other) && moving.has(other)) {
        const term = exponentiated ? g.apply(Op.Log, g.apply(Op.Abs, other)) : other;
        shift = consumer.op === direct ? g.add(shift, term) : g.subtract(shift, term);
        folded.add(consumer);
      }
    } else return shift;
    node = consumer;
  }
}

/** Follows each amount to what changes it, and each carried or held value to where it was set. */
function upstreamIn(
  system: System | undefined,
  amounts: readonly Node[],
  carried: readonly Carried[],
  held: readonly Held[],
): Split["upstream"] {
  const links = new Map(carried.map(({ previous, next }) => [previous, [next]]));
  for (const { previous, next, initial } of held) links.set(previous, [next, initial]);
  amounts.forEach((node, c) => {
    const slope = system?.dynamics.kind === "derivatives" && system.dynamics.slopes[c];
    const dosing = system?.dosing.filter(({ compartment }) => compartment === c + 1) ?? [];
    const own = dosing.flatMap(({ fraction, lag, modelled }) => [fraction, lag, modelled]);
    links.set(node, slope ? [slope, system.initialAmounts[c], ...own] : nodesOf(system));
  });
  return (roots) => {
    const found = new Set(roots);
    for (const node of found) for (const cause of links.get(node) ?? node.operands) found.add(cause);
    return found;
  };
}

/** The η on which the likelihood depends. */
export function liveEtasOf(trace: Trace): number[] {
  const system = systemOf(trace);
  const live = upstreamIn(
    system,
    trace.amounts,
    trace.carried,
    trace.held,
  )([...contributionOf(trace), ...nodesOf(system)]);
  return trace.activeEtas.filter((k) => live.has(trace.random.omega[k]));
}

export function split(trace: Trace, outputs: Node[], free: Node[]): Split {
  const system = systemOf(trace);
  const live = upstreamIn(system, trace.amounts, trace.carried, trace.held)([...outputs, ...nodesOf(system)]);
  for (const [node, refusal] of trace.refusals) if (live.has(node)) throw refusal;
  checkDoseCalls(trace, system, live);
  const carried = trace.carried.filter(({ previous }) => live.has(previous));
  const held = trace.held.filter(({ previous }) => live.has(previous));
  const solverReads = [...nodesOf(system), ...held.flatMap(({ next, initial }) => [next, initial])];
  const sinks = [...outputs, ...solverReads, ...carried.map(({ next }) => next)];
  const nodes = reachable(sinks);
  const moving = dependents(nodes, free);
  const consumers = new Map<Node, (Node | undefined)[]>(nodes.map((node) => [node, []]));
  for (const sink of sinks) consumers.get(sink)?.push(undefined);
  for (const node of nodes) for (const operand of node.operands) consumers.get(operand)?.push(node);
  const etas = trace.ofActiveEtas(trace.random.omega);
  const folded = new Set<Node>();
  const shifts = etas.map((eta) => foldInto(trace.graph, eta, consumers, moving, folded));

  const graph = new Graph();
  const images = new Map<Node, Node>();
  const input = (node: Node, stage: number) => {
    const own = graph.input(stage);
    images.set(node, own);
    return own;
  };
  const kinetic = new Set(reachable(solverReads));
  const sources: [Node, RecordInput["source"]][] = [
    ...[...trace.columns.values()].filter(({ varies }) => varies).map(({ node, view }): [Node, View] => [node, view]),
    ...trace.random.sigma.map((node, epsilon): [Node, RecordInput["source"]] => [node, { epsilon }]),
    [trace.observedCompartment, "compartment"],
    ...[...trace.counters].map(([counter, node]): [Node, Counter] => [node, counter]),
  ];
  const records = sources
    .filter(([node]) => node.op === Op.Input && consumers.has(node))
    .map(([node, source]) => ({ source, node: input(node, kinetic.has(node) ? SEGMENT : EVENT) }));
  const own = {
    etas: etas.map((node) => input(node, SEGMENT)),
    amounts: trace.amounts.map((node) => input(node, EVENT)),
  };
  const clocks = { time: input(trace.time, EVENT), modelClock: input(trace.modelClock, EVENT) };
  for (const { previous } of held) input(previous, EVENT);
  for (const { previous } of carried) input(previous, kinetic.has(previous) ? SEGMENT : EVENT);

  const directions = new Map<Node, Node>();
  const constants = new Map<Node, Node>();
  const image = (node: Node, isFolded = false): Node => {
    if (node.op === Op.Number) return graph.number(node.value);
    const known = !isOuter(node) ? images : moving.has(node) && !isFolded ? directions : constants;
    let result = known.get(node);
    if (!result) {
      result = isOuter(node)
        ? graph.input(SEGMENT)
        : graph.apply(node.op, ...node.operands.map((it) => image(it, folded.has(node))));
      known.set(node, result);
    }
    return result;
  };
  const inner = system && mapSystem(system, (node) => image(node));
  const individual = {
    outputs: outputs.map((node) => image(node)),
    carried: carried
      .map((it) => ({ ...it, previous: image(it.previous), next: image(it.next) }))
      .sort((a, b) => a.previous.stage - b.previous.stage),
  };
  const ownHeld = held.map((it) => ({
    previous: image(it.previous),
    next: image(it.next),
    initial: image(it.initial),
  }));
  const upstream = upstreamIn(inner, own.amounts, individual.carried, ownHeld);
  const needed = upstream([...individual.outputs, ...individual.carried.map(({ next }) => next)]);
  const solved = ({ dynamics }: System) =>
    dynamics.kind === "closed"
      ? dynamics
      : dynamicsOf(graph, dynamics, { ...own, ...clocks, held: ownHeld, needed }, trace.usage);
  return {
    given: [...directions.keys(), ...constants.keys()],
    estimated: directions.size,
    shifts,
    graph,
    inputs: [...directions.values(), ...constants.values()],
    records,
    ...own,
    ...individual,
    sinks: sinks.map((node) => image(node)),
    system: inner && { ...inner, dynamics: solved(inner) },
    callsAtDoses: trace.callsAtDoses,
    upstream,
  };
}
