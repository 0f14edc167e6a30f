import { describe, expect, it } from "vitest";
import { ExportRequest } from "../../schemas/export.ts";
import { FitRequest } from "../../schemas/fit.ts";
import { JsonModel } from "../../schemas/model.ts";
import { compiledOf, Objective } from "../../src/estimation/likelihood/objective.ts";
import { mostPoints } from "../../src/estimation/sampling/curvature.ts";
import { readAnalysis, readModel } from "../../src/formats/analysis.ts";
import { toVector } from "../../src/model/slots.ts";
import { workDone } from "../../src/numerics/meter.ts";
import { Random } from "../../src/numerics/random.ts";
import { range, sum } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { exportModel } from "../../src/tools/export/export.ts";
import { openFit } from "../../src/tools/fit/fit.ts";
import { runWithin } from "../../src/workflow/local.ts";
import { spreading } from "../../src/workflow/spread.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, refusal } from "../support.ts";

const exact = { method: "exact", covariance: "none" };
const evaluated = (inputs, more = {}) => fit({ ...inputs, options: { ...exact, estimate: false, ...more } });
const streamOf = (code, rows, estimation = "METHOD=1 INTER") => ({
  model: { nonmem: `$PROBLEM\n$INPUT ${Object.keys(rows[0]).join(" ")}\n$DATA d\n$PRED\n${code}\n$EST ${estimation}` },
  data: { rows },
});
function rowsOf(subjects, count, dvOf) {
  const random = new Random({ seed: 3 }, 0);
  return range(subjects).flatMap((subject) => {
    const eta = random.normal();
    return range(count).map((X) => ({ ID: subject + 1, X, L2: 1 + (X >> 1), DV: dvOf(eta, random.normal(), X) }));
  });
}
const plain = (rows) => rows.map(({ L2, ...row }) => row);

/** One subject's OFV and moments by the midpoint rule, for one η and `level`, a record's −2 ln p. */
function quadrature(rows, variance, level) {
  const etas = range(4000).map((k) => ((k + 0.5) / 250 - 8) * Math.sqrt(variance));
  const weights = etas.map((eta) => Math.exp(-0.5 * (sum(rows.map((row) => level(eta, row))) + eta ** 2 / variance)));
  const mean = (of) => sum(etas.map((eta, k) => of(eta) * weights[k])) / sum(weights);
  const eta = mean((it) => it);
  return {
    ofv: -2 * Math.log(sum(weights) / 250 / Math.sqrt(2 * Math.PI)),
    eta,
    variance: mean((it) => (it - eta) ** 2),
  };
}
const normal = (y, mean, variance) => Math.log(variance) + (y - mean) ** 2 / variance;

describe("the exact OFV", () => {
  const line = rowsOf(6, 4, (eta, noise, X) => 1 + eta + X + 0.5 * noise);
  const slopes = (count) => range(count).map((k) => `ETA(${k + 1}) * COS(${k} * X)`);

  it.each([
    [
      "a block",
      `Y = THETA(1) + ETA(1) + (1 + ETA(2)) * X + EPS(1)\n$THETA 1\n$OMEGA BLOCK(2) 1 0.2 0.3\n$SIGMA 0.25`,
      plain,
    ],
    ["15 η", `Y = THETA(1) + X + ${slopes(15).join(" + &\n")} + EPS(1)\n$THETA 1\n$OMEGA (0.1)x15\n$SIGMA 0.25`, plain],
    [
      "correlated residuals and a prior",
      `Y = THETA(1) + X + ETA(1) + EPS(1) + X * EPS(2)\n$THETA 1\n$OMEGA 1\n$SIGMA BLOCK(2) 0.3 0.1 0.2\n$PRIOR NWPRI\n$THETAP 2 FIX\n$THETAPV 0.5 FIX`,
      (rows) => rows,
    ],
  ])("of a linear model with %s is FOCE's, within its error", (_, code, shape) => {
    const inputs = streamOf(code, shape(line));
    const { ofv, ofvError } = evaluated(inputs);
    expect(ofvError).toBeLessThan(0.2);
    expect(Math.abs(ofv - evaluated(inputs, { method: "focei" }).ofv)).toBeLessThan(3 * ofvError);
  });

  it.each([
    [
      "binary data",
      "P = 1 / (1 + EXP(-THETA(1) - ETA(1)))\nF_FLAG = 1\nY = DV * P + (1 - DV) * (1 - P)\n$THETA -1\n$OMEGA 9\n$SIGMA 0 FIX",
      (eta, noise) => +(3 * eta + noise > 1),
      9,
      (eta, { DV }) => 2 * Math.log(1 + Math.exp((DV ? -1 : 1) * (eta - 1))),
    ],
    [
      "two narrow modes",
      "Y = (THETA(1) + ETA(1))**2 + EPS(1)\n$THETA 0.2\n$OMEGA 1\n$SIGMA 0.01",
      (eta, noise) => 2 + 0.2 * eta + 0.1 * noise,
      1,
      (eta, { DV }) => normal(DV, (0.2 + eta) ** 2, 0.01),
    ],
    [
      "a jump",
      "G = THETA(1)\nIF (ETA(1) > 0.5) G = G + 1\nY = G + EPS(1)\n$THETA 1\n$OMEGA 1\n$SIGMA 0.25",
      (eta, noise) => 1 + (eta > 0.5) + 0.5 * noise,
      1,
      (eta, { DV }) => normal(DV, 1 + (eta > 0.5), 0.25),
    ],
  ])("and the moments of η agree with quadrature for %s", (_, code, dvOf, variance, level) => {
    const rows = plain(rowsOf(5, 3, dvOf));
    const { individuals, ofvError } = evaluated(streamOf(code, rows), { tables: true, ofvError: 0.01 });
    const wanted = range(5).map((k) => quadrature(rows.slice(3 * k, 3 * k + 3), variance, level));
    expect(ofvError).toBeLessThan(0.02);
    expectNear(
      individuals.map(({ ofv, etaMean, etaVariance }) => [ofv, etaMean[0], etaVariance[0][0]]),
      wanted.map(Object.values),
      { absolute: 0.02, relative: 0.01 },
    );
  });

  it.each([
    ["stand still", 0.1],
    ["glide", 0.001],
  ])("has the gradient of its differences, away from the anchor, where the points %s", (_, variance) => {
    const parameters = { ...bolusModel.parameters, V: { initial: 40, iiv: { variance } } };
    const json = {
      ...bolusModel,
      parameters,
      blocks: [{ parameters: ["CL", "V"], correlation: 0.3 }],
      method: "exact",
    };
    const { model, dataset } = readAnalysis(JsonModel.parse(json), { rows: bolusRows(4) });
    const objective = new Objective(model, dataset, new Compiler());
    const anchor = toVector(model, objective.compiled.slots, model.initial);
    objective.start(anchor, 0);
    objective.accept();
    const at = (vector) => objective.total(vector, objective.sweep(vector, { kind: "current", tolerance: 0 }));
    const point = anchor.map((value, k) => value * (1 + 0.05 * Math.sin(k + 1)));
    const differences = point.map(
      (x, k) => (at(point.with(k, x * 1.00001)) - at(point.with(k, x * 0.99999))) / (2e-5 * x),
    );
    at(point);
    const { scores } = objective.trial;
    expectNear(
      point.map((_, k) => sum(scores.filter((_, i) => i % point.length === k))),
      differences,
      1e-4,
    );
  });
});

describe("an exact fit", () => {
  it("is exported without drawing new samples, whose error would pass for a missed mode", () => {
    const inputs = { model: bolusModel, data: { rows: bolusRows(12) } };
    const start = workDone();
    const own = fit({ ...inputs, options: { ...exact, ofvError: 0.02 } });
    const fitted = workDone();
    expect(exportModel(ExportRequest.parse({ ...inputs, fit: own })).phi).toBeUndefined();
    expect(workDone() - fitted).toBeLessThan(fitted - start);
  });

  const inputs = { model: bolusModel, data: { rows: bolusRows(20) } };
  const request = { ...inputs, options: { method: "exact" } };
  const result = fit(request);

  it("has the same digits in slices and over lanes", () => {
    expect(result).toMatchObject({ status: "converged", method: "exact" });
    expect(analyse({ kind: "fit", ...request }, 2e6)).toEqual(result);
    expect(runWithin(spreading(openFit(FitRequest.parse(request)), { pass: 0, task: 1e5 }), Infinity)).toEqual(result);
  });

  it("gives its own OFV when it is passed on, and is refused with other samples", () => {
    const again = (own) => fit({ ...inputs, fit: own, options: { estimate: false, covariance: "none" } });
    expect(again(JSON.parse(JSON.stringify(result))).ofv).toBeCloseTo(result.ofv, 6);
    expect(refusal(() => again({ ...result, samples: "AAAA" })).pointer).toBe("/fit/samples");
    const endless = new Float32Array(Uint8Array.from(Buffer.from(result.samples, "base64")).buffer).with(1, 2 ** 40);
    const { ofv } = fit({ ...inputs, fit: { ...result, ofv: null, samples: undefined }, options: { estimate: false } });
    expectNear(ofv, result.ofv, { absolute: 0.3 });
    const altered = { ...result, samples: Buffer.from(endless.buffer).toString("base64") };
    expectNear(fit({ ...inputs, fit: { ...altered, identity: undefined } }).ofv, result.ofv, { absolute: 0.3 });
  });

  it("says how far a FOCE-I fit lies from it", () => {
    const approximate = fit(inputs);
    const { ofv, theta, approximation } = fit({ ...request, fit: approximate });
    expect(approximation).toMatchObject({ method: "focei", ofv: approximate.ofv });
    expectNear([ofv, approximation.exactOfv - approximation.excess], [result.ofv, ofv], { absolute: 0.2 });
    expect(approximation.excess).toBeGreaterThan(0);
    expectNear(
      approximation.parameters[0].distance,
      (approximate.theta[0].estimate - theta[0].estimate) / theta[0].se,
      1e-9,
    );
  });

  it("of a linear model has FOCE's estimates and standard errors, and finds a variance of 0", () => {
    const rows = plain(rowsOf(20, 4, (eta, noise, X) => 1 + eta + X + 0.5 * noise * (X % 3 ? 1 : 0.2)));
    const code = "Y = THETA(1) + ETA(1) + (THETA(2) + ETA(2)) * X + EPS(1)\n$THETA 0.5 0.5\n$OMEGA 0.5 0.1\n$SIGMA 1";
    const [own, known] = ["exact", "focei"].map((method) =>
      fit({ ...streamOf(code, rows), options: { method, covariance: "r", ofvError: 0.03 } }),
    );
    expect(known.onBound).toHaveLength(1);
    expect(own).toMatchObject({ status: "converged", onBound: known.onBound });
    expectNear(own.ofv, known.ofv, { absolute: 0.1 });
    const numbers = ({ theta, omega, sigma }) => [...theta, omega[0], ...sigma].map((it) => [it.estimate, it.se]);
    expectNear(numbers(own), numbers(known), 0.03);
  });

  it("shares its error with the models that contain it", () => {
    const effects = [effect("CL", "AGE", "linear"), effect("V", "AGE", "linear"), effect("CL", "SEX", "categorical")];
    const drops = (ofvError) =>
      analyse({ kind: "scm", ...inputs, effects, options: { method: "exact", ofvError } }).steps[0].candidates.map(
        ({ drop }) => drop,
      );
    expectNear(drops(undefined), drops(0.02), { absolute: 0.05 });
  });
});

describe("a control stream", () => {
  const rows = plain(rowsOf(3, 2, (eta) => eta));
  const inputsWith = (steps) =>
    streamOf("Y = THETA(1) + ETA(1) + EPS(1)\n$THETA 1\n$OMEGA 1\n$SIGMA 1", rows, steps.replaceAll(" | ", "\n$EST "));

  it.each([
    ["METHOD=SAEM | METHOD=IMP EONLY=1", "exact", true],
    ["METHOD=ITS NITER=0 | METHOD=IMP EONLY=1", "exact", false],
    ["METHOD=IMP EONLY=1 | METHOD=IMPMAP", "exact", false],
    ["METHOD=1 MAXEVAL=0 | METHOD=DIRECT", "exact", true],
    ["METHOD=SAEM NBURN=0 NITER=0", "exact", false],
    ["METHOD=ITS", "focei", true],
    ["METHOD=ITS LAPLACE NITER=0", "laplace", false],
  ])("with %s is run by %s", (steps, method, estimate) => {
    const { settings, warnings } = readModel(inputsWith(steps).model);
    expect(settings).toMatchObject({ method, estimate, foreign: undefined });
    expect(warnings.join()).toContain("run as");
  });

  it.each(["METHOD=BAYES", "METHOD=SAEM | METHOD=NUTS"])("with %s names the exact method", (steps) => {
    expect(refusal(() => fit(inputsWith(steps))).message).toContain('options.method to "exact"');
  });
});

describe("exact standard errors", () => {
  it("are FOCE's in a linear model, where an η nearly makes up for a θ that has none", () => {
    const rows = plain(rowsOf(12, 4, (eta, noise, X) => 1 + 0.1 * eta + 2 * (1 + 0.04 * X) + 0.03 * noise));
    const code = "Y = THETA(1) + ETA(1) + THETA(2) * (1 + 0.04 * X) + EPS(1)\n$THETA 1 2\n$OMEGA 0.01\n$SIGMA 0.001";
    const [foce, own] = ["focei", "exact"].map((method) =>
      fit({ ...streamOf(code, rows), options: { method, covariance: "sandwich" } }),
    );
    for (const field of ["se", "modelSe"]) expect(own.theta[1][field] / foce.theta[1][field]).toBeCloseTo(1, 1);
  });

  it("take fewer points of each subject where there are many, unless a smaller error is asked for", () => {
    expect([1, 128, 200, 500, 50_000].map((subjects) => mostPoints(subjects, 0.1))).toEqual([
      4096, 4096, 2048, 1024, 512,
    ]);
    expect([0.05, 1].map((ofvError) => mostPoints(500, ofvError))).toEqual([4096, 1024]);
  });

  const fixed = (initial) => ({ initial, fixed: true });
  const oral = (time) => 2 * (Math.exp(-0.5 * time) - Math.exp(-time));
  const infused = (time, DUR) => (2 * Math.expm1(0.5 * Math.min(time, DUR)) * Math.exp(-0.5 * time)) / DUR;

  it.each([
    ["LAG", 0.003, { KA: fixed(1) }, (time, eta, LAG) => oral(Math.max(time - LAG * Math.exp(eta), 0))],
    ["DUR", 0.02, { DUR: { initial: 1 } }, (time, eta, DUR) => infused(Math.max(time - Math.exp(eta), 0), DUR)],
  ])("of %s feel the kink that the η of a lag takes across a sample", (name, variance, own, curve) => {
    const times = [1, 2, 3];
    const observed = rowsOf(10, 3, (eta, noise, X) => curve(times[X], 0.1 * eta, 1) + 0.1 * noise + [-0.15, 0.1, 0][X]);
    const rows = observed.flatMap(({ ID, X, DV }) => [
      ...(X ? [] : [{ ID, TIME: 0, AMT: 1, DV: 0 }]),
      { ID, TIME: times[X], AMT: 0, DV },
    ]);
    const LAG = { initial: 1, fixed: name !== "LAG", iiv: { variance, fixed: true } };
    const model = {
      compartments: 1,
      absorption: own.DUR && "zero-order",
      parameters: { CL: fixed(0.5), V: fixed(1), LAG, ...own },
      error: { additive: { sd: 0.1, fixed: true } },
    };
    const options = { method: "exact", covariance: "r" };
    const { estimate, se } = fit({ model, data: { rows }, options }).theta.find((it) => it.name === name);
    const ofvAt = (theta) => {
      const level = (eta, { X, DV }) => normal(DV, curve(times[X], eta, theta), 0.01);
      return sum(range(10).map((k) => quadrature(observed.slice(3 * k, 3 * k + 3), variance, level).ofv));
    };
    const step = 0.004;
    const curvature = (ofvAt(estimate + step) - 2 * ofvAt(estimate) + ofvAt(estimate - step)) / step ** 2;
    expect(se / Math.sqrt(2 / curvature)).toBeCloseTo(1, 1);
  });
});

it("no other method keeps the graph from which the kernels of points are made", () => {
  const { model, dataset } = readAnalysis(JsonModel.parse(bolusModel), { rows: bolusRows(8) });
  const keeps = (method) => !!compiledOf({ ...model, method }, dataset, new Compiler()).pointKernel;
  expect(["exact", "focei", "laplace"].map(keeps)).toEqual([true, false, false]);
});
