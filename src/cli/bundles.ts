// The scripts that workerd runs, made from the sources.
import { join } from "node:path";
import * as esbuild from "esbuild";

export interface Bundles {
  worker: string;
  lane: string;
}

export const BUNDLE = { bundle: true, format: "esm", target: "es2023", write: false, logLevel: "warning" } as const;

/** `pages` holds the dashboard's files by name. Without them, the Worker serves only the API. */
export async function bundlesOf(root: string, pages: Record<string, string> = {}): Promise<Bundles> {
  const builds = ["src/worker.ts", "src/platform/fit-process.ts"].map((entry) =>
    esbuild.build({
      ...BUNDLE,
      entryPoints: [join(root, entry)],
      conditions: ["workerd"],
      external: ["cloudflare:workers"],
      define: { PAGE_FILES: JSON.stringify(pages) },
    }),
  );
  const [worker, lane] = (await Promise.all(builds)).map(({ outputFiles }) => outputFiles[0].text);
  return { worker, lane };
}
