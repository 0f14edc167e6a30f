// Short ways to write the parts of a report.
import type { Figure, Panel } from "../../schemas/plot.ts";
import type { Block, Cell, Facts, Section, Table, Units } from "../../schemas/report.ts";
import type { DataSummary } from "../../schemas/validation.ts";
import type { Labels } from "../data/own-labels.ts";
import { formatCount, formatNumber, formatShort } from "../plots/format.ts";

type Optional<T> = T | undefined | null | false | "" | 0;

export const present = <T>(items: readonly Optional<T>[]): T[] => items.filter((item): item is T => Boolean(item));

/** A file of an archive. Its text comes in parts, so that a large one is never held twice. */
export type File = [name: string, parts: Iterable<string | Uint8Array> | AsyncIterable<Uint8Array>];

/** What one kind of result adds to a report. */
export interface Content {
  title: string;
  headline: Facts;
  warnings: string[];
  sections: Section[];
  data?: { summary: DataSummary; labels: Labels };
  /** For the archive alone. */
  attachments?: () => (Table | Figure)[];
  files?: () => Iterable<File>;
}

export function facts(entries: Record<string, string | number | null | undefined | false>): Facts {
  return Object.entries(entries).flatMap(([label, value]) => {
    if (typeof value !== "number") return value ? [{ label, value }] : [];
    return [{ label, value: Number.isInteger(value) ? formatCount(value) : formatNumber(value) }];
  });
}

export const factBlock = (entries: Parameters<typeof facts>[0]): Block => ({ type: "facts", facts: facts(entries) });
export const note = (text: string): Block => ({ type: "note", text });

const isEmpty = (block: Block) =>
  (block.type === "table" && block.rows.length === 0) || (block.type === "figure" && block.panels.length === 0);

export const section = (id: string, title: string, blocks: readonly Optional<Block>[]): Section => ({
  id,
  title,
  blocks: present(blocks).filter((block) => !isEmpty(block)),
});

export type Field<Item> = [label: string, cell: (item: Item, index: number) => Cell | undefined, decimals?: number];

/** One row for each item. A column without any value is left out. */
export function table<Item>(
  head: Pick<Table, "id" | "title" | "caption" | "main">,
  items: readonly Item[],
  fields: readonly Field<Item>[],
  isMarked?: (item: Item, index: number) => boolean,
): Table {
  const kept = fields.filter(([, cell]) => items.some((item, k) => (cell(item, k) ?? "") !== ""));
  const settle = (cell: Cell | undefined) =>
    typeof cell === "number" && !Number.isFinite(cell) ? null : (cell ?? null);
  return {
    type: "table",
    ...head,
    columns: kept.map(([label, , decimals]) => ({ label, decimals })),
    rows: items.map((item, k) => kept.map(([, cell]) => settle(cell(item, k)))),
    marked: isMarked && items.flatMap((item, k) => (isMarked(item, k) ? [k] : [])),
  };
}

export const figure = (
  head: Pick<Figure, "id" | "title" | "caption">,
  columns: number,
  panels: readonly Optional<Panel>[],
): Figure => ({ type: "figure", ...head, columns, panels: present(panels) });

/** How many small panels to put in a row. */
export const columnsFor = (panels: number): number => (panels <= 2 || panels === 4 ? 2 : 3);

export const percent = (share: number): string => `${formatShort(100 * share)}%`;
export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const listed = (names: readonly string[]): string => names.join(", ") || "none";
export const sentences = (...parts: Optional<string>[]): string => present(parts).join(" ");

/** The data's units, and the labels of their levels. */
export interface Names {
  units: Units;
  level(covariate: string, value: number): string;
}

export const withUnit = (label: string, unit: string | undefined): string => (unit ? `${label} (${unit})` : label);
