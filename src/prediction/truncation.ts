// YLO and YUP: the likelihood of an observation, given that it lies between two limits (Beal 2001, J Pharmacokinet
// Pharmacodyn 28:481, method M2). If YLO is above YUP, it is given to lie outside them.
import type { Graph, Node } from "../language/graph.ts";
import { Op } from "../language/operations.ts";

/** −2 ln of that likelihood, without ln 2π. A limit that is NaN is not set; one of the two must be. */
export function truncatedDeviance(g: Graph, dv: Node, [mean, variance]: Node[], [lower, upper]: Node[]): Node {
  const sd = g.apply(Op.Sqrt, variance);
  const [residual, from, to] = [dv, lower, upper].map((value) => g.divide(g.subtract(value, mean), sd));
  const below = (z: Node) => g.apply(Op.NormalCdf, z);
  const above = (z: Node) => below(g.negate(z));
  // Far above the mean, the difference of the upper tails keeps the digits that the lower ones lose.
  const between = g.select(
    g.apply(Op.Less, g.zero, from),
    g.subtract(above(from), above(to)),
    g.subtract(below(to), below(from)),
  );
  const both = g.apply(Op.Log, g.select(g.apply(Op.Less, lower, upper), between, g.add(below(to), above(from))));
  const logProbability = g.select(
    g.apply(Op.Missing, upper),
    g.apply(Op.LogNormalCdf, g.negate(from)),
    g.select(g.apply(Op.Missing, lower), g.apply(Op.LogNormalCdf, to), both),
  );
  return g.sum([g.apply(Op.Log, variance), g.multiply(residual, residual), g.multiply(g.number(2), logProbability)]);
}
