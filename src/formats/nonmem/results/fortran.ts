// The Fortran formats of NONMEM's files: FORMAT, and the LFORMAT, RFORMAT and IDFORMAT of a table.
import { unsupported } from "../records.ts";

export interface Field {
  /** E, F, G, I, or A for text. */
  kind: string;
  width: number;
  digits: number;
  /** 1P: one digit before the point. */
  isScaled: boolean;
}

/** What FORMAT says. */
export interface Style {
  separator: string;
  field: Field;
}

/** A field of width 0 is not padded. */
const FIELD = /^(1P)?,?(ES|[EDFGIA])(\d{1,2})?(?:\.(\d{1,2}))?(?:E\d)?$/i;
const SEPARATORS: Record<string, string | undefined> = { S: " ", T: "\t", ",": ",", C: ",", Q: " " };
const MAX_DIGITS = 30;
const MAX_DESCRIPTORS = 5000;

export function readField(text: string, line?: number): Field {
  const [, scale, letters, width = 0, digits = 0] = FIELD.exec(text) ?? unsupported(`The format ${text}`, line);
  const kind = letters.toUpperCase();
  return {
    kind: kind[0].replace("D", "E"),
    width: Number(width),
    digits: Math.min(Number(digits), MAX_DIGITS),
    isScaled: Boolean(scale) || kind === "ES",
  };
}

/** Such as s1PE11.4. The separators c and q are a comma and a blank without padding. */
export function readStyle(text: string, line?: number): Style {
  const letter = text.slice(0, 1).toUpperCase();
  const separator = SEPARATORS[letter] ?? unsupported(`FORMAT=${text}`, line, "begin it with s, t or a comma");
  const field = readField(text.slice(1), line);
  if (field.kind === "A") unsupported(`FORMAT=${text}`, line);
  return { separator, field: /[CQ]/.test(letter) ? { ...field, width: 0 } : field };
}

/** Such as (1PE16.9,300(',',F8.3)), with its repeats written out. A string stands for itself. */
export function readDescriptors(text: string, line?: number): (Field | string)[] {
  const open: { count: number; items: (Field | string)[] }[] = [{ count: 1, items: [] }];
  const add = (count: number, items: (Field | string)[]) => {
    const { items: own } = open[open.length - 1];
    for (let k = 0; k < Math.min(count, MAX_DESCRIPTORS) && own.length < MAX_DESCRIPTORS; k++) own.push(...items);
  };
  for (const word of text.match(/'[^']*'|\d*\(|\)|(?:1P,)?[^\s,()']+/gi) ?? []) {
    const [, repeats, rest] = /^(\d+(?![\dP]))?(.*)$/is.exec(word) ?? [];
    const count = Number(repeats ?? 1);
    const closed = rest === ")" && open.length > 1 ? open.pop() : undefined;
    if (closed) add(closed.count, closed.items);
    else if (rest === "(") open.push({ count, items: [] });
    else if (rest.startsWith("'")) add(1, [rest.slice(1, -1)]);
    else add(count, [/^X$/i.test(rest) ? " " : readField(rest, line)]);
  }
  if (open.length > 1 || open[0].items.every((item) => typeof item === "string"))
    unsupported(`The format ${text}`, line);
  return open[0].items;
}

/** 1.2345E+00. An exponent of three digits keeps its E, which Fortran drops and R needs. */
export function exponential(value: number, digits: number): string {
  const text = value.toExponential(digits);
  const at = text.indexOf("e");
  return at < 0 ? text : `${text.slice(0, at)}E${text[at + 1]}${text.length - at < 4 ? "0" : ""}${text.slice(at + 2)}`;
}

/** 0.1234E+01 */
function unscaled(value: number, digits: number): string {
  const [mantissa, power] = value.toExponential(Math.max(digits - 1, 0)).split("e");
  const exponent = value === 0 ? 0 : Number(power) + 1;
  const size = String(Math.abs(exponent)).padStart(2, "0");
  return `${value < 0 ? "-" : ""}0.${mantissa.replace(/\D/g, "")}E${exponent < 0 ? "-" : "+"}${size}`;
}

function digitsOf(value: number, { kind, width, digits, isScaled }: Field): string {
  if (!Number.isFinite(value)) return String(value);
  if (kind === "F" || kind === "I") return value.toFixed(kind === "I" ? 0 : digits);
  const size = Math.abs(value);
  const plain = kind === "G" && (size === 0 || size >= 0.1) ? value.toPrecision(digits || 1) : "e";
  // G leaves the place of the exponent blank.
  if (!plain.includes("e")) return width ? `${plain}    ` : plain;
  return isScaled ? exponential(value, digits) : unscaled(value, digits);
}

/** A number that is too wide is written whole, where Fortran would write asterisks. */
export const formatted = (value: number, field: Field): string => digitsOf(value, field).padStart(field.width);

export const lineOf = (cells: readonly string[], { separator, field }: Style): string =>
  `${field.width ? " " : ""}${cells.join(separator)}`;

export const labelLine = (labels: readonly string[], style: Style): string =>
  lineOf(
    labels.map((label) => label.padEnd(style.field.width)),
    style,
  ).trimEnd();

/** One line by a list of descriptors. Cells beyond its end take its last field. */
export function describedLine(cells: readonly (number | string)[], descriptors: readonly (Field | string)[]): string {
  const last = descriptors.findLast((item) => typeof item !== "string") as Field;
  let line = "";
  for (let k = 0, written = 0; written < cells.length; k++) {
    const item = descriptors[k] ?? last;
    if (typeof item === "string") {
      line += item;
      continue;
    }
    const cell = cells[written++];
    const text = typeof cell === "string" ? cell.padEnd(item.width) : formatted(cell, item);
    line += /[^\s,]$/.test(line) && !text.startsWith(" ") ? ` ${text}` : text;
  }
  return line.trimEnd();
}
