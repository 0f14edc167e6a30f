// The logarithm of a likelihood, taken inside it where it can be: the likelihood itself underflows far from the optimum.
import type { Graph, Node } from "./graph.ts";
import { Op } from "./operations.ts";

const isPositive = ({ op }: Node) => op === Op.Exp || op === Op.NormalCdf;

export function logarithmOf(g: Graph, root: Node): Node {
  const known = new Map<Node, Node>();
  const inside = (node: Node): Node => {
    const [a, b, c] = node.operands;
    if (node.op === Op.Select) return g.select(a, log(b), log(c));
    if (node.op === Op.Exp) return a;
    if (node.op === Op.NormalCdf) return g.apply(Op.LogNormalCdf, a);
    if (node.op === Op.Subtract && a === g.one && b.op === Op.NormalCdf)
      return g.apply(Op.LogNormalCdf, g.negate(b.operands[0]));
    if ((node.op === Op.Multiply || node.op === Op.Divide) && (isPositive(a) || isPositive(b)))
      return g.apply(node.op === Op.Multiply ? Op.Add : Op.Subtract, log(a), log(b));
    return g.apply(Op.Log, node);
  };
  const log = (node: Node): Node => {
    const result = known.get(node) ?? inside(node);
    known.set(node, result);
    return result;
  };
  return log(root);
}
