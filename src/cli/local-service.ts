// The whole service on this machine: the API Worker, with wrangler.toml's bindings, and a fit process for each core.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "smol-toml";
import type { Bundles } from "./bundles.ts";
import { lockFolder } from "./folder-lock.ts";
import { Reaper } from "./reaper.ts";
import { apiConfig, type Backend, laneConfig, type WranglerConfig } from "./workerd-config.ts";
import { type WorkerdOptions, WorkerdProcess } from "./workerd-process.ts";

export interface LocalOptions {
  /** The folder that holds wrangler.toml. */
  root: string;
  bundles: Bundles;
  host?: string;
  port: number;
  dataFolder: string;
  /** With 0, jobs run on lane objects as they do when deployed, but here those share one thread. */
  processes: number;
  /** As API_KEYS. */
  key?: string;
  /** A value in place of one of wrangler.toml's variables. */
  variable?(name: string): string | undefined;
  log?(line: string): void;
  /** For example, to limit the heap as Cloudflare does. */
  v8Flags?: string[];
  /** How long a fit process may go without answering. */
  patienceMs?: number;
  backend?: Backend;
}

export interface LocalService {
  url: string;
  /** The API's process comes first. */
  processes: WorkerdProcess[];
  /** Requests under way get `graceMs` to end. */
  stop(graceMs?: number): Promise<void>;
}

const LOOPBACK = ["127.0.0.1", "::1", "localhost"];
const GRACE_MS = 2000;
/** The API's process may have many stateless fits queued. */
const API_PATIENCE_MS = 600_000;

export async function startLocalService(options: LocalOptions): Promise<LocalService> {
  const { root, bundles, host = LOOPBACK[0], port, dataFolder, key = "", v8Flags = [], patienceMs = 120_000 } = options;
  const { backend = "compiler" } = options;
  if (!LOOPBACK.includes(host) && !key) throw new Error(`Set COVARIUM_KEY before listening on ${host}`);
  const wrangler = parse(readFileSync(join(root, "wrangler.toml"), "utf8")) as unknown as WranglerConfig;
  const stores = ["objects", "kv"];
  for (const name of stores) mkdirSync(join(dataFolder, name), { recursive: true, mode: 0o700 });
  const lock = await lockFolder(dataFolder);
  const folder = mkdtempSync(join(tmpdir(), "covarium-"));
  const reaper = new Reaper(folder);
  const processes: WorkerdProcess[] = [];

  function write(name: string, text: string): string {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  }

  async function start(own: Omit<WorkerdOptions, "reaper" | "log">): Promise<WorkerdProcess> {
    const started = new WorkerdProcess({ ...own, reaper, log: options.log ?? (() => undefined) });
    processes.unshift(started);
    await started.start();
    return started;
  }

  async function stop(graceMs = GRACE_MS): Promise<void> {
    // Jobs go on at the next start, and a task holds no state, so only requests are worth waiting for.
    for (const [k, each] of processes.entries()) await each.stop(k ? 0 : graceMs);
    await reaper.stop();
    lock.close();
  }

  try {
    write("lane.js", bundles.lane);
    write("worker.js", bundles.worker);
    // Other users of the machine can reach loopback, so each call to a fit process must show this.
    const TOKEN = randomUUID();
    const lane = { args: [write("lane.capnp", laneConfig(wrangler, v8Flags, backend))], env: { TOKEN }, patienceMs };
    const fits = await Promise.all(
      Array.from({ length: options.processes }, () => start({ ...lane, host: LOOPBACK[0], port: 0 })),
    );
    const vars = Object.entries(wrangler.vars).map(([name, value]) => [name, options.variable?.(name) ?? `${value}`]);
    const env = { ...Object.fromEntries(vars), API_KEYS: key, FIT_PROCESSES: `${fits.length}`, TOKEN };
    const ports = fits.map((fit) => fit.port);
    const args = [
      write("api.capnp", apiConfig(wrangler, Object.keys(env), ports, v8Flags, backend)),
      ...stores.map((name) => `--directory-path=${name}=${join(dataFolder, name)}`),
    ];
    const { url } = await start({ args, env, host, port, patienceMs: API_PATIENCE_MS });
    return { url, processes, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
