// Differential equations as sums of coefficient × term, where only the terms change within a segment. The coefficients
// and their derivatives are then computed once and not at every step, and a linear system shows itself.
import { type Graph, type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { EVENT } from "./stages.ts";

/** Each term's coefficient. The constant part is that of the term 1. */
export type Sum = Map<Node, Node>;

export class Terms {
  /** The times at which a comparison with the time changes its outcome. */
  readonly breaks = new Set<Node>();
  private readonly sums = new Map<Node, Sum>();

  /**
   * Such comparisons read `phase` in place of `time`. It is constant between two breaks, so that no step sees a jump.
   * `mayBeUnset` are the inputs that can be NaN.
   */
  constructor(
    private readonly graph: Graph,
    private readonly time: Node,
    private readonly phase: Node,
    private readonly mayBeUnset: readonly Node[],
  ) {}

  sumsOf(roots: readonly Node[]): Sum[] {
    for (const node of reachable(roots)) if (node.stage === EVENT) this.sums.set(node, this.collect(node));
    return roots.map((node) => this.sumOf(node));
  }

  nodeOf(sum: Sum): Node {
    return this.graph.sum([...sum].map(([term, coefficient]) => this.graph.multiply(coefficient, term)));
  }

  private sumOf(node: Node): Sum {
    return this.sums.get(node) ?? new Map(node === this.graph.zero ? [] : [[this.graph.one, node]]);
  }

  private combined(op: Op.Add | Op.Subtract, a: Node, b: Node): Sum {
    const g = this.graph;
    const sum = new Map(this.sumOf(a));
    for (const [term, coefficient] of this.sumOf(b)) sum.set(term, g.apply(op, sum.get(term) ?? g.zero, coefficient));
    return sum;
  }

  private scaled(node: Node, change: (coefficient: Node) => Node): Sum {
    return new Map([...this.sumOf(node)].map(([term, coefficient]) => [term, change(coefficient)]));
  }

  /** As one term and its coefficient. */
  private factored(node: Node): [term: Node, coefficient: Node] {
    const sum = this.sumOf(node);
    return sum.size === 1 ? [...sum][0] : [this.nodeOf(sum), this.graph.one];
  }

  private collect(node: Node): Sum {
    const g = this.graph;
    const { op, operands } = node;
    const [a, b] = operands;
    if (op === Op.Add || op === Op.Subtract) return this.combined(op, a, b);
    if (op === Op.Negate) return this.scaled(a, (it) => g.negate(it));
    if (op === Op.Multiply && a.stage < EVENT) return this.scaled(b, (it) => g.multiply(it, a));
    if (op === Op.Multiply || op === Op.Divide) {
      if (b.stage < EVENT) return this.scaled(a, (it) => g.apply(op, it, b));
      const [[left, first], [right, second]] = [this.factored(a), this.factored(b)];
      return new Map([[g.apply(op, left, right), g.apply(op, first, second)]]);
    }
    if (op === Op.Select && a.stage < EVENT) {
      const [yes, no] = operands.slice(1).map((it) => this.sumOf(it));
      const chosen = (term: Node) => g.select(a, yes.get(term) ?? g.zero, no.get(term) ?? g.zero);
      // A branch that is not taken may hold NaN, which a coefficient of 0 would not keep out.
      const terms = [...yes.keys(), ...no.keys()];
      if (terms.every((term) => term.operands.length === 0 && !this.mayBeUnset.includes(term)))
        return new Map(terms.map((term) => [term, chosen(term)]));
    }
    const rebuilt = operands.map((it) => this.nodeOf(this.sumOf(it)));
    const isBreak = (op === Op.Less || op === Op.LessOrEqual) && this.noteBreak(this.combined(Op.Subtract, a, b));
    const given = isBreak ? g.substitute(rebuilt, new Map([[this.time, this.phase]])) : rebuilt;
    return new Map([[operands.length ? g.apply(op, ...given) : node, g.one]]);
  }

  private noteBreak(difference: Sum): boolean {
    const g = this.graph;
    const slope = difference.get(this.time);
    if (!slope || [...difference.keys()].some((term) => term !== this.time && term !== g.one)) return false;
    this.breaks.add(g.negate(g.divide(difference.get(g.one) ?? g.zero, slope)));
    return true;
  }
}
