// Graphs to flat instruction lists over a file of registers.
import { range } from "../numerics/statistics.ts";
import { type Node, reachable } from "./graph.ts";
import { Op } from "./operations.ts";
import type { Image } from "./register-file.ts";
import { codeOf, type Instruction, type Program, schedule } from "./schedule.ts";

/** Writes `value` into the register of the input `target`, for the programs that run later. */
export type Update = [target: Node, value: Node];

/** Inputs that are not wanted below a level. Each program then has a shorter form for each level below the `top`. */
export interface Levels {
  top: number;
  of(target: Node): number;
}

interface Terms {
  products: [added: Node[], subtracted: Node[]];
  others: [added: Node[], subtracted: Node[]];
}

const isSum = (node: Node) => node.op === Op.Add || node.op === Op.Subtract;
const count = (counts: Map<Node, number>, node: Node) => counts.set(node, (counts.get(node) ?? 0) + 1);

/** Flattens each sum over the sums and products that nothing else uses. Those are left out of `nodes`. */
function fuse(nodes: Node[], isPrivate: (node: Node) => boolean): Map<Node, Terms | undefined> {
  const absorbed = new Set<Node>();
  const collect = (node: Node, sign: number, terms: Terms): Terms => {
    node.operands.forEach((operand, k) => {
      const own = node.op === Op.Subtract && k === 1 ? 1 - sign : sign;
      if (!isPrivate(operand) || !(isSum(operand) || operand.op === Op.Multiply)) terms.others[own].push(operand);
      else {
        absorbed.add(operand);
        if (isSum(operand)) collect(operand, own, terms);
        else terms.products[own].push(...operand.operands);
      }
    });
    return terms;
  };
  const kept: [Node, Terms | undefined][] = [];
  for (const node of nodes.toReversed()) {
    if (!absorbed.has(node))
      kept.push([node, isSum(node) ? collect(node, 0, { products: [[], []], others: [[], []] }) : undefined]);
  }
  return new Map(kept.reverse());
}

/** Derivatives are mostly sums of products, which are taken two at a time. `total` holds the sum so far. */
function stepsOf(total: Node, { products: [added, subtracted], others }: Terms): [Op, Node[]][] {
  const steps: [Op, Node[]][] = [];
  const first = others[0].pop();
  if (!first) {
    if (added.length > 2) steps.push([Op.TwoProducts, added.splice(0, 4)]);
    else if (subtracted.length) steps.push([Op.DifferenceOfProducts, [...added.splice(0), ...subtracted.splice(0, 2)]]);
    else steps.push([Op.Multiply, added.splice(0)]);
  }
  const sumSoFar = () => (first && steps.length === 0 ? first : total);
  [added, subtracted].forEach((factors, sign) => {
    while (factors.length) {
      const op = factors.length > 2 ? Op.AddTwoProducts : Op.AddProduct;
      steps.push([op + sign, [sumSoFar(), ...factors.splice(0, 4)]]);
    }
    for (const other of others[sign]) steps.push([Op.Add + sign, [sumSoFar(), other]]);
  });
  return steps;
}

/** Lays out one register file, and assembles the programs that share it. */
export class Assembler {
  private readonly programs: Program[] = [];
  private readonly registers = new Map<Node, number>();
  private size = 0;
  private readonly deferred = new Set<Node>();
  /** The lowest level at which each of those is read. */
  private readonly wantedFrom = new Map<Node, number>();
  private readonly filled: [first: number, numbers: Float64Array][] = [];

  constructor(private readonly levels?: Levels) {}

  register(node: Node): number {
    let index = this.registers.get(node);
    if (index === undefined) {
      index = this.size++;
      this.registers.set(node, index);
    }
    return index;
  }

  /** Gives fresh nodes consecutive registers, and returns the first. */
  block(nodes: readonly Node[]): number {
    const first = this.size;
    for (const node of nodes) this.register(node);
    return first;
  }

  /** Sets aside consecutive registers that no program reads, and returns the first. They may start with `numbers`. */
  reserve(count: number, numbers?: Float64Array): number {
    if (numbers) this.filled.push([this.size, numbers]);
    this.size += count;
    return this.size - count;
  }

  addresses(nodes: readonly Node[]): Int32Array {
    return new Int32Array(nodes.map((node) => this.register(node)));
  }

  /** Call it after the last program is assembled. */
  image(): Image {
    const numbers = new Float64Array(this.size);
    for (const [node, index] of this.registers) if (node.op === Op.Number) numbers[index] = node.value;
    for (const [first, own] of this.filled) numbers.set(own, first);
    return { programs: this.programs, numbers };
  }

  /** What the programs assembled so far expect from earlier stages. */
  takeDeferred(): Node[] {
    const nodes = [...this.deferred];
    this.deferred.clear();
    return nodes;
  }

  /**
   * Computes `outputs` and makes `updates`, leaving all that belongs before `stage` to `takeDeferred`. The value of an
   * update may read the old values of its own target and of those before it in the list, but of none after it.
   */
  program(stage: number, outputs: readonly Node[], updates: readonly Update[] = []): Program {
    const given = (node: Node) => node.stage < stage || node.operands.length === 0;
    const roots = [...outputs, ...updates.map(([, value]) => value)];
    const nodes = reachable(roots, given);
    const computed = nodes.filter((node) => !given(node));
    for (const node of nodes) if (given(node)) this.deferred.add(node);
    const uses = new Map<Node, number>();
    const summed = new Map<Node, number>();
    for (const node of roots) count(uses, node);
    for (const node of computed)
      for (const operand of node.operands) {
        count(uses, operand);
        if (isSum(node) && operand.op === Op.Multiply) count(summed, operand);
      }
    const isPrivate = (node: Node) => !given(node) && uses.get(node) === 1;
    // A product that stands in two sums is quicker made twice than stored.
    const isFused = (node: Node) =>
      isPrivate(node) || (!given(node) && node.op === Op.Multiply && uses.get(node) === 2 && summed.get(node) === 2);

    const instructions: Instruction[] = [];
    const writers = new Map<Node, Instruction>();
    const readers = new Map<Node, Instruction[]>(updates.map(([target]) => [target, []]));
    const emit = (op: Op, target: Node, operands: readonly Node[]) => {
      // The rare operations share one instruction of two operands.
      const all = op >= Op.Power && operands.length === 1 ? [operands[0], operands[0]] : operands;
      const instruction: Instruction = { op, target: this.register(target), operands: [], after: [] };
      for (const operand of all) {
        const writer = writers.get(operand);
        if (writer) instruction.after.push(writer);
        instruction.operands.push(this.register(operand));
        readers.get(operand)?.push(instruction);
      }
      instructions.push(instruction);
      return instruction;
    };
    for (const [node, terms] of fuse(computed, isFused)) {
      const steps = terms ? stepsOf(node, terms) : [[node.op, node.operands] as const];
      for (const [op, operands] of steps) writers.set(node, emit(op, node, operands));
    }
    const writes = updates.map(
      ([target, value]) => (isPrivate(value) && writers.get(value)) || emit(Op.Copy, target, [value]),
    );
    updates.forEach(([target], k) => {
      writes[k].target = this.register(target);
      writes[k].after.push(...(readers.get(target) ?? []).filter((reader) => reader !== writes[k]));
    });
    const results = this.addresses([...outputs, ...updates.map(([target]) => target)]);
    const ordered = schedule(instructions);
    const program = this.add(ordered, results);
    if (!this.levels) return program;
    const wanted = this.levelsOf(nodes, given, outputs, updates, this.levels);
    const from = new Map(computed.map((node) => [this.registers.get(node), wanted.get(node)]));
    for (const [target] of updates) from.set(this.register(target), this.levels.of(target));
    const levels = ordered.map(({ target }) => from.get(target) ?? 0);
    const upTo = (level: number) => ordered.filter((_, k) => levels[k] <= level);
    return { ...program, partial: range(this.levels.top).map((level) => this.add(upTo(level), results)) };
  }

  private add(instructions: readonly Instruction[], results: Int32Array): Program {
    const code = codeOf(instructions);
    const program = { code, results, index: this.programs.length, words: code.length };
    this.programs.push(program);
    return program;
  }

  /** The lowest level at which each of a program's `nodes` is wanted. */
  private levelsOf(
    nodes: Node[],
    given: (node: Node) => boolean,
    outputs: readonly Node[],
    updates: readonly Update[],
    { of, top }: Levels,
  ): Map<Node, number> {
    const wanted = new Map<Node, number>();
    const want = (node: Node, level: number, among = wanted) =>
      among.set(node, Math.min(among.get(node) ?? top, level));
    for (const node of outputs) want(node, this.wantedFrom.get(node) ?? 0);
    for (const [target, value] of updates) want(value, of(target));
    for (const node of nodes.toReversed()) {
      const level = wanted.get(node) ?? 0;
      if (given(node)) want(node, level, this.wantedFrom);
      else for (const operand of node.operands) want(operand, level);
    }
    return wanted;
  }
}
