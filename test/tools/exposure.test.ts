import { describe, expect, it } from "vitest";
import { ExposureResult, ForestResult, IndividualRequest, IndividualResult } from "../../schemas/exposure.ts";
import { normalQuantile } from "../../src/numerics/distributions.ts";
import { workDone } from "../../src/numerics/meter.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { estimateIndividual } from "../../src/tools/exposure/individual.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, predict, refusal } from "../support.ts";

const rows = bolusRows().map((row) => ({ ...row, SEX: row.SEX ? "M" : "F" }));
const inputs = { model: bolusModel, data: { rows } };
const effects = [effect("CL", "WT", "power"), effect("V", "WT", "hockey-stick"), effect("CL", "SEX", "categorical")];
const fitted = fit({ ...inputs, effects, options: { tables: true } });
const individual = (request) =>
  IndividualResult.parse(estimateIndividual(IndividualRequest.parse(request), new Compiler()));
const Z = normalQuantile(0.95);

describe("exposures", () => {
  it("draw a subject again whose additive η makes a clearance negative", () => {
    const parameters = { CL: { initial: 4, iiv: { variance: 16, distribution: "normal" } }, V: { initial: 40 } };
    const request = { model: { ...bolusModel, parameters }, data: { rows }, options: { estimate: false } };
    const { groups, warnings } = analyse({ kind: "exposure", ...request, regimens: [{ amount: 100, interval: 12 }] });
    // The median of a normal distribution that is cut off one SD below its mean.
    expectNear(groups[0].auc.median, 100 / (4 + 4 * normalQuantile(0.5793)), { relative: 0.06 });
    expect(warnings).toContainEqual(expect.stringMatching(/CL negative in about 1[4-8]%/));
  });

  it("count the work of making each subject's records, by which a request is ended and an owner charged", () => {
    const before = workDone();
    analyse({ kind: "exposure", ...inputs, regimens: [{ amount: 100, interval: 12 }], subjects: 200 });
    // A record takes about 250 ns, of which its prediction is a fifth.
    expect((workDone() - before) / 200 / 121).toBeGreaterThan(200);
  });

  const typical = (
    model,
    regimen,
    records = [
      { TIME: 0, AMT: 1 },
      { TIME: 1, MDV: 1 },
    ],
  ) => {
    const data = { rows: records.map((record) => ({ ID: 1, WT: 50, ...record })) };
    const [{ auc, cmax, trough }] = individual({ model, data, regimens: [regimen] }).regimens;
    return [auc.estimate, cmax.estimate, trough.estimate];
  };
  const decay = (time) => Math.exp(-0.1 * time);
  const peak = 2.5 / (1 - decay(12));
  const infused = (25 / 2) * ((1 - decay(2)) / (1 - decay(12)));
  const logged = { ...bolusModel, error: { additive: { sd: 0.1 }, logTransformed: true } };

  it.each([
    ["a bolus at steady state", bolusModel, {}, [25, peak, peak * decay(12)]],
    ["a dose per kg", bolusModel, { amount: 2, per: "WT" }, [25, peak, peak * decay(12)]],
    ["logarithmic observations", logged, {}, [25, peak, peak * decay(12)]],
    ["an infusion", bolusModel, { duration: 2 }, [25, infused, infused * decay(10)]],
    ["the thousandth dose", bolusModel, { doses: 1000 }, [25, peak, peak * decay(12)]],
    ["the third dose", bolusModel, { doses: 3 }, [25, peak, peak * decay(12)].map((it) => it * (1 - decay(36)))],
  ])("of %s are those of the closed form", (_, model, regimen, expected) => {
    expectNear(typical(model, { amount: 100, interval: 12, ...regimen }), expected, 1e-5);
  });

  it("follow the data's route: its infusions, and its doses into two compartments at once", () => {
    const regimen = { amount: 100, interval: 12 };
    expectNear(typical(bolusModel, regimen, [{ TIME: 0, AMT: 10, RATE: 5 }])[1], infused, 1e-5);
    const parameters = { ...bolusModel.parameters, KA: { initial: 1 }, F1: { initial: 0.5 }, F2: { initial: 0.3 } };
    const records = [1, 2].map((CMT) => ({ TIME: 0, AMT: 10, CMT }));
    expectNear(typical({ ...bolusModel, parameters }, regimen, records)[0], 0.8 * 25, 1e-5);
  });

  it("carry a new amount into a column of the dose, and a formulation over from the dose record", () => {
    const model = {
      nonmem: `$PROBLEM
$INPUT ID TIME AMT DV MDV DOSE FORM
$DATA data.csv
$SUBROUTINES ADVAN1 TRANS2
$PK
CL = THETA(1) * DOSE / 100
V = 40 * EXP(ETA(1))
F1 = FORM / 4
S1 = V
$ERROR
Y = F + EPS(1)
$THETA 4
$OMEGA 0.1
$SIGMA 1`,
    };
    const records = [
      { TIME: 0, AMT: 10, DV: 0, MDV: 1, DOSE: 10, FORM: 2 },
      { TIME: 1, AMT: 0, DV: 0, MDV: 1, DOSE: 10, FORM: 0 },
    ];
    expectNear(typical(model, { amount: 200, interval: 12 }, records)[0], (0.5 * 200) / 8, 1e-5);
  });

  it("of oral doses with a lag peak where the closed form does", () => {
    const parameters = { ...bolusModel.parameters, KA: { initial: 1.5 }, LAG: { initial: 0.7 } };
    const [auc, cmax] = typical({ ...bolusModel, parameters }, { amount: 100, interval: 200, doses: 1 });
    expectNear([auc, cmax], [25, 2.5 * decay(Math.log(15) / 1.4)], 1e-3);
  });

  it("spread over a subgroup as its clearance does", () => {
    const subgroups = [{ name: "Heavy women", where: { SEX: "F" }, set: { WT: 100 } }];
    const request = { kind: "exposure", ...inputs, fit: fitted, regimens: [{ amount: 100, interval: 12 }], subgroups };
    const [{ auc }] = ExposureResult.parse(analyse({ ...request, subjects: 2000 })).groups;
    const patient = { rows: [{ ID: 1, TIME: 0, AMT: 1, WT: 100, SEX: "F" }] };
    const { CL } = individual({ model: bolusModel, fit: fitted, data: patient }).parameters;
    expectNear(
      [auc.lower, auc.median, auc.upper],
      [CL.upper, CL.estimate, CL.lower].map((it) => 100 / it),
      0.04,
    );
    const own = analyse({ ...request, subgroups: undefined, subjects: "estimated" }).groups[0].individuals;
    expectNear(
      own.map((it) => it.auc),
      fitted.individuals.map(({ parameters }) => 100 / parameters.CL),
      1e-4,
    );
  });
});

describe("forest", () => {
  const subgroups = [{ name: "Light men", covariates: { WT: 50, SEX: "M" } }];
  const covariates = [{ name: "WT", values: [50, 100] }, { name: "SEX", reference: "F" }, { name: "AGE" }];
  const regimen = { amount: 100, interval: 12 };

  it("gives the effects' own ratios and intervals, and their product for a subgroup", () => {
    const result = ForestResult.parse(
      analyse({ kind: "forest", ...inputs, fit: fitted, covariates, subgroups, regimen }),
    );
    const [light, heavy, men, young, , both] = result.rows.map(({ ratios }) => ratios);
    const { estimate, se } = result.fit.theta[2];
    const ratioAt = (power) => (100 / fitted.relations[0].centre) ** power;
    expect(result.quantities.map(({ name }) => name)).toEqual(["CL", "V", "AUC", "Cmax", "Trough"]);
    expect(result.rows.map(({ label }) => label).slice(0, 3)).toEqual(["50", "100", "M"]);
    expectNear([heavy[0].ratio, 1 / heavy[2].ratio], [ratioAt(estimate), ratioAt(estimate)], 1e-5);
    const reach = Math.log(heavy[0].upper / heavy[0].lower) / Math.log(ratioAt(2 * se));
    expect(reach > Z && reach < 1.4 * Z).toBe(true);
    expectNear(both[0].ratio, light[0].ratio * men[0].ratio, 1e-9);
    expect([men[0].relevance, young[0].relevance]).toEqual(["outside", "within"]);
  });

  it("finds the covariates that are written into the code, and a regimen from the data", () => {
    const model = { ...bolusModel, equations: "CL = CL * (WT / 70)**0.75" };
    const result = analyse({ kind: "forest", ...inputs, model, uncertainty: "bootstrap", draws: 20 });
    const [low, high] = result.rows;
    expect(result.regimen).toEqual({ amount: 100, interval: 18, doses: 1, auc: "infinity" });
    expectNear(high.ratios[0].ratio / low.ratios[0].ratio, (high.covariates.WT / low.covariates.WT) ** 0.75, 1e-9);
  });

  it("has a row for a level that subjects take only later, and can do without exposures", () => {
    const data = { rows: rows.map((row) => ({ ...row, FED: +(row.TIME > 10) })) };
    const model = { ...bolusModel, equations: "CL = CL * 1.5**FED" };
    const result = analyse({ kind: "forest", model, data, regimen: null, draws: 20 });
    expect(result.rows).toMatchObject([{ covariates: { FED: 1 }, ratios: [{ ratio: expect.closeTo(1.5, 9) }] }]);
  });

  it("gives frem's univariate effects", () => {
    const frem = [
      { name: "WT", log: true },
      { name: "SEX", categorical: true },
    ];
    const result = analyse({ kind: "forest", ...inputs, frem, covariates: covariates.slice(0, 1), draws: 400 });
    const [{ univariate, univariateInterval }] = analyse({ kind: "frem", ...inputs, covariates: frem }).coefficients;
    const { ratio, lower, upper } = result.rows[1].ratios[0];
    const powerOf = (it) => Math.log(it) / Math.log(100 / result.reference.WT);
    expectNear(powerOf(ratio), univariate, 1e-3);
    expectNear([lower, upper].map(powerOf), [univariateInterval.lower, univariateInterval.upper], 0.06);
  });

  it.each([
    [{}, "/covariates"],
    [{ effects, subgroups: [{ name: "x", covariates: { SEX: 5 } }] }, "/subgroups/0/covariates/SEX"],
    [{ effects, parameters: ["KA"] }, "/parameters/0"],
    [{ frem: [{ name: "HEIGHT" }] }, "/frem/0"],
  ])("refuses %j", (fields, pointer) => {
    expect(refusal(() => analyse({ kind: "forest", ...inputs, ...fields })).pointer).toBe(pointer);
  });
});

describe("a fit that is passed back", () => {
  const patient = (ID) => ({ model: bolusModel, fit: fitted, data: { rows: rows.filter((row) => row.ID === ID) } });

  it("gives one patient the estimates and predictions that it has in the population", () => {
    for (const ID of [1, 2, 3, 4]) {
      const { eta, records, parameters, etaCovariance } = individual(patient(ID));
      const own = (column) => column.slice(4 * ID - 4, 4 * ID);
      expectNear(eta, fitted.individuals[ID - 1].eta, 1e-4);
      expectNear(
        [records.ipred, predict(patient(ID))].flat(),
        [own(fitted.records.ipred), own(fitted.records.pred)].flat(),
        1e-4,
      );
      expectNear(Math.log(parameters.V.upper / parameters.V.estimate), Z * Math.sqrt(etaCovariance[1][1]), 1e-6);
    }
  });

  it("doses a patient at the latest covariates", () => {
    const { data, ...rest } = patient(1);
    const later = { rows: [...data.rows, { ID: 1, TIME: 40, MDV: 1, WT: 120 }] };
    const { parameters, regimens } = individual({ ...rest, data: later, regimens: [{ amount: 100, interval: 24 }] });
    expectNear(regimens[0].auc.estimate, 100 / parameters.CL.estimate, 1e-5);
    expect(parameters.CL.estimate).toBeGreaterThan(1.1 * fitted.individuals[0].parameters.CL);
  });

  it("serves a patient with fewer occasions than the population had", () => {
    const parameters = { ...bolusModel.parameters, CL: { ...bolusModel.parameters.CL, iov: { variance: 0.02 } } };
    const model = { ...bolusModel, parameters };
    const visits = rows.map((row) => ({ ...row, OCC: row.TIME > 10 ? 2 : 1 }));
    const past = fit({ model, data: { rows: visits }, options: { estimate: false } });
    const { etaCovariance } = individual({ model, fit: past, data: { rows: visits.slice(0, 1) } });
    expect(etaCovariance).toEqual([[0.08], [0, 0.05], [0, 0, 0.02]]);
  });

  it("warns of samples that the model cannot explain, and refuses what the fit does not know", () => {
    const changed = (change) => ({
      ...patient(1),
      data: { rows: patient(1).data.rows.map((row) => ({ ...row, ...change(row) })) },
    });
    expect(individual(changed(({ DV }) => ({ DV: DV && 1000 * DV }))).warnings.join()).toMatch(/very unlikely/);
    expect(refusal(() => individual(changed(() => ({ SEX: "X" })))).message).toMatch(/SEX is X/);
    expect(refusal(() => individual({ ...patient(1), data: { rows } })).message).toMatch(/40 subjects/);
    const uncentred = { model: { ...bolusModel, effects: [effects[0]] }, data: patient(1).data };
    expect(refusal(() => individual(uncentred)).pointer).toBe("/model/effects/0/centre");
  });
});

it("a subgroup cannot set the endpoints' column against its regimen", () => {
  const nonmem = `$PROBLEM\n$INPUT ID TIME AMT DV FLAG\n$DATA d\n$SUBROUTINES ADVAN1 TRANS2
$PK\nCL = THETA(1)\nV = THETA(2)*EXP(ETA(1))\nS1 = V\n$ERROR\nY = F + EPS(1)\nIF (FLAG.EQ.2) Y = 3*F + EPS(1)
$THETA 4 40\n$OMEGA 0.1\n$SIGMA 1\n$ESTIMATION METHOD=1 MAXEVAL=0`;
  const data = { rows: rows.map((row) => ({ ...row, FLAG: row.TIME > 1 ? 2 : 1 })) };
  const aucOf = (endpoint) => {
    const regimens = [{ amount: 100, interval: 12, endpoint }];
    const subgroups = [{ name: "second", set: { FLAG: 2 } }];
    return analyse({ kind: "exposure", model: { nonmem }, data, regimens, subgroups, subjects: 20 }).groups[0].auc
      .median;
  };
  expectNear(aucOf(2), (3 * 100) / 4, 1e-3);
  expect(refusal(() => aucOf(undefined))).toMatchObject({ pointer: "/regimens/0/endpoint" });
});
