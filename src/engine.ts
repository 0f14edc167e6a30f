// The engine as a library: any job's request, run in the caller's own thread, in Node or a browser.
import { InputError } from "../schemas/input-error.ts";
import { type JobPartial, JobRequest, type JobResult, type JobStatus } from "../schemas/job.ts";
import { parse } from "../schemas/parse.ts";
import { problemOfInput } from "../schemas/problem.ts";
import { ProblemError } from "../schemas/problem-error.ts";
import type { JobInput, JobKind, JobResults } from "../schemas/types.ts";
import { toMachineCode } from "./language/native.ts";
import { useCompiler } from "./language/register-file.ts";
import { type JobSpec, openJob } from "./tools/index.ts";
import { specOf } from "./tools/request.ts";
import { jsonOf } from "./workflow/answer.ts";
import { TURN_BUDGET } from "./workflow/budgets.ts";
import { LocalRun } from "./workflow/local.ts";

export type { JobPartial, JobResult } from "../schemas/job.ts";
export type { Problem, ProblemCode } from "../schemas/problem.ts";
export { ProblemError } from "../schemas/problem-error.ts";
export type * from "../schemas/types.ts";

export interface Progress extends Pick<JobStatus, "tasks" | "secondsLeft"> {
  /** A search's steps or a study's metrics so far. They are computed when asked for. */
  partial(): JobPartial;
}

export interface RunOptions {
  /** Stops the run, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Called several times a second, and once when all tasks are done. */
  onProgress?(progress: Progress): void;
  /** @internal The command runs the tasks on several threads. */
  drive?(spec: JobSpec, options: RunOptions): Promise<JobResult>;
}

useCompiler(toMachineCode);

async function inThisThread(spec: JobSpec, { signal, onProgress }: RunOptions): Promise<JobResult> {
  const job = openJob(spec);
  const local = new LocalRun(job);
  for (;;) {
    const ending = local.advance(TURN_BUDGET);
    onProgress?.({ tasks: { ...local.tasks }, partial: () => JSON.parse(jsonOf(job.partial?.() ?? {})) });
    if (ending) return ending.result;
    // A message or a timer that aborts the run needs a turn of the event loop.
    await new Promise((resolve) => setTimeout(resolve, 0));
    signal?.throwIfAborted();
  }
}

/** Takes the body of `POST /v1/jobs`, and gives that job's result. Bad input rejects with a `ProblemError`. */
export async function run<Kind extends JobKind>(
  request: JobInput & { kind: Kind },
  options: RunOptions = {},
): Promise<JobResults[Kind]> {
  const { signal, drive = inThisThread } = options;
  signal?.throwIfAborted();
  try {
    // Both pass through JSON, so that dates, gaps and numbers that are not finite mean what they do over HTTP.
    const spec = await specOf(parse(JobRequest, JSON.parse(JSON.stringify(request ?? null))));
    return JSON.parse(jsonOf(await drive(spec, options)));
  } catch (error) {
    throw error instanceof InputError ? new ProblemError(problemOfInput(error)) : error;
  }
}
