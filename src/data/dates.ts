// Dates and times of day as people write them.

/** The order of the fields in each of NONMEM's date items. */
export const DATE_ORDERS: Record<string, string | undefined> = { DATE: "MDY", DAT1: "DMY", DAT2: "YMD", DAT3: "YDM" };

/** NONMEM's default: two-digit years up to this one are in the 2000s. */
export const LAST20 = 50;

const CLOCK = /^(-?)(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d+)?))?\s*(?:([AP])M|Z)?$/i;
const MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(" ");
const COMMON_YEAR = 2001;

export function hoursOf(text: string): number | undefined {
  const [, sign, hour, minutes, seconds = 0, half] = CLOCK.exec(text) ?? [];
  if (!hour) return undefined;
  const whole = half ? (Number(hour) % 12) + (half.toUpperCase() === "P" ? 12 : 0) : Number(hour);
  return (sign ? -1 : 1) * (whole + Number(minutes) / 60 + Number(seconds) / 3600);
}

/** The date and the time of day in a cell that may hold both. */
export function splitTimestamp(text: string): [date: string | undefined, clock: string] {
  const [, date, clock] = /^([^:]{5,20})[T ](\d+:.*)$/i.exec(text) ?? [];
  return date ? [date.trim(), clock] : [undefined, text];
}

/** A lone number counts days; two fields lack the year. A month's name or a leading full year overrides the order. */
export function daysOf(text: string, order: string, last20: number): number | undefined {
  if (/^-?\d+$/.test(text)) return Number(text);
  const words = text.toUpperCase().match(/\d+|[A-Z]{3,}/g) ?? [];
  if (words.length < 2 || words.length > 3 || text.length > 30) return undefined;
  const named = words.findIndex((word) => /^[A-Z]/.test(word));
  const fields = words.map((word, k) => (k === named ? MONTHS.indexOf(word.slice(0, 3)) + 1 : Number(word)));
  const leadsWithYear = /^\d{4}$/.test(words[0] ?? "") && !order.startsWith("Y");
  const whole = leadsWithYear
    ? "YMD"
    : named === 0
      ? "MDY"
      : named === 1 && (order !== "YMD" || words[2]?.length === 4)
        ? "DMY"
        : order;
  const own = fields.length === 2 ? whole.replace("Y", "") : whole;
  const [year = COMMON_YEAR, month, day] = [..."YMD"].map((field) => fields[own.indexOf(field)]);
  const date = new Date(Date.UTC(year < 100 ? year + (year > last20 ? 1900 : 2000) : year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.getTime() / 86_400_000 : undefined;
}
