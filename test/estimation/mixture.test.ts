import { describe, expect, it } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { LikelihoodSurface } from "../../src/estimation/estimators/surface.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { inverse } from "../../src/numerics/linear.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { openFit } from "../../src/tools/fit/fit.ts";
import { runWithin } from "../../src/workflow/local.ts";
import { spreading } from "../../src/workflow/spread.ts";
import { analyse, bolusModel, expectNear, fit, ofvAt, refusal } from "../support.ts";
import { expectGradient } from "./gradient.ts";
import { alone, data, drawn, mixed, streamWith, text } from "./mixtures.ts";

const evaluated = (model, method = "focei", own = data) =>
  fit({ model, data: own, options: { method, estimate: false, covariance: "none", tables: true } });
const ofStream = (parts, options = {}) => fit({ model: { nonmem: streamWith(parts) }, data: { text }, options });
const BY_SEX = "NSPOP = 2\nODDS = THETA(4) * EXP(THETA(5) * SEX)\nP(2) = ODDS / (1 + ODDS)\nP(1) = 1 - P(2)";
const bySex = { mix: BY_SEX, rest: "$CONTR DATA=(0,SEX)\n$THETA 0.5\n$ESTIMATION METHOD=1 INTERACTION" };
const fitted = fit({ model: mixed, data, options: { covariance: "r", tables: true } });

describe("a mixture's objective", () => {
  it.each(["fo", "foce", "focei", "laplace", "exact"])(
    "under %s sums over the subpopulations' own models",
    (method) => {
      const parts = alone.map((model) => evaluated(model, method).individuals);
      const { ofv, individuals, ofvError = 0 } = evaluated(mixed, method);
      const terms = parts[0].map((_, k) => [0.65, 0.35].map((p, part) => p * Math.exp(-parts[part][k].ofv / 2)));
      const expected = terms.reduce((total, [a, b]) => total - 2 * Math.log(a + b), 0);
      expectNear(ofv, expected, { absolute: 1e-6 + 5 * ofvError });
      expectNear(
        individuals.map((it) => it.probabilities),
        terms.map(([a, b]) => [a / (a + b), b / (a + b)]),
        { absolute: ofvError ? 0.02 : 1e-4 },
      );
      expectNear(
        individuals.map((it) => it.parameters.CL),
        individuals.map((it, k) => parts[it.subpopulation - 1][k].parameters.CL),
        1e-4,
      );
    },
  );

  it("is the same from a control stream", () => {
    expectNear(ofStream({}, { estimate: false }).ofv, ofvAt(mixed, data), 1e-9);
    expectNear(ofStream().ofv, fitted.ofv, { absolute: 1e-3 });
  });

  it.each(["fo", "focei", "laplace"])("has its differences as its gradient under %s", (method) => {
    const { model, dataset } = readAnalysis({ nonmem: streamWith(bySex) }, { text });
    expectGradient({ ...model, method }, dataset);
  });

  it("has its differences as its gradient over an exact sample", () => {
    const { model, dataset } = readAnalysis({ nonmem: streamWith(bySex) }, { text });
    const surface = new LikelihoodSurface({ ...model, method: "exact" }, dataset.select([0, 1, 2, 3]), new Compiler());
    const point = surface.coordinates.toPoint(model.initial);
    surface.objective.start(surface.coordinates.toVector(point), 0);
    surface.accept();
    const gradient = new Float64Array(point.length);
    surface.evaluate(point, gradient, 0);
    const at = (k, by) => surface.evaluate(point.with(k, point[k] + by), gradient.slice(), 0);
    const differences = point.map((_, k) => (at(k, 1e-5) - at(k, -1e-5)) / 2e-5);
    expectNear(gradient, differences, { relative: 1e-3, absolute: 1e-4 });
  });

  it("reads the data of a subject's first observation in $MIX", () => {
    const rows = data.rows.map((row) => ({ ...row, SEX: row.TIME === 1 ? row.SEX : 7 }));
    const json = {
      ...mixed,
      subpopulations: mixed.subpopulations.with(1, {
        ...mixed.subpopulations[1],
        probability: "1 - 1 / (1 + 0.35 * EXP(0.5 * SEX))",
      }),
    };
    const spellings = ["SEX", "SEX(1)", "DATA(1,2)"].map((sex) => ({ ...bySex, mix: BY_SEX.replace("SEX", sex) }));
    const ofvs = spellings.map((parts) => ofStream(parts, { estimate: false }).ofv);
    expectNear(ofvs, Array(3).fill(ofvAt(json, { rows })), 1e-9);
  });

  it("is an ordinary model's where the data say who is in which subpopulation", () => {
    const known = { ...mixed, subpopulations: [{}, { probability: "SEX", parameters: { CL: { initial: 2 } } }] };
    const effects = [{ parameter: "CL", covariate: "SEX", form: "categorical", centre: 0 }];
    const [a, b] = [known, { ...bolusModel, effects }].map((model) => fit({ model, data }));
    expectNear([a.ofv, a.theta[1].se], [b.ofv, b.theta[1].se], { absolute: 5e-3 });
  });

  it("leaves a subject out of a subpopulation in which its observations are impossible", () => {
    const counts = [0, 0, 0, 0, 2, 1, 0, 3].map((DV, k) => ({ ID: k >> 1, DV }));
    const nonmem = `$PROB\n$INPUT ID DV\n$DATA d IGNORE=@\n$MIX\nNSPOP=2\nP(1)=THETA(2)\nP(2)=1-THETA(2)\n$PRED
Y = EXP(DV * LOG(THETA(1)) - THETA(1) - GAMLN(DV + 1) + ETA(1))\nIF (MIXNUM.EQ.2) Y = 0\nIF (MIXNUM.EQ.2.AND.DV.EQ.0) Y = 1
$THETA (0,1.5) (0,0.6,1)\n$OMEGA 0 FIX\n$EST METHOD=1 LAPLACE LIKE MAXEVAL=0`;
    const rows = `ID,DV\n${counts.map(({ ID, DV }) => `${ID + 1},${DV}`).join("\n")}`;
    const none = 0.6 * Math.exp(-3);
    const expected = -2 * Math.log((none + 0.4) ** 2 * ((none * 1.5 ** 3) / 2) * ((none * 1.5 ** 3) / 6));
    expectNear(analyse({ kind: "fit", model: { nonmem }, data: { text: rows } }).ofv, expected, 1e-9);
  });
});

describe("a mixture's fit", () => {
  it("finds the subjects' subpopulations", () => {
    const wrong = fitted.individuals.filter((it, k) => it.subpopulation !== drawn.individuals[k].subpopulation);
    expect(fitted).toMatchObject({ status: "converged", warnings: [] });
    expect(wrong.length).toBeLessThan(4);
    expect(fitted.theta.map(({ name }) => name)).toEqual(["CL", "V", "CL_PM", "P_PM"]);
    // At the maximum, the probability is the mean of the subjects' own.
    const mean = fitted.individuals.reduce((total, it) => total + it.probabilities[1], 0) / 40;
    expectNear([mean, mean], [fitted.theta[3].estimate, fitted.subpopulations[1].probability], 1e-3);
  });

  it("judges an η only where it acts", () => {
    const { omega, shrinkage, subpopulations } = fitted;
    expect(subpopulations.map((it) => it.shrinkage.eta.map((value) => value !== null))).toEqual([
      [true, true, false],
      [false, true, true],
    ]);
    expect(shrinkage.eta[2]).toBe(subpopulations[1].shrinkage.eta[2]);
    expectNear(omega[2].cv, 100 * Math.sqrt(Math.expm1(omega[2].estimate)), 1e-6);
  });

  it("has the standard errors of the gradient's differences", () => {
    const { model, dataset } = readAnalysis({ nonmem: streamWith() }, { text });
    const surface = new LikelihoodSurface(model, dataset, new Compiler());
    const point = surface.coordinates.toPoint(fitted.estimates);
    surface.objective.start(surface.coordinates.toVector(point), 1e-12);
    surface.accept();
    const slopes = (k, by) => {
      const gradient = new Float64Array(point.length);
      surface.evaluate(point.with(k, point[k] + by), gradient, 0);
      return gradient;
    };
    const rows = [...point].flatMap((_, k) => [...slopes(k, 1e-3)].map((it, j) => (it - slopes(k, -1e-3)[j]) / 4e-3));
    const variances = inverse(new Float64Array(rows), point.length);
    const scale = surface.coordinates.slopes(point);
    const errors = [0, 1, 2, 3].map((k) => Math.sqrt(variances[k * point.length + k]) * Math.abs(scale[k]));
    expectNear(
      fitted.theta.map(({ se }) => se),
      errors,
      0.01,
    );
  });

  it.each(["focei", "exact"])(
    "has the same digits under %s when it is interrupted or spread, and passed on",
    (method) => {
      const request = { model: mixed, data: { rows: data.rows.slice(0, 72) }, options: { method, tables: true } };
      const whole = analyse({ kind: "fit", ...request });
      expect(whole.status).toBe("converged");
      expect(analyse({ kind: "fit", ...request }, 2e6)).toEqual(whole);
      const job = spreading(openFit(FitRequest.parse(request)), { pass: 0, task: 1 }, 0);
      const parted = runWithin(job, Infinity);
      expect([parted.ofv, parted.etas.subpopulation]).toEqual([whole.ofv, whole.etas.subpopulation]);
      const ebv = ({ subpopulations }) => subpopulations.map(({ shrinkage }) => shrinkage.ebv[1]);
      expectNear(ebv(parted), ebv(whole), 1e-3);
      const again = fit({ ...request, fit: JSON.parse(JSON.stringify(whole)), options: { estimate: false } });
      expectNear(again.ofv, whole.ofv, { absolute: 1e-6 });
    },
  );

  it("is refused by a model with other probabilities", () => {
    const model = {
      ...mixed,
      subpopulations: mixed.subpopulations.with(1, { ...mixed.subpopulations[1], probability: "0.3" }),
    };
    expect(refusal(() => fit({ model, data, fit: fitted })).message).toMatch(/another model/);
  });

  it.each([
    ["them alike", 3, 3, 0.5],
    ["one that would empty", 3, 30, 0.5],
  ])("finds the subpopulations from a start with %s", (_, first, second, initial) => {
    const modelAt = (a, b) => ({
      ...bolusModel,
      parameters: { ...bolusModel.parameters, CL: { initial: a, iiv: {} } },
      subpopulations: [{}, { probability: { initial }, parameters: { CL: { initial: b } } }],
    });
    const best = fit({ model: modelAt(4, 1.2), data }).ofv;
    const [once, again] = [0, 3].map((retries) => fit({ model: modelAt(first, second), data, options: { retries } }));
    expect(once.ofv).toBeGreaterThan(best + 5);
    expectNear(again.ofv, best, { absolute: 0.01 });
    expect(again.warnings).toEqual([]);
  });

  it("says so if the subpopulations are alike", () => {
    const model = { ...bolusModel, subpopulations: [{}, { parameters: { CL: { initial: 4 } } }] };
    expect(evaluated(model).warnings).toEqual([expect.stringMatching(/do not differ/)]);
  });
});

describe("a faulty mixture", () => {
  it.each([
    ["P(1) = THETA(4)\nP(2) = 1 - THETA(4)", /must set NSPOP/],
    ["NSPOP = 2\nP(1) = THETA(4)", /never sets P\(2\)/],
    ["NSPOP = 2\nP(1) = THETA(4)\nP(2) = 0.5", /are 0.35, 0.5 for ID 1/],
    ["NSPOP = 2\nP(1) = THETA(4)\nP(2) = 0.65", /sum that changes/],
    ["NSPOP = 2\nP(1) = 1.5\nP(2) = -0.5", /0 or more/],
    ["NSPOP = 2\nP(1) = ETA(1)\nP(2) = 1 - P(1)", /cannot read ETA/],
    ["NSPOP = 2\nP(1) = AGE\nP(2) = 1 - P(1)", /reads AGE/],
    ["NSPOP = 2\nP(1) = SEX(2)\nP(2) = 1 - P(1)\n$CONTR DATA=(SEX)", /another observation/],
    ["NSPOP = 99\nP(1) = 1", /over 16/],
  ])("is refused: %j", (mix, message) => {
    const request = { kind: "fit", model: { nonmem: streamWith({ mix }) }, data: { text } };
    expect(refusal(() => analyse(request)).message).toMatch(message);
  });

  it.each([
    [[{ probability: { initial: 0.5 } }, {}], "0/probability"],
    [[{}, { parameters: { KA: { initial: 1 } } }], "1/parameters/KA"],
    [[{}, { parameters: { CL: {} } }], "1/parameters/CL/initial"],
    [[{ name: "A" }, { name: "a" }], "1/name"],
    [[{}, { probability: "AGE / 100" }], "1/probability"],
  ])("is refused in JSON: %j", (subpopulations, place) => {
    const { pointer } = refusal(() => fit({ model: { ...bolusModel, subpopulations }, data }));
    expect(pointer).toBe(`/model/subpopulations/${place}`);
  });
});
