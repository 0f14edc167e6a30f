// A job on all cores. It starts in the main thread, since starting others takes longer than most fits do.
import { once } from "node:events";
import { parentPort, Worker, workerData } from "node:worker_threads";
import type { JobResult } from "../../schemas/job.ts";
import { ProblemError } from "../../schemas/problem-error.ts";
import type { RunOptions } from "../engine.ts";
// For its WebAssembly compiler.
import "../engine.ts";
import { range } from "../numerics/statistics.ts";
import { Coordinator } from "../service/jobs/coordinator.ts";
import { Dispatcher, type Executor } from "../service/jobs/dispatcher.ts";
import { Journal, MemoryStore } from "../service/jobs/journal.ts";
import { type Call, Lane, type Reply } from "../service/jobs/lane.ts";
import { type JobSpec, openJob } from "../tools/index.ts";
import { TURN_BUDGET } from "../workflow/budgets.ts";

/** About what a thread needs to start and to warm up. */
const ALONE_MS = 200;
const PROGRESS_MS = 100;

export function serveCalls(): void {
  const lane = new Lane();
  parentPort?.on("message", (call: Call) => parentPort?.postMessage(lane.run({ ...call, spec: workerData })));
  parentPort?.postMessage("ready");
}

class Threads implements Executor {
  readonly width = 1;
  private readonly own = new Lane(true);
  private readonly since = Date.now();
  private workers?: Worker[];
  /** By lane, the workers that wait for a call. The main thread takes the calls of any other lane. */
  private readonly idle = new Map<number, Worker>();

  constructor(
    readonly lanes: number,
    private readonly spec: string,
    private readonly coordinator: () => Coordinator,
  ) {}

  async run(lane: number, call: Call): Promise<Reply> {
    const { job, tasks } = this.coordinator();
    const isShared = this.lanes > 1 && tasks.planned - tasks.done > 1;
    if (isShared && Date.now() - this.since > ALONE_MS) this.workers ??= range(this.lanes).map((k) => this.start(k));
    // Lets in signals, timers and the workers' answers.
    await new Promise(setImmediate);
    const worker = this.idle.get(lane);
    if (!worker) return this.own.run({ ...call, spec: this.spec, budget: Math.min(call.budget, TURN_BUDGET) }, job);
    this.idle.delete(lane);
    worker.postMessage(call);
    return (await once(worker, "message"))[0];
  }

  private start(lane: number): Worker {
    const worker = new Worker(new URL(import.meta.url), { workerData: this.spec, stdout: true });
    return worker.on("message", () => this.idle.set(lane, worker)).on("error", () => this.idle.delete(lane));
  }

  stop(): void {
    for (const worker of this.workers ?? []) worker.terminate();
  }
}

/** A caller with a plan of its own gives its `job`. Without a `spec` from which others can open that, it runs alone. */
export async function onThreads(
  spec: JobSpec | undefined,
  { signal, onProgress }: RunOptions,
  count: number,
  job = openJob(spec as JobSpec),
): Promise<JobResult> {
  const text = JSON.stringify(spec ?? {});
  const threads = new Threads((spec && count) || 1, text, (): Coordinator => coordinator);
  const dispatcher = new Dispatcher(threads, { hash: "only", characters: text.length, read: () => text });
  const coordinator = new Coordinator(job, new Journal(new MemoryStore()), dispatcher);
  const partial = () => coordinator.job.partial?.() ?? {};
  const report = () => onProgress?.({ tasks: coordinator.tasks, secondsLeft: coordinator.secondsLeft, partial });
  const timer = setInterval(report, PROGRESS_MS);
  try {
    const ending = await new Promise<Awaited<ReturnType<Coordinator["advance"]>>>((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => reject(signal.reason));
      coordinator.advance({ calls: Infinity, seconds: Infinity }).then(resolve, reject);
    });
    if (!ending) throw new Error("No thread is left to run the job");
    if ("problem" in ending) throw new ProblemError(ending.problem);
    report();
    return ending.result;
  } finally {
    clearInterval(timer);
    coordinator.stop();
    threads.stop();
  }
}
