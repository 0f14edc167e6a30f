// What the model layer reads from a model's code must not depend on how the code is spelt.
import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { endpointColumn } from "../../src/estimation/diagnostics/endpoints.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { isCategorical } from "../../src/model/covariate-kind.ts";
import { siteOf } from "../../src/model/effect-site.ts";
import { resolveEffect, withEffects } from "../../src/model/effects.ts";
import { etaOf, parametersOf, Variability } from "../../src/model/individual.ts";
import { logBaseOf } from "../../src/model/log-prediction.ts";
import { rolesOf } from "../../src/model/roles.ts";
import { distributionOf, expit, logit, parametersOfEtas, thetaScalesOf } from "../../src/model/scales.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { Evaluator, Output } from "../../src/prediction/evaluator.ts";
import { bolusModel, effect, expectNear, fit } from "../support.ts";
import { reimportedOfv, rowsOf } from "./support.ts";

const rows = rowsOf(12, (id) =>
  [0, 1, 3].map((TIME) => ({
    TIME,
    AMT: TIME ? 0 : 100,
    DV: TIME ? 2 : 0,
    WT: 50 + 4 * id + 5 * TIME,
    SEX: id % 2,
    SCORE: id % 4,
    SITE: 100 + (id % 8),
    OCC: TIME > 1 ? 2 : 1,
  })),
);
const stream = (pk, error = "Y = F + EPS(1)", advan = "ADVAN1 TRANS2") => ({
  nonmem: `$PROBLEM\n$INPUT ID TIME AMT DV WT SEX SCORE SITE OCC\n$DATA d\n$SUBROUTINES ${advan}
$PK\n${pk.replaceAll("|", "\n")}\n$ERROR\n${error.replaceAll("|", "\n")}
$THETA 3 30 0.5 0.25 2 4\n$OMEGA 0.1 0.2 0.3\n$SIGMA 0.1\n$ESTIMATION METHOD=1 MAXEVAL=0`,
});
const read = (input) => readAnalysis(ModelInput.parse(input), { rows });
const withV = (pk, error = undefined) => read(stream(`${pk}|V = THETA(2)|S1 = V`, error));

const ETA = 0.4;
const power = (parameter, rest = {}) => effect(parameter, "WT", "power", { centre: 70, initial: 0.75, ...rest });
const factor = ({ WT }) => (WT / 70) ** 0.75;

/** On every record, with each η at `ETA`. */
function valuesOf({ model, dataset }, effects, variable) {
  const changed = withEffects(
    model,
    effects.map((it) => resolveEffect(it, dataset)),
  );
  const evaluator = new Evaluator(changed, dataset, new Compiler(), [variable]);
  const etas = new Float64Array(dataset.subjects * model.omega.names.length).fill(ETA);
  return evaluator.column(evaluator.evaluate(changed.initial, etas), Output.Parameters);
}

describe("an effect", () => {
  const sex = effect("CL", "SEX", "categorical", { centre: 0, initial: 0.5 });
  const both = (row) => factor(row) * (1 + 0.5 * row.SEX);
  const rateOf = (pk) =>
    read(stream(`V = 30|${pk}${pk.includes("K =") ? "" : "|K = CL / V"}|S1 = V`, undefined, "ADVAN1"));

  it.each([
    ["plain", "TVCL = THETA(1)|CL = TVCL * EXP(ETA(1))"],
    ["not named", "CL = THETA(1) * EXP(ETA(1))"],
    ["a logarithm", "TVCL = LOG(THETA(1))|MU_1 = TVCL|CL = EXP(MU_1 + ETA(1))"],
    ["a common logarithm", "TVCL = LOG10(THETA(1))|CL = 10**TVCL * EXP(ETA(1))"],
    ["a half-life", "TVCL = 9 / THETA(1)|CL = 9 / TVCL * EXP(ETA(1))"],
    ["carried", "IF (NEWIND.NE.2) TVCL = THETA(1)|CL = TVCL * EXP(ETA(1))"],
    ["carried as a logarithm", "TVCL = THETA(1)|IF (NEWIND.NE.2) L = LOG(TVCL)|CL = EXP(L + ETA(1))"],
    ["carried with its logarithm", "IF (NEWIND.NE.2) THEN|TVCL = THETA(1)|L = LOG(TVCL)|ENDIF|CL = EXP(L + ETA(1))"],
    ["set after its use", "CL = THETA(1) * EXP(ETA(1))|TVCL = CL / EXP(ETA(1))"],
    ["carried with its η", "IF (NEWIND.NE.2) THEN|CL = THETA(1) * EXP(ETA(1))|ELSE|CL = CL|ENDIF"],
    ["carried by way of another", "CL = THETA(1) * EXP(ETA(1))|IF (NEWIND.EQ.2) CL = OLD|OLD = CL"],
    ["only for a table", "TVCL = THETA(1)|CL = THETA(1) * EXP(ETA(1))"],
    ["used in one branch only", "TVCL = THETA(1)|CL = TVCL * EXP(ETA(1))|IF (SEX.EQ.1) CL = 3 * EXP(ETA(1))"],
    [
      "set in branches",
      "IF (SEX.EQ.1) THEN|TVCL = THETA(1)|CL = TVCL * EXP(ETA(1))|ELSE|TVCL = 3|CL = TVCL * EXP(ETA(1))|ENDIF",
    ],
    [
      "read within branches",
      [0, 1].map((sex) => `IF (SEX.EQ.${sex}) THEN|CL = THETA(1) * EXP(ETA(1))|K = CL / V|ENDIF`).join("|"),
    ],
    ["converted after its use", "CL = THETA(1) * EXP(ETA(1))|K = CL / V|CL = CL * 60"],
  ])("multiplies a parameter once on every record if its typical value is %s", (_, pk) => {
    const expected = rows.map((row) => (3 * Math.exp(ETA) * both(row)) / 30);
    expectNear(valuesOf(rateOf(pk), [power("CL"), sex], "K"), expected, 1e-12);
  });

  it.each([
    "TVCL = THETA(1)|CL = TVCL + 2 * ETA(1)",
    "CL = THETA(1) + 2 * ETA(1)",
    "E = ETA(1)|IF (OCC.EQ.1) IOV = ETA(2)|IF (OCC.EQ.2) IOV = ETA(3)|L = LOG(THETA(1))|CL = EXP(L) + E|CL = CL + IOV",
  ])("leaves a normal η alone: %s", (pk) => {
    const expected = rows.map((row) => (3 * both(row) + 2 * ETA) / 30);
    expectNear(valuesOf(rateOf(pk), [power("CL"), sex], "K"), expected, 1e-12);
  });

  it("follows a covariate in time where the first record derives other values from the parameter", () => {
    const analysis = read(stream("CL = THETA(1) * EXP(ETA(1))|IF (NEWIND.NE.2) THEN|V = THETA(2)|S1 = V / 2|ENDIF"));
    expectNear(
      valuesOf(analysis, [power("V")], "S1"),
      rows.map((row) => 15 * factor(row)),
      1e-12,
    );
  });

  it("reaches what is computed from a plain TVP, as in PsN, but else no other parameter", () => {
    const volumes = (pk) => valuesOf(read(stream(`${pk}|S1 = V`)), [power("CL")], "V");
    const plain = rows.map(() => 3 * Math.exp(ETA));
    const shared = rows.map((row, k) => plain[k] * factor(row));
    for (const pk of [
      "TVCL = THETA(1)|CL = TVCL * EXP(ETA(1))|TVV = TVCL|V = TVV * EXP(ETA(2))",
      "TVCL = THETA(1)|IF (SEX.EQ.0) CL = TVCL * EXP(ETA(1))|IF (SEX.EQ.1) CL = TVCL|V = TVCL * EXP(ETA(2))",
      "TVCL = THETA(1)|CL = TVCL|V = TVCL * EXP(ETA(2))",
      "IF (SEX.EQ.0) TVCL = THETA(1)|IF (SEX.EQ.1) TVCL = 3|CL = TVCL * EXP(ETA(1))|V = TVCL * EXP(ETA(2))",
    ]) {
      expectNear(volumes(pk), shared, 1e-12);
      expectNear(volumes(pk.replaceAll("TVCL", "BOTH")), plain, 1e-12);
    }
    expectNear(volumes("TVCL = LOG(THETA(1))|CL = EXP(TVCL + ETA(1))|V = EXP(TVCL + ETA(2))"), plain, 1e-12);
  });

  it.each([
    "L = LOG(THETA(4) / (1 - THETA(4)))|F1 = 1 / (1 + EXP(-L - ETA(1)))",
    "L = LOG(THETA(4) / (1 - THETA(4))) + ETA(1)|F1 = EXP(L) / (1 + EXP(L))",
    "O = THETA(4) / (1 - THETA(4))|F1 = 1 - 1 / (1 + O * EXP(ETA(1)))",
  ])("multiplies the odds of a fraction, or adds to its logit: %s", (pk) => {
    const analysis = withV(`CL = 3|${pk}`);
    const shifted = (shift) => rows.map((row) => expit(logit(0.25) + ETA + shift(factor(row))));
    expectNear(valuesOf(analysis, [power("F1")], "F1"), shifted(Math.log), 1e-12);
    expectNear(
      valuesOf(analysis, [power("F1", { additive: true })], "F1"),
      shifted((it) => it - 1),
      1e-12,
    );
    expect(siteOf(analysis.model, "F1").link).toBe("logit");
  });

  it.each(["IF (NEWIND.NE.2) CL = THETA(1)|V = THETA(2) * EXP(ETA(1))", "CL = THETA(1) + ETA(1)|V = THETA(2)"])(
    "is exported as it acts: %s",
    (pk) => {
      const request = { model: stream(`${pk}|S1 = V`), data: { rows }, effects: [power("CL"), sex] };
      expect(reimportedOfv(request)).toBeCloseTo(fit(request).ofv, 6);
    },
  );
});

describe("an η", () => {
  const lognormal = (variance) => Math.sqrt(Math.expm1(variance));
  it.each([
    ["CL = THETA(1) * EXP(ETA(1))", "log-normal", lognormal(0.1)],
    ["CL = THETA(1) * (1 + THETA(4) * (WT - 40))**2 * EXP(THETA(3) * ETA(1))", "log-normal", lognormal(0.025)],
    ["E = ETA(1)|L = LOG(THETA(1)) + E|CL = EXP(L) * WT", "log-normal", lognormal(0.1)],
    ["CL = THETA(1) + ETA(1)", "normal", Math.sqrt(0.1) / 3],
    ["CL = THETA(1) + THETA(1) * ETA(1)", "proportional", Math.sqrt(0.1)],
    ["L = ETA(1) / 100 + THETA(3) - 0.5|E = EXP(L)|CL = E / (1 + E)", "logit-normal", Math.sqrt(0.1) / 200],
    [
      "P = EXP(ETA(1))|B = (P**(THETA(3) / 1E6) - 1) / (THETA(3) / 1E6)|CL = THETA(1) * EXP(B * (1 + B / 1E4))",
      "other",
      lognormal(0.1),
    ],
    ["X = THETA(2) * EXP(THETA(3) * ETA(1))|F1 = X|CL = THETA(1) * EXP(ETA(1))", "log-normal", lognormal(0.1)],
  ])("has its parameter, distribution and CV in %s", (pk, distribution, cv) => {
    const { model, dataset } = withV(pk);
    expect(parametersOfEtas(model)).toEqual(["CL", undefined, undefined]);
    expect(etaOf(model, "CL")).toBe(0);
    expect(distributionOf(model, "CL", 0)).toBe(distribution);
    expect(new Variability(model, dataset, 0, model.initial.theta).cv(0.1) / cv).toBeCloseTo(1, 3);
  });

  it("moves by the typical value for each unit of a normal parameter's logarithm", () => {
    const { model, dataset } = withV("CL = THETA(1) + ETA(1) / 2");
    expect(new Variability(model, dataset, 0, model.initial.theta).etaPerShift("log")).toBeCloseTo(6, 6);
  });

  it("has a CV on the residual error, but none where it only adds to the prediction", () => {
    const { model, dataset } = withV("CL = 3", "Y = F + ETA(2) * TIME + F * EPS(1) * EXP(ETA(1))");
    const [residual, slope] = [0, 1].map((k) => new Variability(model, dataset, k, model.initial.theta).cv(0.1));
    expect([residual, slope]).toEqual([expect.closeTo(lognormal(0.1), 9), Number.NaN]);
  });

  it("does not pass to a prediction that is its exponential", () => {
    const { model } = withV("CL = 3|SLOPE = THETA(1) + ETA(1)|DECAY = EXP(-SLOPE * TIME)", "Y = F * DECAY + EPS(1)");
    expect(parametersOfEtas(model)[0]).toBe("SLOPE");
  });
});

it("finds the θ that are logarithms and logits", () => {
  const { model } = withV(
    "MU_1 = THETA(1) + THETA(3) * LOG(WT / 70)|CL = EXP(MU_1 + ETA(1))|L = THETA(4)|IF (SEX.EQ.1) L = L + THETA(6)|F1 = 1 / (1 + EXP(-L))|ALAG1 = 10**THETA(5)",
  );
  expect(thetaScalesOf(model)).toEqual(["log", undefined, undefined, "logit", "log10", "log"]);
  expect(thetaScalesOf(withV("CL = THETA(1)|F1 = WT / 70 * (1 / (1 + EXP(-THETA(3))))").model)[2]).toBe("logit");
});

it("lists parameters without the steps that lead to them", () => {
  const { model } = withV(
    "A1 = THETA(1)|MU_1 = LOG(A1)|CL = EXP(MU_1 + ETA(1))|B = THETA(3)|LAG = B|ALAG1 = LAG|SHOWN = A1",
  );
  expect(parametersOf(model)).toEqual(["CL", "LAG", "ALAG1", "V"]);
  expect([etaOf(model, "A1"), etaOf(model, "V")]).toEqual([0, undefined]);
  expect(parametersOf(read(bolusModel).model)).toEqual(["CL", "V"]);
});

it("finds the role of each θ under any name", () => {
  const roles = ["clearance", "volume", "absorption-rate", "lag", "peripheral-clearance", "peripheral-volume"];
  const pk = "X1 = EXP(THETA(1) + ETA(1))|X2 = THETA(2)|ALAG1 = THETA(4)|S2 = X2 / 1000";
  const closed = stream(
    `${pk}|KA = THETA(3)|K = X1 / X2|K23 = THETA(5) / X2|K32 = THETA(5) / THETA(6)`,
    undefined,
    "ADVAN4",
  );
  const flow = "THETA(5) * (A(2) / X2 - A(3) / THETA(6))";
  const des = `$DES|DADT(1) = -THETA(3) * A(1)|DADT(2) = THETA(3) * A(1) - X1 / X2 * A(2) - ${flow}|DADT(3) = ${flow}`;
  const ode = stream(
    `${pk}|${des}`,
    undefined,
    "ADVAN6 TOL=6\n$MODEL COMP=(GUT,DEFDOSE) COMP=(BLOOD,DEFOBS) COMP=TISSUE",
  );
  for (const input of [closed, ode]) expect(rolesOf(read(input).model)).toEqual(roles);
});

it.each([
  ["Y = LOG(F) + EPS(1)", Math.E],
  ["Y = LOG(A(1) + 1E-12) - LOG(V) + EPS(1)", Math.E],
  ["Y = LOG(F) + LOG(1000) + EPS(1)", Math.E],
  ["P = -9|IF (F.GT.10) P = LOG(F + 1)|Y = P + SQRT(1 + 1 / F) * EPS(1)", Math.E],
  ["Z = 0|IF (AMT.GT.0) Z = 1|Y = (1 - Z) * LOG(F + Z) + EPS(1)", Math.E],
  ["Z = 0|IF (F.EQ.0) Z = 1|Y = (1 - Z) * LOG(F + Z) + EPS(1)", Math.E],
  ["Y = LOG(WT) - THETA(1) - EXP(THETA(3) + ETA(2)) * TIME + EPS(1)", Math.E],
  ["Y = LOG(F * EXP(EPS(1))) / 2.303", 10],
  ["Y = 3 + LOG10(A(1) / V) + EPS(1)", 10],
  ["Y = EXP(LOG(F) + EPS(1))", undefined],
  ["Y = THETA(5) * LOG(F) + EPS(1)", undefined],
  ["Y = F + LOG(V) + EPS(1)", undefined],
  ["Y = F + EPS(1)|IF (SEX.EQ.0) Y = LOG(F) + EPS(1)", undefined],
])("knows whether %s is a logarithm", (error, base) => {
  const { model, dataset } = withV("CL = EXP(LOG(THETA(1)) + ETA(1))", error);
  expect(logBaseOf(model, dataset, [1, 2])).toBe(base);
});

it.each([
  ["CL = 3", ["SEX", "SCORE"]],
  ["CL = 3 + SEX + SCORE", ["SEX"]],
  ["CL = 3|IF (SITE.EQ.101.OR.SITE.NE.102) CL = 4|IF (SCORE.GT.1) CL = 5|SHOWN = SITE * 2", ["SEX", "SCORE", "SITE"]],
  ["X = SITE|IF (SITE.EQ.-99) X = 101|CL = 3|IF (X.EQ.101) CL = 4|IF (WT.EQ.-99) CL = 5", ["SEX", "SCORE", "SITE"]],
])("tells the categorical columns under %s", (pk, expected) => {
  const { model, dataset } = withV(pk);
  expect(["WT", "SEX", "SCORE", "SITE"].filter((name) => isCategorical(dataset, name, model))).toEqual(expected);
});

it("finds the column that chooses the prediction, under any name of that", () => {
  const error = "C = F|IF (OCC.EQ.2) C = 9 / F|W = 1|IF (SEX.EQ.1) W = 2|L = LOG(C)|Y = L + W * EPS(1)";
  expect(withV("CL = 3", error).dataset.conventions.selectors).toEqual(["OCC"]);
});

it.each([
  ["Y = Q * F * (1 + EPS(1)) + (1 - Q) * (9 / F + EPS(1))", ["OCC"]],
  ["R = 1 - Q|E = 9 / F|C = R * F + Q * E|Y = C + EPS(1)", ["OCC"]],
  ["Y = Q * A(1) / V + (1 - Q) * 9 / F + EPS(1)", ["OCC"]],
  ["Y = F + Q * V + EPS(1)", []],
])("finds the column that switches between predictions in %s", (y, selectors) => {
  expect(withV("CL = 3", `Q = 0|IF (OCC.EQ.2) Q = 1|${y}`).dataset.conventions.selectors).toEqual(selectors);
});

const quantified = (test, y) => `IF (${test}) THEN|F_FLAG = 0|Y = ${y} + EPS(1)|ENDIF`;
const censored = (test) => `IF (${test}) THEN|F_FLAG = 1|Y = PHI(1 - F)|ENDIF`;

it.each([
  ["IF (OCC.EQ.2) F_FLAG = 1|IF (OCC.EQ.1) Y = F + EPS(1)|IF (OCC.EQ.2) Y = PHI(1 - F)", []],
  ["F_FLAG = SEX|Y = (1 - SEX) * (F + EPS(1)) + SEX * PHI(1 - F)", []],
  [`${quantified("OCC.EQ.1.AND.SEX.EQ.0", "F")}|${censored("SEX.EQ.1")}|${quantified("OCC.EQ.2", "9 / F")}`, ["OCC"]],
  [`Y = F + EPS(1)|IF (OCC.EQ.2) Y = 9 / F + EPS(1)|${censored("OCC.EQ.3")}`, ["OCC"]],
  ["Y = F + EPS(1)|IF (OCC.NE.1) Y = 9 / F + EPS(1)", ["OCC"]],
  ["Y = OCC * (9 / F + EPS(1)) + (1 - OCC) * (F + EPS(1))", ["OCC"]],
  ["Q = 0|IF (2.EQ.OCC) Q = 1|Y = Q * (9 / F + EPS(1)) + (1 - Q) * (F + EPS(1))", ["OCC"]],
])("tells endpoints from censoring in %s", (error, expected) =>
  expect(withV("CL = 3", error).dataset.conventions.selectors).toEqual(expected),
);

it.each([
  ["0 and 1", [0, 1], "OCC"],
  ["fractions", [0.38, 0.45], undefined],
])("a column of %s that weights two predictions marks endpoints only if it holds codes", (_, values, expected) => {
  const model = stream("CL = 3|V = 30|S1 = V", "Y = OCC * F + (1 - OCC) * (9 / F) + EPS(1)");
  const own = rows.map((row, k) => ({ ...row, OCC: values[k % 2] }));
  const { dataset } = readAnalysis(ModelInput.parse(model), { rows: own });
  expect([dataset.conventions.selectors, endpointColumn(dataset)]).toEqual([["OCC"], expected]);
});

it.each([
  ["the same throughout", () => 1, "OCC"],
  ["another on doses alone", ({ AMT }) => +!AMT, "OCC"],
  ["another in some subjects", ({ SEX }) => SEX, "OCC"],
  ["another within subjects", ({ SEX, OCC }) => SEX * OCC, "DVID"],
])("beside a column that chooses the prediction, a DVID that is %s", (_, dvidOf, expected) => {
  const { nonmem } = stream("CL = 3|V = 30|S1 = V", "Y = F + EPS(1)|IF (OCC.EQ.2) Y = 9 / F + EPS(1)");
  const own = rows.map((row) => ({ ...row, DVID: dvidOf(row) }));
  const { dataset } = readAnalysis(ModelInput.parse({ nonmem: nonmem.replace("OCC\n", "OCC DVID\n") }), { rows: own });
  expect(endpointColumn(dataset)).toBe(expected);
});

it("a DVID that is the same throughout does not pool the observations of two compartments", () => {
  const { nonmem } = stream("CL = 3|V = 30|KA = 1", undefined, "ADVAN2 TRANS2");
  const model = ModelInput.parse({ nonmem: nonmem.replace("OCC\n", "CMT DVID\n") });
  const columnFor = (cmtOf) =>
    endpointColumn(readAnalysis(model, { rows: rows.map((row) => ({ ...row, CMT: cmtOf(row), DVID: 1 })) }).dataset);
  expect([({ OCC }) => OCC, ({ AMT }) => (AMT ? 1 : 2)].map(columnFor)).toEqual(["CMT", "DVID"]);
});

describe.each([
  ["within subjects", ({ OCC }) => OCC],
  ["between subjects", ({ SEX }) => SEX + 1],
])("a column that chooses between two compartments %s", (_, flagOf) => {
  const columnFor = (error, dvidOf = () => 1) => {
    const { nonmem } = stream("CL = 3|V = 30|KA = 1|EARLY = FLAG", `${error}|Y = C * (1 + EPS(1))`, "ADVAN2 TRANS2");
    const model = ModelInput.parse({ nonmem: nonmem.replace("OCC\n", "FLAG DVID\n") });
    const own = rows.map((row) => ({ ...row, FLAG: flagOf(row), DVID: dvidOf(row) }));
    return endpointColumn(readAnalysis(model, { rows: own }).dataset);
  };
  const plain = "C = A(1)|IF (FLAG.EQ.2) C = A(2) / V";

  it.each([
    plain,
    "C = A(1)|IF (FLAG.GT.1) C = A(2)",
    "TY = FLAG|C = A(1)|IF (TY.EQ.2) C = A(2)",
    "C = A(1)|IF (EARLY.EQ.2) C = A(2)",
    "Q = 0|IF (FLAG.EQ.2) Q = 1|C = A(1)|IF (Q.EQ.1) C = A(2)",
    "C = (2 - FLAG) * A(1) + (FLAG - 1) * A(2) / V",
    "P = 2 - FLAG|C = LOG(P * A(1) + (1 - P) * A(2))",
  ])("marks the endpoints of %s", (error) => expect(columnFor(error)).toBe("FLAG"));

  it("goes before a DVID that numbers the studies, but not before one that says the same", () => {
    const dvids = [({ ID }) => +(ID > 6), (row) => 5 * flagOf(row)];
    expect(dvids.map((dvidOf) => columnFor(plain, dvidOf))).toEqual(["FLAG", "DVID"]);
  });

  it("is not a covariate that scales the prediction, or a measurement", () => {
    const errors = ["C = (A(1) + A(2)) * 1.1 ** SITE", "C = A(1)|IF (WT.GT.70) C = A(2)"];
    expect(errors.map((error) => columnFor(error))).toEqual(["DVID", "DVID"]);
  });
});

describe("a column is no endpoint if it", () => {
  const columnFor = (error, cellsOf) => {
    const { nonmem } = stream("CL = 3|V = 30|KA = 1", error, "ADVAN2 TRANS2");
    const own = rows.map((row) => ({ ...row, CMT: row.AMT ? 1 : 2, ...cellsOf(row) }));
    const model = ModelInput.parse({ nonmem: nonmem.replace("OCC\n", "X CMT\n") });
    return endpointColumn(readAnalysis(model, { rows: own }).dataset);
  };
  const switched = "C = A(1)|IF (X.GT.1) C = A(2)|Y = C + EPS(1)";
  const errorOnly = "Y = F * (1 + EPS(1))|IF (X.EQ.2) Y = F + EPS(1)";

  it.each([
    ["chooses only the residual error", errorOnly, ({ OCC }) => ({ X: OCC })],
    ["stands behind such a flag", `Q = X|${errorOnly.replace("(X", "(Q")}`, ({ OCC }) => ({ X: OCC })],
    ["weights two compartments", "Y = (1 - X) * A(1) + X * A(2) + EPS(1)", ({ SCORE }) => ({ X: 0.4 + SCORE / 50 })],
    ["spells one compartment in two ways", switched.replace("A(1)", "F"), ({ SEX }) => ({ X: SEX + 1 })],
    ["follows the route of the doses", switched, ({ SEX, AMT }) => ({ X: SEX + 1, CMT: AMT ? SEX + 1 : 2 })],
    ["holds volumes, where CMT tells as much", switched, ({ ID, OCC }) => ({ X: ID * (OCC - 1) * 9, CMT: OCC })],
  ])("%s", (_, error, cellsOf) => expect(columnFor(error, cellsOf)).toBe("CMT"));

  it("but one that chooses the error of each observed compartment is", () =>
    expect(columnFor(errorOnly, ({ OCC }) => ({ X: 3 - OCC, CMT: OCC }))).toBe("X"));
});

it("takes a few whole numbers that no two subjects share for continuous", () => {
  const { dataset } = readAnalysis(ModelInput.parse(bolusModel), { rows: rows.slice(0, 12) });
  expect(isCategorical(dataset, "SITE")).toBe(false);
});
