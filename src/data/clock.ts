// NM-TRAN's day-time translation: dates and clock times become hours since each subject's first record.
import { InputError } from "../../schemas/input-error.ts";
import { isReset, zeroIfBlank } from "./events.ts";
import { CellReader, type Table } from "./table.ts";

/** The order of the fields in each of NONMEM's date items. */
export const DATE_ORDERS: Record<string, string | undefined> = { DATE: "MDY", DAT1: "DMY", DAT2: "YMD", DAT3: "YDM" };

const CLOCK = /^(\d+):([0-5]?\d)(?::([0-5]?\d))?$/;
/** NONMEM's default LAST20: two-digit years up to this one are in the 2000s. */
const LAST20 = 50;
const COMMON_YEAR = 2001;

/** A lone number counts days; two fields lack the year. */
function daysOf(text: string, order: string): number | undefined {
  if (/^-?\d+$/.test(text)) return Number(text);
  const fields = /^\d+(\D\d+){1,2}$/.test(text) ? text.split(/\D/).map(Number) : [];
  const own = fields.length === 2 ? order.replace("Y", "") : order;
  const [year = COMMON_YEAR, month, day] = [..."YMD"].map((field) => fields[own.indexOf(field)]);
  const date = new Date(Date.UTC(year < 100 ? year + (year > LAST20 ? 1900 : 2000) : year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.getTime() / 86_400_000 : undefined;
}

export function withClockTimes(table: Table): Table {
  const reader = new CellReader(true);
  const hoursOf = (column: string, record: number) => {
    const text = table.label(column, record);
    const [, hours, minutes, seconds = 0] = CLOCK.exec(text) ?? [];
    return hours
      ? Number(hours) + Number(minutes) / 60 + Number(seconds) / 3600
      : reader.read(text, table.row(record), column);
  };
  const usesClock = (column: string) => {
    for (let record = 0; record < table.size; record++) if (table.label(column, record).includes(":")) return true;
    return false;
  };
  const date = Object.keys(DATE_ORDERS).find(table.has);
  const dayOf = (record: number) => {
    const order = date && DATE_ORDERS[date];
    const days = order ? daysOf(table.label(date, record), order) : 0;
    if (days !== undefined) return days;
    const reason = `"${table.label(date ?? "", record).slice(0, 40)}" is not a date in the order ${order}`;
    throw new InputError("invalid-data", reason, { row: table.row(record), column: date });
  };
  const elapsed = () => {
    const evid = zeroIfBlank(table, "EVID");
    let origin = 0;
    return evid.map((own, record) => {
      const isNew = record === 0 || table.label("ID", record) !== table.label("ID", record - 1);
      if (isNew || isReset(own)) origin = record;
      return 24 * (dayOf(record) - dayOf(origin)) + hoursOf("TIME", record) - hoursOf("TIME", origin);
    });
  };
  return {
    ...table,
    numbers(name) {
      if (name === "TIME" && (date || usesClock(name))) return elapsed();
      if (name === "II" && usesClock(name))
        return new Float64Array(table.size).map((_, record) => hoursOf(name, record));
      return table.numbers(name);
    },
  };
}
