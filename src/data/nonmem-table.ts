// Data as a control stream reads them: columns by position, and filters before any cell is parsed.
import type { InlineData } from "../../schemas/data.ts";
import { InputError } from "../../schemas/input-error.ts";
import { withClockTimes } from "./clock.ts";
import { type Line, readSheet, type Sheet } from "./sheet.ts";
import { CellReader, isBlank, keysOf, lineTable, type Table } from "./table.ts";

export interface Filter {
  column: string;
  position: number;
  /** EQ and NE compare text; the others compare numbers. */
  operator: "EQ" | "NE" | "EQN" | "NEN" | "LT" | "LE" | "GT" | "GE";
  value: string;
}

/** What $INPUT and $DATA say. */
export interface Layout {
  names: string[][];
  commentCharacter: string;
  ignore: Filter[];
  accept: Filter[];
}

const NUMERIC_TESTS = {
  EQN: (a: number, b: number) => a === b,
  NEN: (a: number, b: number) => a !== b,
  LT: (a: number, b: number) => a < b,
  LE: (a: number, b: number) => a <= b,
  GT: (a: number, b: number) => a > b,
  GE: (a: number, b: number) => a >= b,
};

function matches({ column, position, operator, value }: Filter, { row, cells }: Line, reader: CellReader): boolean {
  const cell = cells[position]?.trim() ?? "";
  if (operator === "EQ" || operator === "NE") return ((cell || ".") === value) === (operator === "EQ");
  return NUMERIC_TESTS[operator](reader.read(cell, row, column) || 0, Number(value));
}

function isComment({ cells }: Line, character: string): boolean {
  return character === "@" ? /^\s*[A-Za-z@#]/.test(cells[0]) : cells[0].startsWith(character);
}

/** The members of a JSON object have no order to rely on, so rows bind to $INPUT by name. */
function sheetOfRows(rows: readonly Record<string, unknown>[], layout: Layout): Sheet {
  const keys = keysOf(rows);
  const bound = layout.names.map((names, position) => {
    const filtered = [...layout.ignore, ...layout.accept].filter((filter) => filter.position === position);
    const wanted = [...names, ...filtered.map((filter) => filter.column)];
    const key = keys.find((candidate) => wanted.includes(candidate.toUpperCase()));
    if (key !== undefined || wanted.length === 0) return key;
    throw new InputError("invalid-data", "$INPUT names a column that no row has", { column: wanted[0] });
  });
  const text = (cell: unknown) =>
    typeof cell === "string" ? cell : JSON.stringify(cell ?? null).replace(/^null$/, "");
  const lines = rows.map((row, k) => ({ row: k + 1, cells: bound.map((key) => (key ? text(row[key]) : "")) }));
  return { lines, separator: "," };
}

/** Header names never bind, but one that $INPUT has elsewhere usually means that columns have been moved. */
function misplaced(header: Line | undefined, { names }: Layout): string[] {
  const labels = header?.cells.map((cell) => cell.trim().toUpperCase()) ?? [];
  const moved = names.flatMap((own, k) => own.filter((name) => labels.includes(name) && !own.includes(labels[k])));
  return moved.length
    ? [`The header has ${moved.join(", ")} in other places than $INPUT. As in NONMEM, $INPUT's order holds.`]
    : [];
}

export function nonmemTable(data: InlineData, layout: Layout): { table: Table; warnings: string[] } {
  const { lines, separator } = "text" in data ? readSheet(data.text) : sheetOfRows(data.rows, layout);
  const reader = new CellReader(separator !== ",");
  const id = layout.names.findIndex((names) => names.includes("ID"));
  const uncommented = lines.filter((line) => !isComment(line, layout.commentCharacter));
  // Titles and headers that the comment character misses could never be records: they hold hardly a number.
  const isRecord = ({ cells }: Line) => {
    const numbers = cells.filter((cell) => !isBlank(cell) && reader.parse(cell) !== undefined).length;
    const isAllText = numbers < 2 && (cells.length < 2 || cells.some((cell) => reader.parse(cell) === undefined));
    return !isAllText && cells.length > id;
  };
  const start = "text" in data ? uncommented.findIndex(isRecord) : 0;
  const kept = (start < 0 ? [] : uncommented.slice(start)).filter((line) => {
    const holds = (filter: Filter) => matches(filter, line, reader);
    return !layout.ignore.some(holds) && (layout.accept.length === 0 || layout.accept.some(holds));
  });
  const header = lines.findLast(({ row }) => row < (uncommented[start]?.row ?? 0));
  return { table: withClockTimes(lineTable(kept, layout.names, reader)), warnings: misplaced(header, layout) };
}
