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

/** A run is its operation, the position of the next run, and each instruction's target and operands. */
export type Program = Int32Array;

export function schedule(instructions: readonly Instruction[]): Program {
  const states = new Map(instructions.map((it) => [it, { waiting: it.after.length, next: [] as Instruction[] }]));
  const ready: Instruction[][] = Array.from({ length: Op.Input }, () => []);
  for (const instruction of instructions) {
    for (const earlier of instruction.after) states.get(earlier)?.next.push(instruction);
    if (instruction.after.length === 0) ready[instruction.op].push(instruction);
  }
  const code: number[] = [];
  for (let left = instructions.length; left > 0; ) {
    const run = ready.reduce((longest, own) => (own.length > longest.length ? own : longest));
    if (run.length === 0) throw new Error("The instructions wait for each other");
    const header = code.push(run[0].op, 0) - 1;
    for (const instruction of run) {
      code.push(instruction.target, ...instruction.operands);
      for (const later of states.get(instruction)?.next ?? []) {
        const state = states.get(later);
        if (state && --state.waiting === 0) ready[later.op].push(later);
      }
    }
    left -= run.length;
    run.length = 0;
    code[header] = code.length;
  }
  return new Int32Array(code);
}
