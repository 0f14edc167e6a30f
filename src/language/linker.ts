// Joins programs that were assembled apart into one register file.
import { Op } from "./operations.ts";
import type { Image } from "./register-file.ts";
import { codeOf, instructionsOf, type Placed, type Program } from "./schedule.ts";

export class Linker {
  private readonly numbers: number[] = [];
  private readonly programs: Program[] = [];
  private readonly sources = new Map<number, number>();

  /** Makes room for an image's registers, and returns the place of its first. */
  add({ numbers }: Pick<Image, "numbers">): number {
    for (const value of numbers) this.numbers.push(value);
    return this.numbers.length - numbers.length;
  }

  /** Whatever reads the place `input` is to read `source`. Call it before either is asked for. */
  connect(input: number, source: number): void {
    this.sources.set(input, source);
  }

  placeOf(place: number): number {
    const source = this.sources.get(place);
    return source === undefined ? place : this.placeOf(source);
  }

  /** Of a program whose image was added at `first`. */
  instructions(program: Program, first: number): Placed[] {
    return Array.from(instructionsOf(program), ({ op, target, operands }) => ({
      op,
      target: first + target,
      operands: operands.map((register) => this.placeOf(first + register)),
    }));
  }

  /** The same instructions, after which the `results` have their old values wherever `mask` is 0. */
  masked(instructions: Placed[], results: readonly number[], mask: number): Placed[] {
    const written = new Set(instructions.map(({ target }) => target));
    const kept = [...new Set(results)].filter((place) => written.has(place));
    const old = this.add({ numbers: new Float64Array(kept.length) });
    return [
      ...kept.map((place, k) => ({ op: Op.Copy, target: old + k, operands: [place] })),
      ...instructions,
      ...kept.map((place, k) => ({ op: Op.Select, target: place, operands: [mask, place, old + k] })),
    ];
  }

  program(...parts: Placed[][]): Program {
    const code = codeOf(parts.flat());
    const program = { code, results: new Int32Array(), index: this.programs.length, words: code.length };
    this.programs.push(program);
    return program;
  }

  /** Call it after the last program is made. */
  image(): Image {
    return { programs: this.programs, numbers: new Float64Array(this.numbers) };
  }
}
