// npm run build: writes dist/, so that a start compiles nothing.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Plugin } from "esbuild";
import { interpreterCode } from "../language/interpreter-code.ts";
import { bundledPackages, bundlesOf, filesOf } from "./bundles.ts";

async function workers(): Promise<Record<string, string | Uint8Array>> {
  const pages = await filesOf({
    entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((name) => `src/dashboard/${name}`),
    loader: { ".html": "copy", ".svg": "copy", ".csv": "text", ".mod": "text" },
    splitting: true,
    minify: true,
  });
  const { worker, lane } = await bundlesOf(".", pages);
  return { "worker.js": worker, "lane.js": lane, "interpreter.wasm": interpreterCode() };
}

/** The bundled packages' licences ask that their text goes with their code. */
function licences(): string {
  const holders = new Map<string, string[]>();
  for (const folder of [...bundledPackages].sort()) {
    const files = readdirSync(folder).filter((name) => /^(licen[sc]e|notice)/i.test(name));
    const text = files.map((name) => readFileSync(`${folder}/${name}`, "utf8")).join("\n");
    holders.set(text, [...(holders.get(text) ?? []), folder.replace(/.*node_modules\//, "")]);
  }
  return [...holders].map(([text, names]) => `# ${names.join(", ")}\n\n${text}`).join("\n\n");
}

/** Building a schema takes time, and the engine uses those of results only as types. Marked pure, they are left out. */
const pureSchemas: Plugin = {
  name: "pure-schemas",
  setup: (build) =>
    build.onLoad({ filter: /[\\/]schemas[\\/].*\.ts$/ }, ({ path }) => {
      const declaration = /^((?:export )?const [A-Z]\w* =)(\s.*?);$(?!\n+[ })\]])/gms;
      return {
        contents: readFileSync(path, "utf8").replace(declaration, "$1 /* @__PURE__ */ (() => ($2))();"),
        loader: "ts",
      };
    }),
};

/** Assembling it would add 3 ms to every start. */
const assembledInterpreter: Plugin = {
  name: "assembled-interpreter",
  setup: (build) =>
    build.onLoad({ filter: /interpreter-module\.ts$/ }, () => ({
      contents: `export default new WebAssembly.Module(new Uint8Array([${interpreterCode()}]));`,
    })),
};

/** As the source of one function, which `launcher.ts` compiles. Its first line tells one build from another. */
async function command(): Promise<Record<string, string>> {
  const { "command.js": body } = await filesOf({
    entryPoints: { command: "src/cli/entry.ts" },
    platform: "node",
    format: "iife",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "launcherUrl" },
    minify: true,
    plugins: [assembledInterpreter, pureSchemas],
  });
  const hash = createHash("sha256").update(body).digest("hex");
  return { "command.js": `// ${hash}\n(function (require, launcherUrl) {"use strict";${body}})` };
}

const outputs = await Promise.all([
  workers(),
  command(),
  filesOf({ entryPoints: { covarium: "src/cli/launcher.ts" } }),
  // Built together, so that both throw the same ProblemError.
  filesOf({
    entryPoints: { client: "src/client/index.ts", engine: "src/engine.ts" },
    splitting: true,
    chunkNames: "shared",
    plugins: [assembledInterpreter, pureSchemas],
  }),
]);

outputs.push({ "LICENSES.txt": licences() });

mkdirSync("dist", { recursive: true });
for (const [name, text] of outputs.flatMap(Object.entries<string | Uint8Array>)) {
  // By renaming, since another test or server may be starting from these files.
  const draft = `dist/${name}.${process.pid}`;
  writeFileSync(draft, text, { mode: name === "covarium.js" ? 0o755 : 0o644 });
  renameSync(draft, `dist/${name}`);
}

// Leaves the code that a fit and its report need in V8's cache.
const scratch = mkdtempSync(join(tmpdir(), "covarium-build-"));
const training = ["dist/covarium.js", "fit", "examples/oral.mod", "--url=", "--directory", scratch];
execFileSync(process.execPath, training, { stdio: "pipe" });
rmSync(scratch, { recursive: true });
