// Recognises the differential equations that have a closed form: a depot, a central and two peripheral compartments at most.
import { type Graph, type Node, reachable } from "../language/graph.ts";
import { apply, Op } from "../language/operations.ts";
import { range } from "../numerics/statistics.ts";
import type { ClosedForm } from "./system.ts";
import type { Sum } from "./terms.ts";

const ARITHMETIC = new Set([Op.Add, Op.Subtract, Op.Multiply, Op.Divide, Op.Negate]);

/** A rational function that vanishes at unrelated irrational arguments vanishes everywhere (Schwartz 1980, J ACM 27:701). */
export function cancels(terms: readonly Node[]): boolean {
  const values = new Map<Node, number>();
  const at = (node: Node) => values.get(node) ?? Number.NaN;
  for (const node of reachable(terms, ({ op }) => !ARITHMETIC.has(op))) {
    const [a, b = a] = node.operands;
    if (ARITHMETIC.has(node.op)) values.set(node, apply(node.op, at(a), at(b)));
    else values.set(node, node.op === Op.Number ? node.value : 1.5 + Math.sin(values.size ** 2 + 1));
  }
  const numbers = terms.map(at);
  return Math.abs(numbers.reduce((sum, it) => sum + it)) <= 1e-13 * Math.hypot(...numbers);
}

/** `sums` are linear in the amounts. */
export function mammillaryOf(
  g: Graph,
  sums: readonly Sum[],
  amounts: readonly Node[],
  isNeeded: (c: number) => boolean,
): ClosedForm | undefined {
  const all = range(sums.length).filter(isNeeded);
  if (all.length > 4) return undefined;
  const flow = (from: number, to: number) => sums[to].get(amounts[from]) ?? g.zero;
  const outflows = (from: number) => all.map((to) => flow(from, to));
  for (const central of all) {
    const others = all.filter((c) => c !== central);
    const feedsOnlyCentral = (c: number) =>
      flow(c, central) !== g.zero && others.every((to) => to === c || flow(c, to) === g.zero) && cancels(outflows(c));
    const depots = others.filter((c) => flow(central, c) === g.zero);
    const peripherals = others.filter((c) => !depots.includes(c));
    if (!others.every(feedsOnlyCentral) || depots.length > 1 || peripherals.length > 2) continue;
    const order = [...depots, central, ...peripherals];
    return {
      kind: "closed",
      absorption: depots.length ? flow(depots[0], central) : undefined,
      elimination: g.negate(g.sum(outflows(central))),
      peripherals: peripherals.map((c) => ({ to: flow(central, c), from: flow(c, central) })),
      places: sums.map((_, c) => order.indexOf(c)),
    };
  }
  return undefined;
}
