import { describe, expect, it } from "vitest";
import { importControlStream } from "../../src/formats/nonmem/import.ts";
import { bolusModel, bolusRows, effect, expectNear, fit, ofvAt, predict, refusal } from "../support.ts";
import { changed, oralData as data, oralStream as stream } from "./support.ts";

const expected = ofvAt({ nonmem: stream }, data);
const iiv = { variance: 0.1 };
const json = {
  compartments: 1,
  parameters: { KA: { initial: 1, iiv }, CL: { initial: 3, iiv }, V: { initial: 30, iiv } },
  error: { proportional: { sd: 0.2 } },
};

describe("a control stream", () => {
  it("and its JSON model give one objective", () => expect(ofvAt(json, data)).toBeCloseTo(expected, 9));

  it.each([
    ["in lower case with CRLF", stream, stream.toLowerCase().replaceAll("\n", "\r\n")],
    [
      "with short record names",
      /\$SUBROUTINES([\s\S]*)\$ESTIMATION METHOD=1 INTERACTION/,
      "$SUB$1$ESTM METH = COND INTER",
    ],
    [
      "with $ABBR REPLACE",
      /\$PK\nKA = THETA\(1\) \* EXP\(ETA\(1\)\)/,
      "$ABBR REPLACE THETA(KA)=THETA(1) REPLACE E_KA=ETA(1) DERIV2=NO\n$PK KA=THETA(KA)*EXP(E_KA)",
    ],
    ["with an exponential error", "F + F * EPS(1)", "F * EXP(ERR(1))"],
    ["with amounts in place of F", "F + F * EPS(1)", "A(2) / V * (1 + EPS(1))"],
    ["with SIGMA in code", "F + F * EPS(1)", "F + SQRT(F**2 * SIGMA(1,1)) / 0.2 * EPS(1)"],
    ["with TRANS1 and SC", /TRANS2([\s\S]*)S2 = V/, "$1K = CL / V\nSC = V"],
    ["with mu references", "CL = TVCL * EXP(ETA(2))", "MU_2 = LOG(TVCL)\nCL = EXP(MU_2 + ETA(2))"],
    [
      "with code that only a simulation or a table needs",
      "S2 = V",
      "S2 = V\nIF (AMT > 0) LAST = TIME\nIF (ICALL == 4) V = IREP",
    ],
    [
      "with other spellings of $OMEGA",
      "$OMEGA 0.1 0.1 0.1",
      "$OMEGA DIAGONAL(1) (0.1 FIX)\n$OMEGA BLOCK(1) .1\n$OMEGA BLOCK SAME\n$OMEGA 0 FIX 0.3",
    ],
    ["with a later problem", /$/, "$PROBLEM again\n$MSFI file\n$SIM (1)"],
  ])("means the same %s", (_, from, to) => expect(ofvAt(changed(from, to), data)).toBeCloseTo(expected, 9));

  it("reads every form of $THETA", () => {
    const { model } = importControlStream(
      stream.replace(
        /\$THETA[\s\S]*\$OMEGA/,
        "$THETA 1 FIX (-1,.5,2) (0 3) (2, FIXED) (,1,INF),(-1000000,1D-1,1000000)\n$OMEGA",
      ),
    );
    expect(model.initial.theta).toEqual([1, 0.5, 3, 2, 1, 0.1]);
    const open = [-Infinity, Infinity];
    expect(model.theta.map(({ lower, upper, fixed }) => [lower, upper, fixed])).toEqual([
      [...open, true],
      [-1, 2, false],
      [0, Infinity, false],
      [...open, true],
      [...open, false],
      [...open, false],
    ]);
  });

  it("sets the defaults of a fit, and names the parameters", () => {
    const result = fit({ model: changed(/INTERACTION\n\$COVARIANCE/, "MAXEVAL=0"), data });
    expect(result).toMatchObject({ status: "evaluated", method: "foce", covariance: null });
    expect([result.theta, result.omega].map((list) => list.map(({ name }) => name).join())).toEqual([
      "KA,CL,V",
      "KA,CL,V",
    ]);
  });

  it("keeps the zeros of a band matrix", () => {
    const { estimates } = fit({ model: changed("$OMEGA 0.1 0.1 0.1", "$OMEGA BLOCK(3) .1 .01 .1 0 .01 .1"), data });
    expect([estimates.omega[2][0] === 0, estimates.omega[2][1] === 0]).toEqual([true, false]);
  });

  it.each([
    ["ADVAN2 TRANS2", "ADVAN16", "unsupported", 4],
    ["INTERACTION", "CENTERING", "unsupported", 19],
    ["$COVARIANCE", "$PRIOR TNPRI", "unsupported", 20],
    ["IGNORE=@", "IGNORE=@ RECORDS=5", "unsupported", 3],
    ["0.1 0.1 0.1", "0.1 CV 0.1 0.1", "unsupported", 17],
    ["AGE", "XVID1", "unsupported", 2],
    ["S2 = V", "S2 = V * MIXNUM", "unsupported", 11],
    ["S2 = V", "S2 = VOLUME", "invalid-model", 11],
    ["(ETA(3)", "(ETA(4)", "invalid-model", 10],
    ["(0, 3)", "(4, 3)", "invalid-model", 15],
    ["0.1 0.1 0.1", "BLOCK(2) .1 .5 .1", "invalid-model", 17],
  ])("with %s changed to %s is refused at its line", (from, to, code, line) => {
    expect(refusal(() => ofvAt(changed(from, to), data))).toMatchObject({ code, line, pointer: "/model/nonmem" });
  });

  it("is checked against each request's columns, although its code has been compiled before", () => {
    const sized = changed("TVV = THETA(3)", "TVV = THETA(3) + WT");
    expect(ofvAt(sized, data)).not.toBe(expected);
    const bySubject = { nonmem: sized.nonmem.replace("DV WT", "DV DROP") };
    expect(refusal(() => ofvAt(bySubject, data)).message).toMatch(/WT is not a column/);
  });
});

describe("a JSON model", () => {
  it("takes logs, other distributions and free equations as a control stream does", () => {
    const own = {
      ...json,
      parameters: {
        ...json.parameters,
        V: { initial: 30, iiv: { ...iiv, distribution: "proportional" } },
        BIO: { initial: 0.6, iiv: { ...iiv, distribution: "logit-normal" } },
        LAG: { initial: 0.2 },
      },
      prediction: "IPRED = 10 * F",
      error: { additive: { sd: 0.2 }, logTransformed: true },
    };
    const nonmem = stream
      .replace(
        "TVV * EXP(ETA(3))",
        "TVV * (1 + ETA(3))\nL = LOG(1.5) + ETA(4)\nF1 = EXP(L) / (1 + EXP(L))\nALAG1 = 0.2",
      )
      .replace("F + F * EPS(1)", "LOG(10 * F) + EPS(1)")
      .replace("0.1 0.1 0.1", "0.1 0.1 0.1 0.1");
    expect(ofvAt(own, data)).toBeCloseTo(ofvAt({ nonmem }, data), 7);
  });

  it.each([
    [{ compartments: 2 }, "/model/parameters"],
    [{ error: {} }, "/model/error"],
    [{ blocks: [{ parameters: ["CL", "Q"] }] }, "/model/blocks/0/parameters"],
    [{ equations: "\nCL = CL * HEIGHT" }, "/model/equations"],
    [{ prediction: "X = F" }, "/model/prediction"],
    [{ effects: [effect("Q", "WT", "power")] }, "/model/effects/0/parameter"],
    [{ parameters: { ...json.parameters, V: { initial: -1 } } }, "/model/parameters/V/initial"],
  ])("with %j is refused at %s", (change, pointer) =>
    expect(refusal(() => ofvAt({ ...json, ...change }, data))).toMatchObject({ pointer }),
  );
});

describe("a covariate effect", () => {
  const rows = [40, 60, 100, -99].flatMap((WT, k) => [
    { ID: k + 1, TIME: 0, AMT: 40, WT },
    { ID: k + 1, TIME: 0, WT },
  ]);
  const volumes = (own) =>
    predict({ model: bolusModel, data: { rows }, effects: [own] })
      .filter((_, k) => k % 2)
      .map((c) => 1 / c);

  it.each([
    ["linear", 0.01, [0.8, 1, 1.4, 1]],
    ["hockey-stick", [0.01, 0.02], [0.8, 1, 1.8, 1]],
    ["exponential", 0.01, [Math.exp(-0.2), 1, Math.exp(0.4), 1]],
    ["power", 2, [4 / 9, 1, 25 / 9, 1]],
    ["categorical", [0.5, -0.5], [1, 1.5, 0.5, 1]],
  ])("of the %s form scales the typical value, and is 1 where missing", (form, initial, factors) => {
    expectNear(volumes(effect("V", "WT", form, { initial })), factors, 1e-12);
  });

  it("works the same on TVP, on P, and in a JSON model", () => {
    const options = { estimate: false, covariance: "none" };
    const effects = ["KA", "CL"].map((parameter) => effect(parameter, "WT", "power", { initial: 0.5 }));
    expect(fit({ model: { nonmem: stream }, data, effects, options }).ofv).toBeCloseTo(
      fit({ model: json, data, effects, options }).ofv,
      9,
    );
  });

  it("is refused where it could not be estimated", () => {
    const some = bolusRows(8).map((row) => ({ ...row, ONE: 1, SHIFTED: row.WT - 70 }));
    const tried = (own, model = bolusModel) =>
      refusal(() => fit({ model, data: { rows: some }, effects: [own] })).message;
    expect(tried(effect("CL", "ONE", "linear"))).toMatch(/for every subject/);
    expect(tried(effect("CL", "SHIFTED", "power"))).toMatch(/positive/);
    expect(tried(effect("CL", "SEX", "categorical", { centre: 2 }))).toMatch(/reference level/);
    expect(tried(effect("X", "WT", "linear"), { ...bolusModel, equations: "X = 1" })).toMatch(/do not depend on X/);
  });
});
