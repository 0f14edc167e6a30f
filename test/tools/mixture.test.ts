import { describe, expect, it } from "vitest";
import { ExportRequest } from "../../schemas/export.ts";
import { IndividualRequest } from "../../schemas/exposure.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { subpopulationTable } from "../../src/reports/subpopulations.ts";
import { exportModel } from "../../src/tools/export/export.ts";
import { estimateIndividual } from "../../src/tools/exposure/individual.ts";
import { alone, data, mixed, population, streamWith, text } from "../estimation/mixtures.ts";
import { analyse, effect, expectNear, fit, ofvAt, predict, refusal, simulate } from "../support.ts";
import { nmfe, tableOf } from "./outputs/support.ts";

const fitted = fit({ model: mixed, data, options: { tables: true } });
const given = { model: mixed, data, fit: fitted };
const withProbability = (probability) => ({
  ...mixed,
  subpopulations: mixed.subpopulations.with(1, { ...mixed.subpopulations[1], probability }),
});
const regimens = [{ amount: 100, interval: 12 }];

describe("a mixture", () => {
  it("is simulated with each subject's own probabilities", () => {
    const { individuals, rows, ipred } = simulate({
      model: withProbability("0.1 + 0.6 * SEX"),
      population,
      subjects: 1500,
    });
    const shares = [0, 1].map((sex) => {
      const own = individuals.filter((_, k) => rows[4 * k].SEX === sex);
      return own.filter((it) => it.subpopulation === 2).length / own.length;
    });
    expectNear(shares, [0.1, 0.7], { absolute: 0.045 });
    const expected = individuals.slice(0, 20).map(({ subpopulation, eta }) => {
      const [cl, v] = [subpopulation === 1 ? 4 * Math.exp(eta[0]) : 1.2 * Math.exp(eta[2]), 40 * Math.exp(eta[1])];
      return (100 / v) * Math.exp((-18 * cl) / v);
    });
    expectNear(
      expected.map((_, k) => ipred[4 * k + 3]),
      expected,
      1e-9,
    );
  });

  it("predicts the mean over its subpopulations", () => {
    const [a, b] = alone.map((model) => predict({ model, data }));
    expectNear(
      predict({ model: mixed, data }),
      a.map((value, k) => 0.65 * value + 0.35 * b[k]),
      1e-12,
    );
  });

  it("has a VPC that spans both subpopulations", () => {
    const { strata } = analyse({ kind: "vpc", ...given, samples: 100, predictionCorrected: true });
    for (const { observed, lower, upper } of strata[0].bins.at(-1).percentiles)
      expect(lower < observed && observed < upper).toBe(true);
  });

  it("has a VPC within each subpopulation", () => {
    const { strata } = analyse({ kind: "vpc", ...given, samples: 40, stratify: ["MIXEST"], npde: false });
    expect(strata.map(({ label }) => label)).toEqual(["MIXEST = EM", "MIXEST = PM"]);
    const last = strata.map(({ bins }) => bins.at(-1));
    expect(last.map((it) => it.observations)).toEqual(fitted.subpopulations.map((it) => it.subjects));
    const [em, pm] = last.map(({ percentiles }) => percentiles[1]);
    expect(
      [em.lower, em.observed, em.upper, pm.lower, pm.observed, pm.upper].every((it, k, all) => !k || all[k - 1] < it),
    ).toBe(true);
  });

  it("has exposures over all subjects, and in one subpopulation", () => {
    const subgroups = [{ name: "All" }, { name: "Poor", subpopulation: "pm" }];
    const request = { kind: "exposure", data, regimens, subgroups };
    const model = withProbability("0.1 + 0.6 * SEX");
    const women = { name: "Women", set: { SEX: 1 } };
    const at = { ...request, model, subgroups: [women, subgroups[1]], subjects: 1500 };
    const { groups } = analyse({ ...at, fit: { estimates: { ...fitted.estimates, theta: [4, 40, 1.2] } } });
    const [em, pm] = [4, 1.2].map((cl, k) => (100 / cl) * Math.exp(fitted.estimates.omega[2 * k][2 * k] / 2));
    expectNear([groups[0].auc.mean, groups[1].auc.mean], [0.3 * em + 0.7 * pm, pm], 0.03);

    const own = analyse({ ...request, ...given, subjects: "estimated" }).groups;
    expectNear(
      own[0].individuals.map(({ auc }) => auc),
      fitted.individuals.map(({ parameters }) => 100 / parameters.CL),
      1e-3,
    );
    expect(own[1].subjects).toBe(fitted.subpopulations[1].subjects);
  });

  it("has a forest plot that names its reference subpopulation, and a row for the other", () => {
    const { reference, rows, quantities } = analyse({ kind: "forest", ...given, draws: 20, regimen: regimens[0] });
    expect([reference, rows.map(({ label }) => label)]).toEqual([{ Subpopulation: "EM" }, ["PM"]]);
    const [cl, , poor] = fitted.estimates.theta;
    const ratioOf = (name) => rows[0].ratios[quantities.findIndex((it) => it.name === name)].ratio;
    expectNear([ratioOf("CL"), ratioOf("AUC")], [poor / cl, cl / poor], 1e-3);
  });

  it("gives a patient intervals over the subpopulations that the samples leave open", () => {
    const estimate = (model, rows) =>
      estimateIndividual(IndividualRequest.parse({ model, data: { rows }, regimens }), new Compiler());
    const dose = { ID: 1, TIME: 0, AMT: 100 };
    const before = estimate(mixed, [dose, { ID: 1, TIME: 18, MDV: 1 }]);
    // The 5% point lies within the poor metabolisers, at their own 5/35; the 95% point at 60/65 of the others.
    const { lower, upper } = before.parameters.CL;
    expectNear([lower, upper], [1.2 * Math.exp(-1.0676 * 0.05 ** 0.5), 4 * Math.exp(1.4261 * 0.08 ** 0.5)], 1e-3);
    expect(before.warnings).toEqual([expect.stringMatching(/subpopulation is uncertain/)]);
    const rows = [dose, { ID: 1, TIME: 1, DV: 2.4 }, { ID: 1, TIME: 60, DV: 0.5 }];
    const [after, poor] = [mixed, alone[1]].map((model) => estimate(model, rows));
    expect(after.subpopulation).toBe(2);
    expectNear(Object.values(after.regimens[0].auc), Object.values(poor.regimens[0].auc), 0.01);
  });

  it("takes a covariate in all subpopulations at once in a search", () => {
    const effects = [effect("CL", "WT", "power", { centre: 70 })];
    const { rows } = simulate({
      model: mixed,
      effects: [{ ...effects[0], initial: 1 }],
      population,
      subjects: 40,
      seed: 2,
    });
    const { final } = analyse({
      kind: "scm",
      model: mixed,
      data: { rows },
      effects: [...effects, effect("V", "SEX", "categorical")],
    });
    expect(final.relations.map((it) => it.covariate)).toEqual(["WT"]);
    const written = {
      ...mixed,
      parameters: { ...mixed.parameters, B: { initial: 1 } },
      equations: "CL = CL * (WT/70)**B",
    };
    expectNear(final.ofv, fit({ model: written, data: { rows } }).ofv, { absolute: 0.01 });
  });

  it.each(["gam", "samba", "linearised-scm", "frem-posthoc"])("is refused by %s", (method) => {
    const request = { kind: "select", method, ...given, effects: [effect("V", "WT", "power")] };
    expect(refusal(() => analyse(request))).toMatchObject({
      code: "unsupported",
      message: expect.stringMatching(/mixture/),
    });
  });

  it("is exported to a stream with the same OFV", () => {
    const base = withProbability("1 / (1 + EXP(A * SEX))");
    const model = { ...base, parameters: { ...base.parameters, A: { initial: 0.7 } } };
    const { nonmem, data: file, warnings } = exportModel(ExportRequest.parse({ model, data }));
    expect(nonmem).toMatch(/\$CONTR DATA=\(SEX\)[\s\S]*= MIXEST[\s\S]*\$MIX\nNSPOP = 2/);
    expect(warnings).toEqual([]);
    expectNear(ofvAt({ nonmem }, { text: file }), ofvAt(model, data), 1e-9);
  });

  it("has a table of its subpopulations in the report", () => {
    expect(JSON.stringify(subpopulationTable(fitted))).toContain(`"PM"`);
  });
});

describe("NONMEM's files of a mixture", () => {
  it("give each subject's subpopulation, and its probability and OFV in each", async () => {
    const rest = "$ESTIMATION METHOD=1 INTERACTION\n$TABLE ID EST MIXEST MIXP CL FIRSTONLY NOAPPEND NOPRINT FILE=tab";
    const files = await nmfe(streamWith({ rest }), { "data.csv": text });
    const [phm, phi, shk, table] = ["run.phm", "run.phi", "run.shk", "tab"].map((name) => tableOf(files[name]));
    const { individuals, subpopulations } = fitted;
    expect(phm.labels.slice(0, 5)).toEqual(["SUBJECT_NO", "ID", "SUBPOP", "PMIX", "ETA(1)"]);
    expectNear(
      phm.PMIX,
      individuals.map((it) => it.probabilities),
      { absolute: 2e-3 },
    );
    const priors = subpopulations.map((it) => it.probability);
    const summed = phi.OBJ.map((_, k) =>
      priors.reduce((total, p, part) => total + p * Math.exp(-phm.OBJ[2 * k + part] / 2), 0),
    );
    expectNear(
      summed.map((it) => -2 * Math.log(it)),
      phi.OBJ,
      { absolute: 2e-3 },
    );
    expectNear(
      [table.EST, table.MIXEST, table.MIXP, table.CL],
      [
        (it) => it.subpopulation,
        (it) => it.subpopulation,
        (it) => priors[it.subpopulation - 1],
        (it) => it.parameters.CL,
      ].map((of) => individuals.map(of)),
      2e-3,
    );
    expect(shk["ETA(1)"].filter((_, row) => shk.TYPE[row] === 7)).toEqual(subpopulations.map((it) => it.subjects));
    expect(files["run.lst"]).toContain(" SUBMODEL    2");
  });

  it("give the subpopulation that a simulation drew", async () => {
    const rest = "$SIMULATION (1) ONLYSIM\n$TABLE ID MIXNUM CL ETA1 ETA3 FIRSTONLY NOAPPEND NOPRINT FILE=tab";
    const { MIXNUM, CL, ETA1, ETA3 } = tableOf((await nmfe(streamWith({ rest }), { "data.csv": text })).tab);
    expect(new Set(MIXNUM)).toEqual(new Set([1, 2]));
    expectNear(
      CL,
      MIXNUM.map((k, row) => (k === 1 ? 4 * Math.exp(ETA1[row]) : 1.2 * Math.exp(ETA3[row]))),
      1e-3,
    );
  });
});
