// NM-TRAN's day-time translation: dates and clock times become hours since each subject's first record.
import { CellReader, isNull, quoted } from "./cells.ts";
import { DATE_ORDERS, daysOf, hoursOf, LAST20, splitTimestamp } from "./dates.ts";
import { isReset, zeroIfBlank } from "./events.ts";
import { cached, type Table } from "./table.ts";

/** $DATA's LAST20, and its TRANSLATE by column. */
export interface Translation {
  last20: number;
  scales: Record<string, { divisor: number; decimals: number } | undefined>;
}

/** NM-TRAN writes what it translates with this many decimals, and NONMEM reads no more. */
export const DECIMALS = 2;

function usesClock(table: Table, column: string): boolean {
  for (let record = 0; record < table.size; record++) if (table.label(column, record).includes(":")) return true;
  return false;
}

function hoursIn(table: Table, column: string, nullIsZero: boolean): Float64Array {
  const reader = new CellReader(true, table.report);
  return new Float64Array(table.size).map((_, record) => {
    const [, text] = splitTimestamp(table.label(column, record));
    return hoursOf(text) ?? (nullIsZero && isNull(text) ? 0 : reader.read(text, table.row(record), column));
  });
}

/** Without a control stream, DATE and the dates in TIME have no set order: it is the one that fits them all. */
function orderOf(table: Table, dates: readonly string[], column: string): string {
  const distinct = [...new Set(dates)];
  const [american, european] = ["MDY", "DMY"].map((order) => distinct.map((text) => daysOf(text, order, LAST20)));
  const [first, second] = [american, european].map((days) => days.filter((day) => day === undefined).length);
  const differing = distinct.find((_, k) => american[k] !== european[k]);
  if (first + second === 0 && differing !== undefined) {
    const reason = `In ${quoted(differing)} either the day or the month could come first; write dates as 2024-12-31`;
    table.report(reason, { row: table.row(dates.indexOf(differing)), column });
  }
  return second < first ? "DMY" : "MDY";
}

function daysIn(table: Table, column: string, translation?: Translation): Float64Array {
  const dates = Array.from({ length: table.size }, (_, record) => {
    const text = table.label(column, record);
    return splitTimestamp(text)[0] ?? text;
  });
  const order = ((translation || column !== "DATE") && DATE_ORDERS[column]) || orderOf(table, dates, column);
  const known = new Map<string, number | undefined>();
  return Float64Array.from(dates, (text, record) => {
    const days = cached(known, text, () =>
      translation && isNull(text) ? 0 : daysOf(text, order, translation?.last20 ?? LAST20),
    );
    if (days === undefined)
      table.report(`${quoted(text)} is not a date in the order ${order}`, { row: table.row(record), column });
    return days ?? Number.NaN;
  });
}

function elapsed(table: Table, date: string | undefined, translation?: Translation): Float64Array {
  const dated = splitTimestamp(table.label("TIME", 0))[0] ? "TIME" : date;
  const days = dated ? daysIn(table, dated, translation) : new Float64Array(table.size);
  const hours = hoursIn(table, "TIME", translation !== undefined);
  const evid = zeroIfBlank(table, "EVID");
  let origin = 0;
  return hours.map((_, record) => {
    const isNew = record > 0 && table.label("ID", record) !== table.label("ID", record - 1);
    if (isNew || isReset(evid[record]) || Number.isNaN(days[origin] + hours[origin])) origin = record;
    return 24 * (days[record] - days[origin]) + (hours[record] - hours[origin]);
  });
}

/** `translation` comes from a control stream, under which a date item always counts, and times are rounded. */
export function withClockTimes(table: Table, translation?: Translation): Table {
  const date = Object.keys(DATE_ORDERS).find(table.has);
  const translate = (name: string) => {
    const isClock = (name === "TIME" && date && translation) || usesClock(table, name);
    const values = !isClock
      ? table.numbers(name)
      : name === "TIME"
        ? elapsed(table, date, translation)
        : hoursIn(table, name, false);
    const scale = translation?.scales[name] ?? (isClock && translation && { divisor: 1, decimals: DECIMALS });
    return scale ? values.map((value) => Number((value / scale.divisor).toFixed(scale.decimals))) : values;
  };
  const translated = new Map<string, Float64Array>();
  return {
    ...table,
    numbers: (name) =>
      name === "TIME" || name === "II" ? cached(translated, name, () => translate(name)) : table.numbers(name),
  };
}
