// Time and peak memory at usual and at tenfold size, each case on a new service.
//   node bench/service/scale.mjs time|memory [PATTERN]
// For memory, V8 is held to 128 MB and makes every collection a full one. The figure is the most that heap and array
// buffers together held after one: of the API with its coordinator, and of a lane.
import { scmOf, studyOf, withService } from "./harness.mjs";

const [measure = "time", pattern = ""] = process.argv.slice(2);
const TRACING = {
  COVARIUM_LOG: "-",
  COVARIUM_V8_FLAGS:
    "--max-old-space-size=128 --max-semi-space-size=32 --gc-global --no-concurrent-array-buffer-sweeping --trace-gc --trace-gc-verbose",
};

function analyses(subjects) {
  const size = `${subjects} subjects, ${40 * subjects} records`;
  const on = (run) => ({ inputs: () => withService({}, (service) => scmOf(service, subjects, 39)), run });
  const fit =
    (rest) =>
    (service, { model, data }) =>
      service.job({ kind: "fit", model, data, ...rest });
  return {
    [`/v1/fit, ${size}`]: on((service, { model, data }) => service.call("/v1/fit", { model, data })),
    [`fit job, ${size}`]: on(fit()),
    [`fit job with tables, ${size}`]: on(fit({ options: { tables: true } })),
    [`scm of 6 effects, ${size}`]: on((service, scm) => service.job(scm)),
  };
}

function study(replicates) {
  async function run(service) {
    const { id } = await service.call("/v1/jobs", studyOf(8, replicates));
    const [{ methods }] = (await service.result(id)).scenarios;
    if (methods.scm.replicates + methods.scm.failedReplicates !== replicates) throw new Error("Replicates are lacking");
    for await (const _ of (await service.send("GET", `/v1/studies/${id}/replicates.csv`)).body);
  }
  return { [`study and its CSV, ${replicates} replicates of 8 subjects`]: { run } };
}

function peaksOf({ output, children }) {
  const [api] = children(/api\.capnp/);
  const peaks = { api: 0, lane: 0 };
  const heaps = new Map();
  output.on("line", (line) => {
    const [, pid, part, kb] = line.match(/^\[(\d+):.*(All spaces|Backing store)\D+(\d+) KB/) ?? [];
    const name = +pid === api ? "api" : "lane";
    if (part === "All spaces") heaps.set(pid, +kb);
    else if (part) peaks[name] = Math.max(peaks[name], Math.round(((heaps.get(pid) ?? 0) + +kb) / 1024));
  });
  return peaks;
}

for (const [name, { inputs, run }] of Object.entries({
  ...analyses(500),
  ...analyses(5000),
  ...study(10_000),
  ...study(100_000),
})) {
  if (!name.match(pattern)) continue;
  const given = await inputs?.();
  const figures = await withService(measure === "memory" ? TRACING : {}, async (service) => {
    const peaks = peaksOf(service);
    const start = performance.now();
    await run(service, given);
    const seconds = ((performance.now() - start) / 1000).toFixed(1);
    return measure === "memory" ? `${peaks.api} MB | ${peaks.lane} MB` : `${seconds} s`;
  }).catch((error) => `failed: ${error.message.slice(0, 200)}`);
  console.log(`| ${name} | ${figures} |`);
}
