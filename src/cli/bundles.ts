// The scripts that workerd runs.
import { join } from "node:path";
import * as esbuild from "esbuild";

export async function bundlesOf(root: string): Promise<{ worker: string; lane: string }> {
  const options = { bundle: true, format: "esm", platform: "browser", target: "es2023", write: false } as const;
  const builds = ["src/worker.ts", "src/platform/fit-process.ts"].map((entry) =>
    esbuild.build({
      ...options,
      entryPoints: [join(root, entry)],
      conditions: ["workerd"],
      external: ["cloudflare:workers"],
    }),
  );
  const [worker, lane] = (await Promise.all(builds)).map(({ outputFiles }) => outputFiles[0].text);
  await esbuild.stop();
  return { worker, lane };
}
