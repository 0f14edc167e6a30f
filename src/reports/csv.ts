import Papa from "papaparse";
import type { Cell } from "../../schemas/report.ts";

const ROWS_AT_ONCE = 2000;

/** Text that spreadsheets would take for a formula gets an apostrophe. */
export const csvLines = (rows: Cell[][]): string =>
  `${Papa.unparse(rows, { escapeFormulae: /^\s*[=+\-@]|^[\t\r]/ })}\r\n`;

/** The byte order mark tells spreadsheets that it is UTF-8. */
export function* csvOf<Item>(header: string[], items: readonly Item[], rowOf: (item: Item, index: number) => Cell[]) {
  yield `\ufeff${csvLines([header])}`;
  for (let first = 0; first < items.length; first += ROWS_AT_ONCE)
    yield csvLines(items.slice(first, first + ROWS_AT_ONCE).map((item, k) => rowOf(item, first + k)));
}
