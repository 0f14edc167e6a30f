// How well a study uses the cores, what its coordinator costs, and how others fare meanwhile. Needs Linux's /proc.
//   node bench/service/sharing.mjs
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { example, percentile, studyOf, withService } from "./harness.mjs";

const REPLICATES = 2000;
const fit = { ...JSON.parse(example("fit.json")), data: { text: example("oral.csv") } };

function cpuSeconds(pids) {
  const ticks = pids.flatMap((pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15));
  return ticks.reduce((total, each) => total + each / 100, 0);
}

async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

async function throughput({ job, children }) {
  await job(studyOf(50, 400));
  const spent = () => [/api\.capnp/, /lane\.capnp/].map((pattern) => cpuSeconds(children(pattern)));
  const before = spent();
  const ms = await timed(() => job(studyOf(50, REPLICATES)));
  const [api, lanes] = spent().map((seconds, k) => seconds - before[k]);
  return { seconds: ms / 1000, lanes, overhead: `${((100 * api) / lanes).toFixed(1)}%` };
}

async function latencies({ call, send }, id) {
  const actions = {
    status: () => call(`/v1/jobs/${id}`),
    "small fit": () => call("/v1/fit", fit),
    "small fit job": () => call("/v1/jobs", { kind: "fit", ...fit }, { prefer: "wait=60" }),
    health: async () => (await send("GET", "/health")).text(),
  };
  const rows = {};
  for (const [name, action] of Object.entries(actions)) {
    const times = [];
    for (let k = 0; k < 40; k++) times.push(await pause(10).then(() => timed(action)));
    const [median, longest] = [0.5, 1].map((p) => +percentile(times.slice(10), p).toFixed(1));
    rows[name] = { median, longest };
  }
  return rows;
}

const one = await withService({ COVARIUM_PROCESSES: "1" }, throughput);
await withService({}, async (service) => {
  const { call } = service;
  const all = await throughput(service);
  console.log(`${REPLICATES} replicates of 50 subjects; speed-up ${(one.seconds / all.seconds).toFixed(2)}`);
  console.table({ "1 process": one, [`${availableParallelism()} processes`]: all });

  const [{ id: finished }] = (await call("/v1/jobs")).jobs;
  console.log("Milliseconds, idle");
  console.table(await latencies(service, finished));
  const { id } = await call("/v1/jobs", studyOf(50, 100_000));
  console.log("Milliseconds, during a large study");
  console.table(await latencies(service, id));

  const other = await call("/v1/jobs", studyOf(500, 100_000, { chunkSize: 200 }));
  const shares = () => Promise.all([id, other.id].map(async (each) => (await call(`/v1/jobs/${each}`)).cpuSeconds));
  const before = await pause(1000).then(shares);
  const after = await pause(5000).then(shares);
  const seconds = after.map((each, k) => (each - before[k]).toFixed(1));
  console.log(`In 5 s, a study of short tasks and one of long tasks had ${seconds.join(" and ")} s of the lanes`);
});
