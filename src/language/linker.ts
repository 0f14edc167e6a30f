// Joins programs that were assembled apart into one register file. Their intermediate values share a few registers, so
// that even those of a batch stay in the processor's nearest cache.
import { Op } from "./operations.ts";
import type { Image } from "./register-file.ts";
import { codeOf, instructionsOf, type Placed, type Program } from "./schedule.ts";

/** An image within the linker. */
export interface Part {
  numbers: Float64Array;
  /** For each register in use, its place in the joined file, or the register of another part that stands for it. */
  places: (number | [Part, number])[];
}

export class Linker {
  private readonly numbers: number[] = [];
  private readonly programs: Program[] = [];
  private readonly scratch = this.add({ numbers: new Float64Array() });
  private readonly saved = this.add({ numbers: new Float64Array() });

  add({ numbers }: Pick<Image, "numbers">): Part {
    return { numbers, places: [] };
  }

  /** Whatever reads the register `input` is to read `source`. Call it before the first is asked for. */
  connect(part: Part, input: number, source: [Part, number]): void {
    part.places[input] = source;
  }

  placeOf(part: Part, register: number): number {
    part.places[register] ??= this.numbers.push(part.numbers[register] ?? 0) - 1;
    const place = part.places[register];
    return typeof place === "number" ? place : this.placeOf(...place);
  }

  instructions(part: Part, program: Program): Placed[] {
    const all = [...instructionsOf(program)];
    const results = new Set(program.results);
    const lastRead: number[] = [];
    for (const [k, { operands }] of all.entries()) for (const register of operands) lastRead[register] = k;
    const held = new Map<number, number>();
    const free: number[] = [];
    return all.map(({ op, target, operands }, k) => {
      const places = operands.map((register) => held.get(register) ?? this.placeOf(part, register));
      for (const register of operands) {
        const place = lastRead[register] === k ? held.get(register) : undefined;
        if (place !== undefined && held.delete(register)) free.push(place);
      }
      if (results.has(target)) return { op, target: this.placeOf(part, target), operands: places };
      const place = held.get(target) ?? free.pop() ?? this.placeOf(this.scratch, held.size);
      held.set(target, place);
      return { op, target: place, operands: places };
    });
  }

  /** The same instructions, after which the places `results` have their old values wherever `mask` is 0. */
  masked(instructions: Placed[], results: Iterable<number>, mask: number): Placed[] {
    const written = new Set(instructions.map(({ target }) => target));
    const kept = [...new Set(results)].filter((place) => written.has(place));
    const old = kept.map((_, k) => this.placeOf(this.saved, k));
    return [
      ...kept.map((place, k) => ({ op: Op.Copy, target: old[k], operands: [place] })),
      ...instructions,
      ...kept.map((place, k) => ({ op: Op.Select, target: place, operands: [mask, place, old[k]] })),
    ];
  }

  program(...parts: Placed[][]): Program {
    const code = codeOf(parts.flat());
    const program = { code, results: new Int32Array(), index: this.programs.length, words: code.length };
    this.programs.push(program);
    return program;
  }

  /** Call it after the last place is asked for. */
  image(): Image {
    return { programs: this.programs, numbers: new Float64Array(this.numbers) };
  }
}
