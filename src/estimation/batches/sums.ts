// What `Conditional` sums over a subject's observations, as nodes of a graph.
import type { Update } from "../../language/assembler.ts";
import { Tangents } from "../../language/derivatives.ts";
import type { Graph, Node } from "../../language/graph.ts";
import { square, symmetric } from "../../language/matrices.ts";
import { Op } from "../../language/operations.ts";
import { range } from "../../numerics/statistics.ts";

/** All that the programs depend on. `starts` and `directions` are those of `Compiled`, and `zeros` those of its kernel. */
export interface Shape {
  starts: number[];
  directions: number;
  zeros: boolean[];
}

/** `updates` add one observation, from DV and the jets of its prediction f and variance R. */
export function sumsOf(g: Graph, { starts: { length: q }, directions, zeros }: Shape) {
  const dv = g.input(0);
  const jets = zeros.map((isZero) => (isZero ? g.zero : g.input(0)));
  const tangents = new Tangents(g);
  const [f, variance] = [0, jets.length / 2].map((first) => {
    const seconds = range(q).flatMap((a) => range(directions - a).map((k) => `${a} ${a + k}`));
    const second = (a: number, e: number) =>
      Math.min(a, e) < q
        ? jets[first + 1 + directions + seconds.indexOf(`${Math.min(a, e)} ${Math.max(a, e)}`)]
        : g.zero;
    const slopes = jets.slice(first + 1, first + 1 + directions);
    if (jets[first] !== g.zero) tangents.seed(jets[first], (e) => slopes[e]);
    for (const [a, node] of slopes.entries()) if (node !== g.zero) tangents.seed(node, (e) => second(a, e));
    return { value: jets[first], slopes };
  });
  const totals = new Map<Node, Node>([[g.zero, g.zero]]);
  const summed = (term: Node) => totals.get(term) ?? (totals.set(term, g.input(0)).get(term) as Node);

  const half = g.number(0.5);
  const weight = g.divide(g.one, variance.value);
  const residual = g.subtract(dv, f.value);
  const weighted = g.multiply(residual, weight);
  const squared = g.multiply(residual, weighted);
  const byVariance = g.multiply(half, g.subtract(weight, g.multiply(weighted, weighted)));
  const slope = range(directions).map((e) =>
    g.subtract(g.multiply(byVariance, variance.slopes[e]), g.multiply(weighted, f.slopes[e])),
  );
  const onVariance = g.product([half, weight, weight]);
  const information = symmetric(directions, (a, e) =>
    g.add(
      g.product([weight, f.slopes[a], f.slopes[e]]),
      g.product([onVariance, variance.slopes[a], variance.slopes[e]]),
    ),
  );
  const sums = {
    logs: summed(g.apply(Op.Log, variance.value)),
    squares: summed(squared),
    slope: slope.map(summed),
    curvature: range(q).map((a) =>
      range(directions).map((e) => summed(tangents.of(slope[Math.min(a, e)], Math.max(a, e)))),
    ),
    information: information.map((row) => row.map(summed)),
    /** For each direction, the derivative of the information about η. */
    bends: range(directions).map((e) => square(q, (a, b) => summed(tangents.of(information[a][b], e)))),
  };
  totals.delete(g.zero);
  return { ...sums, dv, jets, updates: [...totals].map(([term, total]): Update => [total, g.add(total, term)]) };
}
