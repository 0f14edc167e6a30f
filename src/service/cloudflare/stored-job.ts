// A job's record in its object, and the copies that its owner's index and KV hold of it.
import type { JobResult, JobStatus } from "../../../schemas/job.ts";
import type { Problem } from "../../../schemas/problem.ts";
import { requestOf } from "../../tools/request.ts";
import { runOf, withResult } from "../../tools/runs/record.ts";
import { TASK_KEYS } from "../jobs/journal.ts";
import { Pool } from "../jobs/pool.ts";
import type { JobEntry } from "./account-object.ts";
import { expiryOf, objectOf } from "./env.ts";
import { FORMAT, migrateFormat1 } from "./migration.ts";
import type { SqlStore } from "./sql-store.ts";
import { deleteStudy, putStudy } from "./study-store.ts";

export interface JobRecord extends JobEntry {
  format: number;
  owner: string;
  /** The length of the specification. */
  characters: number;
  /** Of a study's results, if they were posted. */
  postedHash?: string;
  /** How often the job has been resumed since it last made progress. */
  restarts: number;
  /** Whether the index and KV know how the job ended. */
  isSettled?: boolean;
  isDeleted?: boolean;
}

export class StoredJob {
  /** Its storage has been cleared, and its object may hold another job. */
  isErased = false;
  /** Writes to the index and KV must not overtake each other. */
  private readonly writes = new Pool([0]);

  constructor(
    readonly record: JobRecord,
    readonly store: SqlStore,
    readonly env: Env,
  ) {
    if (record.format > FORMAT) throw new Error("The job was stored by a later version");
    if (record.format === FORMAT) return;
    migrateFormat1(store, record.status.kind);
    const [spec, result] = ["spec", "result"].map((part) => JSON.parse(store.get(part) ?? "null") ?? undefined);
    // It is settled again, so that the index learns of its run record.
    this.save({ run: spec && runOf(requestOf(spec), result) }, { format: FORMAT, isSettled: false });
  }

  get status(): JobStatus {
    return this.record.status;
  }

  get entry(): JobEntry {
    return { status: this.status, study: this.record.study, storedCharacters: this.store.characters };
  }

  get account() {
    return objectOf(this.env, this.env.ACCOUNTS, this.record.owner);
  }

  save(status: Partial<JobStatus>, rest: Partial<JobRecord> = {}): void {
    Object.assign(this.record, rest, { status: { ...this.status, ...status } });
    this.store.put("record", JSON.stringify(this.record));
  }

  noteResult(result: JobResult): void {
    const { run } = this.status;
    this.save({ run: run && withResult(run, result) });
  }

  /** Leaves only the record, until `settle` has cleared the copies. */
  markDeleted(): void {
    this.save({}, { isDeleted: true, isSettled: false });
    for (const prefix of ["spec", "result", "partial", TASK_KEYS]) this.store.deleteUnder(prefix);
  }

  /** Tells the index, which may refuse a new job. */
  note(): Promise<Problem | undefined> {
    return this.writes.use(async () => (this.record.isDeleted ? undefined : this.account.noteJob(this.entry)));
  }

  /** Brings the copies in line with a job that is over. Returns when the job expires. */
  settle(): Promise<number> {
    return this.writes.use(async () => {
      if (this.isErased) return Infinity;
      const { record, status, store, env } = this;
      const expiry = expiryOf(env, status.finished ?? status.created);
      // KV has no jurisdictions.
      const isPublished = record.study && status.state === "done" && !env.JURISDICTION;
      if (expiry <= Date.now()) this.markDeleted();
      if (record.isDeleted) {
        await this.account.forget(status.id);
        if (isPublished) await deleteStudy(env.STUDIES, status);
        this.isErased = true;
        await store.erase();
        return Infinity;
      }
      if (record.isSettled) return expiry;
      const scenarios = isPublished && JSON.parse(store.get("result") ?? "").scenarios;
      await this.account.noteJob(this.entry);
      if (scenarios) await putStudy(env.STUDIES, status, scenarios);
      this.save({}, { isSettled: !record.isDeleted });
      return expiry;
    });
  }
}
