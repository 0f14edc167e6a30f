// One workerd process. If it dies, or stops answering, another takes over its port.

import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { getDefaultHighWaterMark, Readable, setDefaultHighWaterMark } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import type { Reaper } from "./reaper.ts";

const WORKERD: string = createRequire(import.meta.url)("workerd").default;
const RETRY_MS = 500;
/** A pipe holds about 250 lines, after which workerd would wait. */
const GATHER_MS = 20;

export interface WorkerdOptions {
  /** By name: the configuration first, and then the files that it embeds. */
  files: Record<string, string | Uint8Array>;
  args?: string[];
  env: Record<string, string>;
  host: string;
  port: number;
  /** How long it may go without answering before it is taken to hang. */
  patienceMs: number;
  reaper: Reaper;
  log(line: string): void;
}

export class WorkerdProcess {
  port: number;
  /** Why the latest restart failed, until one succeeds. */
  failure?: string;
  private child?: ChildProcess;
  private ended?: Promise<unknown>;
  private readonly stopping = new AbortController();

  constructor(private readonly options: WorkerdOptions) {
    this.port = options.port;
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  get url(): string {
    const host = this.options.host.replace(/^0\.0\.0\.0$/, "127.0.0.1").replace(/^::$/, "::1");
    return `http://${addressOf(host, this.port)}`;
  }

  async start(): Promise<void> {
    await this.spawn();
    // These loops end when their pauses are aborted.
    for (const loop of [this.replace(), this.watch()]) loop.catch(() => undefined);
  }

  /** workerd answers the requests under way after SIGTERM. */
  async stop(graceMs: number): Promise<void> {
    this.stopping.abort();
    this.child?.kill("SIGTERM");
    const timer = setTimeout(() => this.child?.kill("SIGKILL"), graceMs);
    await this.ended;
    clearTimeout(timer);
  }

  /** workerd reads its files only as it starts. They are written each time, since temporary folders get cleaned. */
  private async spawn(): Promise<void> {
    const { files, args = [] } = this.options;
    const folder = mkdtempSync(join(tmpdir(), "covarium-"));
    try {
      for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
      await this.launch([join(folder, Object.keys(files)[0]), ...args]);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  private launch(args: string[]): Promise<void> {
    const { env, host, reaper, log } = this.options;
    const socket = `--socket-addr=http=${addressOf(host, this.port)}`;
    // Detached, so that Ctrl-C reaches only the launcher, which may still have a job to cancel.
    const child = unbuffered(() =>
      spawn(WORKERD, ["serve", "--experimental", ...args, socket, "--control-fd=3"], {
        stdio: ["ignore", "pipe", "pipe", "pipe"],
        env,
        detached: true,
        windowsHide: true,
      }),
    );
    const { pid } = child;
    if (pid) reaper.watch(pid);
    this.child = child;
    this.ended = new Promise((resolve) => child.once("close", resolve)).then(() => pid && reaper.release(pid));
    const [errors, control] = [2, 3].map((fd) => createInterface(child.stdio[fd] as Readable));
    let complaint = "";
    createInterface(Readable.from(gathered(child.stdio[1] as Readable))).on("line", log);
    errors.on("line", (line) => {
      complaint ||= line;
      // The runtime's own messages begin with a place in its source. Others may quote an exception, and so a user.
      const place = line.match(/^[\w/+.-]+:\d+: \w+/)?.[0];
      if (place) this.note("runtime", { place });
    });
    return new Promise((resolve, reject) => {
      control.once("line", (line) => {
        this.port = JSON.parse(line).port;
        resolve();
      });
      child.once("error", reject).once("close", () => {
        const isTaken = complaint.includes("Address already in use");
        reject(new Error(isTaken ? `Port ${this.port} is in use` : `workerd did not start. ${complaint}`));
      });
    });
  }

  private async replace(): Promise<void> {
    const { signal } = this.stopping;
    for (let wait = 0; ; ) {
      await this.ended;
      await pause(wait, undefined, { signal });
      if (!this.failure) this.note("process-replaced", { cause: this.child?.signalCode ?? this.child?.exitCode });
      const failure = await this.spawn().catch((error) => `${error.message}`);
      if (failure && failure !== this.failure) this.note("restart-failed", { reason: failure });
      this.failure = failure ?? undefined;
      wait = failure ? RETRY_MS : 0;
    }
  }

  /** Local workerd has no limit on CPU time. Budgets keep every task short; this is for the case that one does not. */
  private async watch(): Promise<void> {
    const { patienceMs } = this.options;
    for (const { signal } = this.stopping; ; ) {
      await pause(patienceMs / 4, undefined, { signal });
      const { child } = this;
      await new Promise((resolve) =>
        get(`${this.url}/health`, { agent: false, timeout: patienceMs }, (response) => response.resume())
          .on("timeout", () => child?.kill("SIGKILL"))
          .on("error", resolve)
          .on("close", resolve),
      );
    }
  }

  private note(event: string, fields: object): void {
    this.options.log(JSON.stringify({ time: new Date().toISOString(), event, port: this.port, ...fields }));
  }
}

/** Node reads ahead until a stream's buffer is full. The pipes that `make` opens are read only on demand. */
function unbuffered<T>(make: () => T): T {
  const usual = getDefaultHighWaterMark(false);
  setDefaultHighWaterMark(false, 0);
  try {
    return make();
  } finally {
    setDefaultHighWaterMark(false, usual);
  }
}

/** Lines wait in the pipe for a moment. Waking for each would add a twentieth to a small fit's time. */
async function* gathered(source: Readable): AsyncGenerator<Buffer> {
  for await (const chunk of source) {
    yield chunk;
    await pause(GATHER_MS);
  }
}

const addressOf = (host: string, port: number) => `${host.includes(":") ? `[${host}]` : host}:${port}`;
