// npm run build: writes dist/, so that a start compiles nothing.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import * as esbuild from "esbuild";
import { dependencies } from "../../package.json";
import { BUNDLE, bundlesOf } from "./bundles.ts";

async function filesOf(options: esbuild.BuildOptions): Promise<Record<string, string>> {
  const { outputFiles } = await esbuild.build({ ...options, ...BUNDLE, outdir: "dist" });
  return Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
}

async function workers(): Promise<Record<string, string>> {
  const { worker, lane } = await bundlesOf(".");
  return { "worker.js": worker, "lane.js": lane };
}

const outputs = await Promise.all([
  workers(),
  filesOf({
    entryPoints: { covarium: "src/cli/main.ts" },
    platform: "node",
    external: Object.keys(dependencies),
    splitting: true,
  }),
]);

mkdirSync("dist", { recursive: true });
for (const [name, text] of outputs.flatMap(Object.entries<string>)) {
  // By renaming, since another test or server may be starting from these files.
  const draft = `dist/${name}.${process.pid}`;
  writeFileSync(draft, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  renameSync(draft, `dist/${name}`);
}
