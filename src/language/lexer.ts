import { InputError } from "../../schemas/input-error.ts";

export interface Token {
  kind: "number" | "name" | "symbol" | "label" | "newline" | "end";
  /** In upper case, with each operator in one spelling. */
  text: string;
  line: number;
}

const SPELLINGS: Record<string, string> = {
  ".EQ.": "==",
  ".EQN.": "==",
  ".NE.": "/=",
  ".NEN.": "/=",
  "!=": "/=",
  ".LT.": "<",
  ".LE.": "<=",
  ".GT.": ">",
  ".GE.": ">=",
  ".AND.": "and",
  "&&": "and",
  ".OR.": "or",
  "||": "or",
  ".NOT.": "not",
  "^": "**",
};

const WORD = "(?:EQN?|NEN?|LT|LE|GT|GE|AND|OR|NOT)\\.";
const TOKEN = new RegExp(
  [
    // A trailing & continues the line.
    "([^\\S\\n]+|;.*|&[ \\t\\r]*(?:;.*)?\\r?\\n)",
    "(\\n)",
    // In 1.EQ.2 the first dot belongs to the operator.
    `((?:\\d+(?:\\.(?!${WORD})\\d*)?|\\.\\d+)(?:[ED][+-]?\\d+)?)`,
    "([A-Z][A-Z0-9_]*)",
    `(\\.${WORD}|\\*\\*|[=/!<>]=|&&|\\|\\||[-+*/^(),=<>])`,
    `("[^"\\n]*"|'[^'\\n]*')`,
  ].join("|"),
  "y",
);

export function tokenize(source: string, firstLine: number): Token[] {
  const text = source.toUpperCase();
  const tokens: Token[] = [];
  let line = firstLine;
  for (let position = 0; position < text.length; position = TOKEN.lastIndex) {
    TOKEN.lastIndex = position;
    const match = TOKEN.exec(text);
    if (text[position] === '"' && (tokens.at(-1)?.kind ?? "newline") === "newline") {
      throw new InputError("unsupported", "Verbatim Fortran is not supported", { line });
    }
    if (!match) throw new InputError("invalid-model", `Unexpected character '${text[position]}'`, { line });
    const [whole, , newline, number, name, symbol, label] = match;
    if (newline) tokens.push({ kind: "newline", text: "end of line", line });
    else if (number) tokens.push({ kind: "number", text: number.replace("D", "E"), line });
    else if (name) tokens.push({ kind: "name", text: name, line });
    else if (symbol) tokens.push({ kind: "symbol", text: SPELLINGS[symbol] ?? symbol, line });
    else if (label) tokens.push({ kind: "label", text: label, line });
    if (whole.endsWith("\n")) line++;
  }
  tokens.push({ kind: "newline", text: "end of line", line }, { kind: "end", text: "end of code", line });
  return tokens;
}
