// npm run build: writes dist/, so that a start compiles nothing.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { bundlesOf, filesOf } from "./bundles.ts";

async function workers(): Promise<Record<string, string>> {
  const pages = await filesOf({
    entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((name) => `src/dashboard/${name}`),
    loader: { ".html": "copy", ".svg": "copy", ".csv": "text", ".mod": "text" },
    splitting: true,
    minify: true,
  });
  const { worker, lane } = await bundlesOf(".", pages);
  return { "worker.js": worker, "lane.js": lane };
}

const outputs = await Promise.all([
  workers(),
  filesOf({ entryPoints: { client: "src/client/index.ts" } }),
  filesOf({
    entryPoints: { covarium: "src/cli/main.ts" },
    platform: "node",
    external: ["workerd"],
    // For the CommonJS packages in the bundle.
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  }),
]);

mkdirSync("dist", { recursive: true });
for (const [name, text] of outputs.flatMap(Object.entries<string>)) {
  // By renaming, since another test or server may be starting from these files.
  const draft = `dist/${name}.${process.pid}`;
  writeFileSync(draft, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  renameSync(draft, `dist/${name}`);
}
