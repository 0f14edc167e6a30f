// One job. SQLite is its source of truth, and its alarm drives it, also after a restart.
import { DurableObject } from "cloudflare:workers";
import { version } from "../../package.json";
import { InputError } from "../../schemas/input-error.ts";
import { isOver, type JobStatus } from "../../schemas/job.ts";
import { type Problem, problem, problemOfInput } from "../../schemas/problem.ts";
import { jsonOf } from "../jobs/answer.ts";
import { Chunking } from "../jobs/chunking.ts";
import { decode, encode } from "../jobs/codec.ts";
import { Coordinator, type Ending } from "../jobs/coordinator.ts";
import { Courier } from "../jobs/courier.ts";
import { Journal, resultKey, TASK_KEYS } from "../jobs/journal.ts";
import { log, logFault } from "../jobs/log.ts";
import { Pool, pause } from "../jobs/pool.ts";
import { type JobSpec, openJob } from "../jobs/spec.ts";
import type { JobEntry } from "./account-object.ts";
import { type Env, expiryOf } from "./env.ts";
import { executorOf } from "./executors.ts";
import { type Parcel, pack, unpack } from "./parcel.ts";
import { SqlStore } from "./sql-store.ts";
import { deleteStudy, putStudy } from "./study-store.ts";

interface JobRecord extends JobEntry {
  format: 1;
  owner: string;
  /** Of the specification. */
  characters: number;
  /** How often the job was taken up again since it last got anywhere. */
  restarts: number;
  /** Whether the owner's index and KV know how the job ended. */
  isSettled?: boolean;
  isDeleted?: boolean;
}

export type NewJob = Pick<JobStatus, "id" | "label" | "inputHash"> & { owner: string };

/** Keeps one alarm within its 15 minutes and 10,000 subrequests, of which a call may take four. */
const ALLOWANCE = { calls: 2000, seconds: 60 };
const RETRY_MS = 5000;
/** KV takes one write a second to a key. */
const KV_PAUSE_MS = 1100;
/** A job that ends its own coordinator, by its memory say, must not do so for ever. */
const MAX_RESTARTS = 30;

export class JobObject extends DurableObject<Env> {
  private readonly store = new SqlStore(this.ctx.storage);
  private record: JobRecord | undefined = JSON.parse(this.store.get("record") ?? "null") ?? undefined;
  private coordinator?: Coordinator;
  /** The lanes' time before this coordinator, and how much of the coordinator's the owner has been charged. */
  private seconds = { earlier: 0, charged: 0 };
  private readonly watchers = new Set<() => void>();
  /** Writes to the index and KV must not overtake each other. */
  private readonly errands = new Pool([0]);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    if (this.record && this.record.format !== 1) throw new Error("The job was stored by a later version");
    // The platform gives up on an alarm that has failed six times.
    if (this.record && !this.record.isSettled) ctx.storage.setAlarm(Date.now());
  }

  /** With `posted` results, a study that is finished at once. Repeating the call changes nothing. */
  async create({ owner, ...given }: NewJob, parcel: Parcel, posted?: Parcel): Promise<JobStatus | Problem> {
    const [text, results] = await Promise.all([unpack(parcel), unpack(posted)]);
    if (this.record) {
      const isSame = this.record.status.inputHash === given.inputHash;
      return (isSame && this.status()) || problem("key-reused", "Send a new Idempotency-Key with a new request");
    }
    const spec: JobSpec = JSON.parse(text);
    const created = new Date().toISOString();
    const tasks = { done: 0, planned: 0 };
    const status: JobStatus = { ...given, kind: spec.kind, state: "queued", version, created, tasks };
    const record: JobRecord = { format: 1, owner, characters: text.length, restarts: 0, status };
    try {
      const { journal } = this.open(record, spec);
      if (spec.kind === "study") {
        const chunking = new Chunking(spec);
        record.study = { scenarios: chunking.total / chunking.replicates, replicates: chunking.replicates };
        for (const [task, chunk] of (results ? chunking.collect(JSON.parse(results)) : []).entries())
          journal.put(resultKey(0, task), encode(chunk));
      }
    } catch (error) {
      this.coordinator = undefined;
      if (error instanceof InputError) return problemOfInput(error);
      throw error;
    }
    this.record = record;
    this.store.put("spec", text);
    this.save(record);
    if (results) await this.run(record);
    await this.ctx.storage.setAlarm(Date.now());
    const refusal = await this.note(record);
    if (refusal) await this.delete();
    return refusal ?? record.status;
  }

  status(): JobStatus | undefined {
    const { record, coordinator } = this;
    if (!record || record.isDeleted) return undefined;
    if (!coordinator || record.status.state !== "running") return record.status;
    return { ...record.status, ...this.progress(), secondsLeft: coordinator.secondsLeft };
  }

  /** The status once the job has ended, or after `seconds`. */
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

  async cancel(): Promise<JobStatus | undefined> {
    const { record } = this;
    if (record && !isOver(record.status)) {
      this.finish(record, "cancelled");
      await this.ctx.storage.setAlarm(Date.now());
      await this.note(record);
    }
    return this.status();
  }

  /** The contents go at once. If KV or the index cannot be reached, the alarm sees to them. */
  async delete(): Promise<boolean> {
    const { record } = this;
    if (!record || record.isDeleted) return false;
    if (!isOver(record.status)) this.finish(record, "cancelled");
    this.save(Object.assign(record, { isDeleted: true, isSettled: false }));
    for (const prefix of ["spec", "result", "partial", TASK_KEYS]) this.store.deleteUnder(prefix);
    await this.ctx.storage.setAlarm(Date.now() + RETRY_MS);
    await this.settle(record)
      .catch(() => pause(KV_PAUSE_MS).then(() => this.settle(record)))
      .catch((error) => logFault(error, { job: record.status.id }));
    return true;
  }

  read(part: "spec" | "result" | "partial"): Parcel | undefined {
    if (!this.status()) return undefined;
    if (part !== "partial") return this.store.parcel(part);
    const live = this.coordinator?.job.partial?.();
    return live ? pack(jsonOf(live)) : (this.store.parcel(part) ?? "{}");
  }

  /** A `ReplicatePage`, as JSON. */
  replicates(offset: number, limit: number): Parcel | undefined {
    if (this.status()?.kind !== "study") return undefined;
    const chunking = new Chunking(JSON.parse(this.store.get("spec") ?? ""));
    const source = this.coordinator?.journal ?? this.store;
    const results = chunking.page(offset, limit, (task) => decode(source.get(resultKey(0, task)) ?? "[]"));
    return pack(JSON.stringify({ total: chunking.total, results }));
  }

  override async alarm(): Promise<void> {
    const { record } = this;
    if (!record) return;
    let next: number;
    try {
      next = isOver(record.status) ? 0 : await this.proceed(record);
      if (isOver(record.status)) next = await this.settle(record);
    } catch (error) {
      logFault(error, { job: record.status.id });
      next = Date.now() + RETRY_MS;
    }
    if (this.record === record && next < Infinity) await this.ctx.storage.setAlarm(next);
  }

  /** One stretch of work. Returns when to go on. */
  private async proceed(record: JobRecord): Promise<number> {
    // A crash may have come between the job's creation and its entry in the index.
    if (!this.coordinator) await this.note(record);
    const renewal = this.coordinator && record.status.state === "queued" ? undefined : await this.charge(record);
    if (isOver(record.status)) return 0;
    if (renewal) {
      this.save(record, { ...this.progress(), state: "queued", resumes: new Date(renewal).toISOString() });
      this.keepPartial();
      this.coordinator = undefined;
      return renewal;
    }
    if (!this.coordinator) {
      record.restarts++;
      this.save(record);
      await this.ctx.storage.sync();
    }
    await this.run(record);
    return Date.now() + (this.coordinator?.up.length ? 0 : RETRY_MS);
  }

  private async run(record: JobRecord): Promise<void> {
    if (isOver(record.status)) return;
    let ending: Ending | undefined;
    try {
      if (record.restarts > MAX_RESTARTS) throw new Error("The job keeps ending its coordinator");
      // Another engine's checkpoints mean nothing to this one.
      if (record.status.version !== version) this.store.deleteUnder(TASK_KEYS);
      record.status = { ...record.status, state: "running", resumes: undefined, version };
      const coordinator = this.coordinator ?? this.open(record, JSON.parse(this.store.get("spec") ?? ""));
      ending = await coordinator.advance(ALLOWANCE);
    } catch (error) {
      logFault(error, { job: record.status.id });
      ending = { problem: problem("internal", `The coordinator failed. ${error}`) };
    }
    // The job may have been cancelled while it advanced.
    if (isOver(record.status)) return;
    if (!ending) return this.coordinator?.journal.flush();
    if ("problem" in ending) return this.finish(record, "failed", ending.problem);
    this.store.put("result", jsonOf(ending.result));
    this.finish(record, "done");
  }

  private open(record: JobRecord, spec: JobSpec): Coordinator {
    const { characters, status } = record;
    const source = { hash: status.inputHash, characters, read: () => this.store.get("spec") ?? "" };
    const journal = new Journal(this.store, () => {
      this.save(Object.assign(record, { restarts: 0 }), this.progress());
      this.chargeSoon(record);
    });
    this.seconds = { earlier: status.cpuSeconds ?? 0, charged: 0 };
    this.coordinator = new Coordinator(openJob(spec), journal, new Courier(executorOf(this.env), source));
    return this.coordinator;
  }

  private progress(): Partial<JobStatus> {
    if (!this.coordinator) return {};
    const { tasks, cpuSeconds } = this.coordinator;
    return { tasks: { ...tasks }, cpuSeconds: Math.round(1000 * (this.seconds.earlier + cpuSeconds)) / 1000 };
  }

  private keepPartial(): void {
    const partial = this.coordinator?.job.partial?.();
    if (partial) this.store.put("partial", jsonOf(partial));
  }

  private finish(record: JobRecord, state: JobStatus["state"], problem?: Problem): void {
    this.coordinator?.stop();
    this.keepPartial();
    // Only a study's tasks, its replicates, are read again.
    if (record.study) this.coordinator?.journal.flush();
    else this.store.deleteUnder(TASK_KEYS);
    this.save(record, { ...this.progress(), state, problem, resumes: undefined, finished: new Date().toISOString() });
    this.chargeSoon(record);
    this.coordinator = undefined;
    for (const wake of this.watchers) wake();
    const { id, kind, tasks, cpuSeconds } = record.status;
    log("job", { job: id, owner: record.owner, kind, state, code: problem?.code, ...tasks, cpuSeconds });
  }

  /** Brings the index and KV in line with a job that is over. Returns when the job expires. */
  private settle(record: JobRecord): Promise<number> {
    return this.errands.use(async () => {
      if (this.record !== record) return Infinity;
      const { status, study } = record;
      const expiry = expiryOf(this.env, status.finished ?? status.created);
      const isPublished = study && status.state === "done";
      if (record.isDeleted || expiry <= Date.now()) {
        await this.account(record).forget(status.id);
        if (isPublished) await deleteStudy(this.env.STUDIES, status);
        this.record = undefined;
        await this.store.erase();
        return Infinity;
      }
      if (record.isSettled) return expiry;
      const scenarios = isPublished && JSON.parse(this.store.get("result") ?? "").scenarios;
      await this.account(record).noteJob({ status, study });
      if (scenarios) await putStudy(this.env.STUDIES, status, scenarios);
      this.save(Object.assign(record, { isSettled: !record.isDeleted }));
      return expiry;
    });
  }

  private note(record: JobRecord): Promise<Problem | undefined> {
    return this.errands.use(async () =>
      record.isDeleted ? undefined : this.account(record).noteJob({ status: record.status, study: record.study }),
    );
  }

  /** If the owner's quota is used up, returns the time at which it is renewed. */
  private async charge(record: JobRecord): Promise<number | undefined> {
    const due = this.coordinator ? this.coordinator.cpuSeconds - this.seconds.charged : 0;
    this.seconds.charged += due;
    return this.account(record).charge(due);
  }

  private chargeSoon(record: JobRecord): void {
    this.charge(record).then(
      (renewal) => renewal && this.coordinator?.yield(),
      (error) => logFault(error, { job: record.status.id }),
    );
  }

  private account({ owner }: JobRecord) {
    return this.env.ACCOUNTS.getByName(owner);
  }

  private save(record: JobRecord, change: Partial<JobStatus> = {}): void {
    record.status = { ...record.status, ...change };
    this.store.put("record", JSON.stringify(record));
  }
}
