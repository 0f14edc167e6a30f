// Orders instructions into runs of one operation. The interpreter then dispatches once per run, and the instructions
// of a run, being mostly independent, overlap in the processor.
import { Op } from "./operations.ts";

export interface Instruction {
  op: Op;
  target: number;
  operands: number[];
  /** The instructions that must run before this one. */
  after: Instruction[];
}

export interface Program {
  /** A run is its operation, the position of the next run, and each instruction's target and operands. */
  code: Int32Array;
  /** The registers that it writes for others to read. */
  results: Int32Array;
  /** Its place among the programs of its register file, and the length of its code. */
  index: number;
  words: number;
  /** What is left of it at each level below the top; see `Levels`. */
  partial?: Program[];
}

const OPERANDS: Partial<Record<Op, number>> = {
  ...Object.fromEntries([Op.Negate, Op.Exp, Op.Expm1, Op.Log, Op.Sqrt, Op.Copy].map((op) => [op, 1])),
  ...{ [Op.Select]: 3, [Op.AddProduct]: 3, [Op.SubtractProduct]: 3 },
  ...{ [Op.TwoProducts]: 4, [Op.DifferenceOfProducts]: 4, [Op.AddTwoProducts]: 5, [Op.SubtractTwoProducts]: 5 },
};

export const operandsOf = (op: Op): number => OPERANDS[op] ?? 2;

export type Placed = Omit<Instruction, "after">;

export function* instructionsOf({ code }: Program): Generator<Placed> {
  for (let at = 0; at < code.length; ) {
    const op: Op = code[at];
    const end = code[at + 1];
    const size = 1 + operandsOf(op);
    for (at += 2; at < end; at += size) yield { op, target: code[at], operands: [...code.subarray(at + 1, at + size)] };
  }
}

/** The code of instructions that are in their order already. */
export function codeOf(instructions: readonly Placed[]): Int32Array {
  const code: number[] = [];
  let header = 0;
  for (const { op, target, operands } of instructions) {
    if (op !== code[header]) header = code.push(op, 0) - 2;
    code[header + 1] = code.push(target, ...operands);
  }
  return new Int32Array(code);
}

export function schedule(instructions: readonly Instruction[]): Instruction[] {
  const states = new Map(instructions.map((it) => [it, { waiting: it.after.length, next: [] as Instruction[] }]));
  const ready: Instruction[][] = Array.from({ length: Op.Input }, () => []);
  for (const instruction of instructions) {
    for (const earlier of instruction.after) states.get(earlier)?.next.push(instruction);
    if (instruction.after.length === 0) ready[instruction.op].push(instruction);
  }
  const ordered: Instruction[] = [];
  while (ordered.length < instructions.length) {
    const run = ready.reduce((longest, own) => (own.length > longest.length ? own : longest));
    if (run.length === 0) throw new Error("The instructions wait for each other");
    for (const instruction of run) {
      ordered.push(instruction);
      for (const later of states.get(instruction)?.next ?? []) {
        const state = states.get(later);
        if (state && --state.waiting === 0) ready[later.op].push(later);
      }
    }
    run.length = 0;
  }
  return ordered;
}
