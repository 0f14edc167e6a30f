// One job. SQLite is its source of truth, and its alarm drives it, also after a restart.
import { DurableObject } from "cloudflare:workers";
import { version } from "../../package.json";
import { InputError } from "../../schemas/input-error.ts";
import type { JobStatus } from "../../schemas/job.ts";
import { type Problem, problem, problemOfInput } from "../../schemas/problem.ts";
import type { ReplicateResult } from "../../schemas/study.ts";
import { Chunking } from "../jobs/chunking.ts";
import { decode, encode, sha256 } from "../jobs/codec.ts";
import { Coordinator, type Ending, resultKey } from "../jobs/coordinator.ts";
import type { ReplicatePage } from "../jobs/service.ts";
import type { JobSpec } from "../jobs/spec.ts";
import type { Env } from "./env.ts";
import { executorOf } from "./executors.ts";
import { SqlStore } from "./sql-store.ts";
import { putStudy } from "./study-store.ts";

interface JobRecord {
  format: 1;
  hash: string;
  status: JobStatus;
}

/** Keeps one alarm well within its limits of time and subrequests. */
const CALLS_PER_LANE = 100;
const RETRY_MS = 5000;

const isOver = ({ state }: JobStatus) => state !== "queued" && state !== "running";

export class JobObject extends DurableObject<Env> {
  private readonly store = new SqlStore(this.ctx.storage.sql);
  private readonly executor = executorOf(this.env);
  private record: JobRecord | undefined = JSON.parse(this.store.get("record") ?? "null") ?? undefined;
  private coordinator?: Coordinator;

  async create(id: string, text: string, results?: ReplicateResult[]): Promise<JobStatus | Problem> {
    const spec: JobSpec = JSON.parse(text);
    const hash = await sha256(text);
    try {
      this.coordinator = new Coordinator({ text, hash }, this.store, this.executor);
      const chunks = results && spec.kind === "study" ? new Chunking(spec).collect(results) : [];
      for (const [task, chunk] of chunks.entries()) this.store.put(resultKey(0, task), encode(chunk));
    } catch (error) {
      if (error instanceof InputError) return problemOfInput(error);
      throw error;
    }
    const status: JobStatus = {
      id,
      kind: spec.kind,
      state: "queued",
      inputHash: hash,
      version,
      created: new Date().toISOString(),
      tasks: this.coordinator.tasks,
    };
    this.record = { format: 1, hash, status };
    this.store.put("spec", text);
    this.save(this.record, {});
    await (results ? this.alarm() : this.ctx.storage.setAlarm(Date.now()));
    return this.record.status;
  }

  status(): JobStatus | undefined {
    return this.record?.status;
  }

  cancel(): JobStatus | undefined {
    this.coordinator?.stop();
    if (this.record && !isOver(this.record.status))
      this.save(this.record, { state: "cancelled", finished: new Date().toISOString() });
    return this.status();
  }

  spec(): string | undefined {
    return this.store.get("spec");
  }

  result(): string | undefined {
    return this.store.get("result");
  }

  replicates(offset: number, limit: number): ReplicatePage | undefined {
    if (this.record?.status.kind !== "study") return undefined;
    const chunking = new Chunking(JSON.parse(this.store.get("spec") ?? ""));
    const end = Math.min(offset + limit, chunking.total);
    const results: ReplicateResult[] = [];
    if (offset < end) {
      for (let task = chunking.taskOf(offset); task <= chunking.taskOf(end - 1); task++) {
        const chunk = decode<ReplicateResult[]>(this.store.get(resultKey(0, task)) ?? "[]");
        results.push(
          ...chunk.filter((result) => offset <= chunking.positionOf(result) && chunking.positionOf(result) < end),
        );
      }
    }
    return { total: chunking.total, results };
  }

  override async alarm(): Promise<void> {
    const { record } = this;
    if (!record) return;
    const ending = isOver(record.status) ? undefined : await this.advance(record);
    // The job may have been cancelled while it advanced.
    if (!isOver(record.status)) {
      if (!ending) return this.ctx.storage.setAlarm(Date.now());
      this.finish(record, ending);
    }
    this.coordinator = undefined;
    const { id, kind, state, created } = record.status;
    if (kind !== "study" || state !== "done") return;
    // Until KV has the metrics, they are served from here.
    await putStudy(this.env.STUDIES, id, created, JSON.parse(this.result() ?? "")).catch(() =>
      this.ctx.storage.setAlarm(Date.now() + RETRY_MS),
    );
  }

  private async advance(record: JobRecord): Promise<Ending | undefined> {
    try {
      this.coordinator ??= new Coordinator(
        { text: this.store.get("spec") ?? "", hash: record.hash },
        this.store,
        this.executor,
      );
      this.save(record, { state: "running", tasks: this.coordinator.tasks });
      return await this.coordinator.advance(CALLS_PER_LANE * this.executor.lanes);
    } catch (error) {
      console.error(error);
      return { problem: problem("internal", "The coordinator failed") };
    }
  }

  private finish(record: JobRecord, ending: Ending): void {
    if ("result" in ending) this.store.put("result", JSON.stringify(ending.result));
    const outcome =
      "result" in ending ? ({ state: "done" } as const) : ({ state: "failed", problem: ending.problem } as const);
    this.save(record, { ...outcome, finished: new Date().toISOString() });
  }

  private save(record: JobRecord, change: Partial<JobStatus>): void {
    record.status = { ...record.status, ...change };
    this.store.put("record", JSON.stringify(record));
  }
}
