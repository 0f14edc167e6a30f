// The names above a file's columns, and the user's mapping of them.
import { bareHeader, columnName, unitOfHeader } from "../../schemas/column-name.ts";
import type { InlineData, Reading } from "../../schemas/data.ts";
import { InputError } from "../../schemas/input-error.ts";
import { CellReader, isBlank, throwFault } from "./cells.ts";
import { cellsOf, keysOf, type Sheet, TextSheet } from "./sheet.ts";

/** Titles above a header, or above a control stream's first record, take no more lines than this. */
export const TITLE_LINES = 200;

/** Where each mapped name stands: under exactly that header, or else under that name. −1 if nowhere. */
export function mappedPositions(header: readonly string[], columns: Reading["columns"] = {}): Map<string, number> {
  const positionOf = (wanted: string) => {
    const exact = header.findIndex((cell) => bareHeader(cell).toUpperCase() === bareHeader(wanted).toUpperCase());
    return exact >= 0 || unitOfHeader(wanted) ? exact : header.map(columnName).indexOf(columnName(wanted));
  };
  return new Map(Object.entries(columns).map(([name, wanted]) => [name, positionOf(wanted)]));
}

export function checkMapping(header: readonly string[], columns: Reading["columns"] = {}): void {
  for (const [name, position] of mappedPositions(header, columns)) {
    if (position >= 0) continue;
    const reason = `No column is headed ${JSON.stringify(columns[name])}`;
    throw new InputError("invalid-data", reason, { pointer: `/data/columns/${name}` });
  }
}

/** A mapped column has both its own name and the new one. Another column with the new name loses it. */
export function namesOf(header: readonly string[], columns: Reading["columns"]): string[][] {
  const mapped = mappedPositions(header, columns);
  const names = header.map(columnName).map((name) => (name === "" || mapped.has(name) ? [] : [name]));
  for (const [name, position] of mapped) names[position]?.push(name);
  return names;
}

export function headerCells(sheet: Sheet, line: number): string[] {
  const cells = cellsOf(sheet, line);
  // A lone # before aligned names is not a column.
  return !sheet.separator && bareHeader(cells[0]) === "" ? cells.slice(1) : cells;
}

/** Tells records from titles and headers, in which few cells are numbers. */
export function looksLikeRecord(sheet: Sheet, line: number): boolean {
  const reader = new CellReader(sheet.separator !== ",", throwFault);
  const cells = cellsOf(sheet, line);
  const numbers = cells.filter((cell) => !isBlank(cell) && reader.parse(cell) !== undefined).length;
  if (numbers >= 2 || cells.length < 2) return numbers >= 2;
  const hasDate = cells.some((cell) => /^\d+([-/.:]\d+)+$/.test(cell));
  return hasDate || (numbers === 1 && cells.every((cell) => reader.parse(cell) !== undefined));
}

/** In a header of two tiers, the lower repeats the items and names the columns under a heading such as "Covariates". */
const refines = (lower: string[], upper: string[]) =>
  lower.length > upper.length &&
  ["ID", "TIME", "AMT", "DV"].every((item) => lower.includes(item) || !upper.includes(item));

/** The line that names ID, and TIME or DV if any does; else the one above the first record. −1 if there is none. */
export function headerLine(sheet: Sheet, columns: Reading["columns"], end = TITLE_LINES): number {
  const namesIn = (line: number) => namesOf(headerCells(sheet, line), columns).flat();
  let namesId = -1;
  let firstRecord = -1;
  for (let line = 0; line < Math.min(sheet.size, end); line++) {
    const names = namesIn(line);
    const isWider = line + 1 < sheet.size && sheet.width(line + 1) + Object.keys(columns ?? {}).length > names.length;
    if (names.includes("ID") && (names.includes("TIME") || names.includes("DV")))
      return isWider && refines(namesIn(line + 1), names) ? line + 1 : line;
    if (names.includes("ID") && namesId < 0) namesId = line;
    if (firstRecord < 0 && looksLikeRecord(sheet, line)) firstRecord = line;
  }
  return namesId >= 0 ? namesId : Math.max(firstRecord, 0) - 1;
}

/** The file's own names for its columns, from which a user can make a mapping. */
export function headerOf(data: InlineData): string[] {
  if ("rows" in data) return keysOf(data.rows);
  const sheet = new TextSheet(data.text);
  const line = headerLine(sheet, data.columns);
  return line < 0 ? [] : headerCells(sheet, line);
}
