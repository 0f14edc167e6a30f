// The names that a model's code reads and never sets. They must be columns of the data.
import { InputError } from "../../schemas/input-error.ts";
import type { Table } from "../data/table.ts";
import { expressionsOf, type Statement, targetsOf, termsOf } from "../language/syntax.ts";
import { codeOf, type Model } from "./model.ts";

/** Code as the user wrote it, with its place in the request. */
export interface Piece {
  pointer: string;
  statements: readonly Statement[];
}

export interface Reference {
  name: string;
  pointer: string;
  line?: number;
}

/** NONMEM's own variables. The engine gives them their value, or refuses them by name. */
const BUILT_IN =
  /^([FT]|EVID|MDV|NEWIND|NEWL2|ICALL|IREP|COMACT|NPDE_MODE|A_0FLG|MIX(NUM|EST|P)|DOSTIM|TSTATE|(NI|ND|LI)REC|MNOW|PR_(Y|CT)|(FIRST|LAST)(REC|OBS|DOS))$/;

/** The names that must be columns, each with the place of its first mention. */
export function referencesOf(pieces: readonly Piece[], model: Model, amounts: readonly string[] = []): Reference[] {
  const known = new Set([...amounts, ...targetsOf(codeOf(model))]);
  const references: Reference[] = [];
  for (const { pointer, statements } of pieces) {
    for (const term of expressionsOf(statements).flatMap(termsOf)) {
      if (term.kind !== "name" || known.has(term.name) || BUILT_IN.test(term.name)) continue;
      known.add(term.name);
      references.push({ name: term.name, pointer, line: term.line });
    }
  }
  return references;
}

export function unknownNames(references: readonly Reference[], table: Table): InputError[] {
  return references
    .filter(({ name }) => !table.has(name))
    .map(
      ({ name, ...where }) =>
        new InputError("invalid-model", `${name} is not a column of the data, and no line sets it`, where),
    );
}
