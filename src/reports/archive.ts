// The report with its tables, figures and inputs, as a zip file that is made while it is sent.
/// <reference lib="dom.asynciterable" />
import { strToU8, Zip, ZipDeflate } from "fflate";
import type { File } from "./blocks.ts";
import { type Bundle, filesOf } from "./files.ts";

/** The files carry the job's date, so one job always gives the same bytes. */
async function* zipped(groups: Iterable<File>[], mtime: string): AsyncGenerator<Uint8Array, undefined> {
  const made: Uint8Array[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    made.push(bytes);
  });
  for (const files of groups) {
    for (const [name, parts] of files) {
      // Deflating is most of the time that a large archive takes.
      const file = Object.assign(new ZipDeflate(name, { level: 1 }), { mtime });
      zip.add(file);
      for await (const part of parts) {
        file.push(typeof part === "string" ? strToU8(part) : part);
        yield* made.splice(0);
      }
      file.push(new Uint8Array(), true);
    }
  }
  zip.end();
  yield* made;
}

/** `result` is passed on as it is stored, since it may be tens of megabytes. */
export function archiveOf(bundle: Bundle, result: ReadableStream<Uint8Array> | null): ReadableStream<Uint8Array> {
  const { job, jobs = [] } = bundle.report;
  const { created, finished = created } = job ?? jobs[0];
  const parts = zipped([result ? [["result.json", result]] : [], filesOf(bundle)], finished);
  return new ReadableStream({
    async pull(controller) {
      const { value, done } = await parts.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
}
