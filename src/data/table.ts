// Named columns. A column is converted to numbers only when a model asks for it.
import { InputError } from "../../schemas/input-error.ts";
import { checkSize, type Line, readSheet } from "./sheet.ts";

export interface Table {
  readonly size: number;
  has(name: string): boolean;
  /** NaN where a cell is blank. */
  numbers(name: string): Float64Array;
  label(name: string, record: number): string;
  /** Where the user finds a record. */
  row(record: number): number;
}

const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const BLANK = /^(?:\.?|NA|N\/A|#N\/A|NAN|NULL)$/i;

export const isBlank = (cell: string): boolean => BLANK.test(cell.trim());

export class CellReader {
  private firstWithMark: Record<string, string | undefined> = {};

  constructor(private readonly allowsDecimalComma: boolean) {}

  /** NaN for a blank cell; undefined for text. */
  parse(cell: string): number | undefined {
    if (DECIMAL.test(cell)) return Number(cell);
    if (isBlank(cell)) return Number.NaN;
    const plain = cell.trim().replace(/[dD]/, "e").replace("\u2212", "-");
    const pointed = this.allowsDecimalComma ? plain.replace(",", ".") : plain;
    return DECIMAL.test(pointed) ? Number(pointed) : undefined;
  }

  read(cell: unknown, row: number, column: string): number {
    if (typeof cell === "number" && Number.isFinite(cell)) return cell;
    if (cell === undefined || cell === null) return Number.NaN;
    const value = typeof cell === "string" ? this.parse(cell) : typeof cell === "boolean" ? +cell : undefined;
    if (value === undefined || Math.abs(value) === Infinity) {
      throw new InputError("invalid-data", `${JSON.stringify(cell).slice(0, 40)} is not a number`, { row, column });
    }
    if (this.allowsDecimalComma && !Number.isNaN(value)) this.checkMark(String(cell), row, column);
    return value;
  }

  /** With both marks in one file, one of them may separate thousands. */
  private checkMark(cell: string, row: number, column: string): void {
    const mark = cell.includes(",") ? "," : cell.includes(".") ? "." : undefined;
    if (!mark) return;
    this.firstWithMark[mark] ??= `"${cell}" in row ${row}`;
    const other = this.firstWithMark[mark === "," ? "." : ","];
    if (!other) return;
    const reason = `"${cell}" and ${other} use different decimal marks; use one, and no thousands separator`;
    throw new InputError("invalid-data", reason, { row, column });
  }
}

function cellTable(
  size: number,
  reader: CellReader,
  column: (name: string) => ((record: number) => unknown) | undefined,
  row: Table["row"],
): Table {
  return {
    size,
    row,
    has: (name) => column(name) !== undefined,
    label: (name, record) => {
      const cell = column(name)?.(record);
      return typeof cell === "object" ? "" : String(cell ?? "").trim();
    },
    numbers(name) {
      const cell = column(name);
      const values = new Float64Array(size);
      for (let record = 0; record < size; record++) values[record] = reader.read(cell?.(record), row(record), name);
      return values;
    },
  };
}

/** `names` holds the names of each position: none for a dropped column, two for one with a synonym. */
export function lineTable(lines: Line[], names: string[][], reader: CellReader): Table {
  checkSize(lines.length, names.length);
  const columns = new Map<string, (record: number) => string>();
  names.forEach((own, position) => {
    for (const name of own)
      columns.set(name, columns.has(name) ? () => twice(name) : (record) => lines[record].cells[position]);
  });
  return cellTable(
    lines.length,
    reader,
    (name) => columns.get(name),
    (record) => lines[record].row,
  );
}

function twice(column: string): never {
  throw new InputError("invalid-data", "Two columns have the same name", { column });
}

const columnName = (header: string) =>
  header
    .trim()
    .replace(/^[#@]\s*/, "")
    .toUpperCase();

/** The header is the first line that names an ID column; what stands above it is a title. */
export function textTable(text: string): Table {
  const { lines, separator } = readSheet(text);
  const namesId = ({ cells }: Line) => cells.some((cell) => columnName(cell) === "ID");
  const isHeader = (line: Line) => namesId(line) && line.cells.some((cell) => /^(TIME|DV)$/.test(columnName(cell)));
  const start = lines.some(isHeader) ? lines.findIndex(isHeader) : lines.findIndex(namesId);
  if (start < 0) throw new InputError("invalid-data", "No header line names an ID column");
  const header = lines[start].cells.map(columnName);
  // A lone # before aligned names is not a column.
  if (!separator && header[0] === "") header.shift();
  const records = lines
    .slice(start + 1)
    .filter((line) => !line.cells[0].trimStart().startsWith("#") && !isRepeat(line));
  function isRepeat({ cells }: Line): boolean {
    return cells[0] === lines[start].cells[0] && cells.join() === lines[start].cells.join();
  }
  for (const { row, cells } of records) {
    // A surplus or, between blanks, a lacking cell shifts the rest into the wrong columns.
    const surplus = cells.length > header.length && cells.slice(header.length).some((cell) => cell.trim());
    if (surplus || (!separator && cells.length < header.length)) {
      throw new InputError("invalid-data", `The row has ${cells.length} cells for ${header.length} columns`, { row });
    }
  }
  return lineTable(
    records,
    header.map((name) => [name]),
    new CellReader(separator !== ","),
  );
}

export function keysOf(rows: readonly Record<string, unknown>[]): string[] {
  const keys = new Set<string>();
  for (const row of rows) for (const key in row) keys.add(key);
  checkSize(rows.length, keys.size);
  return [...keys];
}

export function rowTable(rows: readonly Record<string, unknown>[]): Table {
  const columns = new Map<string, (record: number) => unknown>();
  for (const key of keysOf(rows)) {
    const name = columnName(key);
    columns.set(name, columns.has(name) ? () => twice(name) : (record) => rows[record][key]);
  }
  return cellTable(
    rows.length,
    new CellReader(false),
    (name) => columns.get(name),
    (record) => record + 1,
  );
}

/** The given records, in that order. */
export function selectRecords(table: Table, records: Int32Array): Table {
  return {
    size: records.length,
    has: (name) => table.has(name),
    numbers(name) {
      const all = table.numbers(name);
      return Float64Array.from(records, (record) => all[record]);
    },
    label: (name, record) => table.label(name, records[record]),
    row: (record) => table.row(records[record]),
  };
}

export function numericTable(size: number, columns: ReadonlyMap<string, Float64Array>): Table {
  const numbers = (name: string) => columns.get(name) ?? new Float64Array(size).fill(Number.NaN);
  return {
    size,
    numbers,
    has: (name) => columns.has(name),
    label: (name, record) => (Number.isNaN(numbers(name)[record]) ? "" : String(numbers(name)[record])),
    row: (record) => record + 1,
  };
}
