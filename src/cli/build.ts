// npm run build: writes dist/, so that a start compiles nothing.
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { bundledPackages, bundlesOf, filesOf } from "./bundles.ts";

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

outputs.push({ "LICENSES.txt": licences() });

mkdirSync("dist", { recursive: true });
for (const [name, text] of outputs.flatMap(Object.entries<string>)) {
  // By renaming, since another test or server may be starting from these files.
  const draft = `dist/${name}.${process.pid}`;
  writeFileSync(draft, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  renameSync(draft, `dist/${name}`);
}
