// Functions of a transit chain's matrix k(N − 1), where N moves each amount one compartment on. Since a power of N
// vanishes, each is a short power series in N, and so is a state (Higham 2008, Functions of Matrices, 1.2). A mode on its
// own is a chain of one, for which these are the plain formulas.
import type { Graph, Node } from "../language/graph.ts";
import { Op } from "../language/operations.ts";

export type Series = readonly Node[];

export class ChainSeries {
  constructor(
    private readonly graph: Graph,
    private readonly rate: Node,
    private readonly length: number,
  ) {}

  /** The exponential of the matrix times `time`. */
  decayed(time: Node): Series {
    const g = this.graph;
    const exponent = g.multiply(g.negate(this.rate), time);
    const terms = [g.apply(Op.Exp, exponent)];
    for (let j = 1; j < this.length; j++) terms.push(g.multiply(terms[j - 1], g.multiply(g.number(-1 / j), exponent)));
    return terms;
  }

  /** The same, less 1. */
  lost(time: Node): Series {
    const g = this.graph;
    return this.decayed(time).with(0, g.apply(Op.Expm1, g.multiply(g.negate(this.rate), time)));
  }

  /** What a unit rate leaves after `time`. */
  infused(time: Node): Series {
    return this.over(this.lost(time), [this.graph.negate(this.rate), this.rate]);
  }

  /** The factors may be shorter than the chain. */
  product(...factors: Series[]): Series {
    const g = this.graph;
    return factors.reduce((a, b) =>
      Array.from({ length: this.length }, (_, j) => g.sum(a.map((node, i) => g.multiply(node, b[j - i] ?? g.zero)))),
    );
  }

  over(a: Series, b: Series): Series {
    const g = this.graph;
    const terms: Node[] = [];
    for (const [j, node] of a.entries()) {
      const known = g.sum(terms.map((term, i) => g.multiply(term, b[j - i] ?? g.zero)));
      terms.push(g.divide(g.subtract(node, known), b[0]));
    }
    return terms;
  }
}
