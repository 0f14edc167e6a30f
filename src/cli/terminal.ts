// Results go to standard output, and everything else to standard error.
import { styleText } from "node:util";
import type { Report, Table } from "../../schemas/report.ts";
import { progressText, type Standing, shareDone } from "../client/progress.ts";
import { formatRows, numericColumns } from "../plots/format.ts";

const BAR_WIDTH = 24;

/** Names from users' files must not steer the terminal. */
export const plain = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "\ufffd");

const styled = (format: "bold" | "dim", text: string) =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(format, text) : text;

export function note(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

/** Lines of at most `width`, unless a word is longer. */
const wrapped = (text: string, width: number): string[] =>
  text.match(new RegExp(`\\S.{0,${Math.max(0, width - 1)}}(?=\\s|$)|\\S+`, "g"))?.map((line) => line.trim()) ?? [];

/** A table that is wider than `room` gets its headers on several lines. */
export function tableText(table: Table, room = process.stdout.columns || 120): string {
  const isNumeric = numericColumns(table);
  const labels = table.columns.map(({ label }) => plain(label));
  const body = formatRows(table).map((row) => row.map(plain));
  const longest = (texts: string[]) => texts.reduce((most, { length }) => Math.max(most, length), 0);
  const widthsWith = (parts: (label: string) => string[]) =>
    labels.map((label, k) => longest([...parts(label), ...body.map((row) => row[k])]));
  const full = widthsWith((label) => [label]);
  const widths =
    full.reduce((sum, width) => sum + width + 2, 0) <= room ? full : widthsWith((label) => label.split(" "));
  const line = (row: string[]) =>
    row
      .map((cell, k) => (isNumeric[k] ? cell.padStart(widths[k]) : cell.padEnd(widths[k])))
      .join("  ")
      .trimEnd();
  const headers = labels.map((label, k) => wrapped(label, widths[k]));
  const depth = Math.max(...headers.map(({ length }) => length));
  const marked = new Set(table.marked);
  return [
    styled("bold", plain(table.title)),
    ...Array.from({ length: depth }, (_, k) => `  ${line(headers.map((lines) => lines.at(k - depth) ?? ""))}`),
    `  ${styled("dim", line(widths.map((width) => "─".repeat(width))))}`,
    ...body.map((row, index) => `${marked.has(index) ? "*" : " "} ${line(row)}`),
  ].join("\n");
}

export function printReport(report: Omit<Report, "job">, everyTable = false): void {
  const { title, inputs = [], warnings, sections } = report;
  const headline = [...inputs, ...report.headline];
  const width = Math.max(...headline.map(({ label }) => label.length));
  const facts = headline.map(({ label, value }) => plain(`  ${label.padEnd(width)}  ${value}`));
  const tables = sections
    .flatMap(({ blocks }) => blocks)
    .flatMap((block) => (block.type === "table" && (everyTable || block.main) ? tableText(block) : []));
  console.log([[styled("bold", plain(title)), ...facts].join("\n"), ...tables].join("\n\n"));
  if (warnings.length) note(warnings.map((text) => `\nWarning: ${text}`).join(""));
}

/** One line that is redrawn. Where standard error is no terminal, it prints nothing. */
export const progressBar = {
  draw(kind: string, status: Standing): void {
    const filled = Math.floor(BAR_WIDTH * shareDone(status));
    const line = `${kind} ${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)} ${progressText(status)}`;
    if (process.stderr.isTTY) process.stderr.write(`\r${line.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
  },
  clear(): void {
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  },
};
