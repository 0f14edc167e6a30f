// Each route at its limits, with V8's heap held to 128 MB. Each must answer, or refuse at once, and no process may die.
//   node bench/service/limits.mjs [PATTERN]
// The pattern picks cases. COVARIUM_PROCESSES=0 does all work in one isolate, as Cloudflare may.
import { example, randomOf, studyOf, withService } from "./harness.mjs";
import { mixtureOf, regimens } from "./kinds.mjs";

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

/** `follow` gives the requests that are then made, each as a name, a path and perhaps a body. */
const jobOf = (requestOf, follow) => async (service) => {
  const created = await service.send("POST", "/v1/jobs", requestOf());
  if (!created.ok) return outcomeOf(created);
  const { id } = await created.json();
  while (/queued|running/.test((await service.call(`/v1/jobs/${id}`, undefined, { prefer: "wait=60" })).state));
  const outcomes = [];
  for (const [name, path, body] of follow(id))
    outcomes.push(`${name} ${await outcomeOf(await service.send(body ? "POST" : "GET", path, body))}`);
  return outcomes.join("; ");
};

const parts =
  (...further) =>
  (id) =>
    ["result", "request", "report", "report.zip", ...further].map((part) => [part, `/v1/jobs/${id}/${part}`]);
const job = (records, rest, follow = parts()) =>
  jobOf(() => ({ kind: "fit", model, data: dataOf(records), ...rest }), follow);

const passedOn = (id) =>
  Object.entries({
    individual: { data: dataOf(10) },
    exposure: { regimens },
    predict: {},
    outputs: {},
    "jobs/dry-run": { kind: "bootstrap" },
  }).map(([name, rest]) => [name, `/v1/${name}`, { fit: { job: id }, ...rest }]);

/** One patient with a dose at every tenth record. */
function patientOf(records) {
  const lineOf = (_, k) => (k % 10 ? `1,${k},.,${(4 + Math.sin(k)).toFixed(3)}` : `1,${k},100,.`);
  return { text: ["ID,TIME,AMT,DV", ...Array.from({ length: records }, lineOf)].join("\n") };
}

function simulation(subjects, covariates) {
  const { population, ...rest } = JSON.parse(example("simulate.json"));
  const records = [{ TIME: 0, AMT: 200 }, ...Array.from({ length: 9 }, (_, k) => ({ TIME: 1 + 2 * k }))];
  const further = Array.from({ length: covariates }, (_, k) => ({ name: `X${k}`, mean: 0, sd: 1 }));
  return { ...rest, subjects, population: { arms: [{ records }], covariates: [...population.covariates, ...further] } };
}

const evaluation = { estimate: false, covariance: "none" };
const withTables = { ...evaluation, tables: true };
const MOST = 499_990;
const mostRegimens = Array.from({ length: 20 }, (_, k) => ({ amount: 100 + k, interval: 12, doses: 1000 }));
const mostSubgroups = Array.from({ length: 20 }, (_, k) => ({ name: `${k}` }));
const mostMixed = {
  ...model,
  subpopulations: Array.from({ length: 16 }, (_, k) => (k ? { parameters: { CL: { initial: 2 + k / 4 } } } : {})),
};
const exact = { ...evaluation, method: "exact" };
const effects = [{ parameter: "CL", covariate: "WT", form: "power" }];
const ownStudy = () => ({
  model,
  data: dataOf(MOST),
  candidates: effects,
  trueEffect: effects[0],
  effects: [1],
  correlations: [0],
  replicates: 1,
  methods: ["scm"],
  subjects: [50],
});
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
  "mixture fit": on("/v1/fit", MOST, { model: mixtureOf(model), options: evaluation }),
  "fit of 16 subpopulations": on("/v1/fit", MOST, { model: mostMixed, options: evaluation }),
  "exact fit": on("/v1/fit", MOST, { options: exact }),
  individual: post("/v1/individual", () => ({ model, data: patientOf(MOST) })),
  "individual, 50,000 records": post("/v1/individual", () => ({ model, data: patientOf(50_000) })),
  "individual, 20 regimens": post("/v1/individual", () => ({ model, data: patientOf(100), regimens: mostRegimens })),
  exposure: on("/v1/exposure", MOST, { regimens, subjects: 20_000 }),
  "exposure of the data's subjects": on("/v1/exposure", MOST, { regimens, subjects: "estimated" }),
  "exposure of 200,000 listed": on("/v1/exposure", 100_000, {
    regimens,
    subgroups: mostSubgroups,
    subjects: "estimated",
  }),
  "exposure of 400 groups": on("/v1/exposure", 1000, {
    regimens: mostRegimens,
    subgroups: mostSubgroups,
    subjects: 20_000,
  }),
  "dry run": on("/v1/jobs/dry-run", MOST, { kind: "scm", effects }),
  "dry run of develop": post("/v1/jobs/dry-run", () => ({ kind: "develop", data: dataOf(MOST), route: "intravenous" })),
  "plan of a study": post("/v1/studies/plan", () => ({ study: ownStudy() })),
  replicate: post("/v1/replicate", () => ({ study: ownStudy(), scenario: 0, index: 0 })),
  async "posted study of 24 MB"(service) {
    const length = 16_000;
    const { kind, ...study } = studyOf(8, length);
    const result = await service.call("/v1/replicate", { study, scenario: 0, index: 0 });
    const results = Array.from({ length }, (_, index) => ({ ...result, index }));
    const response = await service.send("POST", "/v1/studies", { study, results });
    if (!response.ok) return outcomeOf(response);
    const csv = await service.send("GET", `/v1/studies/${(await response.json()).id}/replicates.csv`);
    return `replicates.csv ${await outcomeOf(csv)}`;
  },
  job: job(MOST, { options: evaluation }),
  "job with tables, 200,000 records": job(200_000, { options: withTables }),
  "job with tables, 300,000 records": job(300_000, { options: withTables }),
  "job that is passed on": job(MOST, { options: { covariance: "none" } }, passedOn),
  "job with tables that is passed on": job(200_000, { options: { tables: true } }, passedOn),
  "job of a mixture, with tables": job(200_000, { model: mixtureOf(model), options: withTables }),
  "job of a vpc": job(200_000, { kind: "vpc", samples: 20, npde: false }, parts("simulations.csv?count=5")),
  "job of exposures": job(MOST, { kind: "exposure", regimens, subjects: 20_000 }),
  "job of the data's exposures": job(MOST, { kind: "exposure", regimens, subjects: "estimated" }),
  "job of 200,000 listed exposures": job(200_000, {
    kind: "exposure",
    regimens,
    subgroups: mostSubgroups.slice(10),
    subjects: "estimated",
  }),
  "job of an scm": job(MOST, { kind: "scm", effects }),
  "job of gam": job(MOST, { kind: "select", method: "gam", effects }),
  "job of frem": job(MOST, { kind: "frem", covariates: [{ name: "WT" }] }),
  "job of a forest": job(MOST, { kind: "forest", effects }),
  "job of develop": job(MOST, { kind: "develop", route: "intravenous", parts: ["correlations"] }, parts("partial")),
  async "report of 20 jobs"(service) {
    const [data, ids] = [await service.call("/v1/datasets", dataOf(20_000)), []];
    while (ids.length < 20)
      ids.push(
        (await service.call("/v1/jobs", { kind: "fit", model, data, options: withTables }, { prefer: "wait=60" })).id,
      );
    return outcomeOf(await service.send("GET", `/v1/runs/report.zip?jobs=${ids}`));
  },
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
