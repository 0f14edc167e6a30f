// What NM-TRAN takes besides plain models, each against an objective worked out by hand.
import { describe, expect, it } from "vitest";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { normalCdf } from "../../src/numerics/distributions.ts";
import { estimateTable } from "../../src/reports/estimates.ts";
import { expectGradient } from "../estimation/gradient.ts";
import { changed, exported, oralData, reimportedOfv, validated } from "../model/support.ts";
import { bolusModel, bolusRows, expectNear, fit, ofvAt, refusal } from "../support.ts";

const { log } = Math;
const data = { text: "ID,DV,WT\n1,11,5\n1,9,5\n1,12,7\n" };
const stream = (code, rest = "$THETA 10\n$OMEGA 0 FIX\n$SIGMA 1\n$EST METHOD=1", head = "") => ({
  nonmem: `$PROBLEM\n$INPUT ID DV WT\n$DATA d.csv IGNORE=@\n${head}\n$PRED\n${code}\n${rest}`,
});
const PLAIN = "Y = THETA(1) + ETA(1) + EPS(1)";
const squares = (...predictions) => [11, 9, 12].reduce((sum, y, k) => sum + (y - predictions[k]) ** 2, 0);

function expectOfv(model, expected, own = data) {
  expectNear([ofvAt(model, own), reimportedOfv({ model, data: own })], [expected, expected], 1e-7);
}

describe("code, and its export,", () => {
  it.each([
    [
      "steers the solver",
      '"FIRST\n" COMMON /PRCOMG/ IDUM1,IDUM2,\n" & IMAX\n" INTEGER IDUM1,IDUM2,IMAX\n" IMAX=7000\nX = 0',
      [0, 0, 0],
    ],
    ["writes", 'X = 0\n" WRITE (50,*) X\nIF (WT > 5) WRITE (51,*) X', [0, 0, 0]],
    ["includes NONMEM's reserved variables", "include nonmem_reserved_general\nMUFIRSTREC = 1\nX = 0", [0, 0, 0]],
    ["has an unset name in a line that nothing uses", "K = CL / 2\nIF (Z < 0) Z = 0\nX = 0", [0, 0, 0]],
    ["has an EXIT that is not taken", "IF (THETA(1) > 20) EXIT 1 100\nX = 0", [0, 0, 0]],
    ["makes a variable with an η of variance 0 be 0 where its IF fails", "IF (DV > 10) X = 1 + ETA(1)", [1, 0, 1]],
    ["counts records", "X = NDREC + NIREC * LIREC", [4, 5, 6]],
    ["loops", "X = 0\nI = 1\nDO WHILE (I <= 3)\nX = X + I * WT / 10\nI = I + 1\nENDDO", [3, 3, 4.2]],
    ["leaves a loop early", "X = 0\nI = 1\nDO WHILE (I <= 9 .AND. I < WT)\nX = X + 1\nI = I + 1\nEND DO", [4, 4, 6]],
    ["keeps a value in COM", "IF (NEWIND < 2) COM(1) = 0\nCOM(1) = COM(1) + WT\nX = COM(1) / 10", [0.5, 1, 1.7]],
    ["has protected functions", "X = PSQRT(WT - 6) + PLOG(PEXP(100 * WT)) / 100 + PNG(6 - WT)", [2, 2, 2]],
  ])("%s", (_, code, shifts) =>
    expectOfv(stream(`${code}\n${PLAIN} + X`), squares(...shifts.map((shift) => 10 + shift))),
  );

  it("fills an array that is declared", () => {
    const code = `I = 1\nDO WHILE (I <= 2)\nB(I) = I * WT\nI = I + 1\nENDDO\n${PLAIN} + B(2) - B(1)`;
    expectOfv(stream(code, undefined, "$ABBR DECLARE B(2), DOWHILE I"), squares(15, 15, 17));
  });

  it("is protected as a whole", () =>
    expectOfv(stream(`${PLAIN} + SQRT(WT - 6)`, undefined, "$ABBR PROTECT"), squares(10, 10, 11)));

  it("reads the THETA of a prior in the old style", () => {
    const rest = "$THETA 10\n$THETA 12 FIX\n$OMEGA 0 FIX\n$OMEGA 4 FIX\n$SIGMA 1\n$EST METHOD=1";
    const model = stream(`${PLAIN} + THETA(2) - 11`, rest, "$PRIOR NWPRI NTHETA=1 NETA=1 NTHP=1 NETP=0");
    expectOfv(model, squares(11, 11, 11) + 1);
  });
});

it.each([
  ['" X = 1', "Verbatim"],
  ['" INTEGER X\nX = 1.5', "verbatim declaration of X"],
  ['" IF (WT > 5) THEN\nX = 1\n" ENDIF', "Verbatim"],
  ["INCLUDE mine.f90", "INCLUDE"],
  ["X = 1\nDO WHILE (X < WT)\nX = X + 1\nENDDO", "DO WHILE needs a bound"],
  ["X = 1\nDO WHILE (X > 0)\nZ = 1\nENDDO", "never ends"],
  ["X = UNSET", "UNSET"],
])("%j is refused by name and line", (code, name) => {
  const { message, line } = refusal(() => ofvAt(stream(`${code}\n${PLAIN} + X`), data));
  expect([message, line > 5]).toEqual([expect.stringContaining(name), true]);
});

it("an EXIT keeps a fit from the values that take it", () => {
  const guarded = (limit) => stream(`IF (THETA(1) > ${limit}) EXIT 1 100\n${PLAIN}`);
  expect(fit({ model: guarded(10.8), data }).estimates.theta[0]).toBeCloseTo(32 / 3, 3);
  expect(fit({ model: guarded(10.3), data })).toMatchObject({ status: "failed" });
  expect(refusal(() => ofvAt(guarded(9), data)).message).toMatch(/EXIT/);
  expect(refusal(() => fit({ model: stream(`EXIT 1 1\n${PLAIN}`), data })).message).toMatch(/EXIT/);
  expect(exported({ model: guarded(10.8), data }).nonmem).toMatch(/IF \(THETA\(1\).GT.10.8\) EXIT 1/);
});

it("a record whose likelihood is 0 is named", () => {
  const code = "Y = 0\nIF (DV > 10) Y = THETA(1) * EXP(ETA(1))";
  const model = stream(code, "$THETA 0.5\n$OMEGA 0.01\n$EST METHOD=1 LAPLACE LIKE");
  expect(validated({ model, data }).problems[0]).toMatchObject({ row: 3 });
});

describe("data", () => {
  it("follow a second $DATA as well", () =>
    expectOfv(stream(PLAIN, undefined, "$DATA IGNORE=(WT.EQ.7)"), squares(10, 10, 12)));

  it.each(["1 11,5\n1,9 5\n 1 , 12\t7 \n", "ID,DV,WT\n1,11 5\n1 9 5\n1,12,7", "ID DV WT\n1 11,5\n1 9 5\n1,12,7"])(
    "may mix blanks and commas: %j",
    (text) => expectOfv(stream(`${PLAIN} + WT`), squares(15, 15, 17), { text }),
  );
});

describe("YLO and YUP", () => {
  const laplace = (omega) => `$THETA 10\n$OMEGA ${omega}\n$SIGMA 4\n$EST METHOD=1 LAPLACE INTER`;

  it.each([
    ["YLO = 8", [1, 1, 1].map(normalCdf)],
    ["YUP = 13", [1.5, 1.5, 1.5].map(normalCdf)],
    ["YLO = 8\nIF (WT > 5) YUP = 13", [normalCdf(1), normalCdf(1), normalCdf(1.5) - normalCdf(-1)]],
  ])("condition the likelihood on %j", (code, shares) => {
    const expected = 3 * log(4) + squares(10, 10, 10) / 4 + 2 * log(shares[0] * shares[1] * shares[2]);
    expectOfv(stream(`${code}\n${PLAIN}`, laplace("0 FIX")), expected);
    const { model, dataset } = readAnalysis(stream(`${code}\n${PLAIN}`, laplace(1)), data);
    expectGradient(model, dataset);
  });

  it("are plain variables in a JSON model, and in its export", () => {
    const [model, own] = [{ ...bolusModel, prediction: "YLO = 0.1\nIPRED = F + YLO" }, { rows: bolusRows(3) }];
    const expected = ofvAt({ ...bolusModel, prediction: "IPRED = F + 0.1" }, own);
    expectOfv(model, expected, own);
  });
});

describe("FO with INTERACTION", () => {
  it("adds the variance of the products of η and ε", () => {
    const rest = "$THETA 10\n$OMEGA 0.1\n$SIGMA 0.04 0.5\n$EST METHOD=0 INTER";
    const model = stream("Y = THETA(1) * EXP(ETA(1)) * (1 + EPS(1)) + EPS(2)", rest);
    // The covariance is aI + b11′, with the eigenvalues a, a and a + 3b.
    const [a, b] = [100 * 0.04 * (1 + 0.1) + 0.5, 100 * 0.1];
    expectOfv(model, 2 * log(a) + log(a + 3 * b) + (squares(10, 10, 10) - (b * 2 ** 2) / (a + 3 * b)) / a);
  });

  it("has an exact gradient, and finds the η afterwards", () => {
    const own = changed(/\$OMEGA 0.1 0.1 0.1([\s\S]*)METHOD=1/, "$OMEGA BLOCK(3) 0.1 0.02 0.1 0.01 0.03 0.1$1METHOD=0");
    const { model, dataset } = readAnalysis(own, oralData);
    expectGradient(model, dataset);
    const [fo, conditional] = [undefined, "focei"].map((method) =>
      fit({ model: own, data: oralData, options: { method, estimate: false, covariance: "none" } }),
    );
    expect(fo.method).toBe("foi");
    expectNear(fo.etas.columns, conditional.etas.columns, { absolute: 1e-4 });
  });
});

it("a single subject is fitted by extended least squares, with $OMEGA for its residuals", () => {
  const model = stream("Y = THETA(1) + ETA(1)", "$THETA 10\n$OMEGA 1\n$EST\n$COV");
  const own = { text: "1,11,5\n2,9,5\n3,12,7\n" };
  const { theta, sigma, ofv, subjects } = fit({ model, data: own });
  const variance = squares(32 / 3, 32 / 3, 32 / 3) / 3;
  expectNear(
    [theta[0].estimate, theta[0].se, sigma[0].estimate, ofv, subjects],
    [32 / 3, Math.sqrt(variance / 3), variance, 3 * log(variance) + 3, 1],
    1e-3,
  );
  expectOfv(model, squares(10, 10, 10), own);
  expect(refusal(() => ofvAt({ nonmem: model.nonmem.replace("ID", "L1") }, own)).message).toMatch(/L1/);
});

it("$NONPARAMETRIC is passed over with a warning", () => {
  const { ofv, warnings } = fit({
    model: stream(PLAIN, "$THETA 10\n$OMEGA 0 FIX\n$SIGMA 1\n$EST MAX=0\n$NONP ETAS"),
    data,
  });
  expect([ofv, warnings.join()]).toEqual([6, expect.stringContaining("$NONPARAMETRIC in line 11 is not run")]);
});

it.each([
  ["CL = THETA(1) * EXP(ETA(1) + ETA(2) * (WT == 5) + ETA(3) * (WT == 7))", ["CL", "CL_OCC1", "CL_OCC2"]],
  ["IOV = ETA(2)\nIF (WT == 7) IOV = ETA(3)\nCL = THETA(1) * EXP(ETA(1) + IOV)", ["CL", "CL_OCC1", "CL_OCC2"]],
  ["V = THETA(1) * EXP(ETA(2))\nQ = THETA(1) * EXP(ETA(3))\nCL = V + Q + ETA(1)", ["CL", "V", "Q"]],
])("the η of %j are named, and their shared variance is reported once", (code, names) => {
  const rest = "$THETA 10\n$OMEGA 0.1\n$OMEGA BLOCK(1) 0.2\n$OMEGA BLOCK(1) SAME\n$SIGMA 1\n$EST METHOD=1 MAX=0";
  const result = fit({ model: stream(`${code}\nY = CL + EPS(1)`, rest), data });
  expect(result.omega.map(({ name, sameAs }) => [name, sameAs])).toEqual(
    names.map((name, k) => [name, k === 2 ? names[1] : undefined]),
  );
  const shared = names[1] === "V" ? "ω² V, Q" : "ω² CL_OCC (2 occasions)";
  expect(estimateTable(result, {}).rows.map(([label]) => label)).toEqual(["THETA1", "ω² CL", shared, "σ² EPS1"]);
});
