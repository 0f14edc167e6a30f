// Times the features that go beyond one plain fit through each interface, on a small and a large simulated trial.
//   node bench/features.mjs [PATTERN] [SUBJECTS...]
// It starts the built service itself, and needs Chromium for the last column. The pattern picks rows.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { run } from "../dist/engine.js";
import { launchChromium } from "./chromium.mjs";
import { root, withService } from "./service/harness.mjs";

const [pattern = "", ...sizes] = process.argv.slice(2);
const SIZES = sizes.length ? sizes.map(Number) : [50, 500];

const eta = (initial, variance) => ({ initial, iiv: { variance } });
const model = {
  compartments: 2,
  parameters: { CL: eta(6, 0.1), V: eta(45, 0.07), Q: { initial: 11 }, V2: { initial: 110 }, KA: eta(1.1, 0.25) },
  error: { proportional: { sd: 0.17 }, additive: { sd: 0.01 } },
  effects: [
    { parameter: "CL", covariate: "CRCL", form: "power", centre: 90, initial: 0.6 },
    { parameter: "V", covariate: "WT", form: "power", centre: 70, initial: 0.9 },
  ],
};
const slow = { name: "PM", probability: { initial: 0.25 }, parameters: { CL: { initial: 2 } } };
const mixture = { ...model, subpopulations: [{ name: "EM" }, slow] };
const times = [0.3, 0.8, 1.5, 3, 5, 8, 12, 24, 48];
const population = {
  arms: [100, 400].map((AMT) => ({ records: [{ TIME: 0, AMT }, ...times.map((TIME) => ({ TIME }))] })),
  covariates: [
    { name: "WT", mean: 4.25, sd: 0.2, log: true },
    { name: "CRCL", mean: 4.5, sd: 0.3, log: true },
    { name: "AGE", mean: 3.9, sd: 0.25, log: true },
    { name: "SEX", levels: [0, 1], probabilities: [0.5, 0.5] },
  ],
};
const COLUMNS = ["ID", "TIME", "AMT", "DV", "WT", "CRCL", "AGE", "SEX"];
const regimens = [100, 200, 400].map((amount) => ({ amount, interval: 12 }));

async function trialOf({ call }, truth, subjects) {
  const { rows } = await call("/v1/simulate", { model: truth, population, subjects, seed: subjects });
  const lines = rows.map((row) => COLUMNS.map((name) => (row[name] == null ? "." : +row[name].toPrecision(5))));
  return { text: [COLUMNS, ...lines].join("\n") };
}

/** A row with `fit` goes on from the fit of `model`. One without a `kind` is no job, and one without a `path` only that. */
const featuresOf = (data, mixed) => ({
  "fit with tables": { kind: "fit", path: "fit", request: { model, data, options: { tables: true } } },
  "exact fit": { kind: "fit", request: { model, data, options: { method: "exact" } } },
  "mixture fit": { kind: "fit", path: "fit", request: { model: mixture, data: mixed } },
  develop: { kind: "develop", request: { data, route: "oral", covariates: COLUMNS.slice(4) } },
  vpc: { kind: "vpc", fit: true },
  forest: { kind: "forest", fit: true },
  exposure: { kind: "exposure", path: "exposure", fit: true, request: { regimens } },
  individual: {
    path: "individual",
    fit: true,
    request: { regimens, data: { text: data.text.split("\n", times.length + 2).join("\n") } },
  },
  "output files": { path: "outputs", fit: true },
});

/** The least of up to five runs, which stop once they have taken half a second. */
async function seconds(action) {
  const all = [];
  for (const begun = performance.now(); all.length < 5 && performance.now() - begun < 500; ) {
    const start = performance.now();
    await action();
    all.push(performance.now() - start);
  }
  return +(Math.min(...all) / 1000).toPrecision(2);
}

const browser = await launchChromium();
const page = await browser.newPage();
await withService({}, async (service, folder) => {
  const save = (name, text) => writeFileSync(join(folder, name), text);
  const command = (...words) =>
    promisify(execFile)(process.execPath, [join(root, "dist/covarium.js"), ...words], {
      cwd: folder,
      maxBuffer: Infinity,
    });
  async function read(method, path, body) {
    const response = await service.send(method, path, body);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    await response.arrayBuffer();
  }

  async function timesOf({ kind, path, fit, request }, base) {
    const named = { ...(fit && { fit: { job: base.id } }), ...request };
    const http = path && (await seconds(() => read("POST", `/v1/${path}`, named)));
    if (path === "outputs") {
      const { files } = await service.call("/v1/outputs", named);
      for (const name of ["model.mod", "data.csv"]) save(name, files[name]);
      return { http, command: await seconds(() => command("nmfe", "model.mod", "model.lst")) };
    }
    if (!kind) return { http };
    const whole = { kind, ...(fit && base.inputs), ...request };
    save("request.json", JSON.stringify(whole));
    let id;
    return {
      http,
      library: await seconds(() => run(whole)),
      job: await seconds(async () => {
        ({ id } = await service.call("/v1/jobs", { kind, ...named }));
        await service.result(id);
      }),
      command: await seconds(() => command("run", "request.json")),
      archive: await seconds(() => read("GET", `/v1/jobs/${id}/report.zip`)),
      page: await seconds(async () => {
        await page.goto(`${service.url}/jobs/${id}`);
        await page.locator(".results").waitFor();
      }),
    };
  }

  console.log("| s | Subjects | Library | HTTP | Job | Command | Archive | Page |");
  console.log(`| --- |${" --: |".repeat(7)}`);
  const trials = [];
  for (const subjects of SIZES) {
    const data = await trialOf(service, model, subjects);
    const { id } = await service.call("/v1/jobs", { kind: "fit", model, data });
    const base = { id, inputs: { model, data, fit: await service.result(id) } };
    trials.push({ subjects, base, features: featuresOf(data, await trialOf(service, mixture, subjects)) });
  }
  for (const name of Object.keys(trials[0].features).filter((name) => name.match(pattern)))
    for (const { subjects, base, features } of trials) {
      const own = await timesOf(features[name], base);
      const cells = ["library", "http", "job", "command", "archive", "page"].map((key) => own[key] ?? "");
      console.log(`| ${[name, subjects, ...cells].join(" | ")} |`);
    }
}).finally(() => browser.close());
