// Where a command's work is done: in its own process, or by the service at --url.
import type { JobResult, JobStatus } from "../../schemas/job.ts";
import type { DataReport } from "../../schemas/report.ts";
import type { JobInput, ValidateInput } from "../../schemas/types.ts";
import type { ValidateResult } from "../../schemas/validation.ts";
import type { File } from "../reports/blocks.ts";
import { EXIT, Failure, failureOf, type Sources } from "./failure.ts";
import { note, progressBar } from "./terminal.ts";

export interface Finished {
  result: JobResult;
  /** Those of the report's archive. */
  files(units?: string): Promise<Iterable<File>>;
}

export interface Runner {
  validate(request: ValidateInput): Promise<ValidateResult>;
  dataReport(request: ValidateInput, units?: string): Promise<DataReport>;
  run(request: JobInput, names: Pick<JobStatus, "label" | "dataName">): Promise<Finished>;
}

export interface RunnerOptions {
  url?: string;
  processes?: number;
}

/** Ctrl-C aborts the signal, and a failure names the file at fault. */
export async function interruptible(sources: Sources, action: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  const interrupt = () => {
    if (controller.signal.aborted) process.exit(EXIT.interrupted);
    progressBar.clear();
    note("Stopping; press Ctrl-C again to leave at once");
    controller.abort(new Failure("Stopped", EXIT.interrupted));
  };
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, interrupt);
  try {
    await action(controller.signal);
  } catch (error) {
    throw failureOf(error, sources);
  } finally {
    progressBar.clear();
  }
}
