// A model's setup, its kernel and the formulas of FOCE, joined in one register file that holds a batch of subjects.
import type { View } from "../../data/dataset.ts";
import { cached } from "../../data/table.ts";
import { BATCH } from "../../language/interpreter-code.ts";
import { Linker, type Part } from "../../language/linker.ts";
import { RegisterFile } from "../../language/register-file.ts";
import type { Program } from "../../language/schedule.ts";
import { range } from "../../numerics/statistics.ts";
import { type Format, formatOf } from "../../prediction/tape.ts";
import type { Compiled } from "../likelihood/compiled.ts";
import { type Formulas, formulasOf } from "./formulas.ts";

/** Where registers begin among the file's numbers. */
export type Rows = Int32Array;

export interface BatchPrograms {
  /** Shared by every user, so nothing may be kept in it from one pass to the next. */
  file: RegisterFile;
  format: Format;
  rows: Record<keyof Formulas["registers"] | "parameters" | "given" | "scores", Rows>;
  columns: { view: View; row: number }[];
  /** For each step that a tape may hold: its program, and where its values go. */
  steps: { program: Program; rows: Rows }[];
  /** The setup's three. The last takes the weights that `finish` has left. */
  population: Program;
  subject: Program;
  score: Program;
  /** Either sets z: from `givenEta`, or from `givenExpansion` and the earlier z. */
  moveTo: Program;
  predict: Program;
  /** Before and after the tape. The second gives the value, Newton's step and its decrement. */
  begin: Program;
  step: Program;
  /** Gives all that an evaluation keeps. */
  finish: Program;
  /** After `inform`, each of `roots` gives scores. Their squares sum to half the expected Hessian. */
  inform: Program;
  roots: Program[];
}

/** The formulas grow with the cube of the η and the sixth power of a block of Ω. Past these sizes, loops are quicker. */
export const MOST = { etas: 6, directions: 12, registers: 30_000 };

const known = new WeakMap<Compiled, BatchPrograms | undefined>();

/** Undefined unless the objective is FOCE-I's, of independent normal observations, and the kernel suits a tape. */
export const batchProgramsOf = (compiled: Compiled): BatchPrograms | undefined =>
  cached(known, compiled, () => link(compiled));

function link({ setup, full: kernel, starts, directions, ...kind }: Compiled): BatchPrograms | undefined {
  if (kind.atZero !== "nothing" || kind.isLaplace || kind.hasLikelihood || kind.loadings) return undefined;
  const q = starts.length;
  const size = setup.image.numbers.length + kernel.file.image.numbers.length;
  const format = q > 0 && q <= MOST.etas && directions <= MOST.directions && size <= MOST.registers && formatOf(kernel);
  if (!format) return undefined;
  const formulas = formulasOf({ starts: [...starts], directions, zeros: kernel.zeros });
  const { programs, registers } = formulas;

  const linker = new Linker();
  const [inKernel, inSetup, inFormulas] = [kernel.file.image, setup.image, formulas.image].map((it) => linker.add(it));
  const mask = linker.placeOf(linker.add({ numbers: new Float64Array(1) }), 0);
  const feed = (inputs: Int32Array, part: Part, sources: Int32Array) => {
    for (const [k, input] of inputs.entries())
      if (input !== formulas.zero) linker.connect(inFormulas, input, [part, sources[k]]);
  };
  for (const k of range(kernel.givenCount)) linker.connect(inKernel, kernel.given + k, [inSetup, setup.outputs[k]]);
  for (const [a, eta] of registers.etas.entries()) linker.connect(inKernel, kernel.etas + a, [inFormulas, eta]);
  for (const [k, weight] of registers.weights.entries())
    linker.connect(inSetup, setup.weights + k, [inFormulas, weight]);
  feed(registers.constants, inSetup, setup.outputs);
  feed(registers.distribution, inSetup, setup.outputs.subarray(kernel.givenCount));
  feed(registers.jets, inKernel, kernel.outputs);

  const placesOf = (part: Part, own: Iterable<number>) => Array.from(own, (register) => linker.placeOf(part, register));
  const rowsOf = (places: number[]) => Int32Array.from(places, (place) => BATCH * place);
  const ofSetup = (program: Program) => linker.instructions(inSetup, program);
  const own = (...parts: Program[]) => parts.flatMap((program) => linker.instructions(inFormulas, program));
  const steps = kernel.file.image.programs.flatMap((program) => {
    const observes = program === kernel.observe;
    const reads = [
      ...placesOf(inKernel, format.reads[program.index] ?? []),
      ...placesOf(inFormulas, observes ? registers.dv : []),
    ];
    const all = [...linker.instructions(inKernel, program), ...(observes ? own(programs.add) : [])];
    const results = observes ? placesOf(inFormulas, programs.add.results) : placesOf(inKernel, program.results);
    return [
      { program: linker.program(all), rows: rowsOf(reads) },
      { program: linker.program(linker.masked(all, results, mask)), rows: rowsOf([mask, ...reads]) },
    ];
  });
  const score = ofSetup(setup.score);
  const ownRows = Object.entries(registers).map(([name, all]) => [name, rowsOf(placesOf(inFormulas, all))]);
  const parameters = range(setup.parameterCount).map((k) => setup.parameters + k);
  return {
    format,
    rows: {
      ...Object.fromEntries(ownRows),
      parameters: rowsOf(placesOf(inSetup, parameters)),
      // All that the modes depend on. The last output is the offset.
      given: rowsOf(placesOf(inSetup, setup.outputs.subarray(0, -1))),
      scores: rowsOf(placesOf(inSetup, setup.scores)),
    },
    columns: setup.columns.map(({ view, register }) => ({ view, row: BATCH * linker.placeOf(inSetup, register) })),
    steps,
    population: linker.program(ofSetup(setup.population)),
    subject: linker.program(ofSetup(setup.subject)),
    score: linker.program(score),
    moveTo: linker.program(own(...programs.moveTo)),
    predict: linker.program(own(...programs.predict)),
    begin: linker.program(own(programs.begin)),
    step: linker.program(own(programs.step)),
    finish: linker.program(own(programs.finish), score),
    inform: linker.program(own(programs.inform)),
    roots: programs.weighRoots.map((program) => linker.program(own(program), score)),
    file: new RegisterFile(linker.image(), BATCH),
  };
}
