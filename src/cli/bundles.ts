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

const FOR_WORKERD = {
  conditions: ["workerd"],
  external: ["cloudflare:workers"],
  plugins: [importedInterpreter],
};

/**
 * A Worker's module with all its code inside one function. V8 assumes that a module's variables and functions may be
 * assigned anew, and checks them at every use. Those of a function it takes for constants.
 */
export async function workerOf(entry: string, options: esbuild.BuildOptions): Promise<string> {
  const { absWorkingDir } = options;
  const entryPoints = { worker: entry };
  const { metafile } = await esbuild.build({ absWorkingDir, entryPoints, format: "esm", write: false, metafile: true });
  const names = Object.values(metafile.outputs)[0].exports.filter((name) => name !== "default");
  const head = `import * as runtime from "cloudflare:workers";
import interpreter from "./interpreter.wasm";
const require = (name) => (name === "cloudflare:workers" ? runtime : interpreter);`;
  const foot = `export default worker.default;\nexport const { ${names.join(", ")} } = worker;`;
  const wrapping = { format: "iife", globalName: "worker", banner: { js: head }, footer: { js: foot } } as const;
  return (await filesOf({ ...FOR_WORKERD, ...options, entryPoints, ...wrapping }))["worker.js"];
}

/** `pages` holds the dashboard's files by name. Without them, the Worker serves only the API. */
export async function bundlesOf(root: string, pages: Record<string, string> = {}): Promise<Bundles> {
  const absWorkingDir = resolve(root);
  const engine = await filesOf({
    ...FOR_WORKERD,
    absWorkingDir,
    entryPoints: ["src/service/jobs/lane.ts"],
    minify: true,
  });
  const define = {
    PAGE_FILES: JSON.stringify(pages),
    ENGINE_HASH: JSON.stringify(hash("sha256", engine["lane.js"] + interpreterCode()).slice(0, 12)),
  };
  const entries = ["src/worker.ts", "src/service/cloudflare/fit-process.ts"];
  const [worker, lane] = await Promise.all(entries.map((entry) => workerOf(entry, { absWorkingDir, define })));
  return { worker, lane };
}
