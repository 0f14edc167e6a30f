// Two services must not share a data folder. The lock is a local socket, which, unlike a file, dies with its holder.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function lockFolder(folder: string): Promise<Server> {
  const name = `covarium-${createHash("sha256").update(realpathSync(folder)).digest("hex").slice(0, 16)}`;
  const file = join(tmpdir(), name);
  const path =
    ({ linux: `\0${name}`, win32: `\\\\.\\pipe\\${name}` } as Record<string, string>)[process.platform] ?? file;
  const holder = connect(path);
  const isHeld = await once(holder, "connect").catch(() => false);
  holder.destroy();
  if (isHeld) throw new Error(`Another Covarium service is using ${folder}. Stop it, or call it by its URL`);
  rmSync(file, { force: true });
  const lock = createServer((socket) => socket.destroy()).listen(path);
  await once(lock, "listening");
  return lock;
}
