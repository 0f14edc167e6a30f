// Data as a JSON model reads them: columns by the names in the header.
import type { InlineData } from "../../schemas/data.ts";
import { CellReader, type Report, throwFault } from "./cells.ts";
import { withClockTimes } from "./clock.ts";
import { checkMapping, headerCells, headerLine, namesOf } from "./header.ts";
import { cellsOf, keysOf, rowSheet, type Sheet, TextSheet } from "./sheet.ts";
import { Selection, type Source, unitsOf } from "./source.ts";
import { SheetColumns } from "./table.ts";

function recordsBelow(sheet: Sheet, start: number, width: number, report: Report): Selection {
  const header = cellsOf(sheet, start);
  const selection = new Selection(sheet);
  for (let line = start + 1; line < sheet.size; line++) {
    const first = sheet.cell(line, 0);
    const cells = sheet.width(line);
    if (first.startsWith("#")) selection.exclude(line, "Comment");
    else if (line === start + 1 && !cellsOf(sheet, line).some((cell) => /^-?\.?\d/.test(cell)))
      selection.exclude(line, "Units");
    else if (first === header[0] && cellsOf(sheet, line).join() === header.join())
      selection.exclude(line, "Repeated header");
    // A surplus or, between blanks, a lacking cell shifts the rest into the wrong columns.
    else if (cells > width ? cellsOf(sheet, line).slice(width).some(Boolean) : cells < width && !sheet.separator) {
      report(`The row has ${cells} cells for ${width} columns`, { row: sheet.row(line) });
    } else selection.keep(line);
  }
  return selection;
}

function headed(data: InlineData, report: Report): { sheet: Sheet; header: string[]; selection: Selection } {
  if ("rows" in data) {
    const header = keysOf(data.rows);
    const sheet = rowSheet(data.rows, header);
    const selection = new Selection(sheet);
    for (let line = 0; line < sheet.size; line++) selection.keep(line);
    return { sheet, header, selection };
  }
  const sheet = new TextSheet(data.text);
  const start = headerLine(sheet, data.columns);
  if (start < 0) throwFault("No header line names an ID column", {});
  const header = headerCells(sheet, start);
  return { sheet, header, selection: recordsBelow(sheet, start, header.length, report) };
}

export function namedTable(data: InlineData, report: Report): Source {
  const { sheet, header, selection } = headed(data, report);
  checkMapping(header, data.columns);
  const names = namesOf(header, data.columns);
  const reader = new CellReader(sheet.separator !== ",", report);
  const table = new SheetColumns(sheet, selection.lines, names, reader).table(data.categories);
  return {
    table: withClockTimes(table),
    exclusions: selection.exclusions,
    units: unitsOf(header, names),
    warnings: [],
  };
}
