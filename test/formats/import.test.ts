import { describe, expect, it } from "vitest";
import { importControlStream } from "../../src/formats/nonmem/import.ts";
import { changed, oralData as data, oralStream, reimportedOfv } from "../model/support.ts";
import { expectNear, fit, ofvAt, predict, refusal, simulate } from "../support.ts";

const expected = ofvAt({ nonmem: oralStream }, data);
const imported = (from, to) => importControlStream(changed(from, to).nonmem);
const OMEGA = "$OMEGA 0.1 0.1 0.1";
const THETAS = /\$THETA[\s\S]*\$OMEGA/;
const KINETICS = /ADVAN2 TRANS2([\s\S]*)S2 = V/;

describe("a control stream means the same", () => {
  it.each([
    ["with labels in $THETA", /THETA\(1\)([\s\S]*)\$THETA \(0, 1\)/, "THETA(TKA)$1$THETA TKA=(0, 1)"],
    ["with NAMES", /THETA\(3\)([\s\S]*)\$THETA \(0, 1\)[\s\S]*\$OMEGA/, "THETA(C)$1$THETA NAMES(A,B,C) 1 3 30\n$OMEGA"],
    ["with labels in $OMEGA", /ETA\(2\)\)([\s\S]*)0.1 0.1 0.1/, "ETA(ECL))$1EKA=0.1 ECL=0.1 0.1"],
    ["with repeats", OMEGA, "$OMEGA (0.1)x2 (0.1 FIX) X 1"],
    ["with SAME(n)", OMEGA, "$OMEGA BLOCK(1) 0.1\n$OMEGA BLOCK(1) SAME(2)"],
    ["with VALUES", OMEGA, "$OMEGA BLOCK(3) FIX VALUES(0.1, 0)"],
    ["with a standard deviation", "$SIGMA 0.04", "$SIGMA (SD 0.2)"],
    ["with lists in REPLACE", /\$PK\nKA = THETA\(1\)/, "$ABBR REPLACE THETA(V,CL,KA)=THETA(3:1)\n$PK\nKA = THETA(KA)"],
    [
      "with a data item that picks a theta",
      /\$PK\nKA = THETA\(1\)/,
      "$ABBR REPLACE THETA(ID)=THETA(1,1,1,1,1,1)\n$PK\nKA = THETA(ID)",
    ],
    ["with continued lines", "TVV * EXP", "TVV * & ; typical\n EXP"],
    [
      "with options that lack their equals sign",
      "METHOD=1 INTERACTION",
      "COND INTER MAXEVAL 9999 MSFO run.msf NOABORT FORMAT=,1PE13.6",
    ],
    [
      "after a sampling step",
      "$ESTIMATION METHOD=1 INTERACTION",
      "$EST METHOD=SAEM NBURN=100 GRD=TS(1,2)\n$EST METHOD=1",
    ],
    ["with $ETAS", "$COVARIANCE", "$ETAS FILE=run.phi"],
    ["with conditions between blanks", "IGNORE=@", "IGNORE=@ IGNORE=(ID.EQ.99 TIME > 900\n ID 98)"],
    [
      "with code for a simulation",
      /\$PK([\s\S]*)Y = F/,
      `$ABBR DECLARE DOWHILE I\n$PK\nIF (ICALL.EQ.4) THEN\n DO WHILE (ETA(1) > 2)\n CALL SIMETA(ETA)\n END DO\n IF (WT > 1) THEN\n CALL RANDOM(2, R)\n ELSE\n" FOO\n ENDIF\n SHIFT = R\n ETA(2) = 1\nENDIF$1IF (ICALL == 3) WRITE (50,*) 'done'\nY = SHIFT + F`,
    ],
    [
      "with the fit's code under ELSE",
      "S2 = V",
      "IF (ICALL == 4 .AND. WT > 1) THEN\nCALL RANDOM(2, R)\nS2 = R\nELSE\nS2 = V\nENDIF",
    ],
    ["as ADVAN5", KINETICS, "ADVAN5\n$MODEL COMP=(CENTRAL) COMP=(GUT DEFDOSE)$1K21 = KA\nK13 = CL / V\nS1 = V"],
    [
      "as ADVAN6 with compartments by name",
      KINETICS,
      "ADVAN6 TOL=6\n$MODEL COMP=(GUT) COMP=(BODY, DEFOBS)$1S2 = V\n$DES\nDADT(GUT) = -KA * A(GUT)\nDADT(BODY) = KA * A(GUT) - CL / V * A(BODY)",
    ],
  ])("%s, and so does its export", (_, from, to) => {
    const model = changed(from, to);
    expect(model.nonmem).not.toBe(oralStream);
    expectNear([ofvAt(model, data), reimportedOfv({ model, data })], [expected, expected], 1e-5);
  });

  it.each([
    ["STANDARD BLOCK(2) 0.8 -0.24 0.5", 0.25],
    ["BLOCK(2) SD CORRELATION 0.8 -0.6 0.5", 0.25],
    ["BLOCK(2) CORR 0.64 -0.6 0.25", 0.25],
    ["CHOLESKY BLOCK(2) 0.8 -0.3 0.7", 0.58],
  ])("with $OMEGA %s", (text, last) => {
    expectNear(imported(OMEGA, `$OMEGA ${text}\n$OMEGA 1`).model.initial.omega.slice(0, 2), [0.64, -0.24, last], 1e-12);
  });
});

describe("exponents as parameters", () => {
  const times = [0.1, 1, 5, 30];
  const rows = [{ ID: 1, TIME: 0, AMT: 1 }, ...times.map((TIME) => ({ ID: 1, TIME }))];
  const amounts = (routine, code) =>
    predict({
      model: {
        nonmem: `$PROB\n$INPUT ID TIME AMT\n$DATA x\n$SUB ${routine}\n$PK\nALPHA = 2\nBETA = 0.5\n${code}\n$ERROR Y = F`,
      },
      data: { rows },
    }).slice(1);
  /** The sum of exponentials of a unit bolus, by partial fractions. */
  const curve = (exponents, returns) =>
    times.map((t) =>
      exponents.reduce(
        (total, a) =>
          total +
          (Math.exp(-a * t) * returns.reduce((p, k) => p * (k - a), 1)) /
            exponents.reduce((p, b) => p * (b - a || 1), 1),
        0,
      ),
    );

  it("TRANS5", () =>
    expectNear(
      amounts("ADVAN3 TRANS5", "AOB = 3"),
      times.map((t) => 0.75 * Math.exp(-2 * t) + 0.25 * Math.exp(-t / 2)),
      1e-10,
    ));
  it("TRANS6", () => expectNear(amounts("ADVAN3 TRANS6", "K21 = 0.8"), curve([2, 0.5], [0.8]), 1e-10));
  it("TRANS6 with three compartments", () => {
    expectNear(
      amounts("ADVAN11 TRANS6", "GAMMA = 0.05\nK21 = 0.8\nK31 = 0.1"),
      curve([2, 0.5, 0.05], [0.8, 0.1]),
      1e-10,
    );
  });
});

describe("a control stream", () => {
  it("repeats thetas, and finds a value for one that has only bounds", () => {
    const { theta, initial } = imported(THETAS, "$THETA (0, 1, 5)x2 (1,,100) (2 FIX)x2\n$OMEGA").model;
    expect(initial.theta).toEqual([1, 1, Number.NaN, 2, 2]);
    expect(theta.map(({ upper, fixed }) => (fixed ? "fixed" : upper))).toEqual([5, 5, 100, "fixed", "fixed"]);
    expect(fit({ model: changed("(0, 30)", "(1,,500)"), data }).ofv).toBeCloseTo(
      fit({ model: { nonmem: oralStream }, data }).ofv,
      3,
    );
  });

  it.each(["METHOD=CHAIN", "METHOD=HYBRID"])("with %s names the option that refits it", (method) => {
    const model = changed("METHOD=1 INTERACTION", method);
    expect(refusal(() => fit({ model, data }))).toMatchObject({
      code: "unsupported",
      line: 19,
      message: expect.stringContaining('options.method to "focei"'),
    });
    expect(fit({ model, data, options: { method: "focei" } }).ofv).toBe(
      fit({ model: { nonmem: oralStream }, data }).ofv,
    );
  });

  it("names a theta by its comment, without a number or a unit", () => {
    const comments = {
      "1.ka": "KA",
      "2 CL [L/h]": "CL",
      "the  volume (L)": "THE VOLUME",
      "[L/day] Q": "Q",
      "[V2]": "V2",
      "TH6: WT on CL, fixed ; was 1": "WT ON CL",
      "CL/F": "CL/F",
      "(0, 2)": "THETA8",
      cl: "THETA9",
    };
    const lines = Object.keys(comments).map((comment) => `1 ; ${comment}`);
    const { theta } = imported(THETAS, `$THETA ${lines.join("\n")}\n$OMEGA`).model;
    expect(theta.map(({ name }) => name)).toEqual(Object.values(comments));
  });

  it("simulates by its own branch for ICALL=4, but without a floor", () => {
    const code =
      "Y = F + 100 * EPS(1)\nIF (ICALL == 4 .AND. WT > 0) Y = F + F * EPS(1)\nIF (ICALL == 4 .AND. Y < 2) Y = 1";
    expect(simulate({ model: changed("Y = F + F * EPS(1)", code), data }).dv).toEqual(
      simulate({ model: { nonmem: oralStream }, data }).dv,
    );
  });

  it("warns of what it passes over", () => {
    const { warnings } = imported("$COVARIANCE", "$EST MAXEVAL=0 LNTWOPI\n$ETAS 0 0 0\n$SIM (1)");
    expect(warnings.join()).toMatch(/\$SIMULATION in line 22.*\$ETAS in line 21.*LNTWOPI.*Only the last \$ESTIMATION/);
  });

  it.each([
    ["$COVARIANCE", "$AES\nE(1)=2", "$AES", 20],
    ["$COVARIANCE", "$MSFI run.msf", "$MSFI", 20],
    ["$COVARIANCE", "$COVARIANCE WIBBLE", "WIBBLE", 20],
    ["INTERACTION", "STIELTJES", "STIELTJES", 19],
    ["INTERACTION", "FNLETA=2", "FNLETA=2", 19],
    ["oral.csv", "oral.csv (7F10.0)", "Fortran format", 3],
    ["TRANS2", "TRANS2 OTHER=mine.f90", "OTHER", 4],
    ["S2 = V", "CALL RANDOM(2, R)", "CALL", 11],
    ["S2 = V", "IF (ICALL == 2) EXIT 0 2", "EXIT 0", 11],
    ["S2 = V", "IF (ICALL == 1) CALL PASS(MODE)", "CALL", 11],
    ["S2 = V", "IF (ICALL == 1) UNIT = 2\nS2 = V * UNIT", "UNIT", 11],
    ["S2 = V", "TSCALE = 2", "TSCALE", 11],
    ["S2 = V", '" S2 = V', "Verbatim", 11],
    ["$SIGMA 0.04", "", "without $SIGMA", 12],
  ])("with %s changed to %j refuses %s by name and line", (from, to, name, line) => {
    expect(refusal(() => fit({ model: changed(from, to), data }))).toMatchObject({
      code: "unsupported",
      line,
      message: expect.stringContaining(name),
    });
  });
});
