import type { Job } from "../../workflow/procedure.ts";
import type { JobSpec } from "../index.ts";

/** What a run needs of the world outside the engine. */
export interface Host {
  read(path: string): string;
  /** The file that $DATA names. */
  readData(path: string): string;
  write(path: string, parts: Iterable<string>, appends?: boolean): void;
  /** Removes what an earlier run left under this name. */
  clear(path: string): void;
  /** `spec` opens a job with the same tasks, so that other threads can share in them. Simulated data have none. */
  drive<Result>(job: Job<Result>, spec?: JobSpec): Promise<Result>;
  seconds(): number;
}
