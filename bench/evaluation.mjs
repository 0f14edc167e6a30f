// Times each way of examining a fit on a running service, for a control stream or for simulated subjects.
//   node bench/evaluation.mjs MODEL.mod DATA.csv
//   node bench/evaluation.mjs [SUBJECTS]
import { readFileSync } from "node:fs";
import { clientOf, example, percentile } from "./service/harness.mjs";

const { call, job } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");
const [first = "60", second] = process.argv.slice(2);

async function inputs() {
  if (second) {
    const [nonmem, text] = [first, second].map((path) => readFileSync(path, "utf8"));
    const lines = text.split("\n");
    const idOf = (line) => Number.parseFloat(line);
    const id = lines.map(idOf).find(Number.isFinite);
    return { model: { nonmem }, data: { text }, patient: { text: lines.filter((it) => idOf(it) === id).join("\n") } };
  }
  const { rows } = await call("/v1/simulate", { ...JSON.parse(example("simulate.json")), subjects: Number(first) });
  return { ...JSON.parse(example("fit.json")), data: { rows }, patient: { rows: rows.filter(({ ID }) => ID === 1) } };
}

async function milliseconds(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

const { model, effects, patient, ...rest } = await inputs();
const data = await call("/v1/datasets", rest.data);
const fit = await call("/v1/fit", { model, effects, data });
const regimens = [{ amount: 100, interval: 12 }];
console.log(`${fit.subjects} subjects, ${fit.observations} observations`);
for (const kind of ["bootstrap", "sir", "profile", "vpc", "forest", "exposure"]) {
  if (kind === "forest" && fit.covariates.length === 0) continue;
  const time = await milliseconds(() => job({ kind, model, data, fit, ...(kind === "exposure" && { regimens }) }));
  console.log(`${kind}: ${(time / 1000).toFixed(2)} s`);
}
for (const own of [[], regimens]) {
  const request = { model, fit: { estimates: fit.estimates, relations: fit.relations }, data: patient, regimens: own };
  const times = [];
  while (times.length < 300) times.push(await milliseconds(() => call("/v1/individual", request)));
  console.log(`individual with ${own.length} regimens: median ${percentile(times, 0.5).toFixed(1)} ms`);
}
