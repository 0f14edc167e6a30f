import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { FitRequest } from "../schemas/fit.ts";
import { InputError } from "../schemas/input-error.ts";
import { JobRequest } from "../schemas/job.ts";
import { PredictRequest, SimulateRequest } from "../schemas/simulation.ts";
import * as stateless from "../src/service/jobs/stateless.ts";
import { openJob } from "../src/tools/index.ts";
import * as requests from "../src/tools/simulate/simulate.ts";
import { decode, encode } from "../src/workflow/codec.ts";
import { LocalRun } from "../src/workflow/local.ts";

export const example = (name) => readFileSync(new URL(`../examples/${name}`, import.meta.url), "utf8");

export const fit = (request, budget = undefined) => stateless.fit(FitRequest.parse(request), budget);
export const predict = (request) => requests.predict(PredictRequest.parse(request)).pred;
export function simulate(request) {
  const result = requests.simulate(SimulateRequest.parse(request));
  return { ...result, rows: result.rows?.slice() };
}
export const ofvAt = (model, data, initial = undefined) =>
  fit({ model, data, options: { estimate: false, covariance: "none", initial } }).ofv;

/** A job on one data set, run in this process. With a budget, every task stops and resumes from its encoded state. */
export function analyse(request, budget = Infinity) {
  const run = new LocalRun(openJob(JobRequest.parse(request)));
  for (;;) {
    const ending = run.advance(budget);
    if (ending) return ending.result;
    run.checkpoint.state &&= decode(encode(run.checkpoint.state));
  }
}

export function refusal(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof InputError) return { code: error.code, message: error.message, ...error.location };
    throw error;
  }
  throw new Error("The input was accepted");
}

/** A plain number is a relative tolerance. With both kinds, the larger allowance counts. */
export function expectNear(actual, expected, tolerance) {
  const { relative = 0, absolute = 0 } = typeof tolerance === "number" ? { relative: tolerance } : tolerance;
  const flat = (values) => (values && typeof values === "object" ? Array.from(values).flatMap(flat) : [values]);
  const [got, wanted] = [flat(actual), flat(expected)];
  expect(wanted.length).toBeGreaterThan(0);
  expect(got).toHaveLength(wanted.length);
  wanted.forEach((value, k) => {
    const what = `${got[k]} against ${value} at ${k}`;
    expect(Number.isFinite(got[k]) && Number.isFinite(value), what).toBe(true);
    expect(Math.abs(got[k] - value), what).toBeLessThanOrEqual(Math.max(absolute, relative * Math.abs(value)));
  });
}

export const bolusModel = {
  compartments: 1,
  parameters: { CL: { initial: 4, iiv: { variance: 0.08 } }, V: { initial: 40, iiv: { variance: 0.05 } } },
  error: { proportional: { sd: 0.15 } },
};

export const effect = (parameter, covariate, form, rest = {}) => ({ parameter, covariate, form, ...rest });

/** Weight acts on CL and V and SEX on CL; AGE and RACE do nothing. */
export function bolusRows(subjects = 40, seed = 1) {
  const effects = [
    effect("CL", "WT", "power", { centre: 70, initial: 1 }),
    effect("V", "WT", "power", { centre: 70, initial: 1 }),
    effect("CL", "SEX", "categorical", { centre: 0, initial: -0.4 }),
  ];
  const covariates = [
    { name: "WT", mean: 4.25, sd: 0.3, log: true },
    { name: "AGE", mean: 50, sd: 10 },
    { name: "SEX", levels: [0, 1], probabilities: [0.5, 0.5] },
    { name: "RACE", levels: [101, 205, 307, 409], probabilities: [0.2, 0.45, 0.2, 0.15] },
  ];
  const records = [{ TIME: 0, AMT: 100 }, { TIME: 1 }, { TIME: 6 }, { TIME: 18 }];
  return simulate({ model: bolusModel, effects, population: { arms: [{ records }], covariates }, subjects, seed }).rows;
}

export const csvOf = (rows, columns = Object.keys(rows[0])) =>
  [columns.join(), ...rows.map((row) => columns.map((name) => row[name] ?? ".").join())].join("\n");
