#!/usr/bin/env node
// dist/covarium.js. Compiling the command would take longer than a small fit, so V8's compiled code is kept beside it.
// An `import` of these modules would load much of Node that the command never uses.
const { readFileSync, renameSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const { Script } = process.getBuiltinModule("node:vm");

// Node 20 optimises a function so soon that a small fit spends more time on that than it gains. Later versions lack the flag.
if (process.versions.node.startsWith("20."))
  process.getBuiltinModule("node:v8").setFlagsFromString("--interrupt-budget=1000000");

const [file, cache] = ["command.js", "command.cache"].map((name) => new URL(name, import.meta.url));
const source = readFileSync(file, "utf8");
// V8 checks its own version and flags, but only the length of the source.
const stamp = Buffer.from(source.slice(0, source.indexOf("\n")));

/** The cache only saves time, so it may be missing, and its folder read-only. */
function ifPossible<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {}
}

const kept = ifPossible(() => readFileSync(cache));
const cachedData = kept?.subarray(0, stamp.length).equals(stamp) ? kept.subarray(stamp.length) : undefined;
const script = new Script(source, { filename: file.href, cachedData });

/** Called after an analysis, since the cache holds only the functions that have run. */
function keepCompiledCode(): void {
  if (cachedData && !script.cachedDataRejected) return;
  const draft = new URL(`${cache}.${process.pid}`);
  ifPossible(() => {
    writeFileSync(draft, stamp);
    writeFileSync(draft, script.createCachedData(), { flag: "a" });
    renameSync(draft, cache);
  });
}

process.once("covarium:analysed", () => process.once("exit", keepCompiledCode));
script.runInThisContext()(createRequire(import.meta.url), import.meta.url);
