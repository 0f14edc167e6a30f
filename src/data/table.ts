// Named columns. A column is converted to numbers only when a model asks for it, and then once.

import type { Reading } from "../../schemas/data.ts";
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { type CellReader, isBlank, quoted, type Report, throwFault } from "./cells.ts";
import { checkSize, type Sheet } from "./sheet.ts";

/** A text column: each record's index in `labels`, or NaN where it is blank. */
export interface Categories {
  codes: Float64Array;
  labels: string[];
}

export interface Table {
  readonly size: number;
  readonly names: readonly string[];
  readonly report: Report;
  /** Says which columns the header has in other places than they are read from. */
  readonly misplaced?: string;
  has(name: string): boolean;
  /** Every name of the column, with the one that a mapping gives it last. */
  synonyms(name: string): readonly string[];
  /** NaN where a cell is blank. The array is shared: copy it before you change it. */
  numbers(name: string): Float64Array;
  /** Undefined unless the column holds text and no numbers. */
  categories(name: string): Categories | undefined;
  label(name: string, record: number): string;
  /** The record's row number in the user's file. */
  row(record: number): number;
  /** Frees the cached values of a column that the model does not use. */
  release(name: string): void;
}

export const MISSING_VALUE = -99;

/** Misplaced columns are the likely cause of any fault that `action` finds, and a refusal carries no warnings. */
export function namingCause<Result>({ misplaced }: Table, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    if (!(misplaced && error instanceof InputError) || error.code === "limit-exceeded") throw error;
    if (error.reason.includes(misplaced)) throw error;
    throw new InputError(error.code, `${misplaced} ${error.reason}`, error.location);
  }
}

export function labelIndex(labels: readonly string[], label: string): number {
  const wanted = label.trim().toUpperCase();
  return labels.findIndex((it) => it.toUpperCase() === wanted);
}

export function cached<Key, T>(
  cache: Pick<Map<Key, T>, "has" | "get"> & { set(key: Key, value: T): unknown },
  key: Key,
  make: () => T,
): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as T;
}

/** The given lines of a sheet. `names` holds those of each position: none for a dropped column, two with a synonym. */
export class SheetColumns {
  private readonly positions = new Map<string, number[]>();

  constructor(
    private readonly sheet: Sheet,
    private readonly lines: Int32Array,
    private readonly names: readonly (readonly string[])[],
    private readonly reader: CellReader,
  ) {
    checkSize(lines.length, names.length);
    names.forEach((own, position) => {
      for (const name of new Set(own)) cached(this.positions, name, () => []).push(position);
    });
  }

  table(declared: Reading["categories"] = {}): Table {
    const { sheet, lines, positions } = this;
    const numbers = new Map<string, Float64Array>();
    const coded = new Map<string, Categories | undefined>();
    const categories = (name: string) => cached(coded, name, () => this.categories(name, declared[name]));
    return {
      size: lines.length,
      names: [...positions.keys()],
      report: this.reader.report,
      has: (name) => positions.has(name),
      synonyms: (name) => this.names[positions.get(name)?.[0] ?? -1] ?? [name],
      numbers: (name) => cached(numbers, name, () => (declared[name] && categories(name)?.codes) ?? this.numbers(name)),
      categories,
      label: (name, record) => sheet.cell(lines[record], positions.get(name)?.[0] ?? LIMITS.columns),
      row: (record) => sheet.row(lines[record]),
      release: (name) => void [numbers.delete(name), coded.delete(name)],
    };
  }

  /** The column's position. An unknown column lies past the end of every line, so that its cells read as blank. */
  private positionOf(column: string): number {
    const found = this.positions.get(column);
    if (found && found.length > 1) throwFault("Two columns have the same name", { column });
    return found ? found[0] : LIMITS.columns;
  }

  private numbers(name: string): Float64Array {
    const { sheet, lines, reader } = this;
    const position = this.positionOf(name);
    const values = new Float64Array(lines.length);
    for (let record = 0; record < lines.length; record++) {
      const line = lines[record];
      const value = sheet.plain(line, position, reader.mark);
      values[record] = Number.isNaN(value) ? reader.read(sheet.cell(line, position), sheet.row(line), name) : value;
    }
    return values;
  }

  private categories(name: string, declared?: string[]): Categories | undefined {
    const { sheet, lines, reader } = this;
    const position = this.positionOf(name);
    const isMissing = (cell: string) => isBlank(cell) || reader.parse(cell) === MISSING_VALUE;
    const labels = declared ?? [];
    const seen = new Set<string>();
    for (let record = 0; record < lines.length && !declared; record++) {
      const cell = sheet.cell(lines[record], position);
      if (seen.has(cell) || isMissing(cell)) continue;
      if (reader.parse(cell) !== undefined) return undefined;
      seen.add(cell);
      if (labelIndex(labels, cell) < 0 && labels.push(cell) > LIMITS.levels) {
        throw new InputError("limit-exceeded", `${name} has over ${LIMITS.levels} levels`, { column: name });
      }
    }
    if (labels.length === 0) return undefined;
    // Labels are sorted, so that their codes depend neither on the order of the rows nor on letter case.
    if (!declared) labels.sort((a, b) => (a.toUpperCase() < b.toUpperCase() ? -1 : 1));
    const known = new Map<string, number>();
    const codes = Float64Array.from(lines, (line) => {
      const cell = sheet.cell(line, position);
      const code = cached(known, cell, () => labelIndex(labels, cell));
      if (code < 0 && !isMissing(cell)) {
        reader.report(`${quoted(cell)} is not among this column's categories`, { row: sheet.row(line), column: name });
      }
      return code < 0 ? Number.NaN : code;
    });
    return { codes, labels };
  }
}

export function gather(values: ArrayLike<number>, records: Int32Array): Float64Array {
  const picked = new Float64Array(records.length);
  for (let k = 0; k < records.length; k++) picked[k] = values[records[k]];
  return picked;
}

/** The given records, in that order. Labels keep the codes that they have in the whole table. */
export function selectRecords(table: Table, records: Int32Array): Table {
  return {
    ...table,
    size: records.length,
    numbers: (name) => gather(table.numbers(name), records),
    categories(name) {
      const all = table.categories(name);
      return all && { labels: all.labels, codes: gather(all.codes, records) };
    },
    label: (name, record) => table.label(name, records[record]),
    row: (record) => table.row(records[record]),
  };
}

export function numericTable(size: number, columns: ReadonlyMap<string, Float64Array>): Table {
  const numbers = (name: string) => columns.get(name) ?? new Float64Array(size).fill(Number.NaN);
  return {
    size,
    names: [...columns.keys()],
    report: throwFault,
    numbers,
    has: (name) => columns.has(name),
    synonyms: (name) => [name],
    categories: () => undefined,
    label(name, record) {
      const value = columns.get(name)?.[record] ?? Number.NaN;
      return Number.isNaN(value) ? "" : String(value);
    },
    row: (record) => record + 1,
    release() {},
  };
}
