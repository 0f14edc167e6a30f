// Results go to standard output, and everything else to standard error.
import { styleText } from "node:util";
import type { JobStatus } from "../../schemas/job.ts";
import type { Report, Table } from "../../schemas/report.ts";
import { progressText, shareDone } from "../client/progress.ts";
import { formatRows, numericColumns } from "../plots/format.ts";

const BAR_WIDTH = 24;

/** Names from users' files must not steer the terminal. */
export const plain = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "\ufffd");

const styled = (format: "bold" | "dim", text: string) =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(format, text) : text;

export function note(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

export function tableText(table: Table): string {
  const isNumeric = numericColumns(table);
  const rows = [table.columns.map(({ label }) => label), ...formatRows(table)].map((row) => row.map(plain));
  const widths = isNumeric.map((_, k) => rows.reduce((most, row) => Math.max(most, row[k].length), 0));
  const line = (row: string[]) =>
    row.map((cell, k) => (isNumeric[k] ? cell.padStart(widths[k]) : cell.padEnd(widths[k]))).join("  ");
  const [header, ...body] = rows.map((row) => line(row).trimEnd());
  const marked = new Set(table.marked);
  return [
    styled("bold", plain(table.title)),
    `  ${header}`,
    `  ${styled("dim", line(widths.map((width) => "─".repeat(width))))}`,
    ...body.map((row, index) => `${marked.has(index) ? "*" : " "} ${row}`),
  ].join("\n");
}

export function printReport({ title, headline, warnings, sections }: Omit<Report, "job">, everyTable = false): void {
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
  draw(status: JobStatus): void {
    const filled = Math.floor(BAR_WIDTH * shareDone(status));
    const line = `${status.kind} ${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)} ${progressText(status)}`;
    if (process.stderr.isTTY) process.stderr.write(`\r${line.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
  },
  clear(): void {
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  },
};
