// One bare workerd process per core, on loopback, each holding only the Worker that runs tasks.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

const WORKERD: string = createRequire(import.meta.url)("workerd").default;

const configOf = (compatibilityDate: string) => `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "lane", worker = (
      modules = [(name = "lane.js", esModule = embed "lane.js")],
      compatibilityDate = "${compatibilityDate}",
      bindings = [(name = "TOKEN", fromEnvironment = "TOKEN")],
    )),
    (name = "internet", network = (allow = [])),
  ],
  sockets = [(name = "http", http = (), service = "lane")],
);`;

export class FitPool {
  /** Other users of the machine can reach loopback, so each call must show this. */
  readonly token = randomUUID();
  private readonly folder = mkdtempSync(join(tmpdir(), "covarium-"));
  private readonly processes = new Set<ChildProcess>();
  private isStopped = false;

  constructor(script: string, compatibilityDate: string) {
    writeFileSync(join(this.folder, "lane.js"), script);
    writeFileSync(join(this.folder, "config.capnp"), configOf(compatibilityDate));
  }

  get pids(): number[] {
    return [...this.processes].flatMap(({ pid }) => pid ?? []);
  }

  /** Starts one more process, and resolves to its address. If it dies, another takes over its port. */
  add(port = 0): Promise<string> {
    const options = [
      "serve",
      join(this.folder, "config.capnp"),
      `--socket-addr=http=127.0.0.1:${port}`,
      "--control-fd=3",
    ];
    const child = spawn(WORKERD, options, {
      stdio: ["ignore", "inherit", "inherit", "pipe"],
      env: { TOKEN: this.token },
    });
    this.processes.add(child);
    return new Promise((resolve, reject) => {
      let listening: number | undefined;
      createInterface(child.stdio[3] as Readable).once("line", (line) => {
        listening = JSON.parse(line).port;
        resolve(`http://127.0.0.1:${listening}/`);
      });
      child.once("error", reject).once("exit", () => {
        this.processes.delete(child);
        if (listening && !this.isStopped) this.add(listening).catch(console.error);
        else reject(new Error("A fit process ended before it was ready"));
      });
    });
  }

  stop(): void {
    this.isStopped = true;
    // A task holds no state, so there is nothing to wait for.
    for (const child of this.processes) child.kill("SIGKILL");
    rmSync(this.folder, { recursive: true, force: true });
  }
}
