// What the API's Worker asks of the launcher, which alone can see the disk and the other processes.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type Problem, problem } from "../../schemas/problem.ts";
import type { DataFolder } from "./data-folder.ts";
import type { WorkerdProcess } from "./workerd-process.ts";

export async function startSupervisor(folder: DataFolder, fits: WorkerdProcess[], token: string): Promise<Server> {
  function diskFault(): Problem | undefined {
    const fault = folder.fault();
    return fault ? problem("no-storage", fault) : undefined;
  }

  function processFault(): Problem | undefined {
    const down = fits.filter(({ failure }) => failure);
    const detail = `${down.length} of ${fits.length} fit processes cannot be restarted. See the service's log`;
    return down.length ? problem("unavailable", detail, { retryAfter: 5 }) : undefined;
  }

  function act(path = ""): Problem | string[] | undefined {
    if (path === "/disk") return diskFault();
    if (path === "/health") return diskFault() ?? processFault();
    if (/^\/ids\/[A-Z]+$/.test(path)) return folder.idsOf(path.slice("/ids/".length));
    if (path === "/make-room") folder.makeRoom();
    const [, binding, id] = /^\/erase\/([A-Z]+)\/([0-9a-f]{64})$/.exec(path) ?? [];
    if (id) folder.erase(binding, id);
    return undefined;
  }

  const server = createServer({ keepAliveTimeout: 0 }, ({ headers, url }, response) => {
    try {
      if (headers.authorization !== token) response.writeHead(403).end();
      else response.end(JSON.stringify(act(url) ?? null));
    } catch {
      response.writeHead(500).end();
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}
