// The figures of docs/exact.md, from the library on one thread. A running service simulates the data.
//   node bench/estimators.mjs bolus|sparse [REPLICATES]   bias and coverage of each estimator
//   node bench/estimators.mjs scm                         a search against one fit, and the error of its ΔOFV
import { run } from "../dist/engine.js";
import { clientOf } from "./service/harness.mjs";

const { call } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");
const [name, replicates = 200] = process.argv.slice(2);

const varying = (initial, variance) => ({ initial, iiv: { variance } });
const dosed = (...times) => ({ arms: [{ records: [{ TIME: 0, AMT: 100 }, ...times.map((TIME) => ({ TIME }))] }] });
const oral = (variance) => ({
  compartments: 1,
  absorption: "first-order",
  parameters: { KA: varying(1.5, variance), CL: varying(4, variance), V: varying(40, variance) },
  error: { proportional: { sd: 0.2 } },
});
const DESIGNS = {
  bolus: {
    model: {
      compartments: 1,
      parameters: { CL: varying(4, 0.09), V: varying(40, 0.06) },
      error: { proportional: { sd: 0.15 } },
    },
    population: dosed(1, 6, 18),
  },
  sparse: { model: oral(0.4), population: dosed(1, 4, 16) },
};
const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;

async function accuracy({ model, population }) {
  const { initial, iiv } = model.parameters.CL;
  const fits = { focei: [], laplace: [], exact: [] };
  // A fit holds this thread for longer than the service keeps a connection open.
  const trials = [];
  for (let replicate = 0; replicate < replicates; replicate++)
    trials.push(await call("/v1/simulate", { model, population, subjects: 60, replicate }));
  for (const { rows } of trials) {
    for (const method in fits)
      fits[method].push(await run({ kind: "fit", model, data: { rows }, options: { method } }));
  }
  console.log("| Method | Fits | Bias of CL | Its coverage | Bias of V | Its coverage | Bias of ω² CL |");
  for (const [method, all] of Object.entries(fits)) {
    const good = all.filter(({ status, covariance }) => status === "converged" && covariance);
    const percent = (values) => `${(100 * mean(values)).toFixed(1)}%`;
    const cells = (kind, label, truth) => {
      const own = good.map((fit) => fit[kind].find((it) => it.name === label));
      return [
        own.map((it) => it.estimate / truth - 1),
        own.map((it) => Math.abs(it.estimate - truth) < 1.96 * it.se),
      ].map(percent);
    };
    const row = [...cells("theta", "CL", initial), ...cells("theta", "V", 40), cells("omega", "CL", iiv.variance)[0]];
    console.log(`| ${[method, good.length, ...row].join(" | ")} |`);
  }
}

async function search() {
  const names = ["A", "B", "C", "D", "E"];
  const on = (parameter, covariate, rest) => ({ parameter, covariate, form: "exponential", ...rest });
  const model = oral(0.1);
  const { rows } = await call("/v1/simulate", {
    model,
    effects: [on("CL", "A", { centre: 0, initial: 0.25 }), on("V", "B", { centre: 0, initial: 0.25 })],
    population: { ...dosed(0.5, 1, 2, 4, 8, 12, 24), covariates: names.map((it) => ({ name: it, mean: 0, sd: 1 })) },
    subjects: 100,
  });
  const effects = ["CL", "V"].flatMap((parameter) => names.map((it) => on(parameter, it)));
  async function timed(request, options) {
    const before = process.cpuUsage();
    const result = await run({ model, data: { rows }, ...request, options: { method: "exact", ...options } });
    return [result, process.cpuUsage(before).user / 1e6];
  }
  await timed({ kind: "fit" });
  const [, bare] = await timed({ kind: "fit" }, { covariance: "none" });
  const [, whole] = await timed({ kind: "fit" });
  const [usual, seconds] = await timed({ kind: "scm", effects });
  const [fine] = await timed({ kind: "scm", effects }, { ofvError: 0.02 });
  const [drops, known] = [usual, fine].map(({ steps }) =>
    steps.flatMap((step) => step.candidates.map((it) => it.drop)),
  );
  const worst = (counts) => Math.max(...known.map((it, k) => (counts(Math.abs(it)) ? Math.abs(drops[k] - it) : 0)));
  console.log(`scm of ${drops.length} candidates: ${seconds.toFixed(2)} s of CPU`);
  console.log(`${(seconds / whole).toFixed(1)} fits, or ${(seconds / bare).toFixed(1)} without their covariance step`);
  console.log(
    `Largest error of ΔOFV: ${worst((it) => it < 15).toFixed(3)} below 15, ${worst((it) => it >= 15).toFixed(3)} above`,
  );
}

await (name === "scm" ? search() : accuracy(DESIGNS[name]));
