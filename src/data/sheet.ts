// A data file as lines of text cells, before any cell has a meaning.
import Papa from "papaparse";
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";

export interface Line {
  row: number;
  cells: string[];
}

export interface Sheet {
  lines: Line[];
  /** Empty for aligned columns. */
  separator: string;
}

export function checkSize(records: number, columns: number): void {
  if (records > LIMITS.records) throw new InputError("limit-exceeded", `The data have over ${LIMITS.records} records`);
  if (columns > LIMITS.columns) throw new InputError("limit-exceeded", `The data have over ${LIMITS.columns} columns`);
}

/** Judged on the last lines, since titles stand at the top and may hold any punctuation. */
function separatorOf(text: string): string {
  const tail = text.trimEnd().slice(-4000);
  const lines = tail.replace(/"[^"\n]*"/g, "").split(/[\r\n]+/);
  const typical = (pattern: RegExp) => lines.filter((line) => pattern.test(line)).length * 2 >= lines.length;
  if (typical(/;.*;/)) return ";";
  // Blanks between numbers as well as tabs mean that the tabs only align.
  if (typical(/\t.*\t/) && !typical(/,\t|\t,|(^|\s)[-\d.]+ +[-\d.]+(\s|$)/)) return "\t";
  // Between aligned numbers a comma is a decimal mark.
  return typical(/,/) && !typical(/^\s*([-\d.]+(,\d+)?\s+){3}/) ? "," : "";
}

function splitAligned(text: string): string[][] {
  return text.split("\n", 2 * LIMITS.records).map((line) => {
    const cells = line.match(/"[^"]*"|\S+/g) ?? [];
    return line.includes('"') ? cells.map((cell) => cell.replaceAll('"', "")) : cells;
  });
}

function splitSeparated(text: string, delimiter: string): string[][] {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: "\n", preview: 2 * LIMITS.records });
  const [fault] = errors;
  if (fault) throw new InputError("invalid-data", "A quotation mark is not closed", { row: (fault.row ?? 0) + 1 });
  return data;
}

export function readSheet(source: string): Sheet {
  const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const separator = separatorOf(text);
  const rows = separator ? splitSeparated(text, separator) : splitAligned(text);
  if (rows.length === 2 * LIMITS.records) checkSize(rows.length, 0);
  const quoted = text.includes('"');
  const lines: Line[] = [];
  let row = 1;
  for (const cells of rows) {
    if (cells.some((cell) => cell.trim() !== "")) lines.push({ row, cells });
    row += quoted ? cells.join().split("\n").length : 1;
  }
  return { lines, separator };
}
