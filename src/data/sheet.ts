// A data file or a list of rows as lines of cells, before any cell has a meaning.
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { range } from "../numerics/statistics.ts";

export interface Sheet {
  /** The number of lines that are not empty. */
  readonly size: number;
  /** The separator; empty if blanks separate the columns. */
  readonly separator: string;
  /** The line's row number in the user's file. */
  row(line: number): number;
  width(line: number): number;
  /** A cell's text without the blanks and quotes around it; empty past the end of the line. */
  cell(line: number, position: number): string;
  /** Reads a plain decimal number without making a string, given the decimal mark's character code. NaN for any other cell. */
  plain(line: number, position: number, mark: number): number;
}

/** A cell's place in its line is kept in 16 bits. */
export const MAX_LINE_CHARACTERS = 65_000;
const [LF, CR, SPACE, QUOTE, MINUS, ZERO] = [...'\n\r "-0'].map((character) => character.charCodeAt(0));
const POWERS_OF_TEN = Array.from({ length: 16 }, (_, k) => Number(`1e${k}`));

export function checkSize(records: number, columns: number): void {
  if (records > LIMITS.records) throw new InputError("limit-exceeded", `The data have over ${LIMITS.records} records`);
  if (columns > LIMITS.columns) throw new InputError("limit-exceeded", `The data have over ${LIMITS.columns} columns`);
}

export const cellsOf = (sheet: Sheet, line: number): string[] =>
  range(sheet.width(line)).map((position) => sheet.cell(line, position));

/** The separator is judged on the last lines, since titles stand at the top and may hold any punctuation. */
function separatorOf(text: string): string {
  const end = text.trimEnd().length;
  let start = end;
  for (let count = 0; count < 20 && start > 1; count++) start = text.lastIndexOf("\n", start - 2) + 1;
  const tail = text.slice(Math.max(start, end - 2 * MAX_LINE_CHARACTERS), end);
  const lines = tail.replace(/"[^"\n]*"/g, "").split(/[\r\n]+/);
  const typical = (pattern: RegExp) => lines.filter((line) => pattern.test(line)).length * 2 >= lines.length;
  if (typical(/;.*;/)) return ";";
  // Blanks between numbers as well as tabs mean that the tabs only align.
  if (typical(/\t.*\t/) && !typical(/,\t|\t,|(^|\s)[-\d.]+ +[-\d.]+(\s|$)/)) return "\t";
  // Between aligned numbers a comma is a decimal mark.
  return typical(/,/) && !typical(/^\s*([-\d.]+(,\d+)?\s+){3}/) ? "," : "";
}

function doubled<T extends Int32Array | Uint16Array>(array: T): T {
  const larger = new (array.constructor as new (length: number) => T)(2 * array.length);
  larger.set(array);
  return larger;
}

/** Keeps the text and two bytes for each cell. A CSV library's string per cell would not fit a Worker's memory. */
export class TextSheet implements Sheet {
  size = 0;
  readonly separator: string;
  /** Three for each line: its row, its start in the text, and its first entry in `offsets`. */
  private lines = new Int32Array(3 * 256);
  /** From the start of the line: where each cell begins, and then one past the end of the last. */
  private offsets = new Uint16Array(4096);

  constructor(
    private readonly text: string,
    separator = separatorOf(text),
  ) {
    this.separator = separator;
    for (let at = +text.startsWith("\uFEFF"), row = 1; at < text.length; row++) {
      const start = at;
      at = this.scan(start, row);
      // Only a quoted cell can hold line ends.
      if (this.quoted) row += text.slice(start, at).match(/\r\n?|\n/g)?.length ?? 0;
      at += text.charCodeAt(at) === CR && text.charCodeAt(at + 1) === LF ? 2 : 1;
    }
  }

  private quoted = false;

  row(line: number): number {
    return this.lines[3 * line];
  }

  width(line: number): number {
    return this.lines[3 * line + 5] - this.lines[3 * line + 2] - 1;
  }

  cell(line: number, position: number): string {
    if (position >= this.width(line)) return "";
    const start = this.lines[3 * line + 1];
    const entry = this.lines[3 * line + 2] + position;
    const cell = this.text.slice(start + this.offsets[entry], start + this.offsets[entry + 1] - 1).trim();
    const isQuoted = cell.charCodeAt(0) === QUOTE && cell.endsWith('"');
    return isQuoted ? cell.slice(1, -1).replaceAll('""', '"').trim() : cell;
  }

  plain(line: number, position: number, mark: number): number {
    if (position >= this.width(line)) return Number.NaN;
    const { text, lines, offsets } = this;
    const entry = lines[3 * line + 2] + position;
    let from = lines[3 * line + 1] + offsets[entry];
    let to = lines[3 * line + 1] + offsets[entry + 1] - 1;
    while (from < to && text.charCodeAt(to - 1) <= SPACE) to--;
    while (from < to && text.charCodeAt(from) <= SPACE) from++;
    const isNegative = from < to && text.charCodeAt(from) === MINUS;
    let whole = 0;
    let point = -1;
    for (let at = from + +isNegative; at < to; at++) {
      const code = text.charCodeAt(at);
      if (code >= ZERO && code <= ZERO + 9) whole = 10 * whole + (code - ZERO);
      else if (code === mark && point < 0) point = at;
      else return Number.NaN;
    }
    const digits = to - from - +isNegative - +(point >= 0);
    if (digits === 0) return Number.NaN;
    // Up to 15 digits both operands are exact, so the quotient is the correctly rounded value (Clinger 1990).
    if (digits > 15) return digits > 300 ? Number.NaN : Number(text.slice(from, to));
    return (isNegative ? -whole : whole) / POWERS_OF_TEN[point < 0 ? 0 : to - point - 1];
  }

  /** Notes the cells of the line at `start`, unless all are empty. Returns its end. */
  private scan(start: number, row: number): number {
    const { text } = this;
    const separator = this.separator ? this.separator.charCodeAt(0) : -1;
    const first = this.lines[3 * this.size + 2];
    if (first + LIMITS.columns + 2 > this.offsets.length) this.offsets = doubled(this.offsets);
    const { offsets } = this;
    let count = 0;
    let isFilled = false;
    let isCellStart = true;
    let at = start;
    this.quoted = false;
    if (separator >= 0) offsets[first + count++] = 0;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === separator) {
        if (count <= LIMITS.columns) offsets[first + count++] = at + 1 - start;
        isCellStart = true;
      } else if (code > SPACE) {
        if (!isCellStart) continue;
        if (separator < 0 && count <= LIMITS.columns) offsets[first + count++] = at - start;
        const end = code === QUOTE ? this.closingQuote(at, row) : at;
        isFilled ||= end !== at + 1;
        isCellStart = false;
        at = end;
      } else if (code === LF || code === CR) break;
      else if (separator < 0) isCellStart = true;
    }
    if (!isFilled) return at;
    if (at - start > MAX_LINE_CHARACTERS) {
      throw new InputError("limit-exceeded", `A line has over ${MAX_LINE_CHARACTERS} characters`, { row });
    }
    // Comments and filtered rows are not records, so a file may have more lines than the limit on records.
    checkSize(this.size / 2, count);
    offsets[first + count++] = at + 1 - start;
    if (3 * this.size + 6 > this.lines.length) this.lines = doubled(this.lines);
    this.lines[3 * this.size] = row;
    this.lines[3 * this.size + 1] = start;
    this.lines[3 * ++this.size + 2] = first + count;
    return at;
  }

  private closingQuote(opening: number, row: number): number {
    this.quoted = true;
    for (let at = opening; ; at++) {
      at = this.text.indexOf('"', at + 1);
      if (at < 0) throw new InputError("invalid-data", "A quotation mark is not closed", { row });
      if (this.text.charCodeAt(at + 1) !== QUOTE) return at;
    }
  }
}

export function keysOf(rows: readonly Record<string, unknown>[]): string[] {
  const keys = new Set<string>();
  for (const row of rows) for (const key in row) keys.add(key);
  checkSize(rows.length, keys.size);
  return [...keys];
}

function textOf(cell: unknown): string {
  if (typeof cell === "string") return cell.trim();
  if (cell === undefined || cell === null) return "";
  return typeof cell === "object" ? "[…]" : String(Number(cell));
}

/** `keys` holds the key of each position, if it has one. */
export function rowSheet(rows: readonly Record<string, unknown>[], keys: readonly (string | undefined)[]): Sheet {
  const at = (line: number, position: number) => {
    const key = keys[position];
    return key === undefined ? undefined : rows[line][key];
  };
  return {
    size: rows.length,
    separator: ",",
    row: (line) => line + 1,
    width: () => keys.length,
    cell: (line, position) => textOf(at(line, position)),
    plain(line, position) {
      const cell = at(line, position);
      return typeof cell === "number" ? cell : Number.NaN;
    },
  };
}
