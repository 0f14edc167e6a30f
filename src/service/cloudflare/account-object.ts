// One owner's quotas, and the index of what it has stored. The jobs and data sets themselves are the source of truth.
import { DurableObject } from "cloudflare:workers";
import type { DatasetEntry, Usage } from "../../../schemas/account.ts";
import { isOver, type JobStatus, type RunQuery } from "../../../schemas/job.ts";
import { type Problem, problem } from "../../../schemas/problem.ts";
import type { StudyEntry } from "../../../schemas/study.ts";
import { runListOf } from "../jobs/run-list.ts";
import type { Paging } from "../jobs/service.ts";
import { DAY_MS } from "./env.ts";
import { storedEntries } from "./lost-index.ts";
import { SqlStore } from "./sql-store.ts";

export interface JobEntry {
  status: JobStatus;
  study?: Pick<StudyEntry, "scenarios" | "replicates">;
  /** All that the job's object holds. */
  storedCharacters?: number;
}

/** The size of a job's or a data set's entry. */
const SIZE = "coalesce(json ->> 'storedCharacters', json ->> 'characters', 0)";

const today = () => Math.floor(Date.now() / DAY_MS);

export class AccountObject extends DurableObject<Env> {
  private readonly sql = this.ctx.storage.sql;
  private readonly store = new SqlStore(this.ctx.storage);
  private readonly limit = (value: number | string) => (this.env.API_KEYS && Number(value)) || Infinity;
  private readonly limits = {
    requests: this.limit(this.env.REQUESTS_PER_MINUTE),
    seconds: this.limit(this.env.CPU_SECONDS_PER_DAY),
    jobs: this.limit(this.env.ACTIVE_JOBS),
    megabytes: this.limit(this.env.STORED_MEGABYTES),
  };
  /** Of all entries, once it has been asked for. */
  private characters?: number;
  private completion?: Promise<void>;
  /** A token bucket. It is not stored, since an object is evicted only after it has been idle. */
  private bucket = { tokens: this.limits.requests, time: Date.now() };
  private work: { format: 1; day: number; seconds: number } = JSON.parse(
    this.store.get("work") ?? '{"format":1,"day":0,"seconds":0}',
  );

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    this.sql.exec(`
      CREATE TABLE IF NOT EXISTS entries (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, kind TEXT, active INTEGER, format INTEGER, json TEXT
      );
      CREATE INDEX IF NOT EXISTS active ON entries (active)`);
  }

  admit(needsWork: boolean): Problem | undefined {
    const { requests, seconds } = this.limits;
    const time = Date.now();
    const tokens = Math.min(requests, this.bucket.tokens + (((time - this.bucket.time) * requests) / 60_000 || 0));
    if (tokens < 1) {
      const retryAfter = Math.ceil(((1 - tokens) * 60) / requests);
      return problem("rate-limited", `A key may make ${requests} requests a minute`, { retryAfter });
    }
    this.bucket = { tokens: tokens - 1, time };
    const renewal = needsWork && this.charge(0);
    if (!renewal) return undefined;
    const retryAfter = Math.ceil((renewal - time) / 1000);
    return problem("quota-exceeded", `A key may use ${seconds} CPU seconds a day, from 00:00 UTC`, { retryAfter });
  }

  /** If the quota is then used up, returns the time at which it is renewed. */
  charge(seconds: number): number | undefined {
    const before = this.secondsToday;
    this.work = { format: 1, day: today(), seconds: before + seconds };
    // Fractions of a second are not worth a commit, which the owner's next request would wait for.
    if (Math.floor(this.work.seconds) > before) this.store.put("work", JSON.stringify(this.work));
    return this.work.seconds >= this.limits.seconds ? (today() + 1) * DAY_MS : undefined;
  }

  usage(): Omit<Usage, "name"> {
    const stated = (limit: number) => (limit === Infinity ? null : limit);
    return {
      requestsPerMinute: stated(this.limits.requests),
      cpuSeconds: { used: this.secondsToday, limit: stated(this.limits.seconds) },
      activeJobs: { used: this.activeJobs, limit: stated(this.limits.jobs) },
      storedMegabytes: { used: this.stored / 1e6, limit: stated(this.limits.megabytes) },
    };
  }

  /** Refuses a new job beyond a quota. */
  noteJob(entry: JobEntry): Problem | undefined {
    const { id, kind } = entry.status;
    const isActive = !isOver(entry.status);
    const isNew = !this.entry(id);
    if (isNew && isActive && this.activeJobs >= this.limits.jobs)
      return problem("quota-exceeded", `A key may have ${this.limits.jobs} unfinished jobs`, { retryAfter: 10 });
    return (isNew ? this.refusalOf(entry.storedCharacters) : undefined) ?? this.note(id, kind, isActive, entry);
  }

  noteDataset(entry: DatasetEntry): Problem | undefined {
    return (
      (this.entry(entry.id) ? undefined : this.refusalOf(entry.characters)) ??
      this.note(entry.id, "dataset", false, entry)
    );
  }

  /** As JSON. */
  entry(id: string): string | undefined {
    return this.sql.exec<{ json: string }>("SELECT json FROM entries WHERE id = ?", id).toArray()[0]?.json;
  }

  /** Whether there was such an entry. */
  forget(id: string): boolean {
    const existed = !!this.entry(id);
    this.change(id, "DELETE FROM entries WHERE id = ?");
    return existed;
  }

  /** The newest first, as JSON. Without a `kind`, jobs of any kind. */
  async list({ limit, cursor }: Paging, kind?: string): Promise<{ entries: string[]; cursor?: string }> {
    await this.complete();
    const rows = this.sql
      .exec<{ number: number; json: string }>(
        `SELECT number, json FROM entries WHERE number < ? AND kind ${kind ? "=" : "!="} ? ORDER BY number DESC LIMIT ?`,
        Number(cursor ?? Number.MAX_SAFE_INTEGER),
        kind ?? "dataset",
        limit + 1,
      )
      .toArray();
    const entries = rows.slice(0, limit).map(({ json }) => json);
    return { entries, cursor: rows.length > limit ? String(rows[limit - 1].number) : undefined };
  }

  /** A `RunList`, as JSON. */
  async runs(query: RunQuery): Promise<string> {
    await this.complete();
    const { sql } = this;
    function* statuses(where: string, value: string): Generator<JobStatus, undefined> {
      for (const { json } of sql.exec<{ json: string }>(
        `SELECT json FROM entries WHERE ${where} ORDER BY number`,
        value,
      ))
        yield JSON.parse(json).status;
    }
    return JSON.stringify(runListOf(statuses("kind != ?", "dataset"), query, (id) => [...statuses("id = ?", id)][0]));
  }

  /** Jobs that an earlier release stored, and that have not been opened since. */
  withoutRecord(): string[] {
    const query = "SELECT id FROM entries WHERE kind != 'dataset' AND json ->> '$.status.run' IS NULL";
    return Array.from(this.sql.exec<{ id: string }>(query), ({ id }) => id);
  }

  markIncomplete(): void {
    this.store.put("incomplete", "yes");
  }

  /** Lets go of its files. */
  close(): void {
    this.ctx.abort();
  }

  private async complete(): Promise<void> {
    if (this.store.has("incomplete")) this.completion ??= this.gather();
    await this.completion;
  }

  /** An object that does not answer is asked again when this one next starts. */
  private async gather(): Promise<void> {
    const { entries, isWhole } = await storedEntries(this.env, `${this.ctx.id}`);
    for (const found of entries) {
      const { id } = "status" in found ? found.status : found;
      // What a job has told the index meanwhile is newer. It is entered again for its place in the order.
      const entry: typeof found = JSON.parse(this.entry(id) ?? "null") ?? found;
      this.forget(id);
      if ("status" in entry) this.note(id, entry.status.kind, !isOver(entry.status), entry);
      else this.note(id, "dataset", false, entry);
    }
    if (isWhole) this.store.delete("incomplete");
  }

  private note(id: string, kind: string, isActive: boolean, entry: object): undefined {
    this.change(
      id,
      `INSERT INTO entries (id, kind, active, format, json) VALUES (?, ?, ?, 1, ?)
       ON CONFLICT (id) DO UPDATE SET active = excluded.active, json = excluded.json`,
      ...[kind, +isActive, JSON.stringify(entry)],
    );
  }

  /** Runs a statement on one entry, whose id is its first value. */
  private change(id: string, statement: string, ...values: unknown[]): void {
    const size = () => this.sizeOf("WHERE id = ?", id);
    const before = size();
    this.sql.exec(statement, id, ...values);
    if (this.characters !== undefined) this.characters += size() - before;
  }

  private sizeOf(where: string, ...values: string[]): number {
    return this.sql.exec<{ size: number }>(`SELECT total(${SIZE}) AS size FROM entries ${where}`, ...values).one().size;
  }

  private get stored(): number {
    this.characters ??= this.sizeOf("");
    return this.characters;
  }

  private refusalOf(characters = 0): Problem | undefined {
    const { megabytes } = this.limits;
    if (megabytes === Infinity || this.stored + characters <= 1e6 * megabytes) return undefined;
    return problem("quota-exceeded", `A key may store ${megabytes} MB. Delete jobs or data sets`);
  }

  private get secondsToday(): number {
    return this.work.day === today() ? this.work.seconds : 0;
  }

  private get activeJobs(): number {
    return this.sql.exec<{ count: number }>("SELECT count(*) AS count FROM entries WHERE active = 1").one().count;
  }
}
