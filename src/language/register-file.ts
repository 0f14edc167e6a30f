// Where programs run. All register files share one WebAssembly memory, since a runtime has room for only about a
// hundred of those. When it is full it is cleared, and each file comes back at its next use.
import { NODES } from "../numerics/ode/explicit.ts";
import { HOST } from "./formulas.ts";
import { BATCH, STOP } from "./interpreter-code.ts";
import interpreter from "./interpreter-module.ts";
import type { Program } from "./schedule.ts";
import { PAGE } from "./wasm.ts";

/** The programs that share a register file, and its first values. */
export interface Image {
  programs: readonly Program[];
  numbers: Float64Array;
}

/** The first registers of the parts of `Equations`. */
type Places = Record<"state" | "slope" | "stages" | "time", number>;
type Routine = (...numbers: number[]) => void;
type Run = (address: number) => void;
/** Gives each program as machine code, which takes the address of the registers. */
export type Compile = (image: Image, host: WebAssembly.ModuleImports) => Run[];

const LEAST_PAGES = 64;
/** A fit uses its two kernels and its setup in turn, so the memory holds at least so many of its largest file. */
const IN_TURN = 3;
/** A batch takes about as long as so many single runs. */
const BATCH_WORK = 3;
/** After about this many uses, machine code has saved as much time as it takes to make. */
const WORTH_COMPILING = 1000;

class Machine {
  readonly host: WebAssembly.ModuleImports;
  readonly words: Int32Array;
  readonly run: Run;
  readonly runBatch: Run;
  readonly enterStage: Routine;
  readonly runStages: Routine;
  readonly runBlocks: Routine;

  constructor(readonly pages: number) {
    // Growing would detach the buffer, after which V8 checks every access to any typed array.
    const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    this.host = { ...HOST, memory };
    this.words = new Int32Array(memory.buffer);
    const { exports } = new WebAssembly.Instance(interpreter, { host: this.host });
    this.run = exports.run as Run;
    this.runBatch = exports.runBatch as Run;
    this.enterStage = exports.enterStage as Routine;
    this.runStages = exports.runStages as Routine;
    this.runBlocks = exports.runBlocks as Routine;
  }
}

/** The memory between two clearings. */
let era = { machine: new Machine(LEAST_PAGES), used: 0, largest: 0 };
let compiler: { compile: Compile; uses: number } | undefined;

/** Whether it can compile is a property of the platform, which says so once. No result depends on it. */
export function useCompiler(compile: Compile | undefined, uses = WORTH_COMPILING): void {
  compiler = compile && { compile, uses };
}

function allocate(bytes: number): number {
  const { machine, used } = era;
  era.largest = Math.max(era.largest, bytes);
  const pages = Math.max(LEAST_PAGES, Math.ceil((IN_TURN * era.largest) / PAGE));
  if (pages > machine.pages || used + bytes > machine.pages * PAGE) {
    const suits = pages <= machine.pages && machine.pages <= 2 * pages;
    era = { machine: suits ? machine : new Machine(pages), used: 0, largest: bytes };
  }
  era.used += bytes;
  return era.used - bytes;
}

export class RegisterFile {
  /** Valid from `claim` until another file is claimed. */
  registers: Float64Array;
  /** From 0 on, programs leave out what is wanted only at higher levels. */
  level = -1;
  private era?: typeof era;
  private machine = era.machine;
  /** Of the registers, and of each program's code. */
  private address = 0;
  private readonly entries: number[] = [];
  private native?: Run[];
  private uses = 0;

  /** With `width` a `BATCH`, each register holds that many values in a row, and only `runBatch` serves. */
  constructor(
    readonly image: Image,
    private readonly width: 1 | typeof BATCH = 1,
  ) {
    this.registers = image.numbers;
  }

  /** Call before each use. If it returns other registers than last time, they hold nothing but the image's numbers. */
  claim(): Float64Array {
    if (this.era !== era) this.load();
    return this.registers;
  }

  /** Like `claim`, for a file that may be used often enough to be compiled. */
  claimOften(): Float64Array {
    const registers = this.claim();
    if (compiler && !this.native && ++this.uses >= compiler.uses)
      this.native = compiler.compile(this.image, era.machine.host);
    return registers;
  }

  get isCompiled(): boolean {
    return this.native !== undefined;
  }

  /** Returns the work done, in instruction words. */
  run(program: Program): number {
    const { index, words } = this.atLevel(program);
    if (words === 0) return 0;
    if (this.native) this.native[index](this.address);
    else this.machine.run(this.entries[index]);
    return words;
  }

  runBatch({ index, words }: Program): number {
    this.machine.runBatch(this.entries[index]);
    return BATCH_WORK * words;
  }

  /** Sets the first `size` elements of the state for a stage of the explicit method. `row` is the length of the whole state. */
  enterStage(stage: number, at: Places, row: number, size: number, h: number): void {
    const { address } = this;
    this.machine.enterStage(
      stage,
      address + 8 * at.state,
      address + 8 * at.slope,
      address + 8 * at.stages,
      8 * row,
      8 * size,
      h,
    );
  }

  /** Enters each stage in turn and interprets its slopes, in one call. Returns the work done. */
  runStages(slopes: Program, at: Places, row: number, size: number, time: number, h: number): number {
    const { index, words } = this.atLevel(slopes);
    const { address } = this;
    this.machine.runStages(
      address + 8 * at.state,
      address + 8 * at.slope,
      address + 8 * at.stages,
      8 * row,
      8 * size,
      h,
      this.entries[index],
      address + 8 * at.time,
      time,
    );
    return NODES.length * words;
  }

  /** Runs a program of `BlockOp` in the workspace that starts at this register. */
  runBlocks(workspace: number, entry: number): void {
    this.machine.runBlocks(this.address + 8 * workspace, entry);
  }

  private atLevel(program: Program): Program {
    return this.level < 0 ? program : (program.partial?.[this.level] ?? program);
  }

  /** Copies the numbers, and the code with addresses in place of positions and registers. */
  private load(): void {
    const { programs, numbers } = this.image;
    const { width } = this;
    const size = programs.reduce((sum, { words }) => sum + words + 2, 2 * width * numbers.length);
    const address = allocate(8 * BATCH * Math.ceil(size / (2 * BATCH)));
    const { words } = era.machine;
    if (this.machine !== era.machine) this.native = undefined;
    this.era = era;
    this.machine = era.machine;
    this.address = address;
    this.registers = new Float64Array(words.buffer, address, width * numbers.length);
    if (width === 1) this.registers.set(numbers);
    else for (let k = 0; k < this.registers.length; k++) this.registers[k] = numbers[Math.floor(k / width)];
    let first = address / 4 + 2 * this.registers.length;
    for (const { code, index } of programs) {
      for (let at = 0; at < code.length; ) {
        const end = code[at + 1];
        words[first + at] = code[at];
        words[first + at + 1] = 4 * (first + end);
        for (at += 2; at < end; at++) words[first + at] = address + 8 * width * code[at];
      }
      words[first + code.length] = STOP;
      this.entries[index] = 4 * first;
      first += code.length + 2;
    }
  }
}
