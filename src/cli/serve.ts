// The local service as the command line starts it: from the built package, with settings from the environment.
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type LocalOptions, type LocalService, startLocalService } from "./local-service.ts";

const root = fileURLToPath(new URL("..", import.meta.url));

function setting(name: string, fallback: number, most: number): number {
  const value = Number(process.env[name] || fallback);
  if (Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new Error(`${name} must be a whole number from 0 to ${most}`);
}

export const processCount = () => setting("COVARIUM_PROCESSES", availableParallelism(), 1024);

/** The service ends with this process at the latest. */
export async function startBuilt(options: Omit<LocalOptions, "root" | "bundles">): Promise<LocalService> {
  const [worker, lane] = ["worker.js", "lane.js"].map((name) => readFileSync(join(root, "dist", name), "utf8"));
  const settings = { ...options, root, bundles: { worker, lane } };
  const service = await startLocalService(settings);
  // miniflare ends this process on a signal, and its own workerd with it.
  process.on("exit", () => service.pool.stop());
  return service;
}

/** covarium serve, and npm start. */
export async function serve(): Promise<void> {
  const processes = processCount();
  const dataFolder = resolve(process.env.COVARIUM_DATA || ".covarium");
  const port = setting("PORT", 8787, 65535);
  const { url } = await startBuilt({ port, dataFolder, processes, key: process.env.COVARIUM_KEY });
  console.log(`Covarium is ready at ${url}, with ${processes} fit processes and its state in ${dataFolder}`);
}
