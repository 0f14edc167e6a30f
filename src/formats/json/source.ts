// The pieces of code in a JSON model, each with its place in the request.
import { InputError, within } from "../../../schemas/input-error.ts";
import { parse, parseExpression } from "../../language/parser.ts";
import { assign, type Expression, number, type Statement } from "../../language/syntax.ts";
import type { Piece } from "../../model/references.ts";

export function fail(pointer: string, reason: string): never {
  throw new InputError("invalid-model", reason, { pointer: `/model/${pointer}` });
}

/** Generated code has no line to point to. */
export const generated = (...lines: string[]): Statement[] => parse(lines.join("\n"), Number.NaN);

export class Sources {
  readonly pieces: Piece[] = [];

  code(pointer: string, text = ""): Statement[] {
    const statements = within(`/model/${pointer}`, () => parse(text));
    this.pieces.push({ pointer: `/model/${pointer}`, statements });
    return statements;
  }

  formula(pointer: string, text: string | number): Expression {
    if (typeof text === "number") return number(text);
    const value = within(`/model/${pointer}`, () => parseExpression(text));
    this.pieces.push({ pointer: `/model/${pointer}`, statements: [assign("", value)] });
    return value;
  }
}
