// The whole service on this machine: the API Worker under miniflare, with wrangler.toml's bindings, and a fit pool.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Miniflare } from "miniflare";
import { parse } from "smol-toml";
import type { Bundles } from "./bundles.ts";
import { FitPool } from "./fit-pool.ts";

export interface LocalOptions {
  /** The folder that holds wrangler.toml. */
  root: string;
  bundles: Bundles;
  port: number;
  dataFolder: string;
  /** With 0, jobs run on lane objects as they do when deployed, but here those share one thread. */
  processes: number;
  key?: string;
}

export interface LocalService {
  url: string;
  pool: FitPool;
  stop(): Promise<void>;
}

interface WranglerConfig {
  name: string;
  compatibility_date: string;
  vars: Record<string, number>;
  durable_objects: { bindings: { name: string; class_name: string }[] };
  kv_namespaces: { binding: string }[];
}

export async function startLocalService({
  root,
  bundles,
  port,
  dataFolder,
  processes,
  key,
}: LocalOptions): Promise<LocalService> {
  const config = parse(readFileSync(join(root, "wrangler.toml"), "utf8")) as unknown as WranglerConfig;
  const { worker: contents, lane } = bundles;
  const pool = new FitPool(lane, config.compatibility_date);
  let miniflare: Miniflare | undefined;
  const stop = async () => {
    pool.stop();
    await miniflare?.dispose();
  };
  try {
    const fitProcesses = await Promise.all(Array.from({ length: processes }, () => pool.add()));

    miniflare = new Miniflare({
      name: config.name,
      modules: [{ type: "ESModule", path: "worker.js", contents }],
      compatibilityDate: config.compatibility_date,
      host: "127.0.0.1",
      port,
      // Otherwise miniflare downloads its sample of request.cf.
      cf: false,
      defaultPersistRoot: dataFolder,
      durableObjects: Object.fromEntries(
        config.durable_objects.bindings.map(({ name, class_name }) => [
          name,
          { className: class_name, useSQLite: true },
        ]),
      ),
      kvNamespaces: config.kv_namespaces.map(({ binding }) => binding),
      bindings: {
        ...config.vars,
        ...(key && { API_KEY: key }),
        LOCAL: { fitProcesses, token: pool.token },
      },
    });
    return { url: (await miniflare.ready).origin, pool, stop };
  } catch (error) {
    await stop().catch(() => undefined);
    throw error;
  }
}
