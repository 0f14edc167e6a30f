import { createParser, type EventSourceMessage } from "eventsource-parser";
import type { JobPartial, JobStatus } from "../../schemas/job.ts";
import { ProblemError } from "../../schemas/problem-error.ts";
import type { Report } from "../../schemas/report.ts";
import type { Annotations } from "../../schemas/run.ts";
import type { JobInput, JobKind, JobResults } from "../../schemas/types.ts";
import { backoff, type CallOptions, ConnectionError, pause, type Transport } from "./transport.ts";

export interface Progress {
  status: JobStatus;
  /** A search's steps or a study's metrics so far. It is the same object until they change. */
  partial: JobPartial;
}

export interface ReportOptions extends CallOptions {
  /** Such as TIME:h,DV:mg/L,CL:L/h. Default: those in the data's headers. */
  units?: string;
}

export const isActive = ({ state }: JobStatus): boolean => state === "queued" || state === "running";

/** Ends when the stream does, whether it was closed or broken. */
async function* eventsOf({ body }: Response): AsyncGenerator<EventSourceMessage> {
  if (!body) return;
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (;;) {
      const text = (await reader.read().catch(() => undefined))?.value;
      if (text === undefined) return;
      parser.feed(text);
      yield* events.splice(0);
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

/** A job on the service. Aborting a call stops only the waiting: `cancel` stops the job. */
export class Job<Kind extends JobKind = JobKind> {
  private readonly path: string;

  constructor(
    private readonly transport: Transport,
    readonly id: string,
  ) {
    this.path = `/v1/jobs/${encodeURIComponent(id)}`;
  }

  /** Its page on the dashboard. */
  get link(): string {
    return this.transport.url + this.path.replace("/v1", "");
  }

  status(options?: CallOptions): Promise<JobStatus> {
    return this.transport.json("GET", this.path, options);
  }

  /** Yields each change until the job is over, and reconnects if the stream breaks. */
  async *progress({ signal }: CallOptions = {}): AsyncGenerator<Progress> {
    let status: JobStatus | undefined;
    let partial: JobPartial = {};
    for (let silences = 0; silences <= this.transport.retries; silences++) {
      const response = await this.transport.send("GET", `${this.path}/events`, { signal }, async (stream) => stream);
      for await (const { event, data } of eventsOf(response)) {
        if (event === "status") status = JSON.parse(data);
        else if (event === "partial") partial = JSON.parse(data);
        else continue;
        silences = 0;
        if (!status) continue;
        yield { status, partial };
        if (!isActive(status)) return;
      }
      await pause(backoff(silences), signal);
    }
    throw new ConnectionError(`The service at ${this.transport.url} sends no progress`);
  }

  /** Waits for the result. A job that failed or was cancelled gives a ProblemError. */
  async result({ signal }: CallOptions = {}): Promise<JobResults[Kind]> {
    let status: JobStatus;
    do status = await this.transport.json("GET", this.path, { signal, headers: { prefer: "wait=25" } });
    while (isActive(status));
    if (status.problem) throw new ProblemError(status.problem);
    return this.transport.json("GET", `${this.path}/result`, { signal });
  }

  /** What was submitted, with its data and every default. */
  request(options?: CallOptions): Promise<JobInput<Kind>> {
    return this.transport.json("GET", `${this.path}/request`, options);
  }

  /** Tables and figures as plain data; while the job runs, of what is known so far. */
  report({ units, signal }: ReportOptions = {}): Promise<Report> {
    return this.transport.json("GET", `${this.path}/report.json`, { query: { units }, signal });
  }

  /** The report as one HTML file, or as an archive with the request, the tables, the figures and NONMEM's files. */
  download(format: "html" | "zip", { units, signal }: ReportOptions = {}): Promise<ArrayBuffer> {
    const path = `${this.path}/${format === "zip" ? "report.zip" : "report"}`;
    return this.transport.send("GET", path, { query: { units }, signal }, (response) => response.arrayBuffer());
  }

  /** A finished study's replicates, as CSV. */
  replicates(options: CallOptions = {}): Promise<Blob> {
    const path = `${this.path.replace("jobs", "studies")}/replicates.csv`;
    return this.transport.send("GET", path, options, (response) => response.blob());
  }

  /** The data sets that a finished VPC has simulated, as CSV. */
  simulations(options: CallOptions = {}): Promise<Blob> {
    return this.transport.send("GET", `${this.path}/simulations.csv`, options, (response) => response.blob());
  }

  /** Changes the given fields. An empty text removes one. */
  annotate(annotations: Annotations, options?: CallOptions): Promise<JobStatus> {
    return this.transport.json("PATCH", this.path, { ...options, body: annotations });
  }

  cancel(options?: CallOptions): Promise<JobStatus> {
    return this.transport.json("POST", `${this.path}/cancel`, options);
  }

  delete(options?: CallOptions): Promise<void> {
    return this.transport.delete(this.path, options);
  }
}
