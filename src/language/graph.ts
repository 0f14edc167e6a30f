import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { apply, Op } from "./operations.ts";

export interface Node {
  /** Order of creation: operands come first. */
  readonly id: number;
  readonly op: Op;
  readonly operands: readonly Node[];
  /** Of a number. */
  readonly value: number;
  /** The latest stage among its inputs. A node needs computing only when that stage's inputs change. */
  readonly stage: number;
  readonly depth: number;
}

const NONE: readonly Node[] = [];

/** Expressions as a graph in which equal terms are one node, simplified as they are built. */
export class Graph {
  /** The number of its nodes. */
  size = 0;
  private limit: number = LIMITS.operations;
  private readonly numbers = new Map<number, Node>();
  private readonly known = new Map<number | string, Node>();
  readonly zero = this.number(0);
  readonly one = this.number(1);

  number(value: number): Node {
    let node = this.numbers.get(value);
    if (!node) {
      node = this.create(Op.Number, NONE, value, 0);
      this.numbers.set(value, node);
    }
    return node;
  }

  input(stage: number): Node {
    return this.create(Op.Input, NONE, Number.NaN, stage);
  }

  add(a: Node, b: Node): Node {
    if (a === this.zero) return b;
    if (b === this.zero) return a;
    if (b.op === Op.Negate) return this.subtract(a, b.operands[0]);
    if (a.op === Op.Negate) return this.subtract(b, a.operands[0]);
    return a.id < b.id ? this.intern(Op.Add, a, b) : this.intern(Op.Add, b, a);
  }

  subtract(a: Node, b: Node): Node {
    if (b === this.zero) return a;
    if (a === this.zero) return this.negate(b);
    if (b.op === Op.Negate) return this.add(a, b.operands[0]);
    return this.intern(Op.Subtract, a, b);
  }

  multiply(a: Node, b: Node): Node {
    if (a === this.zero || b === this.zero) return this.zero;
    if (a === this.one) return b;
    if (b === this.one) return a;
    if (a.value === -1) return this.negate(b);
    if (b.value === -1) return this.negate(a);
    // Signs move outwards, where a sum absorbs them, unless they can be computed at an earlier stage.
    if (a.op === Op.Negate && a.stage >= b.stage) return this.negate(this.multiply(a.operands[0], b));
    if (b.op === Op.Negate && b.stage >= a.stage) return this.negate(this.multiply(a, b.operands[0]));
    // Error models take a root only for the likelihood to square it.
    if (a === b && a.op === Op.Sqrt) return a.operands[0];
    return a.id < b.id ? this.intern(Op.Multiply, a, b) : this.intern(Op.Multiply, b, a);
  }

  divide(a: Node, b: Node): Node {
    return a === this.zero || b === this.one ? a : this.intern(Op.Divide, a, b);
  }

  negate(a: Node): Node {
    return a.op === Op.Negate ? a.operands[0] : this.intern(Op.Negate, a);
  }

  power(a: Node, b: Node): Node {
    if (b === this.one) return a;
    if (b.value === 2) return this.multiply(a, a);
    if (b.value === 0.5) return this.intern(Op.Sqrt, a);
    return this.intern(Op.Power, a, b);
  }

  scale(a: Node, b: Node): Node {
    return a.op === Op.Number || b.op === Op.Number ? this.multiply(a, b) : this.intern(Op.Scale, a, b);
  }

  select(condition: Node, yes: Node, no: Node): Node {
    if (yes === no) return yes;
    if (condition.op === Op.Number && !Number.isNaN(condition.value)) return condition.value ? yes : no;
    return this.remember(`${condition.id} ${yes.id} ${no.id}`, Op.Select, [condition, yes, no]);
  }

  sum(terms: readonly Node[]): Node {
    return terms.reduce((total, term) => this.add(total, term), this.zero);
  }

  product(factors: readonly Node[]): Node {
    return factors.reduce((total, factor) => this.multiply(total, factor), this.one);
  }

  /** Σ aₖbₖ over the length of `a`. */
  dot(a: readonly Node[], b: readonly Node[]): Node {
    return this.sum(a.map((node, k) => this.multiply(node, b[k])));
  }

  apply(op: Op, ...[a, b, c]: readonly Node[]): Node {
    switch (op) {
      case Op.Add:
        return this.add(a, b);
      case Op.Subtract:
        return this.subtract(a, b);
      case Op.Multiply:
        return this.multiply(a, b);
      case Op.Divide:
        return this.divide(a, b);
      case Op.Negate:
        return this.negate(a);
      case Op.Power:
        return this.power(a, b);
      case Op.Scale:
        return this.scale(a, b);
      case Op.Select:
        return this.select(a, b, c);
      default:
        return this.intern(op, a, b);
    }
  }

  /** The same expressions with some nodes replaced. */
  substitute(roots: readonly Node[], replacements: ReadonlyMap<Node, Node>): Node[] {
    const images = new Map(replacements);
    const image = (node: Node) => images.get(node) ?? node;
    for (const node of reachable(roots)) {
      if (node.operands.some((it) => images.has(it)))
        images.set(node, this.apply(node.op, ...node.operands.map(image)));
    }
    return roots.map(image);
  }

  /** For what can be done without: undefined if `build` would take the graph past this size. */
  within<Result>(size: number, build: () => Result): Result | undefined {
    this.limit = size;
    try {
      return build();
    } catch (error) {
      if (error instanceof InputError && this.size >= size) return undefined;
      throw error;
    } finally {
      this.limit = LIMITS.operations;
    }
  }

  private intern(op: Op, a: Node, b?: Node): Node {
    if (a.op === Op.Number && (b ?? a).op === Op.Number) return this.number(apply(op, a.value, (b ?? a).value));
    return this.remember(((b ?? a).id * LIMITS.operations + a.id) * Op.Input + op, op, b ? [a, b] : [a]);
  }

  private remember(key: number | string, op: Op, operands: Node[]): Node {
    let node = this.known.get(key);
    if (!node) {
      node = this.create(op, operands, Number.NaN, 0);
      this.known.set(key, node);
    }
    return node;
  }

  private create(op: Op, operands: readonly Node[], value: number, ownStage: number): Node {
    if (this.size >= this.limit) {
      const reason = `The model and its derivatives need more than ${LIMITS.operations} operations`;
      throw new InputError("limit-exceeded", reason);
    }
    let stage = ownStage;
    let depth = 0;
    for (const operand of operands) {
      stage = Math.max(stage, operand.stage);
      depth = Math.max(depth, operand.depth + 1);
    }
    return { id: this.size++, op, operands, value, stage, depth };
  }
}

/** The roots and all that they are computed from, operands first. The search does not enter nodes that are `given`. */
export function reachable(roots: readonly Node[], given?: (node: Node) => boolean): Node[] {
  const found = new Set(roots);
  for (const node of found) if (!given?.(node)) for (const operand of node.operands) found.add(operand);
  return [...found].sort((a, b) => a.id - b.id);
}
