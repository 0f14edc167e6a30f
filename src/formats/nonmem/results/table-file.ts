// The text of a table.
import { range } from "../../../numerics/statistics.ts";
import { describedLine, formatted, labelLine, lineOf } from "./fortran.ts";
import type { Source } from "./table-items.ts";
import { hasOption, type Item, type TableRecord } from "./table-record.ts";

export interface TableValues {
  /** The first record of each subject, and then the number of records. */
  starts: Int32Array;
  /** One value for each record. */
  of(source: Source): ArrayLike<number>;
}

/** Without ONEHEADER, the labels stand above every so many rows. */
const PAGE = 900;

function recordsOf(table: TableRecord, values: TableValues): number[] {
  const { starts } = values;
  const columnsOf = (items: Item[]) => items.map(({ source }) => values.of(source));
  const takesFirst = hasOption(table, "FIRSTONLY", "FIRSTRECORDONLY", "FIRSTRECONLY", "FIRSTLASTONLY");
  const takesLast = hasOption(table, "LASTONLY", "FIRSTLASTONLY");
  const ends = (k: number) => new Set([...(takesFirst ? [starts[k]] : []), ...(takesLast ? [starts[k + 1] - 1] : [])]);
  const chosen =
    takesFirst || takesLast ? range(starts.length - 1).flatMap((k) => [...ends(k)]) : range(starts[starts.length - 1]);
  const [excluding, keys] = [table.excludedBy, table.sortedBy].map(columnsOf);
  const kept = excluding.length ? chosen.filter((record) => excluding.every((it) => it[record] === 0)) : chosen;
  return keys.length ? kept.sort((a, b) => keys.reduce((order, key) => order || key[a] - key[b], 0)) : kept;
}

function rowWriter({ items, formats }: TableRecord, values: TableValues): (record: number) => string {
  const { style, id, rows } = formats;
  const columns = items.map(({ source }) => values.of(source));
  if (rows)
    return (record) =>
      describedLine(
        columns.map((column) => column[record]),
        rows,
      );
  const fields = items.map(({ source }) =>
    id && source.kind === "column" && source.name === "ID"
      ? { ...id, width: id.width || style.field.width }
      : style.field,
  );
  // Most columns repeat the row before, and formatting is most of a table's cost.
  const before = new Float64Array(columns.length).fill(Number.NaN);
  const cells = columns.map(() => "");
  return (record) => {
    for (let k = 0; k < columns.length; k++) {
      const value = columns[k][record];
      if (value !== before[k]) cells[k] = formatted(value, fields[k]);
      before[k] = value;
    }
    return lineOf(cells, style);
  };
}

/** In parts of a page each. `continues` says that the file holds an earlier table or subproblem. */
export function* tableText(table: TableRecord, values: TableValues, continues = false): Iterable<string> {
  const { style, labels: labelFormat } = table.formats;
  const isOncePerFile = hasOption(table, "ONEHEADERALL", "ONEHEADERPERFILE");
  const has = (option: string) => !hasOption(table, "NOHEADER", option) && !(isOncePerFile && continues);
  const names = table.items.map(({ label }) => label);
  const labels = has("NOLABEL") ? `${labelFormat ? describedLine(names, labelFormat) : labelLine(names, style)}\n` : "";
  const repeated = isOncePerFile || hasOption(table, "ONEHEADER") ? "" : labels;
  const [records, rowOf] = [recordsOf(table, values), rowWriter(table, values)];
  yield `${has("NOTITLE") ? `TABLE NO.${String(table.number).padStart(3)}\n` : ""}${labels}`;
  for (let first = 0; first < records.length; first += PAGE) {
    const rows = records.slice(first, first + PAGE).map(rowOf);
    yield `${first ? repeated : ""}${rows.join("\n")}\n`;
  }
}
