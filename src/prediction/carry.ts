// Variables that keep their value, and its derivatives, from one record of a subject to the next.
import type { Program } from "../language/schedule.ts";
import type { Builder } from "./doses.ts";
import type { JetInput } from "./jets.ts";
import type { Split } from "./split.ts";
import { SEGMENT } from "./stages.ts";

export interface CarryProgram {
  /** Runs at the end of each record, and writes the values for the next to `next`. */
  program: Program;
  previous: number;
  next: number;
  /** At a subject's first record. */
  initial: Float64Array;
  /** How many of the registers come first because the kinetics read them. */
  kinetic: number;
}

/** Call before anything is differentiated. */
export function carriedVariables({ jets }: Builder, split: Split): JetInput[] {
  return split.carried.map(({ previous }) => jets.adopt(previous, split.upstream([previous])));
}

export function carryProgram(
  builder: Builder,
  split: Split,
  variables: JetInput[],
  nexts: Split["outputs"],
): CarryProgram {
  const twins = variables.map((variable) => builder.jets.twin(variable));
  return {
    next: builder.span(twins).first,
    previous: builder.assembler.register(variables[0].value),
    program: builder.set(twins, nexts),
    initial: new Float64Array(
      variables.flatMap(({ parts }, k) => parts.map(({ path }) => (path.length ? 0 : split.carried[k].initial))),
    ),
    kinetic: variables.reduce((count, { value, parts }) => count + (value.stage === SEGMENT ? parts.length : 0), 0),
  };
}
