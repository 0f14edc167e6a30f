// node bench/corners.mjs [PATTERN [ENGINE]...]: the CPU time of the requests that are slowest for their size. Each
// ENGINE is a module that exports another build's `run`, which is timed in turn with this one's. "NAME=SIZE" as the
// pattern sets a size.
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { CASES } from "./corner-cases.mjs";

const [[pattern, size], others] = [(process.argv[2] ?? "").split("="), process.argv.slice(3)];
const outfile = join(import.meta.dirname, "../dist/bench-corners.mjs");
buildSync({ entryPoints: [join(import.meta.dirname, "corner-engine.ts")], bundle: true, format: "esm", outfile });
const engines = await Promise.all([outfile, ...others].map((path) => import(pathToFileURL(resolve(path)))));

/** The least of the runs that fit into 2.5 s of CPU time. */
async function measure({ run, workDone = () => Number.NaN }, request) {
  for (let least = Infinity, total = 0; ; ) {
    const [before, work] = [process.cpuUsage(), workDone()];
    const result = await run(request);
    const { user, system } = process.cpuUsage(before);
    least = Math.min(least, (user + system) / 1000);
    total += user + system;
    if (total > 2.5e6) return { ms: least, work: workDone() - work, fit: result.final ?? result.fit ?? result };
  }
}

for (const [name, [requestOf, ...sizes]] of Object.entries(CASES)) {
  for (const own of !new RegExp(pattern).test(name) ? [] : size ? [+size] : sizes) {
    const request = requestOf(engines[0].simulated, own);
    for (const [k, engine] of engines.entries()) {
      const { ms, work, fit } = await measure(engine, request);
      const figures = [
        `${ms.toFixed(0)} ms`,
        `${(work / 1e6).toFixed(0)} million operations`,
        `OFV ${fit.ofv?.toFixed(4)}`,
      ];
      const effort = fit.evaluations ? `, ${fit.evaluations} evaluations` : "";
      console.log(`${name} ${own}, ${others[k - 1] ?? "this build"}: ${figures.join(", ")}${effort}`);
    }
  }
}
