// The η of an occasion acts on no record before that occasion's, so until then all derivatives along it are 0. The η
// are put into a few levels, in the order in which the code names their conditions. A subject is at the highest level
// that has acted so far, and derivatives along the η above that are neither computed nor summed.
import { type Graph, type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import type { Split } from "./split.ts";
import { SEGMENT } from "./stages.ts";

export interface Onsets {
  /** Each η's level, from 0. */
  levels: number[];
  top: number;
  /** The highest level that acts in a segment. It depends on the data alone. */
  reached: Node;
}

/** With fewer η there is little to save. Each level is a further copy of part of the programs. */
const LEAST_ETAS = 7;
const MOST_LEVELS = 6;

/** For each node, one that is 0 in the segments where the data keep it from acting, by an IF or by a factor of 0. */
function gatesOf(g: Graph, { sinks, records }: Split): Map<Node, Node> {
  const nodes = reachable(sinks);
  const data = new Set(records.map(({ node }) => node).filter(({ stage }) => stage === SEGMENT));
  for (const node of nodes) if (node.op !== Op.Input && node.operands.every((it) => data.has(it))) data.add(node);
  const gates = new Map(sinks.map((node) => [node, g.one]));
  const open = (node: Node, gate: Node) => {
    const other = gates.get(node) ?? gate;
    gates.set(node, other === gate ? gate : other === g.one || gate === g.one ? g.one : g.add(other, gate));
  };
  for (const node of nodes.toReversed()) {
    const gate = gates.get(node) ?? g.one;
    const [a, b] = node.operands;
    node.operands.forEach((operand, k) => {
      const factor = k ? a : b;
      if (node.op === Op.Select && k > 0 && data.has(a))
        open(operand, k === 1 ? g.select(a, gate, g.zero) : g.select(a, g.zero, gate));
      else open(operand, node.op === Op.Multiply && data.has(factor) ? g.select(factor, gate, g.zero) : gate);
    });
  }
  return gates;
}

export function onsetsOf(split: Split): Onsets | undefined {
  const { graph: g, etas } = split;
  if (etas.length < LEAST_ETAS) return undefined;
  const gates = gatesOf(g, split);
  const own = etas.map((eta) => gates.get(eta) ?? g.one);
  const groups = [...new Set(own)].filter((gate) => gate !== g.one);
  if (groups.length < 2) return undefined;
  const top = Math.min(groups.length, MOST_LEVELS) - 1;
  const levelOf = (gate: Node) => Math.floor((Math.max(groups.indexOf(gate), 0) * (top + 1)) / groups.length);
  const reached = groups.reduce((lower, gate) => g.select(gate, g.number(levelOf(gate)), lower), g.zero);
  return { levels: own.map(levelOf), top, reached };
}
