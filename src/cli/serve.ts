// npm start
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { startLocalService } from "./local-service.ts";

function setting(name: string, fallback: number, most: number): number {
  const value = Number(process.env[name] || fallback);
  if (Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new Error(`${name} must be a whole number from 0 to ${most}`);
}

try {
  const processes = setting("COVARIUM_PROCESSES", availableParallelism(), 1024);
  const dataFolder = resolve(process.env.COVARIUM_DATA || ".covarium");
  const root = fileURLToPath(new URL("..", import.meta.url));
  const service = await startLocalService({
    root,
    port: setting("PORT", 8787, 65535),
    dataFolder,
    processes,
    key: process.env.COVARIUM_KEY,
  });
  // miniflare ends this process on a signal, and its own workerd with it.
  process.on("exit", () => service.pool.stop());
  console.log(`Covarium is ready at ${service.url}, with ${processes} fit processes and its state in ${dataFolder}`);
} catch (error) {
  console.error(`Covarium could not start: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
