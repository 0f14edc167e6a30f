// Graphs to flat instruction lists. An instruction is its operation, its target register and its operands' registers.
import { type Node, reachable } from "./graph.ts";
import { Op } from "./operations.ts";

export type Program = Int32Array;

/** Writes `value` into the register of the input `target`, for the programs that run later. */
export type Update = [target: Node, value: Node];

interface Terms {
  products: [added: number[][], subtracted: number[][]];
  others: [added: number[], subtracted: number[]];
}

const isSum = (node: Node) => node.op === Op.Add || node.op === Op.Subtract;

/** Lays out one register file, and assembles the programs that share it. */
export class Assembler {
  private readonly registers = new Map<Node, number>();
  private readonly deferred = new Set<Node>();

  register(node: Node): number {
    let index = this.registers.get(node);
    if (index === undefined) {
      index = this.registers.size;
      this.registers.set(node, index);
    }
    return index;
  }

  /** Gives fresh nodes consecutive registers, and returns the first. */
  block(nodes: readonly Node[]): number {
    const first = this.registers.size;
    for (const node of nodes) this.register(node);
    return first;
  }

  addresses(nodes: readonly Node[]): Int32Array {
    return new Int32Array(nodes.map((node) => this.register(node)));
  }

  /** A register file with the numbers in place. Call it after the last program is assembled. */
  registerFile(): Float64Array {
    const file = new Float64Array(this.registers.size);
    for (const [node, index] of this.registers) if (node.op === Op.Number) file[index] = node.value;
    return file;
  }

  /** What the programs assembled so far expect from earlier stages. */
  takeDeferred(): Node[] {
    const nodes = [...this.deferred];
    this.deferred.clear();
    return nodes;
  }

  /** Computes `outputs` and makes `updates`, leaving all that belongs before `stage` to `takeDeferred`. */
  program(stage: number, outputs: readonly Node[], updates: readonly Update[] = []): Program {
    const given = (node: Node) => node.stage < stage || node.operands.length === 0;
    const roots = [...outputs, ...updates.map(([, value]) => value)];
    const nodes = reachable(roots, given);
    const uses = new Map<Node, number>(roots.map((root) => [root, 2]));
    for (const node of nodes) {
      if (given(node)) this.deferred.add(node);
      else for (const operand of node.operands) uses.set(operand, (uses.get(operand) ?? 0) + 1);
    }
    const fused = new Set<Node>();
    const sums = new Map<Node, Terms>();
    const collect = (node: Node, sign: number, terms: Terms): void => {
      node.operands.forEach((operand, k) => {
        const own = node.op === Op.Subtract && k === 1 ? 1 - sign : sign;
        if (given(operand) || uses.get(operand) !== 1 || !(isSum(operand) || operand.op === Op.Multiply)) {
          terms.others[own].push(this.register(operand));
          return;
        }
        fused.add(operand);
        if (isSum(operand)) collect(operand, own, terms);
        else terms.products[own].push(operand.operands.map((factor) => this.register(factor)));
      });
    };
    for (const node of nodes.toReversed()) {
      if (given(node) || fused.has(node) || !isSum(node)) continue;
      const terms: Terms = { products: [[], []], others: [[], []] };
      collect(node, 0, terms);
      sums.set(node, terms);
    }

    const code: number[] = [];
    for (const node of nodes) {
      if (given(node) || fused.has(node)) continue;
      const terms = sums.get(node);
      if (terms) emitSum(code, this.register(node), terms);
      else emit(code, node.op, this.register(node), this.addresses(node.operands));
    }
    for (const [target, value] of updates) {
      if (target !== value) code.push(Op.Copy, this.register(target), this.register(value));
    }
    return new Int32Array(code);
  }
}

function emit(code: number[], op: Op, target: number, operands: Int32Array): void {
  code.push(op, target, ...operands);
  // The rare operations share one instruction of two operands.
  if (op >= Op.Power && operands.length === 1) code.push(operands[0]);
}

/** Derivatives are mostly sums of products; taking two products at a time saves three dispatches in four. */
function emitSum(code: number[], target: number, { products, others }: Terms): void {
  let total = others[0].pop();
  if (total === undefined) {
    const first = products[0].splice(0, 2).flat();
    code.push(first.length === 4 ? Op.TwoProducts : Op.Multiply, target, ...first);
    total = target;
  }
  for (const sign of [0, 1]) {
    for (let k = 0; k < products[sign].length; k += 2) {
      const factors = products[sign].slice(k, k + 2).flat();
      code.push((factors.length === 4 ? Op.AddTwoProducts : Op.AddProduct) + sign, target, total, ...factors);
      total = target;
    }
    for (const other of others[sign]) {
      code.push(sign ? Op.Subtract : Op.Add, target, total, other);
      total = target;
    }
  }
}
