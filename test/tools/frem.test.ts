import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { runSteps } from "../../src/estimation/estimators/passes.ts";
import { LikelihoodSurface } from "../../src/estimation/estimators/surface.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { withCovariateModel } from "../../src/model/frem.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { fremDesign } from "../../src/tools/frem/design.ts";
import { subsetOf } from "../../src/tools/frem/subsets.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, refusal } from "../support.ts";

const rows = bolusRows(50);
const frem = (covariates, rest = {}) =>
  analyse({ kind: "frem", model: bolusModel, data: { rows }, covariates, ...rest });
const of = (result, parameter, covariate) =>
  result.coefficients.find((it) => it.parameter === parameter && it.covariate === covariate);

/** FREM as PsN builds it: each covariate is an observation with an η of its own. */
const withPseudoObservations = (method) => `$PROBLEM
$INPUT ID TIME AMT DV TYPE
$SUBROUTINES ADVAN1 TRANS2
$PK
CL = THETA(1) * EXP(ETA(1))
V = THETA(2) * EXP(ETA(2))
S1 = V
$ERROR
Y = F + F * EPS(1)
IF (TYPE == 1) Y = THETA(3) + ETA(3) + EPS(2)
IF (TYPE == 2) Y = THETA(4) + ETA(4) + EPS(2)
$THETA (0, 4) (0, 40) 4.2 50
$OMEGA BLOCK(4) .2 .01 .1 .01 .01 .1 .01 .01 .01 100
$SIGMA 0.02 1E-7 FIX
$ESTIMATION ${method}`;

describe("frem", () => {
  it("takes an η whose variance is fixed because a θ scales it", () => {
    const ratiosOf = (eta, theta, omega) => {
      const nonmem = `$PROBLEM|$INPUT ID TIME AMT DV WT|$SUBROUTINES ADVAN1 TRANS2|$PK|CL = THETA(1) * EXP(${eta})
V = THETA(2) * EXP(ETA(2))|S1 = V|$ERROR|Y = F + F * EPS(1)|$THETA (0, 4) (0, 40) ${theta}|$OMEGA ${omega} 0.1
$SIGMA 0.02|$ESTIMATION METHOD=1 INTER`.replaceAll("|", "\n");
      const result = frem([{ name: "WT" }], { model: { nonmem }, data: { rows: rows.slice(0, 120) } });
      return of(result, "CL", "WT")?.effects.map(({ ratio }) => ratio);
    };
    expectNear(ratiosOf("THETA(3) * ETA(1)", "(0, 0.5)", "1 FIX"), ratiosOf("ETA(1)", "", "0.1"), { relative: 0.01 });
    expect(ratiosOf("THETA(3) * ETA(1) + 0.01 * THETA(3)", "(0, 0.5)", "1 FIX")).toBeUndefined();
  });

  it.each([
    ["focei", "METHOD=1 INTER", false],
    ["focei", "METHOD=1 INTER", true],
    ["foce", "METHOD=1", true],
  ])("equals the model with pseudo-observations (%s, %s, values missing: %s)", (method, options, missing) => {
    const own = rows.slice(0, 120).map((row) => ({
      ...row,
      WT: missing && row.ID % 4 === 0 ? -99 : row.WT,
      AGE: missing && row.ID % 6 === 0 ? null : row.AGE,
    }));
    const pseudo = own.flatMap((row) => {
      const values = row.AMT
        ? [Math.log(row.WT), row.AGE].flatMap((DV, k) => (DV ? [{ ID: row.ID, TIME: 0, DV, TYPE: k + 1 }] : []))
        : [];
      return [{ ...row, TYPE: 0 }, ...values];
    });
    const expected = fit({ model: { nonmem: withPseudoObservations(options) }, data: { rows: pseudo } });
    const result = frem([{ name: "WT", log: true }, { name: "AGE" }], { data: { rows: own }, options: { method } });
    expect(result.ofv).toBeCloseTo(expected.ofv, 2);
    // Two searches end a few hundredths of a standard error apart.
    expectNear(result.omega, expected.estimates.omega, { relative: 1e-2, absolute: 1e-3 });
    expectNear(
      result.variables.map(({ mean }) => mean),
      expected.estimates.theta.slice(2),
      1e-3,
    );
  });

  it("has one likelihood, whether few or many values may be missing in a subject", () => {
    const names = ["A", "B", "C", "D", "E", "G"];
    const value = (ID, k) => (ID % 7 === k || ID % 9 === k ? -99 : Math.sin(ID * (k + 1)) + Math.cos(ID * ID));
    const own = rows.map((row) => ({ ...row, ...Object.fromEntries(names.map((it, k) => [it, value(row.ID, k)])) }));
    const { model, dataset } = readAnalysis(ModelInput.parse(bolusModel), { rows: own });
    const design = fremDesign(
      model,
      dataset,
      names.map((name) => ({ name, log: false })),
    );
    const [few, many] = [design.mostMissing, names.length].map((mostMissing) => {
      const joint = withCovariateModel(model, { ...design, mostMissing });
      const surface = new LikelihoodSurface(joint, dataset, new Compiler());
      const point = surface.coordinates.toPoint(joint.initial).map((x, k) => x + 0.03 * Math.sin(k));
      const gradient = point.slice();
      const ofv = runSteps(surface, surface.sweep(point, { kind: "start", tolerance: 1e-15 }, gradient));
      return { values: [ofv, gradient], work: surface.objective.estimator.conditional.setup.work };
    });
    expect(design.mostMissing).toBe(2);
    expectNear(few.values, many.values, { relative: 1e-9, absolute: 1e-8 });
    expect(few.work).toBeLessThan(0.9 * many.work);
  });

  const covariates = [{ name: "WT", log: true }, { name: "AGE" }, { name: "SEX", categorical: true }];
  const result = frem(covariates, { covariance: "r" });

  it("has the coefficients and errors of the full fixed-effects model", () => {
    const effects = ["CL", "V"].flatMap((parameter) => [
      effect(parameter, "WT", "power"),
      effect(parameter, "AGE", "exponential"),
      effect(parameter, "SEX", "exponential"),
    ]);
    const full = fit({
      model: { ...bolusModel, blocks: [{ parameters: ["CL", "V"] }] },
      data: { rows },
      effects,
      options: { covariance: "r" },
    }).theta.slice(2);
    expectNear(
      result.coefficients.map(({ multivariate }) => multivariate),
      full.map(({ estimate }) => estimate),
      2e-3,
    );
    const widths = result.coefficients.map(
      ({ multivariateInterval: { lower, upper } }, k) => (upper - lower) / (2 * 1.645 * full[k].se),
    );
    expectNear(widths, Array(6).fill(1), 0.12);
  });

  it("gives any subset's coefficients without a refit", () => {
    const coefficientsOf = (names) => subsetOf(result, names).coefficients.map(({ coefficient }) => coefficient);
    expectNear(
      coefficientsOf(["WT"]),
      ["CL", "V"].map((name) => of(result, name, "WT").univariate),
      1e-10,
    );
    expectNear(
      coefficientsOf(["SEX", "AGE", "WT"]),
      result.coefficients.map(({ multivariate }) => multivariate),
      1e-10,
    );
    expectNear(
      coefficientsOf(["WT", "SEX"]),
      frem([covariates[0], covariates[2]]).coefficients.map(({ multivariate }) => multivariate),
      { relative: 0.01, absolute: 1.5e-3 },
    );
  });

  it("reports effects, unexplained variability and the post-hoc selection", () => {
    const weights = rows
      .filter(({ AMT }) => AMT)
      .map(({ WT }) => WT)
      .sort((x, y) => x - y);
    const { effects, univariate } = of(result, "V", "WT");
    expectNear(
      effects.map(({ value }) => value),
      [weights[2], weights[47]],
      1e-12,
    );
    expectNear(effects[1].ratio, (weights[47] / result.variables[0].reference) ** univariate, 0.01);
    expect(of(result, "CL", "SEX").effects).toHaveLength(1);
    const sd = Object.fromEntries(
      result.unexplained.filter(({ parameter }) => parameter === "CL").map((it) => [it.given, it.sd]),
    );
    expectNear([sd.none, sd.all], [result.omega[0][0], result.estimates.omega[0][0]].map(Math.sqrt), 1e-10);
    expect(sd.all < sd.WT && sd.WT < sd.AGE && sd.AGE <= sd.none).toBe(true);
    const onCl = (name) => result.posthoc.find(({ parameter, covariate }) => parameter === "CL" && covariate === name);
    const [weight, sex] = ["WT", "SEX"].map((name) => Math.abs(of(result, "CL", name).univariate));
    const sizes = [(weight * Math.log(weights[47] / weights[2])) / 2, sex];
    expectNear([onCl("WT").size, onCl("SEX").size], sizes, 1e-10);
    expect([onCl("WT").largest, onCl("SEX").largest]).toEqual([sizes[0] > sizes[1], sizes[1] > sizes[0]]);
  });

  it("codes each level but the lowest, and keeps a binary covariate binary when some values are missing", () => {
    const own = rows.map((row) => (row.ID < 4 ? { ...row, SEX: -99 } : row));
    const { variables, coefficients } = frem([{ name: "RACE", categorical: true }, { name: "SEX" }], {
      data: { rows: own },
      parameters: ["CL"],
    });
    expect(variables.map(({ level, missing }) => [level, missing])).toEqual([
      [205, 0],
      [307, 0],
      [409, 0],
      [null, 3],
    ]);
    expect(coefficients.map(({ effects }) => effects.length)).toEqual([1, 1, 1, 1]);
  });

  it("gets from SIR nearly the intervals of the draws", () => {
    const run = (uncertainty) =>
      frem([covariates[0]], {
        data: { rows: rows.slice(0, 120) },
        parameters: ["V"],
        covariance: "r",
        ...uncertainty,
      });
    const sampled = run({ uncertainty: "sir", schedule: [300, 500] });
    const [ours, theirs] = [sampled, run({})].map((it) => Object.values(it.coefficients[0].univariateInterval));
    expectNear(ours, theirs, 0.08);
    expect(sampled.sir.every(({ effectiveSize, lowestDelta }) => effectiveSize > 30 && lowestDelta > 0)).toBe(true);
  });

  it("refuses covariates that it could not separate", () => {
    const own = { data: { rows: rows.map((row) => ({ ...row, POUNDS: 2.2 * row.WT, ONE: 1 })) } };
    expect(refusal(() => frem([{ name: "WT" }, { name: "POUNDS" }], own)).message).toMatch(/POUNDS follows exactly/);
    expect(refusal(() => frem([{ name: "WT" }, { name: "ONE" }], own)).pointer).toBe("/covariates/1");
  });
});

it("says in each of its uses that it takes a time-varying covariate's first value", () => {
  const data = { rows: bolusRows(15).map((row) => ({ ...row, WT: row.WT + (row.ID <= 4 ? row.TIME : 0) })) };
  const [inputs, covariates] = [{ model: bolusModel, data }, [{ name: "WT" }, { name: "AGE" }]];
  for (const request of [
    { kind: "frem", covariates },
    { kind: "forest", frem: covariates, regimen: null, draws: 20 },
    { kind: "select", method: "frem-posthoc", effects: [effect("CL", "WT", "exponential")], fullModel: false },
  ])
    expect(analyse({ ...inputs, ...request }).warnings.filter((it) => /first value/.test(it))).toEqual([
      expect.stringMatching(/^WT varies in time within 4 /),
    ]);
});
