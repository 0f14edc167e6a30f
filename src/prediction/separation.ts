// While the parameters stay the same and the doses' times do not depend on them, each element of a closed form's state
// is a constant times a function of its own rate λ. The state then carries only that function and its two derivatives
// by λ, however many directions there are, and an output's jet is a sum over those with constant coefficients.
import { type Graph, type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { Builder } from "./doses.ts";
import { type JetInput, Jets } from "./jets.ts";
import { EVENT } from "./stages.ts";
import { Terms } from "./terms.ts";

export class Separation {
  /** Each λ as a value without derivatives, and a builder whose directions are those of them that move. */
  readonly rates: Node[];
  readonly builder: Builder;
  /** Each λ less that value: 0, with the derivatives of λ. */
  private readonly offsets: Node[];
  private readonly state = new Set<Node>();
  private readonly graph: Graph;

  constructor(
    private readonly whole: Builder,
    rates: readonly Node[],
  ) {
    const { graph: g, jets, assembler } = whole;
    this.graph = g;
    this.rates = rates.map((rate) => (jets.moves(rate) ? g.apply(Op.Copy, rate) : rate));
    this.offsets = rates.map((rate, m) => (jets.moves(rate) ? g.subtract(rate, this.rates[m]) : g.zero));
    const moving = [...new Set(this.rates.filter((_, m) => this.offsets[m] !== g.zero))];
    this.builder = new Builder(g, new Jets(g, moving, moving.length), assembler);
  }

  /** Taylor's series in the offset, which is exact up to the second derivatives. */
  expanded({ parts }: JetInput, m: number): Node {
    const g = this.graph;
    for (const { node } of parts) this.state.add(node);
    const offset = this.offsets[m];
    const factors = [g.one, offset, g.product([g.number(0.5), offset, offset])];
    return g.sum(parts.map(({ path, node }) => g.multiply(factors[path.length], node)));
  }

  /** The jets of outputs that read the expanded state, with all that is constant gathered into the coefficients. */
  jetsOf(outputs: readonly Node[]): Node[] {
    const g = this.graph;
    const noTime = g.input(EVENT);
    const mayBeUnset = reachable(outputs).filter((node) => node.op === Op.Input && !this.state.has(node));
    const terms = new Terms(g, noTime, noTime, mayBeUnset);
    const jets = terms.sumsOf(outputs).flatMap((sum) => this.whole.jets.of(terms.nodeOf(sum)));
    return g.substitute(jets, new Map(this.offsets.filter((it) => it !== g.zero).map((it) => [it, g.zero])));
  }
}
