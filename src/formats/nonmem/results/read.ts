// Reads the tables of NONMEM's output files, whoever wrote them.
import { InputError } from "../../../../schemas/input-error.ts";

export interface ReadTable {
  /** Undefined without a title. */
  number?: number;
  title: string;
  labels: string[];
  rows: string[][];
}

/** A label such as OMEGA(2,1) may hold the separator. */
const cellsOf = (line: string) => line.match(/(?:\([^()]*\)|[^\s,])+/g) ?? [];

export function readResultTables(text: string): ReadTable[] {
  const tables: ReadTable[] = [];
  for (const line of text.split(/\r\n?|\n/)) {
    const title = /^\s*TABLE NO\.\s*(\d+):?\s*(.*)$/.exec(line);
    const cells = title ? [] : cellsOf(line);
    if (title) tables.push({ number: Number(title[1]), title: title[2], labels: [], rows: [] });
    if (cells.length === 0) continue;
    if (tables.length === 0) tables.push({ title: "", labels: [], rows: [] });
    const table = tables[tables.length - 1];
    // The labels may be repeated further down.
    if (cells.every((cell) => /^[A-Za-z]/.test(cell) && cell !== "NaN")) table.labels = cells;
    else table.rows.push(cells);
  }
  return tables;
}

/** Undefined if the table lacks it. */
export function columnIn({ labels, rows }: ReadTable, label: string): number[] | undefined {
  const at = labels.findIndex((own) => own.toUpperCase() === label);
  if (at < 0) return undefined;
  return rows.map((row, k) => {
    const value = Number(row[at]);
    if (Number.isFinite(value)) return value;
    throw new InputError("invalid-data", `${label} has no number in row ${k + 1} of its table`);
  });
}
