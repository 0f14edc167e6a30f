// Data as a control stream reads them: columns by position, and filters before any cell is parsed.
import { columnName } from "../../schemas/column-name.ts";
import type { InlineData, Reading } from "../../schemas/data.ts";
import { range } from "../numerics/statistics.ts";
import { CellReader, type Report, throwFault } from "./cells.ts";
import { type Translation, withClockTimes } from "./clock.ts";
import {
  checkMapping,
  headerCells,
  headerLine,
  looksLikeRecord,
  mappedPositions,
  namesOf,
  TITLE_LINES,
} from "./header.ts";
import { keysOf, rowSheet, type Sheet, TextSheet } from "./sheet.ts";
import { Selection, type Source, unitsOf } from "./source.ts";
import { SheetColumns, type Table } from "./table.ts";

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
  translation: Translation;
  /** Whether all records are those of one subject, whatever their ID. */
  isSingleSubject?: boolean;
}

/** A sheet with $INPUT's items in their places, from its first record on. */
interface Bound {
  sheet: Sheet;
  start: number;
  header: string[];
  isComment(line: number): boolean;
}

/** For each separator that a file is taken to have, what NM-TRAN would take for a further one in a line of numbers. */
const OTHER_SEPARATOR: Record<string, RegExp | undefined> = {
  ",": /[\d.][ \t]+[-\d.]/,
  "\t": /[\d.](,| +)[-\d.]/,
  "": /,/,
};

const NUMERIC_TESTS = {
  EQN: (a: number, b: number) => a === b,
  NEN: (a: number, b: number) => a !== b,
  LT: (a: number, b: number) => a < b,
  LE: (a: number, b: number) => a <= b,
  GT: (a: number, b: number) => a > b,
  GE: (a: number, b: number) => a >= b,
};

const describe = ({ column, operator, value }: Filter) => `${column}.${operator}.${value}`;

function testOf({ column, position, operator, value }: Filter, sheet: Sheet, reader: CellReader) {
  if (operator === "EQ" || operator === "NE") {
    // A file that is saved with decimal commas holds the same values.
    const spellings = [value, sheet.separator === "," ? value : value.replace(/^(-?\d*)\.(\d+)$/, "$1,$2")];
    return (line: number) => spellings.includes(sheet.cell(line, position) || ".") === (operator === "EQ");
  }
  const [test, bound] = [NUMERIC_TESTS[operator], Number(value)];
  return (line: number) => {
    const plain = sheet.plain(line, position, reader.mark);
    return test(
      Number.isNaN(plain) ? reader.read(sheet.cell(line, position), sheet.row(line), column) || 0 : plain,
      bound,
    );
  };
}

/** What each item is called, in $INPUT or, if it is dropped, in a filter. */
function wantedNames({ names, ignore, accept }: Layout): string[][] {
  const filters = [...ignore, ...accept];
  return names.map((own, k) => [
    ...own,
    ...filters.flatMap(({ column, position }) => (position === k ? [column] : [])),
  ]);
}

/** The members of a JSON object have no order to rely on, so rows bind to $INPUT by name. */
function bindRows(data: Extract<InlineData, { rows: unknown }>, layout: Layout): Bound {
  const keys = keysOf(data.rows);
  checkMapping(keys, data.columns);
  const names = namesOf(keys, data.columns);
  const bound = wantedNames(layout).map((wanted) => {
    const position = names.findIndex((own) => own.some((name) => wanted.includes(name)));
    if (position < 0 && wanted.length) throwFault("$INPUT names a column that no row has", { column: wanted[0] });
    return keys[position];
  });
  const sheet = rowSheet(data.rows, bound);
  return { sheet, start: 0, header: [], isComment: commentTest(sheet, layout) };
}

function commentTest(sheet: Sheet, { commentCharacter }: Layout): Bound["isComment"] {
  if (commentCharacter === "@")
    return (line) => Number.isNaN(sheet.plain(line, 0, -1)) && /^[A-Za-z@#]/.test(sheet.cell(line, 0));
  return (line) => sheet.cell(line, 0).startsWith(commentCharacter);
}

/** The sheet as it is split, and where its records start. */
function headed(sheet: Sheet, columns: Reading["columns"], layout: Layout): Bound {
  const isComment = commentTest(sheet, layout);
  // A title or header is skipped even without the comment character, but only above the first record.
  const first = range(Math.min(sheet.size, TITLE_LINES)).find(
    (line) => !isComment(line) && looksLikeRecord(sheet, line),
  );
  const named = headerLine(sheet, columns, first === undefined ? TITLE_LINES : first + 1);
  const start = named >= 0 && !looksLikeRecord(sheet, named) ? named + 1 : 0;
  const header = start ? headerCells(sheet, named) : [];
  return { sheet, start, header, isComment };
}

/**
 * Whether every record has a cell for each name of the header or, without a header, of $INPUT. Then a blank within a
 * cell is part of a text, and a comma between blanks is a decimal mark.
 */
function isRegular({ sheet, start, header, isComment }: Bound, { names }: Layout): boolean {
  if (sheet.separator !== "," && header.some((cell) => /^\w+(,\w+)+$/.test(cell))) return false;
  const width = header.length || names.length;
  for (let line = start; line < sheet.size; line++) if (sheet.width(line) !== width && !isComment(line)) return false;
  return true;
}

/** NM-TRAN separates items by commas, tabs and blanks, in any mix. */
function withCommas(text: string): string {
  const items = /"[^"\r\n]*"|^[ \t]+| *[,\t] *| +/gm;
  return text.replace(items, (match, at: number) => {
    if (match[0] === '"') return match;
    const isMargin =
      !match.includes(",") && (at === 0 || /[\r\n]/.test(text[at - 1] + (text[at + match.length] ?? "\n")));
    return isMargin ? "" : ",";
  });
}

function bindText({ text, columns }: Extract<InlineData, { text: unknown }>, layout: Layout): Bound {
  let bound = headed(new TextSheet(text), columns, layout);
  const other = OTHER_SEPARATOR[bound.sheet.separator];
  if (other?.test(text) && !isRegular(bound, layout))
    bound = headed(new TextSheet(withCommas(text), ","), columns, layout);
  if (!columns) return bound;
  const { sheet, start, header, isComment } = bound;
  checkMapping(header, columns);
  const mapped = mappedPositions(header, columns);
  const places = wantedNames(layout).map(
    (own, k) => own.map((name) => mapped.get(name)).find((it) => it !== undefined) ?? k,
  );
  const moved: Sheet = Object.assign(Object.create(sheet), {
    cell: (line: number, position: number) => sheet.cell(line, places[position] ?? position),
    plain: (line: number, position: number, mark: number) => sheet.plain(line, places[position] ?? position, mark),
  });
  return { sheet: moved, start, header: places.map((place) => header[place] ?? ""), isComment };
}

/** Columns are read by position. A header name that $INPUT has at another position usually means that they were moved. */
function misplaced(header: readonly string[], { names }: Layout): string[] {
  const labels = header.map(columnName);
  const moved = names.flatMap((own, k) => own.filter((name) => labels.includes(name) && !own.includes(labels[k])));
  return moved.length
    ? [`The header has ${moved.join(", ")} in other places than $INPUT. As in NONMEM, $INPUT's order holds.`]
    : [];
}

function lacking(sheet: Sheet, lines: Int32Array, { names }: Layout): string[] {
  const absent = names.slice(lines.reduce((most, line) => Math.max(most, sheet.width(line)), 0)).flat();
  return absent.length && lines.length
    ? [`The file has no columns for ${absent.join(", ")} of $INPUT. As in NONMEM, they are 0.`]
    : [];
}

/** Code that reads ID still gets the column's own values. */
const asOneSubject = (table: Table): Table => ({
  ...table,
  has: (name) => name === "ID" || table.has(name),
  label: (name, record) => (name === "ID" ? "1" : table.label(name, record)),
});

export function nonmemTable(data: InlineData, layout: Layout, report: Report): Source {
  const { sheet, start, header, isComment } = "text" in data ? bindText(data, layout) : bindRows(data, layout);
  const reader = new CellReader(sheet.separator !== ",", report);
  const ignores = layout.ignore.map((filter) => ({
    holds: testOf(filter, sheet, reader),
    reason: `IGNORE=(${describe(filter)})`,
  }));
  const accepts = layout.accept.map((filter) => testOf(filter, sheet, reader));
  const rejected = `Not in ACCEPT=(${layout.accept.map(describe)})`;
  if (accepts.length) ignores.push({ holds: (line) => !accepts.some((holds) => holds(line)), reason: rejected });
  ignores.unshift({ holds: isComment, reason: `IGNORE=${layout.commentCharacter}` });
  const id = Math.max(
    layout.names.findIndex((names) => names.includes("ID")),
    0,
  );
  // A note below the records would otherwise be read as a subject whose cells are all 0.
  const isText = (line: number) =>
    layout.names.length > 1 &&
    layout.names.every((_, k) => Number.isNaN(reader.parse(sheet.cell(line, k)) ?? Number.NaN));
  const selection = new Selection(sheet);
  for (let line = start; line < sheet.size; line++) {
    let first = 0;
    while (first < ignores.length && !ignores[first].holds(line)) first++;
    if (first < ignores.length) selection.exclude(line, ignores[first].reason);
    else if (!Number.isNaN(sheet.plain(line, id, reader.mark)) || !isText(line)) selection.keep(line);
    else if (selection.lines.length || "rows" in data) report("This row holds no record", { row: sheet.row(line) });
  }
  if (selection.lines.length === 0 && selection.exclusions.length) {
    throwFault(`No record is left after ${selection.exclusions.map(({ reason }) => reason).join(" and ")}`, {});
  }
  const table = new SheetColumns(sheet, selection.lines, layout.names, reader).table(data.categories);
  const moved = misplaced(header, layout);
  return {
    table: {
      ...withClockTimes(layout.isSingleSubject ? asOneSubject(table) : table, layout.translation),
      misplaced: moved[0],
    },
    exclusions: selection.exclusions,
    units: unitsOf(header, layout.names),
    warnings: [...moved, ...lacking(sheet, selection.lines, layout)],
  };
}
