// A stored job while it is in memory: its coordinator, and the count of what that has cost.

import type { JobStatus } from "../../../schemas/job.ts";
import { type JobSpec, openJob } from "../../tools/index.ts";
import { jsonOf } from "../../workflow/answer.ts";
import { WORDS_PER_SECOND } from "../../workflow/budgets.ts";
import { Coordinator } from "../jobs/coordinator.ts";
import { Dispatcher } from "../jobs/dispatcher.ts";
import { Journal } from "../jobs/journal.ts";
import { logFault } from "../jobs/log.ts";
import { executorOf } from "./executors.ts";
import type { StoredJob } from "./stored-job.ts";

export class JobRun {
  readonly coordinator: Coordinator;
  private readonly earlierSeconds: number;
  private chargedWork = 0;

  /** Throws an `InputError` if the job's inputs are at fault. */
  constructor(
    private readonly job: StoredJob,
    spec: JobSpec,
  ) {
    const { record, status, store, env } = job;
    const source = { hash: status.inputHash, characters: record.characters, read: () => store.get("spec") ?? "" };
    const journal = new Journal(store, () => {
      job.save(this.progress, { restarts: 0 });
      this.chargeSoon();
    });
    this.earlierSeconds = status.cpuSeconds ?? 0;
    this.coordinator = new Coordinator(openJob(spec), journal, new Dispatcher(executorOf(env, record.owner), source));
  }

  get progress(): Partial<JobStatus> {
    const { tasks, cpuSeconds } = this.coordinator;
    return { tasks: { ...tasks }, cpuSeconds: Math.round(1000 * (this.earlierSeconds + cpuSeconds)) / 1000 };
  }

  get partial(): string | undefined {
    const partial = this.coordinator.job.partial?.();
    return partial && jsonOf(partial);
  }

  /** Keeps what users may still ask for. */
  close(): void {
    const { job, partial } = this;
    this.coordinator.stop();
    if (partial) job.store.put("partial", partial);
    job.save(this.progress);
    this.chargeSoon();
  }

  private chargeSoon(): void {
    const due = this.coordinator.workDone - this.chargedWork;
    this.chargedWork += due;
    if (due === 0) return;
    this.job.account.charge(due / WORDS_PER_SECOND).then(
      (renewal) => renewal && this.coordinator.yield(),
      (error) => logFault(error, { job: this.job.status.id }),
    );
  }
}
