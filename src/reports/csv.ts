import Papa from "papaparse";
import type { Cell } from "../../schemas/report.ts";

const ROWS_AT_ONCE = 2000;

/** The byte order mark tells spreadsheets that it is UTF-8. Text that they would take for a formula gets an apostrophe. */
export function* csvOf<Item>(header: string[], items: readonly Item[], rowOf: (item: Item, index: number) => Cell[]) {
  const lines = (rows: Cell[][]) => `${Papa.unparse(rows, { escapeFormulae: /^\s*[=+\-@]|^[\t\r]/ })}\r\n`;
  yield `\ufeff${lines([header])}`;
  for (let first = 0; first < items.length; first += ROWS_AT_ONCE)
    yield lines(items.slice(first, first + ROWS_AT_ONCE).map((item, k) => rowOf(item, first + k)));
}
