// Two services must not share a data folder. The lock is a local socket, which, unlike a file, dies with its holder.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

/** The holder may be stopping. */
const PATIENCE_MS = 3000;

async function isHeld(path: string): Promise<boolean> {
  const holder = connect(path);
  const isConnected = await once(holder, "connect").catch(() => false);
  holder.destroy();
  return !!isConnected;
}

export async function lockFolder(folder: string): Promise<Server> {
  const name = `covarium-${createHash("sha256").update(realpathSync(folder)).digest("hex").slice(0, 16)}`;
  const file = join(tmpdir(), name);
  const path =
    ({ linux: `\0${name}`, win32: `\\\\.\\pipe\\${name}` } as Record<string, string>)[process.platform] ?? file;
  for (const until = Date.now() + PATIENCE_MS; await isHeld(path); await pause(100))
    if (Date.now() > until)
      throw new Error(`Another Covarium service is using ${folder}. Stop it, or call it by its URL`);
  rmSync(file, { force: true });
  const lock = createServer((socket) => socket.destroy()).listen(path);
  await once(lock, "listening");
  return lock;
}
