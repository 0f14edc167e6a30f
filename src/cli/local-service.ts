// The whole service on this machine: the API Worker, with wrangler.toml's bindings, and a fit process for each core.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { parse } from "smol-toml";
import { interpreterCode } from "../language/interpreter-code.ts";
import type { Bundles } from "./bundles.ts";
import { DataFolder, STORES } from "./data-folder.ts";
import { lockFolder } from "./folder-lock.ts";
import { Reaper } from "./reaper.ts";
import { startSupervisor } from "./supervisor.ts";
import { apiConfig, laneConfig, type WranglerConfig } from "./workerd-config.ts";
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
/** Without fit processes, the API's may have many stateless fits queued. */
const API_PATIENCE_MS = 600_000;

/** A service with such a heap refuses what a deployment does. */
const isSmallHeap = (flag: string) => Number(/^--max.old.space.size=(\d+)/.exec(flag)?.[1]) < 512;

export async function startLocalService(options: LocalOptions): Promise<LocalService> {
  const { root, bundles, host = LOOPBACK[0], port, dataFolder, key = "", v8Flags = [], patienceMs = 120_000 } = options;
  if (!LOOPBACK.includes(host) && !key) throw new Error(`Set COVARIUM_KEY before listening on ${host}`);
  const wrangler = parse(readFileSync(join(root, "wrangler.toml"), "utf8")) as unknown as WranglerConfig;
  const folder = new DataFolder(dataFolder);
  const lock = await lockFolder(dataFolder);
  const reaper = new Reaper();
  let supervisor: Server | undefined;
  const processes: WorkerdProcess[] = [];

  async function start(own: Omit<WorkerdOptions, "reaper" | "log">): Promise<WorkerdProcess> {
    const started = new WorkerdProcess({ ...own, reaper, log: options.log ?? (() => undefined) });
    processes.unshift(started);
    await started.start();
    return started;
  }

  async function stop(graceMs = GRACE_MS): Promise<void> {
    // Jobs go on at the next start, and a task holds no state, so only requests are worth waiting for.
    for (const [k, each] of processes.entries()) await each.stop(k ? 0 : graceMs);
    supervisor?.close();
    await reaper.stop();
    lock.close();
  }

  try {
    // Other users of the machine can reach loopback, so each call to a fit process or the supervisor must show this.
    const TOKEN = randomUUID();
    const interpreter = { "interpreter.wasm": interpreterCode() };
    const lane = {
      files: { "lane.capnp": laneConfig(wrangler, v8Flags), "lane.js": bundles.lane, ...interpreter },
      env: { TOKEN },
      patienceMs,
    };
    const fits = await Promise.all(
      Array.from({ length: options.processes }, () => start({ ...lane, host: LOOPBACK[0], port: 0 })),
    );
    const vars = Object.entries(wrangler.vars).map(([name, value]) => [name, options.variable?.(name) ?? `${value}`]);
    const SMALL_HEAP = v8Flags.some(isSmallHeap) ? "yes" : "";
    const env = { ...Object.fromEntries(vars), API_KEYS: key, FIT_PROCESSES: `${fits.length}`, SMALL_HEAP, TOKEN };
    supervisor = await startSupervisor(folder, fits, TOKEN);
    const ports = { fits: fits.map((fit) => fit.port), launcher: (supervisor.address() as AddressInfo).port };
    const config = apiConfig(wrangler, Object.keys(env), ports, v8Flags);
    const files = { "api.capnp": config, "worker.js": bundles.worker, ...interpreter };
    const args = STORES.map((name) => `--directory-path=${name}=${join(dataFolder, name)}`);
    const { url } = await start({ files, args, env, host, port, patienceMs: API_PATIENCE_MS });
    return { url, processes, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
