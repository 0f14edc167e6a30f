// The scripts that workerd runs, made from the sources.
import { hash } from "node:crypto";
import { basename, resolve } from "node:path";
import * as esbuild from "esbuild";
import { interpreterCode } from "../language/interpreter-code.ts";

export interface Bundles {
  worker: string;
  lane: string;
}

/** The folder of every package that has gone into a bundle. */
export const bundledPackages = new Set<string>();

/** Each output's text, by its name. */
export async function filesOf(options: esbuild.BuildOptions): Promise<Record<string, string>> {
  const settings = { bundle: true, format: "esm", target: "es2023", outdir: "dist", logLevel: "warning" } as const;
  const { outputFiles, metafile } = await esbuild.build({ ...settings, ...options, write: false, metafile: true });
  for (const path of Object.keys(metafile.inputs)) {
    const folder = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
    if (folder) bundledPackages.add(folder);
  }
  return Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
}

/** Cloudflare runs WebAssembly only as a module of its own beside the script. */
const importedInterpreter: esbuild.Plugin = {
  name: "imported-interpreter",
  setup: (build) =>
    build.onResolve({ filter: /\/interpreter-module\.ts$/ }, () => ({ path: "./interpreter.wasm", external: true })),
};

export const FOR_WORKERD = {
  conditions: ["workerd"],
  external: ["cloudflare:workers"],
  plugins: [importedInterpreter],
};

/** `pages` holds the dashboard's files by name. Without them, the Worker serves only the API. */
export async function bundlesOf(root: string, pages: Record<string, string> = {}): Promise<Bundles> {
  const workerd = { absWorkingDir: resolve(root), ...FOR_WORKERD };
  const engine = await filesOf({ ...workerd, entryPoints: ["src/service/jobs/lane.ts"], minify: true });
  const files = await filesOf({
    ...workerd,
    entryPoints: { worker: "src/worker.ts", lane: "src/service/cloudflare/fit-process.ts" },
    define: {
      PAGE_FILES: JSON.stringify(pages),
      ENGINE_HASH: JSON.stringify(hash("sha256", engine["lane.js"] + interpreterCode()).slice(0, 12)),
    },
  });
  return { worker: files["worker.js"], lane: files["lane.js"] };
}
