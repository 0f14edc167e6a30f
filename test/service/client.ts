import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { bundlesOf } from "../../src/cli/bundles.ts";
import { startLocalService } from "../../src/cli/local-service.ts";

export const root = fileURLToPath(new URL("../..", import.meta.url));
let bundled;

/** With the first of the keys. */
export function callsTo(urlOf, key) {
  const client = {
    send: (path, body, headers = {}, method = body === undefined ? "GET" : "POST") =>
      fetch(urlOf() + path, {
        method,
        body: typeof body === "object" ? JSON.stringify(body) : body,
        headers: {
          "content-type": "application/json",
          ...(key && { authorization: `Bearer ${key.match(/(\w+)(,|$)/)[1]}` }),
          ...headers,
        },
      }),
    delete: async (path, headers) => (await client.send(path, undefined, headers, "DELETE")).status,
    async call(path, body, headers) {
      const response = await client.send(path, body, headers);
      const answer = await response.json();
      expect(response.ok, JSON.stringify(answer)).toBe(true);
      return answer;
    },
    async until(id, holds) {
      for (;;) {
        const status = await client.call(`/v1/jobs/${id}`);
        if (holds(status) || !/queued|running/.test(status.state)) return status;
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
    },
    result: (id) => client.call(`/v1/jobs/${id}/result`, undefined, { prefer: "wait=60" }),
    async job(request) {
      const { id } = await client.call("/v1/jobs", request);
      return { id, result: await client.result(id) };
    },
  };
  return client;
}

/** The real service on workerd, on a free port and with state of its own: at first the files in `state`. */
export async function startService({ vars = {}, state = {}, ...options }) {
  bundled ??= bundlesOf(root);
  const bundles = await bundled;
  const dataFolder = mkdtempSync(join(tmpdir(), "covarium-test-"));
  for (const [path, bytes] of Object.entries<Uint8Array>(state)) {
    mkdirSync(dirname(join(dataFolder, path)), { recursive: true });
    writeFileSync(join(dataFolder, path), bytes);
  }
  const lines = [];
  const hooks = { variable: (name) => vars[name]?.toString(), log: (line) => lines.push(line) };
  const start = () => startLocalService({ root, bundles, port: 0, dataFolder, ...hooks, ...options });
  const client = {
    dataFolder,
    lines,
    service: await start(),
    ...callsTo(() => client.service.url, options.key),
    async restart() {
      await client.service.stop();
      client.service = await start();
    },
    async stop() {
      await client.service.stop();
      rmSync(dataFolder, { recursive: true });
    },
  };
  return client;
}
