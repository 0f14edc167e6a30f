// The files of `covarium nmfe`. A stream names its own, and a slip in a name must not cost the user a file.
import { closeSync, existsSync, openSync, readSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { dataPathOf } from "../formats/model-file.ts";
import type { Host } from "../tools/nmfe/host.ts";
import { subjectStartsPathOf } from "../tools/nmfe/starts.ts";
import { Failure, type Sources } from "./failure.ts";
import { readBytes } from "./inputs.ts";

/** NONMEM reads bytes, so a comment or a header in another encoding must not stop a run. */
export const readText = (path: string): string => new TextDecoder().decode(readBytes(path));

const LISTING = /\.(lst|res|out)$/i;
/** How a table, a listing and the file of MSFO begin. */
const RESULT = /^$|^TABLE NO\.|Written by Covarium|^\{"format":"Covarium/;

const isFile = (path: string) => statSync(path, { throwIfNoEntry: false })?.isFile();

function isResult(path: string): boolean {
  const [file, head] = [openSync(path, "r"), Buffer.alloc(64)];
  try {
    return LISTING.test(path) || RESULT.test(head.toString("latin1", 0, readSync(file, head)));
  } finally {
    closeSync(file);
  }
}

/** No result replaces an input. The listing, and a file outside the working folder, replace only an earlier result. */
export function workingFolder(
  model: { path: string; text: string },
  listing: string,
  sources: Sources,
): Omit<Host, "drive" | "seconds"> {
  const beside = (path: string) => join(dirname(model.path), path);
  const found = (path: string) => (existsSync(path) || !existsSync(beside(path)) ? path : beside(path));
  // Earlier results are cleared before these are read.
  const first = [model.path, dataPathOf(model.text), subjectStartsPathOf(model.text)];
  const inputs = new Set(first.flatMap((path) => (path && isFile(found(path)) ? realpathSync(found(path)) : [])));
  const written = new Set<string>();
  const unprotected = (path: string) => {
    if (!isFile(path)) return path;
    const real = realpathSync(path);
    if (inputs.has(real)) throw new Failure(`${path} is an input of this run, so no result may replace it`);
    const isOpen = written.has(real) || (path !== listing && real.startsWith(join(realpathSync("."), sep)));
    if (isOpen || isResult(path)) return path;
    throw new Failure(`${path} is not a result of an earlier run, so it is kept. Remove it, or choose another name`);
  };
  return {
    read: (path) => readText(found(path)),
    readData(path) {
      sources.data = { path, text: readText(found(path)) };
      if (!written.has(realpathSync(found(path)))) inputs.add(realpathSync(found(path)));
      return sources.data.text;
    },
    clear(path) {
      if (isFile(path)) rmSync(unprotected(path));
    },
    write(path, parts, appends) {
      const file = openSync(unprotected(path), appends ? "a" : "w");
      try {
        for (const part of parts) writeFileSync(file, part);
      } finally {
        closeSync(file);
      }
      if (isFile(path)) written.add(realpathSync(path));
    },
  };
}
