// The local service's data folder, as seen from outside workerd, which says little about a disk that fails.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const STORES = ["objects", "kv"];

/** Deleting from a database needs room too. So much is held back for it. */
const RESERVE_BYTES = 2_000_000;
/** With less than this, the disk counts as full. It is more than the reserve, which only deletions may use. */
const LEAST_FREE_BYTES = 2 * RESERVE_BYTES;
const FULL = "The disk that holds the data folder is full. Delete jobs or data sets, or make room on it";

export class DataFolder {
  private readonly reserve: string;

  constructor(readonly path: string) {
    this.reserve = join(path, "reserve");
    for (const name of STORES) mkdirSync(join(path, name), { recursive: true, mode: 0o700 });
    this.fault();
  }

  /** Why nothing can be stored, if that is so. */
  fault(): string | undefined {
    try {
      const { bavail, bsize } = statfsSync(this.path);
      if (bavail * bsize < LEAST_FREE_BYTES) return FULL;
      for (const name of STORES) {
        const probe = join(this.path, name, ".probe");
        writeFileSync(probe, "?");
        rmSync(probe);
      }
      if (bavail * bsize > LEAST_FREE_BYTES + RESERVE_BYTES && !existsSync(this.reserve))
        writeFileSync(this.reserve, randomBytes(RESERVE_BYTES));
      return undefined;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      return code === "ENOSPC" || code === "EDQUOT" ? FULL : `The data folder cannot be written to (${code})`;
    }
  }

  makeRoom(): void {
    if (this.fault() === FULL) rmSync(this.reserve, { force: true });
  }

  idsOf(binding: string): string[] {
    const folder = join(this.path, "objects", binding);
    return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => /^\w{64}(?=\.sqlite$)/.exec(name) ?? []);
  }

  /** The files of an object that workerd cannot open, and so cannot delete. */
  erase(binding: string, id: string): void {
    for (const suffix of ["", "-wal", "-shm"])
      rmSync(join(this.path, "objects", binding, `${id}.sqlite${suffix}`), { force: true });
  }
}
