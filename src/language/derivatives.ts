// Symbolic derivatives. They are nodes of the same graph, so they can be differentiated again, to any order.
import { type Graph, type Node, reachable } from "./graph.ts";
import { Op } from "./operations.ts";

const PIECEWISE_CONSTANT = new Set([Op.Copy, Op.Truncate, Op.Less, Op.LessOrEqual, Op.Equal, Op.Missing]);
/** Operations beside which NaN or ∞ is normal: the branch not taken, or a power of a concentration that is still 0. */
const GUARDED = new Set([Op.Select, Op.Scale, Op.Power]);

const logDensity = (g: Graph, x: Node) =>
  g.subtract(g.product([g.number(-0.5), x, x]), g.number(0.5 * Math.log(2 * Math.PI)));

/** ∂node/∂(its operand k) */
function partial(g: Graph, node: Node, k: number): Node {
  const [a, b] = node.operands;
  switch (node.op) {
    case Op.Add:
      return g.one;
    case Op.Subtract:
      return k ? g.number(-1) : g.one;
    case Op.Negate:
      return g.number(-1);
    case Op.Multiply:
    case Op.Scale:
      return k ? a : b;
    case Op.Divide:
      return k ? g.negate(g.multiply(node, g.divide(g.one, b))) : g.divide(g.one, b);
    case Op.Exp:
      return node;
    case Op.Expm1:
      return g.add(node, g.one);
    case Op.Log:
      return g.divide(g.one, a);
    case Op.Sqrt:
      return g.divide(g.number(0.5), node);
    case Op.Power:
      return k ? g.scale(node, g.apply(Op.Log, a)) : g.multiply(b, g.power(a, g.subtract(b, g.one)));
    case Op.Abs:
      return g.select(g.apply(Op.Less, a, g.zero), g.number(-1), g.one);
    case Op.Sin:
      return g.apply(Op.Cos, a);
    case Op.Cos:
      return g.negate(g.apply(Op.Sin, a));
    case Op.Acos:
      return g.divide(g.number(-1), g.apply(Op.Sqrt, g.subtract(g.one, g.multiply(a, a))));
    case Op.Atan:
      return g.divide(g.one, g.add(g.one, g.multiply(a, a)));
    case Op.NormalCdf:
      return g.apply(Op.Exp, logDensity(g, a));
    case Op.LogNormalCdf:
      return g.apply(Op.Exp, g.subtract(logDensity(g, a), node));
    case Op.Select:
      return k === 0 ? g.zero : k === 1 ? g.select(a, g.one, g.zero) : g.select(a, g.zero, g.one);
    case Op.LogGamma:
      return g.apply(Op.Polygamma, a, g.zero);
    case Op.Polygamma:
      return k ? g.zero : g.apply(Op.Polygamma, a, g.add(b, g.one));
    default:
      return g.zero;
  }
}

/** Forward mode along numbered directions. */
export class Tangents {
  private readonly seeds = new Map<Node, (direction: number) => Node>();
  private readonly sources = new Map<Node, Node | null>();
  private readonly along: Map<Node, Node>[] = [];
  private readonly through = new Map<Node, Node>();

  constructor(private readonly graph: Graph) {}

  /** Declares an input's derivatives, before any that depends on it is taken. Other inputs are constant. */
  seed(input: Node, derivative: (direction: number) => Node): void {
    this.seeds.set(input, derivative);
  }

  /** Declares `input` to be the coordinate of one direction. */
  coordinate(input: Node, own: number): void {
    this.seed(input, (direction) => (direction === own ? this.graph.one : this.graph.zero));
  }

  of(node: Node, direction: number): Node {
    const source = this.sourceOf(node);
    if (!source) return this.graph.zero;
    this.along[direction] ??= new Map();
    let result = this.along[direction].get(node);
    if (!result) {
      if (source !== node) result = this.graph.multiply(this.bySource(node), this.of(source, direction));
      else result = this.seeds.get(node)?.(direction) ?? this.chain(node, (operand) => this.of(operand, direction));
      this.along[direction].set(node, result);
    }
    return result;
  }

  private chain(node: Node, derivative: (operand: Node) => Node): Node {
    const g = this.graph;
    const [condition, yes, no] = node.operands;
    if (node.op === Op.Select) return g.select(condition, derivative(yes), derivative(no));
    let total = g.zero;
    node.operands.forEach((operand, k) => {
      const inner = derivative(operand);
      if (inner === g.zero) return;
      const outer = partial(g, node, k);
      if (!GUARDED.has(node.op)) total = g.add(total, g.multiply(outer, inner));
      else total = g.add(total, k ? g.scale(outer, inner) : g.scale(inner, outer));
    });
    return total;
  }

  /**
   * The one varying node that `node` is a function of: itself if there are several, null if there is none.
   * A long formula in one rate constant is then differentiated once, not once for every direction.
   */
  private sourceOf(node: Node): Node | null {
    let source = this.sources.get(node);
    if (source !== undefined) return source;
    source = this.seeds.has(node) ? node : null;
    if (!PIECEWISE_CONSTANT.has(node.op)) {
      for (const operand of node.operands) {
        const own = this.sourceOf(operand);
        if (own) source = GUARDED.has(node.op) || (source && source !== own) ? node : own;
      }
    }
    this.sources.set(node, source);
    return source;
  }

  private bySource(node: Node): Node {
    const source = this.sourceOf(node);
    if (!source) return this.graph.zero;
    if (source === node) return this.graph.one;
    let result = this.through.get(node);
    if (!result) {
      result = this.chain(node, (operand) => this.bySource(operand));
      this.through.set(node, result);
    }
    return result;
  }
}

/** The nodes among `nodes` (operands first) whose value moves with one of `inputs`. */
export function dependents(nodes: readonly Node[], inputs: Iterable<Node>): Set<Node> {
  const moving = new Set(inputs);
  for (const node of nodes) {
    if (!PIECEWISE_CONSTANT.has(node.op) && node.operands.some((operand) => moving.has(operand))) moving.add(node);
  }
  return moving;
}

/** Reverse mode: Σ weight·∂output/∂input for each input, at a cost that does not grow with their number. */
export function adjoints(g: Graph, weighted: readonly [output: Node, weight: Node][], inputs: readonly Node[]): Node[] {
  const nodes = reachable(weighted.map(([output]) => output));
  const moving = dependents(nodes, inputs);
  const totals = new Map<Node, Node>();
  const add = (node: Node, weight: Node) => totals.set(node, g.add(totals.get(node) ?? g.zero, weight));
  for (const [output, weight] of weighted) add(output, weight);
  for (const node of nodes.reverse()) {
    const weight = totals.get(node);
    if (!weight || !moving.has(node)) continue;
    node.operands.forEach((operand, k) => {
      if (moving.has(operand)) add(operand, g.scale(weight, partial(g, node, k)));
    });
  }
  return inputs.map((input) => totals.get(input) ?? g.zero);
}
