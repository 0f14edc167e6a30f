// How fast the run log answers: node bench/service/runs.mjs [JOBS]. It fails if a median is above 0.3 s.
import { example, percentile, randomOf, withService } from "./harness.mjs";

const count = Number(process.argv[2] ?? 2000);
const LIMIT_MS = 300;
const text = example("oral.csv").split("\n").slice(0, 40).join("\n");
const fit = { kind: "fit", model: { nonmem: example("oral.mod") }, data: { text } };
const options = { estimate: false, covariance: "none" };

await withService({}, async ({ call, send }) => {
  const random = randomOf(1);
  const ids = [];
  for (let k = 0; k < count; k++) {
    // Projects of fifty runs, each of which follows from an earlier one of its project.
    const parent = k % 50 ? `?parent=${ids.at(-Math.ceil(random() * (k % 50)))}` : "";
    const effects = [{ parameter: k % 2 ? "CL" : "V", covariate: k % 3 ? "WT" : "AGE", form: "power" }];
    const { id } = await call(`/v1/jobs${parent}`, { ...fit, effects, options, seed: k }, { prefer: "wait=60" });
    await (await send("PATCH", `/v1/jobs/${id}`, { label: `Run ${k}`, note: "As in the analysis plan" })).text();
    ids.push(id);
  }
  const queries = {
    "First page": {},
    "Last page": { page: Math.ceil(count / 50) },
    "Search, many found": { search: "wt on cl", verdict: "good" },
    "Search, one found": { search: ids[count >> 1] },
  };
  const table = {};
  for (const [name, query] of Object.entries(queries)) {
    const times = [];
    let total;
    for (let k = 0; k < 21; k++) {
      const start = performance.now();
      ({ total } = await call("/v1/runs/search", query));
      times.push(Math.round(performance.now() - start));
    }
    table[name] = { found: total, "median, ms": percentile(times, 0.5), "slowest, ms": Math.max(...times) };
    if (percentile(times, 0.5) > LIMIT_MS) process.exitCode = 1;
  }
  console.table(table);
});
