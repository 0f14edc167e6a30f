// One job. SQLite is its source of truth, and its alarm drives it, also after a restart.

import { DurableObject } from "cloudflare:workers";
import { InputError } from "../../../schemas/input-error.ts";
import { isOver, type JobStatus } from "../../../schemas/job.ts";
import { type Problem, problem, problemOfInput } from "../../../schemas/problem.ts";
import type { Annotations } from "../../../schemas/run.ts";
import type { JobSpec } from "../../tools/index.ts";
import { requestOf } from "../../tools/request.ts";
import { runOf } from "../../tools/runs/record.ts";
import { Chunking, chunkKey } from "../../tools/study/chunking.ts";
import { decode, encode } from "../../workflow/codec.ts";
import type { Ending } from "../jobs/coordinator.ts";
import { resultKey, TASK_KEYS } from "../jobs/journal.ts";
import { storedParts } from "../jobs/json-parts.ts";
import { log, logFault } from "../jobs/log.ts";
import { pause } from "../jobs/pool.ts";
import type { Lineage } from "../jobs/service.ts";
import { version } from "./build.ts";
import { JobRun } from "./job-run.ts";
import { askLauncher } from "./launcher.ts";
import { FORMAT } from "./migration.ts";
import { isStorageFailure, unavailable } from "./object-calls.ts";
import { type Payload, pack, unpack } from "./payload.ts";
import { SqlStore } from "./sql-store.ts";
import { type JobRecord, StoredJob } from "./stored-job.ts";

export type NewJob = Pick<JobStatus, "id" | "label" | "inputHash" | "version"> &
  Lineage &
  Pick<JobRecord, "owner" | "postedHash">;

/** Keeps one alarm within its 15 minutes and 10,000 subrequests, of which a call may take four. */
const ALLOWANCE = { calls: 2000, seconds: 60 };
const RETRY_MS = 5000;
/** A job that waits for its quota asks again this often, in case that has been raised. */
const QUOTA_PAUSE_MS = 3_600_000;
/** KV takes one write a second to a key. */
const KV_PAUSE_MS = 1100;
/** A job that ends its own coordinator, by its memory say, must not do so for ever. */
const MAX_RESTARTS = 30;

export class JobObject extends DurableObject<Env> {
  private readonly store = new SqlStore(this.ctx.storage);
  private job?: StoredJob;
  private run?: JobRun;
  private readonly watchers = new Set<() => void>();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const record = this.store.get("record");
    if (record) this.job = new StoredJob(JSON.parse(record), this.store, env);
    if (!this.job || this.job.record.isSettled) return;
    // The platform gives up on an alarm that has failed six times. One that is waiting has its reason.
    ctx.blockConcurrencyWhile(async () => {
      if ((await ctx.storage.getAlarm()) === null) await ctx.storage.setAlarm(Date.now());
    });
  }

  /** With `posted` results, a study that is finished at once. Repeating the call changes nothing. */
  async create(
    { owner, postedHash, ...given }: NewJob,
    payload: Payload,
    posted?: Payload,
  ): Promise<JobStatus | Problem> {
    const [text, results] = await Promise.all([unpack(payload), unpack(posted)]);
    if (this.job && !this.job.isErased) {
      const status = this.status();
      if (status?.inputHash === given.inputHash && this.job.record.postedHash === postedHash) return status;
      return problem("key-reused", "Send a new Idempotency-Key with a new request");
    }
    // Another build may have checked the request by other rules.
    if (given.version !== version) return unavailable().problem;
    const spec: JobSpec = JSON.parse(text);
    const created = new Date().toISOString();
    const tasks = { done: 0, planned: 0 };
    const status: JobStatus = {
      run: runOf(requestOf(spec)),
      ...given,
      kind: spec.kind,
      state: "queued",
      created,
      tasks,
    };
    const job = new StoredJob(
      { format: FORMAT, owner, postedHash, characters: text.length, restarts: 0, status },
      this.store,
      this.env,
    );
    try {
      const run = new JobRun(job, spec);
      if (spec.kind === "study") {
        const chunking = new Chunking(spec);
        job.record.study = { scenarios: chunking.total / chunking.replicates, replicates: chunking.replicates };
        for (const [task, chunk] of (results ? chunking.collect(JSON.parse(results)) : []).entries())
          run.coordinator.journal.put(resultKey(chunkKey(task)), encode(chunk));
      }
      [this.job, this.run] = [job, run];
    } catch (error) {
      if (error instanceof InputError) return problemOfInput(error);
      throw error;
    }
    this.store.put("spec", text);
    job.save({});
    if (results) await this.advance(job);
    await this.ctx.storage.setAlarm(Date.now());
    const refusal = await job.note();
    if (refusal) await this.delete();
    return refusal ?? job.status;
  }

  /** Once the job has ended, or after `seconds`. */
  async wait(seconds: number): Promise<JobStatus | undefined> {
    const status = this.status();
    if (!status || isOver(status) || seconds === 0) return status;
    await new Promise<void>((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.watchers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, 1000 * seconds);
      this.watchers.add(wake);
    });
    return this.status();
  }

  /** An empty text removes its field. */
  async annotate(annotations: Annotations): Promise<JobStatus | undefined> {
    if (!this.status()) return undefined;
    this.job?.save(Object.fromEntries(Object.entries(annotations).map(([name, text]) => [name, text || undefined])));
    await this.job?.note();
    return this.status();
  }

  async cancel(): Promise<JobStatus | undefined> {
    const { job } = this;
    if (job && !isOver(job.status)) {
      this.finish(job, "cancelled");
      await this.ctx.storage.setAlarm(Date.now());
      await job.note();
    }
    return this.status();
  }

  /** The contents go at once. If KV or the index cannot be reached, the alarm sees to them. */
  async delete(): Promise<boolean> {
    const { job } = this;
    if (!job || job.record.isDeleted) return false;
    if (!isOver(job.status)) this.finish(job, "cancelled");
    job.markDeleted();
    await this.ctx.storage.setAlarm(Date.now() + RETRY_MS);
    await job
      .settle()
      .catch(() => pause(KV_PAUSE_MS).then(() => job.settle()))
      .catch((error) => logFault(error, { job: job.status.id }));
    return true;
  }

  /** As JSON, if the job belongs in the index with this id. */
  entryIn(account: string): string | undefined {
    return this.status() && `${this.job?.account.id}` === account ? JSON.stringify(this.job?.entry) : undefined;
  }

  /** Lets go of its files. */
  close(): void {
    this.ctx.abort();
  }

  read(part: "spec" | "result" | "partial"): Payload | undefined {
    if (!this.status()) return undefined;
    if (part !== "partial") return this.store.payload(part);
    const live = this.run?.partial;
    return live ? pack(live) : (this.store.payload(part) ?? "{}");
  }

  /** A `ReplicatePage`, as JSON. */
  replicates(offset: number, limit: number): Payload | undefined {
    if (this.status()?.kind !== "study") return undefined;
    const chunking = new Chunking(JSON.parse(this.store.get("spec") ?? ""));
    const source = this.run?.coordinator.journal ?? this.store;
    const results = chunking.page(offset, limit, (task) => decode(source.get(resultKey(chunkKey(task))) ?? "[]"));
    return pack(JSON.stringify({ total: chunking.total, results }));
  }

  override async alarm(): Promise<void> {
    const { job } = this;
    if (!job) return;
    let next: number;
    try {
      next = isOver(job.status) ? 0 : await this.proceed(job);
      if (isOver(job.status)) next = await job.settle();
    } catch (error) {
      logFault(error, { job: job.status.id });
      // What is in memory may be ahead of what could be stored.
      if (isStorageFailure(error)) this.ctx.abort();
      next = Date.now() + RETRY_MS;
    }
    if (!job.isErased && next < Infinity) await this.ctx.storage.setAlarm(next);
  }

  private status(): JobStatus | undefined {
    const { job, run } = this;
    if (!job || job.record.isDeleted) return undefined;
    if (!run || job.status.state !== "running") return job.status;
    return { ...job.status, ...run.progress, secondsLeft: run.coordinator.secondsLeft };
  }

  /** One stretch of work. Returns when to go on. */
  private async proceed(job: StoredJob): Promise<number> {
    // A crash may have come between the job's creation and its entry in the index.
    if (!this.run) await job.note();
    if (await askLauncher(this.env, "disk")) return Date.now() + RETRY_MS;
    const wasJustAdmitted = this.run && job.status.state === "queued";
    const renewal = wasJustAdmitted ? undefined : await job.account.charge(0);
    if (isOver(job.status)) return 0;
    if (renewal) {
      this.endRun();
      job.save({ state: "queued", resumes: new Date(renewal).toISOString() });
      return Math.min(renewal, Date.now() + QUOTA_PAUSE_MS);
    }
    if (!this.run) {
      job.save({}, { restarts: job.record.restarts + 1 });
      await this.ctx.storage.sync();
    }
    if (!isOver(job.status)) await this.advance(job);
    return Date.now() + (this.run?.coordinator.up.length ? 0 : RETRY_MS);
  }

  private async advance(job: StoredJob): Promise<void> {
    let ending: Ending | undefined;
    try {
      if (job.record.restarts > MAX_RESTARTS) throw new Error("The job keeps ending its coordinator");
      // Another build's results and checkpoints mean nothing to this one.
      if (job.status.version !== version) this.store.deleteUnder(TASK_KEYS);
      job.record.status = { ...job.status, state: "running", resumes: undefined, version };
      this.run ??= new JobRun(job, JSON.parse(this.store.get("spec") ?? ""));
      ending = await this.run.coordinator.advance(ALLOWANCE);
    } catch (error) {
      // The job is not at fault. It goes on from its journal once there is room.
      if (isStorageFailure(error)) throw error;
      logFault(error, { job: job.status.id });
      ending = { problem: problem("internal", `The coordinator failed. ${error}`) };
    }
    // The job may have been cancelled while it advanced.
    if (isOver(job.status)) return;
    if (!ending) return this.run?.coordinator.journal.flush();
    if ("problem" in ending) return this.finish(job, "failed", ending.problem);
    this.store.put("result", storedParts(ending.result));
    job.noteResult(ending.result);
    this.finish(job, "done");
  }

  private finish(job: StoredJob, state: JobStatus["state"], problem?: Problem): void {
    // Only a study's tasks, its replicates, are read again.
    if (job.record.study) this.run?.coordinator.journal.flush();
    else this.store.deleteUnder(TASK_KEYS);
    this.endRun();
    job.save({ state, problem, resumes: undefined, finished: new Date().toISOString() });
    for (const wake of this.watchers) wake();
    const { id, kind, tasks, cpuSeconds } = job.status;
    log("job", { job: id, owner: job.record.owner, kind, state, code: problem?.code, ...tasks, cpuSeconds });
  }

  private endRun(): void {
    const { run } = this;
    this.run = undefined;
    run?.close();
  }
}
