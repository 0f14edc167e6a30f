// How a model's differential equations are best solved.
import type { Graph, Node } from "../language/graph.ts";
import { mammillaryOf } from "./mammillary.ts";
import type { Usage } from "./routes.ts";
import { EVENT } from "./stages.ts";
import type { ClosedForm } from "./system.ts";
import { Terms } from "./terms.ts";

export interface Ode {
  kind: "ode";
  /** With that of the output compartment, if it is ever on. */
  slopes: Node[];
  time: Node;
  /** The time as comparisons see it, and the times at which one of those changes. */
  phase: Node;
  breaks: Node[];
  /** Whether every slope is a sum of constant multiples of the amounts. */
  isLinear: boolean;
}

export interface Variables {
  amounts: readonly Node[];
  time: Node;
  /** The amounts that anything asked for depends on. The others are not followed. */
  needed: ReadonlySet<Node>;
}

export function dynamicsOf(
  g: Graph,
  given: readonly Node[],
  { amounts, time, needed }: Variables,
  usage: Usage,
): ClosedForm | Ode {
  const phase = g.input(EVENT);
  const terms = new Terms(g, time, phase);
  const isNeeded = (c: number) => usage.hasOutput || needed.has(amounts[c]);
  const sums = terms.sumsOf(given.map((node, c) => (isNeeded(c) ? node : g.zero)));
  const isLinear = sums.every((sum) => [...sum.keys()].every((term) => amounts.includes(term)));
  const closed = isLinear && mammillaryOf(g, sums, amounts, isNeeded);
  if (closed && usage.switched.every((n) => closed.absorption && closed.places[n - 1] === 0)) return closed;
  const slopes = sums.map((sum) => terms.nodeOf(sum));
  if (usage.hasOutput) slopes.push(g.negate(g.sum(slopes)));
  return { kind: "ode", slopes, time, phase, breaks: [...terms.breaks], isLinear };
}
