// Numbers as tables, axes and captions print them.
import type { Table } from "../../schemas/report.ts";

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

const withMinus = (text: string) => text.replace(/^-(?=[0.]*$)/, "").replace("-", "−");

function scientific(text: string): string {
  const [mantissa, exponent] = text.split("e");
  const raised = String(Number(exponent)).replace(/./g, (digit) => SUPERSCRIPTS[Number(digit)] ?? "⁻");
  return `${withMinus(mantissa)}×10${raised}`;
}

/** With `decimals`, or else whole numbers in full and others to three significant digits. */
export function formatNumber(value: number | null | undefined, decimals?: number): string {
  if (value === null || value === undefined || Number.isNaN(value)) return "–";
  if (!Number.isFinite(value)) return withMinus(value > 0 ? "∞" : "-∞");
  const size = Math.abs(value);
  if (size >= 1e10 || (decimals === undefined && size > 0 && size < 1e-4)) return scientific(value.toExponential(2));
  if (decimals !== undefined) return withMinus(value.toFixed(decimals));
  return withMinus(Number.isInteger(value) || size >= 999.5 ? value.toFixed(0) : value.toPrecision(3));
}

/** Without trailing zeros, for a value that was chosen and not estimated. */
export function formatShort(value: number): string {
  const rounded = Number(value.toPrecision(6));
  const size = Math.abs(rounded);
  const isExtreme = size >= 1e6 || (size > 0 && size < 1e-4);
  return isExtreme ? scientific(rounded.toExponential()).replace(/^1×/, "") : withMinus(String(rounded));
}

/** The fewest decimals that show each of these values in full, unless one of them needs an exponent. */
export function decimalsOf(values: readonly number[]): number | undefined {
  const holds = (decimals: number) => values.every((value) => Number(value.toFixed(decimals)) === value);
  return values.every((value) => Math.abs(value) < 1e6) ? [0, 1, 2, 3, 4].find(holds) : undefined;
}

export const formatRows = ({ columns, rows }: Table): string[][] =>
  rows.map((row) => row.map((cell, k) => (typeof cell === "string" ? cell : formatNumber(cell, columns[k].decimals))));

export const numericColumns = ({ columns, rows }: Table): boolean[] =>
  columns.map((_, k) => rows.some((row) => typeof row[k] === "number"));

/** Not by `Intl`, whose first use takes as long as a small fit. */
export const formatCount = (count: number): string => `${count}`.replace(/(?<!\.\d*)\B(?=(\d{3})+\b)/g, ",");

/** Without the characters that XML cannot hold, even escaped. */
export const printable = (text: string): string =>
  text.replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd");
