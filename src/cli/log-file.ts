import { closeSync, fstatSync, openSync, renameSync, writeSync } from "node:fs";

const MAX_BYTES = 10_000_000;

/** Appends lines to a file, which is moved to `PATH.1` when it is full. A full disk does not end the service. */
export function logTo(path: string): (line: string) => void {
  let file: number | undefined;
  let bytes = 0;
  return (line) => {
    try {
      if (file === undefined) {
        file = openSync(path, "a", 0o600);
        bytes = fstatSync(file).size;
      }
      bytes += writeSync(file, `${line}\n`);
      if (bytes < MAX_BYTES) return;
      closeSync(file);
      file = undefined;
      renameSync(path, `${path}.1`);
    } catch {}
  };
}
