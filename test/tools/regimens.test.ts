import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { range, sum } from "../../src/numerics/statistics.ts";
import { clockOf } from "../../src/tools/exposure/clocks.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, refusal } from "../support.ts";

const streamOf = (code, subroutine = "ADVAN1 TRANS2") => ({
  nonmem: `$PROBLEM\n$INPUT ID TIME AMT DV MDV TAFD TSLD DAY\n$SUBROUTINES ${subroutine}
$PK\nCL = THETA(1) * EXP(ETA(1))\nV = 40\nS1 = V\n${code}\n$ERROR\nY = F + EPS(1)\n$THETA 4\n$OMEGA 1E-12\n$SIGMA 1`,
});
const rows = [0, 2, 24, 27, 48, 53].map((TIME) => {
  const isDose = TIME % 24 === 0;
  const clocks = { TAFD: TIME / 24, TSLD: TIME % 24, DAY: 1 + Math.floor(TIME / 24) };
  return { ID: 1, TIME, AMT: isDose ? 100 : 0, DV: 1, MDV: +isDose, ...clocks };
});
function exposureOf(model, regimen) {
  const request = { kind: "exposure", model, data: { rows }, options: { estimate: false, covariance: "none" } };
  const [{ auc, trough }] = analyse({
    ...request,
    subjects: "estimated",
    regimens: [{ amount: 100, interval: 24, ...regimen }],
  }).groups;
  return [auc.median, trough.median];
}

/** The last interval's AUC and trough of daily boluses, by small steps. */
function stepped(doses, clearanceAt) {
  const step = 0.01;
  let [amount, auc] = [0, 0];
  for (const dose of range(doses)) {
    [amount, auc] = [amount + 100, 0];
    for (const k of range(24 / step)) {
      const decay = Math.exp((-clearanceAt(24 * dose + (k + 0.5) * step) * step) / 80);
      auc += (amount * decay * step) / 40;
      amount *= decay ** 2;
    }
  }
  return [auc, amount / 40];
}

describe("a regimen reaches the model's code", () => {
  const induced = (time) => 4 * (2 - Math.exp(-time / 48));

  it.each([
    ["TIME", "CL = CL * (2 - EXP(-TIME / 48))", induced],
    ["a clock in days", "CL = CL * (2 - EXP(-TAFD / 2))", induced],
    ["the time since the last dose", "CL = CL * (1 + TSLD / 48)", (time) => 4 * (1 + (time % 24) / 48)],
    ["the study day", "IF (DAY.GT.2) CL = 2 * CL", (time) => (time < 48 ? 4 : 8)],
    [
      "a count of doses",
      "IF (NEWIND.NE.2) N = 0\nIF (AMT.GT.0) N = N + 1\nIF (N.GT.3) CL = 2 * CL",
      (time) => (time < 72 ? 4 : 8),
    ],
  ])("through %s", (_, code, clearanceAt) => {
    expectNear(exposureOf(streamOf(code), { doses: 5 }), stepped(5, clearanceAt), 0.03);
    expectNear(exposureOf(streamOf(code), {}), stepped(30, clearanceAt), 0.03);
  });

  it.each([
    ["TSLD", 2],
    ["TIME_AFTER_DOSE", 2],
    ["TIME_SINCE_FIRST_DOSE", 26],
  ])("through %s, which after a single dose only its name tells from the other clock", (name, wanted) => {
    const { dataset } = readAnalysis(ModelInput.parse(bolusModel), { rows: bolusRows(2) });
    expect(clockOf(dataset, name, dataset.events.time)(26, 2)).toBe(wanted);
  });

  it("with every dose, where the code itself gives the input", () => {
    const code = `F1 = 0\nIF (AMT.GT.0) LAST = AMT\nIF (AMT.GT.0) GIVEN = TIME
$DES\nINPUT = 0\nIF (T.GE.GIVEN) INPUT = LAST * EXP(GIVEN - T)\nDADT(1) = INPUT - CL / V * A(1)`;
    const model = streamOf(code, "ADVAN13 TOL=6\n$MODEL COMP=(CENTRAL)");
    const trough = sum(range(6).map((dose) => (2.5 / 0.9) * Math.exp(-2.4 * (dose + 1))));
    for (const regimen of [{ doses: 6 }, {}]) expectNear(exposureOf(model, regimen), [25, trough], 2e-3);
  });

  it("and is refused a steady state that does not exist", () => {
    expect(refusal(() => exposureOf(streamOf("CL = CL / (1 + TIME)"), {})).pointer).toBe("/regimens/0/doses");
  });
});

describe("a forest plot's default AUC", () => {
  const data = { rows: bolusRows(20).filter(({ TIME }) => TIME < 10) };
  const inputs = { model: bolusModel, effects: [effect("CL", "WT", "power")] };
  const aucOf = (request) => {
    const { quantities, rows } = analyse({ kind: "forest", ...inputs, data, draws: 20, ...request });
    const [cl, auc] = ["CL", "AUC"].map((name) => quantities.findIndex((it) => it.name === name));
    return { label: quantities[auc].label, product: rows[0].ratios[cl].ratio * rows[0].ratios[auc].ratio };
  };

  it("runs to infinity after a single dose, however early the samples end", () => {
    expect(aucOf({})).toEqual({ label: "AUC to infinity after one dose", product: expect.closeTo(1, 3) });
    expect(aucOf({ regimen: { amount: 100, interval: 6, doses: 1 } }).label).toBe("AUC from 0 to 6 after one dose");
  });

  it("is that at steady state after repeated doses", () => {
    const repeated = { rows: data.rows.map((row) => (row.AMT ? { ...row, II: 12, ADDL: 1 } : row)) };
    expect(aucOf({ data: repeated })).toEqual({ label: "AUC at steady state", product: expect.closeTo(1, 3) });
  });
});

describe("a regimen's AUC is dose over clearance", () => {
  const resultOf = ({ pk = "", error = "Y = F + EPS(1)", advan = "ADVAN1 TRANS2", columns = () => ({}), regimen }) => {
    const own = [50, 60, 80].flatMap((AMT, k) =>
      [0, 1, 6].map((TIME) => ({ ID: k + 1, TIME, AMT: TIME ? 0 : AMT, DV: 1, ...columns(AMT, TIME) })),
    );
    const nonmem = `$PROBLEM|$INPUT ${Object.keys(own[0]).join(" ")}|$SUBROUTINES ${advan}
$PK|CL = THETA(1) * EXP(ETA(1))|V = 40|SC = V|${pk}|$ERROR|${error}|$THETA 4 (0, 1)|$OMEGA 1E-12|$SIGMA 1`;
    return analyse({
      kind: "exposure",
      model: { nonmem: nonmem.replaceAll("|", "\n") },
      data: { rows: own },
      options: { estimate: false },
      subjects: 3,
      regimens: [{ amount: 200, interval: 12, ...regimen }],
    });
  };
  const below = (_, TIME) => ({ BLQ: +(TIME === 1) });
  const censored = "L = LOG(F)|P = PHI(-L)|F_FLAG = BLQ";
  const transit = `F1 = 0|IF (AMT.GT.0) D = AMT|IF (AMT.GT.0) TD = TIME
$DES|DADT(1) = D * 3 * EXP(2.5 * LOG(3 * (T - TD) + 1E-5) - 3 * (T - TD) - GAMLN(3.5)) - CL / V * A(1)`;

  it.each([
    ["logarithms under M3", { error: `${censored}|Y = L + EPS(1)|IF (BLQ.EQ.1) Y = P`, columns: below }],
    ["the same by arithmetic", { error: `${censored}|Y = (1 - BLQ) * (L + EPS(1)) + BLQ * P`, columns: below }],
    ["a logarithm undone", { error: "Y = EXP(X * LOG(F) + EPS(1))", columns: () => ({ X: 1 }) }],
    ["a square root", { error: "Y = SQRT(F) + EPS(1)" }],
    ["a Box-Cox transform", { error: "L = THETA(2) / 3|Y = (EXP(L * LOG(F)) - 1) / L + EPS(1)" }],
    ["a negative power", { error: "Y = 2 - 2 / SQRT(F) + EPS(1)" }],
    [
      "0 for the logarithm during a lag",
      {
        advan: "ADVAN2 TRANS2",
        pk: "KA = 1|ALAG1 = 2",
        error: "L = 0|IF (F.GT.0) L = LOG(F)|Y = L + EPS(1)",
        regimen: { doses: 1, auc: "infinity" },
      },
    ],
    ["a dose in grams", { pk: "F1 = DOSE / 0.2", columns: (AMT) => ({ DOSE: AMT / 1000 }) }],
    ["a dose per kg", { pk: "F1 = DOSE * WT / 200", columns: (WT) => ({ DOSE: 1, WT }) }],
    ["a weight that equals the amount", { pk: "IF (WT.GT.100) CL = 9", columns: (WT) => ({ WT }) }],
    ["a model time", { advan: "ADVAN2 TRANS2", pk: "MTIME(1) = 1|KA = 0.2 + 2 * MPAST(1)" }],
    ["a transit input without a guard", { advan: "ADVAN6 TOL=7|$MODEL COMP=CENTRAL", pk: transit }],
  ])("with %s", (_, spelling) => {
    const { groups, warnings } = resultOf(spelling);
    expectNear([groups[0].auc.lower, groups[0].auc.upper], [50, 50], { relative: 1e-3 });
    expect(warnings).toEqual([]);
  });

  it("or a dose that cannot follow it is named", () =>
    expect(resultOf({ pk: "F1 = 1 / DOSE", columns: (AMT) => ({ DOSE: 100 - AMT }) }).warnings).toEqual([
      expect.stringMatching(/reads DOSE/),
    ]));
});

it("keeps the ID that a model's code reads, in exposures and in every row of a forest plot", () => {
  const model = streamOf("CL = CL * DAY\nIF (ID.LT.100) CL = 9 * CL");
  const own = [7, 101, 102].flatMap((ID, k) => rows.map((row) => ({ ...row, ID, DAY: 1 + (k % 2) })));
  const request = { model, data: { rows: own }, options: { estimate: false } };
  const regimen = { amount: 100, interval: 24 };
  const [{ auc }] = analyse({ kind: "exposure", ...request, subjects: 3, regimens: [regimen] }).groups;
  expectNear(auc.mean, (25 / 9 + 12.5 + 25) / 3, { relative: 1e-3 });
  const forest = analyse({ kind: "forest", ...request, regimen, draws: 20, parameters: ["CL"] });
  expectNear([forest.quantities[0].reference, forest.rows[0].ratios[0].ratio], [4, 2], { relative: 1e-6 });
});
