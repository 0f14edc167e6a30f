import { describe, expect, test } from "vitest";
import { run } from "../../src/engine.ts";
import { readFitted } from "../../src/formats/fitted-model.ts";
import { scaleOf } from "../../src/plots/scales.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { dataReport } from "../../src/reports/data-report.ts";
import { runsOf } from "../../src/reports/series.ts";
import { StudyFigures } from "../../src/reports/study-figures.ts";
import { ranksOf } from "../../src/reports/study-methods.ts";
import { individualCurves } from "../../src/tools/fit/individual-curves.ts";
import { csvOf, fit } from "../support.ts";

const stream = (pk = "", error = "", input = "") => `$PROBLEM bolus
$INPUT ID TIME AMT II ADDL DV WT ${input}
$DATA x IGNORE=@
$SUBROUTINES ADVAN1 TRANS2
$PK
CL = THETA(1) * WT / 70 * EXP(ETA(1))
V = THETA(2)
${pk}
S1 = V
$ERROR
${error}
Y = F + F * EPS(1)
$THETA 2 20
$OMEGA 0.1
$SIGMA 0.04
$ESTIMATION METHOD=1 INTERACTION MAXEVAL=0`;

const rowsOf = (doses, times, subjects = 2) =>
  Array.from({ length: subjects }, (_, k) => [
    { ID: k + 1, TIME: 0, AMT: 100 * (1 + (k % 2)), II: 12, ADDL: doses - 1, DV: ".", WT: 70 + k, TAD: 0 },
    ...times.map((TIME) => ({ ID: k + 1, TIME, AMT: 0, II: 0, ADDL: 0, DV: 3 + k, WT: 70 + k, TAD: TIME % 12 })),
  ]).flat();

describe("an individual's curve", () => {
  function curveOf(nonmem, rows) {
    const request = { model: { nonmem }, data: { text: csvOf(rows) } };
    const result = fit({ ...request, options: { tables: true } });
    const own = result.records.type.flatMap((type, k) =>
      type === "observation" && result.records.subject[k] ? k : [],
    );
    const curves = individualCurves(readFitted({ ...request, fit: result }), result, new Compiler(), [own]);
    return { curve: curves.get(own[0]), CL: result.individuals[1].parameters.CL };
  }
  const bolus = (CL, time, doses) =>
    Array.from({ length: doses }, (_, k) => (time >= 12 * k ? 10 * Math.exp((-CL / 20) * (time - 12 * k)) : 0)).reduce(
      (a, b) => a + b,
    );

  test("follows the closed form between the samples, through additional doses", () => {
    const { curve, CL } = curveOf(stream(), rowsOf(3, [5, 35]));
    expect(curve.time.length).toBeGreaterThan(50);
    curve.time.forEach((time, k) => {
      expect(curve.ipred[k]).toBeCloseTo(bolus(CL, time, 3), 6);
      expect(curve.pred[k]).toBeCloseTo(bolus((2 * 71) / 70, time, 3), 6);
    });
  });

  test("has only the sampled intervals of a long treatment", () => {
    const { curve } = curveOf(stream(), rowsOf(60, [5, 605]));
    expect(curve.time.filter((time) => time > 5 && time < 600)).toEqual([]);
    expect(curve.time.filter(Number.isNaN)).toHaveLength(1);
  });

  test("is left out where further records would change or misstate the model", () => {
    const counting = stream("IF (NEWIND.NE.2) N = 0\nN = N + 1\nV = V + N");
    expect(curveOf(counting, rowsOf(3, [5, 35])).curve).toBeUndefined();
    const clocked = stream("", "", "TAD").replace("Y = F +", "Y = F * (1 + TAD / 100) +");
    expect(curveOf(clocked, rowsOf(3, [5, 14, 35])).curve).toBeUndefined();
  });
});

test("a file alone is drawn by subject, dose and covariate, under its own headers", () => {
  const text = csvOf(rowsOf(20, [1, 2, 4, 229, 230, 232], 9), ["ID", "TIME", "AMT", "II", "ADDL", "DV", "WT"]);
  const data = { text: text.replace("DV,WT", "Conc (mg/L),Body weight (kg)"), columns: { DV: "Conc" } };
  const [all, byDose, byWeight] = dataReport({ data }, {}).sections[0].blocks.filter(({ type }) => type === "figure");
  expect(all.panels.map(({ x, y }) => [x.label, y.label, y.log])).toEqual(
    ["Time", "Time after dose"].flatMap((x) => [false, true].map((log) => [x, "Conc (mg/L)", log])),
  );
  expect(all.panels[0].layers[1].x.slice(0, 9)).toEqual([null, 1, 2, 4, null, 229, 230, 232, null]);
  expect(all.panels[2].layers[1].x.slice(0, 9)).toEqual([null, 1, 2, 4, null, 1, 2, 4, null]);
  expect(byDose.panels.map(({ title }) => title)).toEqual(["Dose 100", "Dose 200"]);
  expect(byWeight.panels.map(({ title }) => title)).toEqual(
    ["70 to 72", "73 to 75", "76 to 78"].map((third) => `Body weight ${third} kg`),
  );
});

test.each([
  [[0.5, 1, 2, 4, 24, 96], [6]],
  [[24, 48, 72, 96], [4]],
  [
    [1, 2, 4, 12, 25, 26, 28],
    [4, 3],
  ],
  [
    [1, 4, 12, 336],
    [3, 1],
  ],
])("lines through %j are drawn in runs of %j", (times, lengths) => {
  expect(runsOf(times.map((x) => ({ x }))).map(({ length }) => length)).toEqual(lengths);
});

describe("a predictive check's own choices", () => {
  const check = (rows, fields = {}) =>
    run({ kind: "vpc", model: { nonmem: stream() }, data: { text: csvOf(rows) }, samples: 20, npde: false, ...fields });
  const dosed = (rows, amountOf) => rows.map((row) => ({ ...row, AMT: row.AMT && amountOf(row.ID) }));
  const single = rowsOf(1, [1, 6], 20);

  test.each([
    ["one dose", dosed(single, () => 100), {}, ["TIME", [], false]],
    ["doses that are nearly one", dosed(single, (id) => 100 + id), {}, ["TIME", [], false]],
    ["one subject's other dose", dosed(single, (id) => (id > 1 ? 100 : 500)), {}, ["TIME", [], false]],
    ["two arms", single, {}, ["TIME", ["DOSE"], false]],
    ["two small arms", rowsOf(1, [1, 6], 12), {}, ["TIME", [], true]],
    ["many doses", dosed(single, (id) => 20 * id), {}, ["TIME", [], true]],
    ["many doses and a limit", dosed(single, (id) => 20 * id), { lloq: 1 }, ["TIME", [], false]],
    [
      "many doses and negative values",
      dosed(single, (id) => 20 * id).map((row) => ({ ...row, DV: -1 })),
      {},
      ["TIME", [], false],
    ],
    ["late samples", rowsOf(9, [97, 102], 20), {}, ["TAD", ["DOSE"], false]],
    ["early and late samples", rowsOf(9, [1, 102], 20), {}, ["TAD", ["DOSE"], true]],
    ["edges in time", rowsOf(9, [1, 102], 20), { bins: [50] }, ["TIME", ["DOSE"], false]],
    [
      "stated values",
      rowsOf(9, [1, 102], 20),
      { x: "TIME", stratify: [], predictionCorrected: false },
      ["TIME", [], false],
    ],
  ])("with %s", async (_, rows, fields, expected) => {
    const { x, stratify, predictionCorrected, strata } = await check(rows, fields);
    expect([x, stratify, predictionCorrected]).toEqual(expected);
    expect(strata.map(({ label }) => label)).toEqual(stratify.length ? ["DOSE = 100", "DOSE = 200"] : [""]);
  });
});

describe("a study's report", () => {
  const metrics = (power, error) => ({ power, predictive: 100, mcse: { power: error } });

  test("ranks methods within the Monte Carlo error as equal", () => {
    const methods = { a: metrics(80, 4), b: metrics(84, 4), c: metrics(50, 4), frem: { mcse: {} } };
    expect(Object.fromEntries(ranksOf(methods, "power"))).toEqual({ a: "1=", b: "1=", c: "3" });
  });

  test("gives a rate of none or all Wilson's interval", () => {
    const study = { subjects: [10, 20], effects: [1], correlations: [0], methods: { a: { method: "scm" } } };
    const scenarios = [0, 100].map((power, k) => ({
      subjects: 10 + 10 * k,
      effect: 1,
      correlation: 0,
      methods: { a: { ...metrics(power, 0), replicates: 10 } },
    }));
    const [power] = new StudyFigures(study, scenarios).all();
    const { lower, upper } = power.panels[0].layers.find(({ mark }) => mark === "intervals");
    expect([...lower, ...upper]).toEqual([0, expect.closeTo(72.25), expect.closeTo(27.75), 100]);
  });

  test("gives curves their errors, and ends percentages at 100", () => {
    const study = { subjects: [10, 20], effects: [1], correlations: [0], methods: { a: { method: "scm" } } };
    const scenarios = [60, 99].map((power, k) => ({
      subjects: 10 + 10 * k,
      effect: 1,
      correlation: 0,
      methods: { a: metrics(power, 5) },
    }));
    const [power, predictive] = new StudyFigures(study, scenarios).all().map(({ panels }) => panels[0]);
    const bars = power.layers.find(({ mark }) => mark === "intervals");
    expect([bars.lower[0], bars.upper[1]]).toEqual([expect.closeTo(50.2), 100]);
    for (const { y, layers } of [power, predictive]) expect(scaleOf(y, layers, "y", [0, 1], 5).domain[1]).toBe(100);
  });
});
