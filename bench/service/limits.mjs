// Each route at its limits, with V8's heap held to 128 MB. Each must answer, or refuse at once, and no process may die.
//   node bench/service/limits.mjs [PATTERN]
// The pattern picks cases. COVARIUM_PROCESSES=0 does all work in one isolate, as Cloudflare may.
import { example, randomOf, withService } from "./harness.mjs";

const [pattern = ""] = process.argv.slice(2);
const SETTINGS = { COVARIUM_LOG: "-", COVARIUM_V8_FLAGS: "--max-old-space-size=128" };
const random = (initial) => ({ initial, iiv: { variance: 0.06 } });
const model = { compartments: 1, parameters: { CL: random(4), V: random(40) }, error: { proportional: { sd: 0.15 } } };

/** Ten records a subject, of about 35 characters. */
function dataOf(records) {
  const uniform = randomOf(1);
  const lines = ["ID,TIME,AMT,DV,WT,AGE,SEX"];
  for (let id = 1; id <= records / 10; id++) {
    const covariates = [(50 + 50 * uniform()).toFixed(2), (20 + 60 * uniform()).toFixed(1), id % 2];
    const [rate, peak] = [0.07 + 0.06 * uniform(), 4 + 2 * uniform()];
    lines.push([id, 0, 200, ".", ...covariates].join());
    for (let k = 1; k < 10; k++) {
      const time = 2 * k + uniform();
      const dv = peak * Math.exp(-rate * time) * (0.8 + 0.4 * uniform());
      lines.push([id, time.toFixed(2), ".", dv.toPrecision(5), ...covariates].join());
    }
  }
  return { text: lines.join("\n") };
}

/** The status, with the size of an answer or the reason for a refusal. */
async function outcomeOf(response) {
  if (!response.ok) return `${response.status} ${(await response.json()).detail.slice(0, 70)}`;
  let bytes = 0;
  for await (const part of response.body) bytes += part.length;
  return `${response.status}, ${(bytes / 1e6).toFixed(1)} MB`;
}

const post = (path, bodyOf) => async (service) => outcomeOf(await service.send("POST", path, bodyOf()));
const on = (path, records, rest) => post(path, () => ({ model, data: dataOf(records), ...rest }));

const job = (records, options) => async (service) => {
  const created = await service.send("POST", "/v1/jobs", { kind: "fit", model, data: dataOf(records), options });
  if (!created.ok) return outcomeOf(created);
  const { id } = await created.json();
  while (/queued|running/.test((await service.call(`/v1/jobs/${id}`, undefined, { prefer: "wait=60" })).state));
  const outcomes = [];
  for (const part of ["result", "request", "report", "report.zip"])
    outcomes.push(`${part} ${await outcomeOf(await service.send("GET", `/v1/jobs/${id}/${part}`))}`);
  return outcomes.join("; ");
};

function simulation(subjects, covariates) {
  const { population, ...rest } = JSON.parse(example("simulate.json"));
  const records = [{ TIME: 0, AMT: 200 }, ...Array.from({ length: 9 }, (_, k) => ({ TIME: 1 + 2 * k }))];
  const further = Array.from({ length: covariates }, (_, k) => ({ name: `X${k}`, mean: 0, sd: 1 }));
  return { ...rest, subjects, population: { arms: [{ records }], covariates: [...population.covariates, ...further] } };
}

const evaluation = { estimate: false, covariance: "none" };
const withTables = { ...evaluation, tables: true };
const MOST = 499_990;
const CASES = {
  "simulate, 49,000 subjects": post("/v1/simulate", () => simulation(49_000, 4)),
  "simulate on data": on("/v1/simulate", MOST),
  predict: on("/v1/predict", MOST),
  validate: on("/v1/validate", MOST),
  export: on("/v1/export", MOST),
  covariates: post("/v1/covariates", () => ({ data: dataOf(MOST), covariates: [{ name: "WT" }, { name: "SEX" }] })),
  report: on("/v1/report", MOST),
  datasets: post("/v1/datasets", () => dataOf(MOST)),
  fit: on("/v1/fit", MOST, { options: evaluation }),
  "fit with tables, 200,000 records": on("/v1/fit", 200_000, { options: withTables }),
  "fit with tables, 300,000 records": on("/v1/fit", 300_000, { options: withTables }),
  "outputs, 200,000 records": on("/v1/outputs", 200_000, { options: evaluation }),
  job: job(MOST, evaluation),
  "job with tables, 200,000 records": job(200_000, withTables),
  "job with tables, 300,000 records": job(300_000, withTables),
  async "eight large requests at once"(service) {
    const body = JSON.stringify({ model, data: dataOf(MOST) });
    const outcomes = Array.from({ length: 8 }, () => service.send("POST", "/v1/validate", body).then(outcomeOf));
    return [...new Set(await Promise.all(outcomes))].join("; ");
  },
};

for (const [name, run] of Object.entries(CASES).filter(([name]) => name.match(pattern))) {
  await withService(SETTINGS, async (service) => {
    let deaths = 0;
    const died = new Promise((resolve) =>
      service.output.on("line", (line) => line.includes("process-replaced") && ++deaths && resolve("a process died")),
    );
    const start = performance.now();
    const outcome = await Promise.race([run(service).catch((error) => `failed: ${error.message}`), died]);
    console.log(`| ${name} | ${outcome} | ${((performance.now() - start) / 1000).toFixed(1)} s |`);
    if (deaths || /^failed|\b500\b /.test(outcome)) process.exitCode = 1;
  });
}
