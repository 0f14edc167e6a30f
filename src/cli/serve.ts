// The local service as the command line starts it: from the built package, with settings from the environment.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type LocalOptions, type LocalService, startLocalService } from "./local-service.ts";
import { logTo } from "./log-file.ts";
import { processCount, setting } from "./settings.ts";

const root = fileURLToPath(new URL("..", import.meta.url));

function startBuilt(options: Omit<LocalOptions, "root" | "bundles">): Promise<LocalService> {
  const [worker, lane] = ["worker.js", "lane.js"].map((name) => readFileSync(join(root, "dist", name), "utf8"));
  return startLocalService({ ...options, root, bundles: { worker, lane } });
}

/** To read a job of a service that is not running. */
export const startOnState = (dataFolder: string) => startBuilt({ port: 0, dataFolder, processes: processCount() });

/** wrangler.toml's variables are all whole numbers, but for two. */
function variable(name: string): string | undefined {
  const given = process.env[`COVARIUM_${name}`] || undefined;
  return given && !["ALLOWED_ORIGINS", "JURISDICTION"].includes(name)
    ? String(setting(`COVARIUM_${name}`, 0, 1e9))
    : given;
}

/** npm passes a signal on only to the shell between it and this process, and that just ends. */
function afterParent(action: () => void): void {
  const { ppid } = process;
  const timer = setInterval(() => {
    if (process.ppid === ppid) return;
    clearInterval(timer);
    action();
  }, 100).unref();
}

/** covarium serve, and npm start. */
export async function serve(): Promise<void> {
  const { COVARIUM_DATA, COVARIUM_HOST, COVARIUM_KEY, COVARIUM_LOG, COVARIUM_V8_FLAGS } = process.env;
  const processes = processCount();
  const dataFolder = resolve(COVARIUM_DATA || ".covarium");
  const { url, stop } = await startBuilt({
    host: COVARIUM_HOST || undefined,
    port: setting("PORT", 8787, 65535),
    dataFolder,
    processes,
    key: COVARIUM_KEY,
    variable,
    v8Flags: COVARIUM_V8_FLAGS?.split(" "),
    log: COVARIUM_LOG === "-" ? console.log : logTo(COVARIUM_LOG || join(dataFolder, "service.log")),
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop());
  if (/^(start|npx)$/.test(process.env.npm_lifecycle_event ?? "")) afterParent(() => stop());
  console.log(`Covarium is ready at ${url}, with ${processes} fit processes and its state in ${dataFolder}`);
}
