// Times covariate searches on a running service, or prints the study of docs/choosing.md.
//   node bench/selection.mjs [METHOD...]    default: scm on 40 effects, and all subsets of 10
//   node bench/selection.mjs study
import { clientOf, example } from "./service/harness.mjs";

const { call, job } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");

const on = (parameters, covariates) =>
  parameters.flatMap((parameter) =>
    covariates.map(({ name, levels }) => ({
      parameter,
      covariate: name,
      form: levels ? "categorical" : "exponential",
    })),
  );
const normals = (count) => Array.from({ length: count }, (_, k) => ({ name: `X${k + 1}`, mean: 10, sd: 2 }));
const binaries = (count) =>
  Array.from({ length: count }, (_, k) => ({ name: `B${k + 1}`, levels: [0, 1], probabilities: [0.6, 0.4] }));
const truth = (parameter, covariate, initial) => ({
  parameter,
  covariate,
  form: covariate[0] === "B" ? "categorical" : "exponential",
  initial,
});
const iiv = (initial) => ({ initial, iiv: { variance: 0.09 } });

const wide = [...normals(7), ...binaries(3)];
const large = {
  model: {
    compartments: 2,
    parameters: { CL: iiv(5), V: iiv(30), Q: iiv(8), V2: iiv(60) },
    error: { proportional: { sd: 0.15 } },
  },
  population: {
    arms: [{ records: [{ TIME: 0, AMT: 100 }, ...[0.25, 0.5, 1, 2, 4, 8, 12, 24].map((TIME) => ({ TIME }))] }],
    covariates: wide,
    correlations: [{ between: ["X1", "X2"], value: 0.7 }],
  },
  subjects: 300,
  effects: [
    truth("CL", "X1", 0.08),
    truth("V", "X1", 0.08),
    truth("CL", "B1", -0.25),
    truth("V2", "X3", 0.06),
    truth("Q", "X4", 0.06),
  ],
  candidates: on(["CL", "V", "Q", "V2"], wide),
};
const sparse = {
  model: {
    compartments: 1,
    parameters: { CL: { initial: 18, iiv: { variance: 0.1 } }, V: { initial: 400 } },
    error: { proportional: { sd: 0.15 } },
  },
  population: {
    arms: [{ records: [{ TIME: 0, AMT: 100, RATE: 200, II: 12, ADDL: 11 }, { TIME: 61 }, { TIME: 143.5 }] }],
    covariates: normals(10),
  },
  subjects: 100,
  effects: [truth("CL", "X1", 0.08), truth("CL", "X2", 0.05)],
  candidates: on(["CL"], normals(10)),
};

async function time(method, { candidates, ...design }) {
  const { rows } = await call("/v1/simulate", design);
  const start = performance.now();
  const { fits, final } = await job({
    kind: "select",
    method,
    model: design.model,
    data: { rows },
    effects: candidates,
  });
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  const chosen = final.relations.map(({ parameter, covariate }) => `${parameter}-${covariate}`).join(" ");
  console.log(`| ${method} | ${design.subjects} | ${candidates.length} | ${fits} | ${seconds} s | ${chosen} |`);
}

async function study() {
  const [{ methods }] = (await job(JSON.parse(example("methods-study.json")))).scenarios;
  for (const [name, { relations, exact, falseInclusions, predictionError, fits, replicates }] of Object.entries(
    methods,
  )) {
    const rates = [
      ...Object.values(relations).map(({ power }) => power),
      exact,
      falseInclusions,
      relations["CL-CRCL"].rbias,
    ];
    const cells = [name, ...rates.map(Math.round), predictionError.toFixed(1), Math.round(fits / replicates)];
    console.log(`| ${cells.join(" | ")} |`);
  }
}

const asked = process.argv.slice(2);
if (asked[0] === "study") await study();
else {
  console.log("| Method | Subjects | Effects | Fits | Time | Chosen |\n| --- | ---: | ---: | ---: | ---: | --- |");
  for (const method of asked.length ? asked : ["scm", "all-subsets"])
    await time(method, method === "all-subsets" ? sparse : large);
}
