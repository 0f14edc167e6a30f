// What an archive or a results folder holds.
import type { File } from "./blocks.ts";
import { csvOf } from "./csv.ts";
import { type Document, htmlOf, svgOf } from "./document.tsx";
import { type ReportBundle, shortened } from "./report.ts";

export type Bundle = Partial<Omit<ReportBundle, "report">> & { report: Document };

export function* filesOf({ report, attachments = () => [], files = () => [] }: Bundle): Iterable<File> {
  yield ["report.html", [htmlOf(shortened(report))]];
  yield ["report.json", [JSON.stringify(shortened(report))]];
  yield* files();
  for (const block of [...report.sections.flatMap(({ blocks }) => blocks), ...attachments()]) {
    if (block.type === "figure") yield [`figures/${block.id}.svg`, [svgOf(block)]];
    if (block.type !== "table" || block.rows.length === 0) continue;
    const header = block.columns.map(({ label }) => label);
    yield [`tables/${block.id}.csv`, csvOf(header, block.rows, (row) => row)];
  }
}
