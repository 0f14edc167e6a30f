// Where a run leaves its results. As in PsN, each run gets a folder of its own.
import { closeSync, mkdirSync, openSync, readdirSync, rmdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import type { File } from "../reports/blocks.ts";
import { Failure } from "./failure.ts";

export interface FolderOptions {
  directory?: string;
  overwrite?: boolean;
}

function create(path: string): boolean {
  // Only the run that creates a folder is told its path, so two at once cannot take the same one.
  try {
    if (!mkdirSync(path, { recursive: true })) return false;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
  process.on("exit", () => readdirSync(path).length === 0 && rmdirSync(path));
  return true;
}

/** Before the run, so that a refusal costs no time. A new folder that stays empty is removed again. */
export function claimFolder(kind: string, { directory, overwrite }: FolderOptions): string {
  if (directory === undefined) {
    for (let number = 1; ; number++) if (create(`${kind}_dir${number}`)) return `${kind}_dir${number}`;
  }
  if (!create(directory) && readdirSync(directory).length > 0 && !overwrite)
    throw new Failure(`${directory} is not empty. Choose another --directory, or add --overwrite`);
  return directory;
}

export async function saveFiles(folder: string, files: Iterable<File>): Promise<void> {
  for (const [name, parts] of files) {
    const path = resolve(folder, name);
    if (!path.startsWith(join(resolve(folder), sep))) throw new Error(`The archive names a file outside it: ${name}`);
    mkdirSync(dirname(path), { recursive: true });
    const file = openSync(path, "w");
    for await (const part of parts) writeFileSync(file, part);
    closeSync(file);
  }
}
