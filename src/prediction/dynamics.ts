// How a model's differential equations are best solved.
import { type Graph, type Node, reachable } from "../language/graph.ts";
import { type Cascade, cascadeOf } from "./cascade.ts";
import type { Held } from "./held.ts";
import { mammillaryOf } from "./mammillary.ts";
import type { Usage } from "./routes.ts";
import { EVENT } from "./stages.ts";
import type { ClosedForm, Derivatives } from "./system.ts";
import { Terms } from "./terms.ts";

export interface Ode {
  kind: "ode";
  /** With that of the output compartment, if it is ever on. */
  slopes: Node[];
  time: Node;
  /** The time as comparisons see it, and the times at which one of those changes. */
  phase: Node;
  breaks: Node[];
  /** The same as `phase`, for MPAST. It keeps the record's time while a steady state is sought. */
  modelClock: Node;
  held: Held[];
  /** Whether every slope is a sum of constant multiples of the amounts. */
  isLinear: boolean;
  /** Their closed form, if they have one for most values of the parameters. */
  cascade?: Cascade;
}

export interface Variables {
  amounts: readonly Node[];
  time: Node;
  modelClock: Node;
  held: Held[];
  /** The amounts that anything asked for depends on. The others are not followed. */
  needed: ReadonlySet<Node>;
}

export function dynamicsOf(
  g: Graph,
  { slopes: given, modelTimes }: Derivatives,
  { amounts, time, modelClock, held, needed }: Variables,
  usage: Usage,
): ClosedForm | Ode {
  const phase = g.input(EVENT);
  const terms = new Terms(
    g,
    time,
    phase,
    held.map(({ previous }) => previous),
  );
  const isNeeded = (c: number) => usage.hasOutput || needed.has(amounts[c]);
  const sums = terms.sumsOf(given.map((node, c) => (isNeeded(c) ? node : g.zero)));
  const isLinear = held.length === 0 && sums.every((sum) => [...sum.keys()].every((term) => amounts.includes(term)));
  const closed = isLinear && mammillaryOf(g, sums, amounts, isNeeded);
  if (closed && usage.switched.every((n) => closed.absorption && closed.places[n - 1] === 0)) return closed;
  const slopes = sums.map((sum) => terms.nodeOf(sum));
  if (usage.hasOutput) slopes.push(g.negate(g.sum(slopes)));
  const nexts = terms.sumsOf(held.map(({ next }) => next)).map((sum) => terms.nodeOf(sum));
  const passesModelTimes = reachable([...slopes, ...nexts]).includes(modelClock);
  return {
    kind: "ode",
    slopes,
    time,
    phase,
    breaks: [...terms.breaks, ...(passesModelTimes ? modelTimes : [])],
    modelClock,
    held: held.map((it, k) => ({ ...it, next: nexts[k] })),
    isLinear,
    cascade: isLinear && !usage.hasOutput && !usage.switched.length ? cascadeOf(g, sums, amounts, isNeeded) : undefined,
  };
}
