import { describe, expect, it } from "vitest";
import { VpcResult } from "../../schemas/vpc.ts";
import { Random } from "../../src/numerics/random.ts";
import { mean, range, sorted } from "../../src/numerics/statistics.ts";
import { vpcContent } from "../../src/reports/vpc.ts";
import { edgesOf } from "../../src/tools/vpc/bins.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, refusal, simulate } from "../support.ts";

const TIMES = [1, 6, 18, 30];
const arm = (AMT) => ({
  records: [{ TIME: 0, AMT }, ...TIMES.map((TIME) => ({ TIME }))].map((it) => ({ ...it, DOSE: AMT })),
});
const rowsOf = (model, doses, subjects = 60) =>
  simulate({ model, population: { arms: doses.map(arm) }, subjects, seed: 3 }).rows;
const vpc = (model, rows, fields = {}) =>
  analyse({
    kind: "vpc",
    model,
    data: { rows },
    options: { estimate: false, covariance: "none" },
    samples: 100,
    npde: false,
    ...fields,
  });
const statistics = ({ strata }) =>
  strata.flatMap(({ bins }) => bins.flatMap((bin) => bin.percentiles.flatMap(Object.values)));
const rows = rowsOf(bolusModel, [100]);

describe("a fit's tables and flags", () => {
  it("describes each record, and counts additional doses in the time after dose", () => {
    const records = [
      { TIME: 0, DV: 0.1, MDV: 1 },
      { TIME: 1, AMT: 100, II: 12, ADDL: 2 },
      ...[5, 13, 14, 50].map((TIME) => ({ TIME, DV: 1 })),
    ];
    const data = { rows: records.map((record) => ({ ID: 7, ...record })) };
    expect(fit({ model: bolusModel, data, options: { estimate: false, tables: true } }).records).toMatchObject({
      tad: [null, 0, 4, 12, 1, 25],
      type: ["other", "dose", "observation", "observation", "observation", "observation"],
      dv: [null, null, 1, 1, 1, 1],
    });
  });

  it("flags effects that mirror each other", () => {
    const twinned = bolusRows().map((row) => ({ ...row, TWIN: row.WT * (1 + row.AGE / 5000) }));
    const effects = [effect("CL", "WT", "power"), effect("CL", "TWIN", "power")];
    const { diagnostics, covariance } = fit({ model: bolusModel, data: { rows: twinned }, effects });
    const r = Math.abs(covariance.matrix[3][2]) / Math.sqrt(covariance.matrix[2][2] * covariance.matrix[3][3]);
    expectNear(diagnostics.effectsConditionNumber, (1 + r) / (1 - r), 1e-6);
    expect(diagnostics.flags).toMatchObject([
      { kind: "correlation", parameters: ["CL-WT", "CL-TWIN"] },
      { kind: "condition" },
    ]);
  });
});

describe("bins", () => {
  const random = new Random({ seed: 1 }, 0).at(0);

  it("follow the gaps between nominal times, however unevenly those are spaced and sampled", () => {
    const nominal = [0.5, 1, 2, 4, 8, 24, 72];
    const x = sorted(
      nominal.flatMap((time, k) => range(k % 3 ? 40 : 15).map(() => time * (0.95 + 0.1 * random.uniform()))),
    );
    expect(edgesOf(x).map((edge) => nominal.filter((time) => time < edge).length)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  it("hold about equal counts where there are no gaps", () => {
    const x = sorted(range(5000).map(() => Math.exp(random.normal())));
    const edges = edgesOf(x, 5);
    expectNear(
      edges.map((edge) => x.findIndex((it) => it > edge) / 5000),
      [0.2, 0.4, 0.6, 0.8],
      0.03,
    );
    expect(edgesOf(new Float64Array(50), 5)).toEqual([]);
  });
});

describe("vpc", () => {
  it("gives the percentiles of the data sets that simulate gives", () => {
    const { strata } = VpcResult.parse(vpc(bolusModel, rows, { samples: 41, percentiles: [0.1] }));
    const tenth = (dv) => sorted(dv.filter((_, k) => rows[k].TIME === 6))[6];
    const simulated = sorted(
      range(41).map((replicate) => tenth(simulate({ model: bolusModel, data: { rows }, replicate }).dv)),
    );
    expect(strata[0].bins.map(({ x }) => x)).toEqual(TIMES);
    expect(strata[0].bins[1].percentiles).toEqual([
      { observed: tenth(rows.map(({ DV }) => DV)), lower: simulated[1], median: simulated[20], upper: simulated[39] },
    ]);
  });

  it.each([
    ["linear", bolusModel],
    ["logarithmic", { ...bolusModel, error: { additive: { sd: 0.15 }, logTransformed: true } }],
  ])("corrects %s predictions for the dose", (_, model) => {
    const mixed = vpc(model, rowsOf(model, [50, 100, 400]), { predictionCorrected: true });
    expectNear(statistics(mixed), statistics(vpc(model, rowsOf(model, [100]))), 1e-9);
  });

  it("keeps strata and endpoints apart", () => {
    const split = rowsOf(bolusModel, [100, 20]).map((row) => ({ ...row, DVID: row.TIME > 10 ? 2 : 1 }));
    const { strata } = vpc(bolusModel, split, { stratify: ["DOSE"], bins: [3] });
    expect(strata.map(({ label, bins }) => [label, bins.map(({ observations }) => observations)])).toEqual([
      ["DVID = 1, DOSE = 20", [30, 30]],
      ["DVID = 1, DOSE = 100", [30, 30]],
      ["DVID = 2, DOSE = 20", [60]],
      ["DVID = 2, DOSE = 100", [60]],
    ]);
  });
});

describe("observations below a limit", () => {
  const censored = rows.map((row) => ({
    ...row,
    BLQ: +(row.DV !== null && row.DV < 0.3),
    DV: row.DV && (row.DV < 0.3 ? 0.15 : row.DV),
  }));
  const stream = (below, likelihood = "PHI((0.3 - F) / W)") => ({
    nonmem: `$PROBLEM
$INPUT ID TIME AMT DV BLQ
$DATA data.csv
$SUBROUTINES ADVAN1 TRANS2
$PK
CL = THETA(1) * EXP(ETA(1))
V = THETA(2) * EXP(ETA(2))
S1 = V
$ERROR
W = 0.15 * F
IF (${below}) THEN
F_FLAG = 1
Y = ${likelihood}
ELSE
F_FLAG = 0
Y = F + W * EPS(1)
ENDIF
$THETA (0,4) (0,40)
$OMEGA 0.08 0.05
$SIGMA 1 FIX
$ESTIMATION METHOD=1 LAPLACE INTERACTION`,
  });
  const plain = vpc(bolusModel, rows, { lloq: 0.3 });

  it("are compared by their share", () => {
    const last = plain.strata[0].bins[3];
    expect(last.belowLimit.observed).toBe(mean(rows.filter(({ TIME }) => TIME === 30).map(({ DV }) => +(DV < 0.3))));
    expectNear(last.belowLimit.median, last.belowLimit.observed, 0.15);
    expect(last.percentiles[0]).toEqual({ observed: null, lower: null, median: null, upper: null });
  });

  it.each([
    ["a flag", stream("BLQ.EQ.1")],
    ["DV", stream("DV.LT.0.3")],
    ["belowLimit", { ...bolusModel, belowLimit: { limit: 0.3, flag: "BLQ" } }],
  ])("are simulated under M3 by %s, which gives the limit", (_, model) => {
    const result = vpc(model, censored);
    const shares = ({ strata }) => strata[0].bins.map(({ belowLimit }) => belowLimit);
    expect(result.strata[0].lloq).toBe(0.3);
    expect(shares(result)).toEqual(shares(plain));
    const at = censored.findIndex(({ BLQ }) => BLQ);
    const { type, ipred, cwres, iwres } = result.fit.records;
    expect([type[at], ipred[at], cwres[at], iwres[at]]).toEqual(["likelihood", null, null, null]);
    const drawn = (own) => simulate({ model: own, data: { rows: censored } }).dv.filter(Boolean);
    expectNear(drawn(model), drawn(bolusModel), 1e-12);
  });

  it("are not taken for any other likelihood, or for another limit", () => {
    expect(refusal(() => vpc(stream("BLQ.EQ.1", "1 / (1 + F)"), censored))).toMatchObject({ code: "unsupported" });
    expect(refusal(() => vpc(stream("BLQ.EQ.1"), censored, { lloq: 0.5 })).message).toMatch(/has the limit 0.3/);
  });
});

describe("NPDE", () => {
  const many = rowsOf(bolusModel, [100], 150);
  const summaryOf = (model, fields = {}) => vpc(model, many, { samples: 20, npde: true, ...fields }).npde;

  it.each([[{}], [{ lloq: 0.3 }]])("is standard normal and uncorrelated under the true model, with %j", (fields) => {
    const { values, summaries } = summaryOf(bolusModel, fields);
    const [{ observations, meanP, varianceP, normalityP }] = summaries;
    expect(observations).toBe(600);
    expect(Math.min(meanP, varianceP, normalityP)).toBeGreaterThan(0.01);
    expectNear(mean(range(150).map((k) => values[5 * k + 2] * values[5 * k + 3])), 0, { absolute: 3 / Math.sqrt(150) });
  });

  it("shows a wrong model", () => {
    const parameters = { ...bolusModel.parameters, CL: { initial: 5, iiv: { variance: 0.02 } } };
    const [{ meanP, varianceP }] = summaryOf({ ...bolusModel, parameters }).summaries;
    expect(Math.max(meanP, varianceP)).toBeLessThan(1e-4);
  });
});

it("simulates one residual for the records of an L2 group", () => {
  const data = { rows: [1, 1, 2].map((L2) => ({ ID: 1, TIME: 0, L2, DV: 0 })) };
  const model = {
    nonmem:
      "$PROBLEM\n$INPUT ID TIME L2 DV\n$DATA d\n$PRED\nY = THETA(1) + ETA(1) + EPS(1)\n$THETA 1\n$OMEGA 1\n$SIGMA 1",
  };
  const { dv } = simulate({ model, data });
  expect([dv[0] === dv[1], dv[1] === dv[2]]).toEqual([true, false]);
});

it("keeps apart the endpoints that a control stream chooses by a column of its own", () => {
  const code = "Y = THETA(1) + ETA(1) + EPS(1)\nIF (KIND.EQ.2) Y = 100 + EPS(1)";
  const model = { nonmem: `$PROBLEM\n$INPUT ID TIME KIND DV\n$DATA d\n$PRED\n${code}\n$THETA 1\n$OMEGA 1\n$SIGMA 1` };
  const both = range(20).map((k) => ({ ID: k >> 1, TIME: 0, KIND: 1 + (k % 2), DV: k % 2 ? 100 : 1 }));
  expect(vpc(model, both).strata.map(({ label }) => label)).toEqual(["KIND = 1", "KIND = 2"]);
});

it("the NPDE figure keeps the records below the limit, and so shows no false trend", () => {
  const model = { ...bolusModel, belowLimit: { limit: 0.3 } };
  const result = vpc(model, rows, { npde: true, samples: 20 });
  const figure = vpcContent(result, {})
    .sections.flatMap(({ blocks }) => blocks)
    .find(({ id, panels }) => panels && id === "npde");
  const [byTime, byPrediction] = figure.panels.map(({ layers: [points] }) => points);
  expect([byTime.y.length, byPrediction.y.length]).toEqual([240, 240]);
  expectNear(mean(byTime.y.filter((_, k) => byTime.x[k] === 30)), 0, { absolute: 0.35 });
});
