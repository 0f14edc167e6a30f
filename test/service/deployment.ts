import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Miniflare } from "miniflare";
import { unstable_getMiniflareWorkerOptions } from "wrangler";
import { workerOf } from "../../src/cli/bundles.ts";
import { interpreterCode } from "../../src/language/interpreter-code.ts";
import { callsTo, root } from "./client.ts";

const KEY = "secret";

/** wrangler reads wrangler.toml, and miniflare runs what that describes. Neither calls out. */
export async function startDeployment(firstVars) {
  const worker = await workerOf(join(root, "test/service/strict-worker.ts"), {
    define: { PAGE_FILES: "{}", ENGINE_HASH: '"strict"' },
  });
  const { workerOptions } = unstable_getMiniflareWorkerOptions(join(root, "wrangler.toml"));
  const dataFolder = mkdtempSync(join(tmpdir(), "covarium-test-"));
  const lines = [];
  const optionsOf = (vars) => ({
    ...workerOptions,
    bindings: { ...workerOptions.bindings, ...vars, API_KEYS: KEY },
    modulesRoot: dataFolder,
    modules: [
      { type: "ESModule", path: join(dataFolder, "worker.js"), contents: worker },
      { type: "CompiledWasm", path: join(dataFolder, "interpreter.wasm"), contents: interpreterCode() },
    ],
    host: "127.0.0.1",
    cf: false,
    outboundService: () => new Response(null, { status: 403 }),
    defaultPersistRoot: dataFolder,
    handleRuntimeStdio(...streams) {
      for (const stream of streams) createInterface(stream).on("line", (line) => lines.push(line));
    },
  });
  const miniflare = new Miniflare(optionsOf(firstVars));
  let { origin } = await miniflare.ready;
  const kv = () => miniflare.getKVNamespace("STUDIES");
  return {
    ...callsTo(() => origin, KEY),
    dataFolder,
    lines,
    kv,
    keysInKv: async () => (await (await kv()).list()).keys.map(({ name }) => name),
    async redeploy(vars) {
      await miniflare.setOptions(optionsOf(vars));
      ({ origin } = await miniflare.ready);
    },
    async stop() {
      await miniflare.dispose();
      rmSync(dataFolder, { recursive: true });
    },
  };
}
