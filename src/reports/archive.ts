// Everything that a reviewer is given, as a zip file that is made while it is sent.
import { strToU8, Zip, ZipDeflate } from "fflate";
import Papa from "papaparse";
import type { Table } from "../../schemas/report.ts";
import { chunks, type File } from "./blocks.ts";
import { htmlOf, svgOf } from "./document.tsx";
import { type Dossier, shortened } from "./report.ts";

const ROWS_AT_ONCE = 2000;

/** The mark tells spreadsheets that it is UTF-8. Text that they would take for a formula gets an apostrophe. */
function* csvOf({ columns, rows }: Table): Iterable<string> {
  yield "\ufeff";
  for (const part of [[columns.map(({ label }) => label)], ...chunks(rows, ROWS_AT_ONCE)])
    yield `${Papa.unparse(part, { escapeFormulae: /^\s*[=+\-@]|^[\t\r]/ })}\r\n`;
}

function* filesOf({ report, attachments, files }: Dossier): Generator<File, undefined> {
  yield ["report.html", [htmlOf(shortened(report))]];
  yield ["report.json", [JSON.stringify(shortened(report))]];
  yield* files();
  for (const block of [...report.sections.flatMap(({ blocks }) => blocks), ...attachments()]) {
    if (block.type === "table" && block.rows.length) yield [`tables/${block.id}.csv`, csvOf(block)];
    if (block.type === "figure") yield [`figures/${block.id}.svg`, [svgOf(block)]];
  }
}

/** Its files carry the job's date, so the same job always gives the same bytes. */
export function archiveOf(dossier: Dossier): ReadableStream<Uint8Array> {
  const files = filesOf(dossier);
  const { created, finished = created } = dossier.report.job;
  let zip: Zip;
  return new ReadableStream({
    start(controller) {
      zip = new Zip((error, bytes, isLast) => {
        if (error) return controller.error(error);
        controller.enqueue(bytes);
        if (isLast) controller.close();
      });
    },
    pull() {
      const { value, done } = files.next();
      if (done) return zip.end();
      const [name, parts] = value;
      // The quickest level: the higher ones take several times as long for a tenth less.
      const file = Object.assign(new ZipDeflate(name, { level: 1 }), { mtime: finished });
      zip.add(file);
      for (const part of parts) file.push(strToU8(part));
      file.push(new Uint8Array(), true);
    },
  });
}
