// How often intervals hold the truth, and how NPDE is distributed, on data simulated from the model that is fitted.
//   node bench/coverage.mjs fit|bootstrap|sir|profile|forest|frem|vpc [REPLICATES] [METHOD]
import { clientOf } from "./service/harness.mjs";

const { call, job } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");
const [kind, replicates = 400, method = "laplace"] = process.argv.slice(2);

const model = {
  compartments: 1,
  method,
  parameters: { CL: { initial: 4, iiv: { variance: 0.09 } }, V: { initial: 40, iiv: { variance: 0.06 } } },
  blocks: [{ parameters: ["CL", "V"], correlation: 0.4 }],
  error: { proportional: { sd: 0.15 } },
};
const effects = [{ parameter: "CL", covariate: "WT", form: "power", centre: 70, initial: 0.75 }];
const population = {
  arms: [{ records: [{ TIME: 0, AMT: 100 }, { TIME: 1 }, { TIME: 6 }, { TIME: 18 }] }],
  covariates: [{ name: "WT", mean: 4.25, sd: 0.25, log: true }],
};
const TRUTH = [4, 40, 0.75, 0.09, 0.06, 0.0225];

const covered = (intervals, truth = TRUTH) =>
  intervals.map(({ lower, upper }, k) => lower <= truth[k] && truth[k] <= upper);
const ofSummary = ({ theta, omega, sigma }) => covered([...theta, omega[0], omega[2], sigma[0]]);
/** A kind's request, and what is averaged over its results. */
const [fields, measure] = {
  bootstrap: [{ samples: 199 }, ofSummary],
  sir: [{ schedule: [300, 700], resamples: 1000 }, ofSummary],
  profile: [
    {},
    ({ profiles }) => covered(profiles.map(({ lower, upper }) => ({ lower: lower.value, upper: upper.value }))),
  ],
  forest: [
    { covariates: [{ name: "WT", values: [100] }], draws: 400, regimen: null },
    ({ rows }) => covered(rows[0].ratios.slice(0, 1), [(100 / 70) ** 0.75]),
  ],
  frem: [
    { effects: undefined, covariates: [{ name: "WT", log: true }], draws: 400 },
    ({ coefficients }) => covered([coefficients[0].univariateInterval], [0.75]),
  ],
  // A search's table has the intervals of a fit's report.
  fit: [
    { kind: "select", method: { method: "full-model", reduce: "none" } },
    ({ table }) => covered([0, 1, 2, 3, 5, 6].map((row) => table[row].interval)),
  ],
  vpc: [
    { samples: 20, options: { estimate: false, covariance: "none" } },
    ({
      npde: {
        summaries: [own],
      },
    }) => [own.mean, own.variance, ...[own.meanP, own.varianceP, own.normalityP].map((p) => p < 0.05)],
  ],
}[kind];

const results = [];
for (let replicate = 0; replicate < replicates; replicate++) {
  const { rows } = await call("/v1/simulate", { model, effects, population, subjects: 60, replicate });
  results.push(measure(await job({ kind, model, effects, data: { rows }, seed: replicate, ...fields })));
}
console.log(
  results[0].map((_, k) => (results.reduce((sum, own) => sum + own[k], 0) / replicates).toFixed(3)).join(" "),
);
