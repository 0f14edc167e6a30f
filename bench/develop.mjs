// Model development on a running service: its time on simulated trials, or how often it adds something to nothing.
//   node bench/develop.mjs          times one trial of each kind
//   node bench/develop.mjs null [DATA SETS]
import { clientOf, percentile } from "./service/harness.mjs";

const { call, job } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");

const covariates = [
  { name: "WT", mean: 4.25, sd: 0.2, log: true },
  { name: "CRCL", mean: 4.5, sd: 0.35, log: true },
  { name: "AGE", mean: 3.9, sd: 0.25, log: true },
  { name: "ALB", mean: 3.7, sd: 0.1, log: true },
  { name: "SEX", levels: [0, 1], probabilities: [0.5, 0.5] },
  { name: "INH", levels: [0, 1], probabilities: [0.7, 0.3] },
];
const times = [0.2, 0.5, 1, 1.5, 2.5, 4, 6, 9, 14, 24, 36, 48];
const arms = [60, 200, 600].map((AMT) => ({ records: [{ TIME: 0, AMT }, ...times.map((TIME) => ({ TIME }))] }));
const eta = (initial, variance = 0.08) => ({ initial, iiv: { variance } });
const error = { proportional: { sd: 0.14 }, additive: { sd: 0.01 } };

const linear = { CL: eta(4), V: eta(30) };
const saturable = { VMAX: eta(20), KM: { initial: 3 }, V: eta(30) };
const second = { Q: { initial: 9 }, V2: { initial: 60 } };
const third = { Q: { initial: 25 }, V2: { initial: 40 }, Q3: { initial: 3 }, V3: { initial: 120 } };
const KA = eta(1.3, 0.2);
const TRIALS = {
  "1 compartment": [1, linear],
  "2 compartments": [2, { ...linear, ...second }],
  "3 compartments": [3, { ...linear, ...third }],
  "oral, with a lag": [1, { ...linear, KA, LAG: { initial: 0.35 } }],
  "oral, 2 compartments": [2, { ...linear, ...second, KA }],
  "zero-order": [1, { ...linear, DUR: eta(2) }, { absorption: "zero-order" }],
  "8 transit compartments": [1, { ...linear, MTT: eta(1.5) }, { absorption: "transit", transitCompartments: 8 }],
  "transit, 2 compartments": [2, { ...linear, ...second, MTT: eta(1.2) }, { absorption: "transit" }],
  saturable: [1, saturable],
  "saturable, oral, 2 compartments": [2, { ...saturable, ...second, KA }],
};

async function developed([compartments, parameters, rest], seed, hasEffects) {
  const [main] = Object.keys(parameters);
  const elimination = main === "CL" ? "linear" : "michaelis-menten";
  const effects = [
    { parameter: "V", covariate: "WT", form: "power", centre: 70, initial: 1 },
    { parameter: main, covariate: "CRCL", form: "power", centre: 90, initial: 0.7 },
  ].filter(() => hasEffects);
  const model = { compartments, elimination, parameters, error, effects, ...rest };
  const { rows } = await call("/v1/simulate", { model, population: { arms, covariates }, subjects: 60, seed });
  const route = ["KA", "DUR", "MTT"].some((name) => name in parameters) ? "oral" : "intravenous";
  const start = performance.now();
  const found = await job({ kind: "develop", data: { rows }, route, covariates: covariates.map(({ name }) => name) });
  const seconds = (performance.now() - start) / 1000;
  const { parameterCount } = await job({ kind: "fit", model, data: { rows }, options: { covariance: "none" } });
  return { found, seconds, added: found.final.parameterCount - parameterCount };
}

if (process.argv[2] === "null") {
  const count = Number(process.argv[3] ?? 100);
  const kinds = [TRIALS["1 compartment"], [1, { ...linear, KA }]];
  let clean = 0;
  for (let seed = 1; seed <= count; seed++) {
    const { found, added } = await developed(kinds[seed % 2], seed, false);
    const isClean = added <= 0 && found.final.relations.length === 0 && found.structure.compartments === 1;
    if (isClean) clean++;
    else console.log(`${seed}: ${found.structure.features.join(", ")}`);
  }
  console.log(`Nothing was added to ${clean} of ${count}`);
} else {
  const all = [];
  for (const [name, trial] of Object.entries(TRIALS)) {
    const { found, seconds } = await developed(trial, 1, true);
    all.push(seconds);
    console.log(
      `${name}: ${seconds.toFixed(1)} s, ${found.models.length} models\n  ${found.structure.features.join(", ")}`,
    );
  }
  console.log(`Median ${percentile(all, 0.5).toFixed(1)} s, longest ${Math.max(...all).toFixed(1)} s`);
}
