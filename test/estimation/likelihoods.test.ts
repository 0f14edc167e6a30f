import { determinant, inverse, Matrix } from "ml-matrix";
import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { logGamma, normalCdf } from "../../src/numerics/distributions.ts";
import { polygamma } from "../../src/numerics/special.ts";
import { inputsOf, samples } from "../prediction/streams.ts";
import { expectNear, fit, refusal } from "../support.ts";
import { expectGradient } from "./gradient.ts";

const METHODS = ["fo", "foce", "focei", "laplace", "laplace-no-interaction"];
const evaluate = (inputs, method = undefined) =>
  fit({ ...inputs, options: { estimate: false, covariance: "none", method } }).ofv;
const subjects = (count, recordsOf) =>
  Array.from({ length: count }, (_, k) => recordsOf(k).map((row) => ({ ID: k + 1, ...row }))).flat();

function expectGradientOf({ model: input, data }, method) {
  const { model, dataset } = readAnalysis(ModelInput.parse(input), data);
  expectGradient({ ...model, method }, dataset);
}

/** The mode of a function of one η by golden sections, and its curvature there. */
function modeOf(deviance) {
  let [low, high] = [-4, 4];
  while (high - low > 1e-9) {
    const [a, b] = [0.618 * low + 0.382 * high, 0.382 * low + 0.618 * high];
    if (deviance(a) < deviance(b)) high = b;
    else low = a;
  }
  return { mode: low, curvature: (deviance(low + 1e-4) - 2 * deviance(low) + deviance(low - 1e-4)) / 2e-8 };
}

/** Laplace's approximation for one η of variance 0.3, from −2 ln of a record's likelihood. */
function laplace(rows, deviance) {
  let total = 0;
  for (const id of new Set(rows.map(({ ID }) => ID))) {
    const joint = (eta) =>
      rows.filter(({ ID, AMT }) => ID === id && !AMT).reduce((sum, row) => sum + deviance(row, eta), eta ** 2 / 0.3);
    const { mode, curvature } = modeOf(joint);
    total += joint(mode) + Math.log(0.3 * curvature);
  }
  return total;
}

describe.each([
  [
    "binary data",
    "$PRED\nP = 1 / (1 + EXP(-THETA(1) - THETA(2) * TIME - ETA(1)))\nY = DV * P + (1 - DV) * (1 - P)\n$THETA -1 0.5\n$EST METHOD=1 LAPLACE LIKE",
    (k) => [0, 1, 2, 4].map((TIME) => ({ TIME, DV: +((k + TIME) % 3 > 0) })),
    ({ TIME, DV }, eta) => 2 * Math.log1p(Math.exp((DV ? -1 : 1) * (-1 + 0.5 * TIME + eta))),
  ],
  [
    "overdispersed counts",
    `$PRED\nM = THETA(1) * EXP(ETA(1))\nR = THETA(2) * EXP(ETA(1) / 2)
Y = -2 * (GAMLN(DV + R) - GAMLN(R) - GAMLN(DV + 1) + R * LOG(R / (R + M)) + DV * LOG(M / (R + M)))\n$THETA (0,3) (0,2)\n$EST METHOD=1 LAPLACE -2LL`,
    (k) => [0, 1, 2].map((TIME) => ({ TIME, DV: (k * 3 + TIME * 2) % 8 })),
    ({ DV }, eta) => {
      const [m, r] = [3 * Math.exp(eta), 2 * Math.exp(eta / 2)];
      return (
        -2 *
        (logGamma(DV + r) - logGamma(r) - logGamma(DV + 1) + r * Math.log(r / (r + m)) + DV * Math.log(m / (r + m)))
      );
    },
  ],
  [
    "repeated events, whose cumulative hazard is integrated and carried",
    `$SUBROUTINES ADVAN6\n$MODEL NCOMP=1\n$PK\nB = THETA(1) * EXP(ETA(1))\n$DES\nH = B * EXP(THETA(2) * T)\nDADT(1) = H
$ERROR\nIF (NEWIND /= 2) OLD = 0\nY = EXP(OLD - A(1))\nOLD = A(1)\nIF (DV == 1) Y = Y * H\n$THETA (0,0.2) 0.05\n$EST METHOD=1 LAPLACE LIKE`,
    (k) => [{ TIME: 0 }, ...[2, 5, 9].slice(k).map((TIME) => ({ TIME, DV: 1 })), { TIME: 12 }],
    ({ TIME, DV }, eta) =>
      DV ? -2 * (Math.log(0.2) + eta + 0.05 * TIME) : 8 * Math.exp(eta) * Math.expm1(0.05 * TIME),
  ],
  [
    "data below the limit of quantification",
    `$SUBROUTINES ADVAN1\n$PK\nK = THETA(1) * EXP(ETA(1))\n$ERROR\nW = THETA(2) * (F + 5)
IF (DV < 10) THEN\nF_FLAG = 1\nY = PHI((10 - F) / W)\nELSE\nF_FLAG = 0\nY = F + W * EPS(1)\nENDIF\n$THETA (0,0.2) (0,0.2)\n$SIGMA 1 FIX\n$EST METHOD=1 LAPLACE INTER`,
    (k) => [{ TIME: 0, AMT: 100 }, ...[1, 6, 12].map((TIME) => ({ TIME, DV: 90 * Math.exp(-0.1 * (k + 1) * TIME) }))],
    ({ TIME, DV }, eta) => {
      const f = 100 * Math.exp(-0.2 * Math.exp(eta) * TIME);
      const w = 0.2 * (f + 5);
      return DV < 10 ? -2 * Math.log(normalCdf((10 - f) / w)) : 2 * Math.log(w) + ((DV - f) / w) ** 2;
    },
  ],
])("the likelihood of %s", (_, records, recordsOf, deviance) => {
  const rows = subjects(4, recordsOf);
  const inputs = inputsOf(`${records}\n$OMEGA 0.3`, rows);

  it("is Laplace's approximation", () => expectNear(evaluate(inputs), laplace(rows, deviance), 1e-5));
  it.each(["laplace", "laplace-no-interaction"])("has its gradient under %s", (method) =>
    expectGradientOf(inputs, method),
  );
  it("is refused by FOCE, which would misread it", () => {
    expect(refusal(() => evaluate(inputs, "focei")).message).toMatch(/Laplace/i);
  });
});

describe("a likelihood", () => {
  it("without η is maximised as it stands", () => {
    const rows = subjects(8, (k) => [{ TIME: 0, DV: +(k < 2) }]);
    const result = fit(
      inputsOf(
        "$PRED\nY = THETA(1)**DV * (1 - THETA(1))**(1 - DV) + ETA(1)\n$THETA (0,0.5,1)\n$OMEGA 0 FIX\n$EST METHOD=0 LIKE\n$COV MATRIX=R",
        rows,
      ),
    );
    expectNear([result.theta[0].estimate, result.theta[0].se], [0.25, Math.sqrt((0.25 * 0.75) / 8)], 2e-3);
  });

  it("stays finite where it would underflow", () => {
    const inputs = inputsOf(
      "$PRED\nY = PHI(THETA(1)) + ETA(1)\n$THETA -50\n$OMEGA 0 FIX\n$EST METHOD=1 LAPLACE LIKE",
      samples(0),
    );
    expectNear(evaluate(inputs), 2500 + Math.log(2 * Math.PI * 2500), 1e-6);
  });

  it("names the row of a value that no branch gives a likelihood", () => {
    const code = "$PRED\nP = THETA(1) * EXP(ETA(1))\nIF (DV.EQ.1) Y = P\nIF (DV.EQ.0) Y = 1 - P";
    const inputs = inputsOf(
      `${code}\n$THETA 0.3\n$OMEGA 0.1\n$EST METHOD=1 LAPLACE LIKE`,
      [1, 0, 2].map((DV, TIME) => ({ TIME, DV })),
    );
    expect(refusal(() => evaluate(inputs))).toMatchObject({ row: 3, message: expect.stringMatching(/DV 2 is 0/) });
  });

  it("has the derivatives of ln Γ", () => {
    expectNear(
      [0, 1, 2].map((n) => polygamma(n, 1)),
      [-0.5772156649015329, Math.PI ** 2 / 6, -2.4041138063191885],
      1e-13,
    );
  });
});

describe("observations with one value of L2", () => {
  const code = `$PRED\nF = THETA(1) * EXP(ETA(1) * TIME + ETA(2))
IF (TIME == 1) Y = F + F * EPS(1)\nIF (TIME == 2) Y = F + SQRT(F) * EPS(2)\nIF (TIME == 3) Y = F + THETA(2) * EPS(3) + F * EPS(1)
$THETA (0,2) (0,1.5)\n$SIGMA BLOCK(3) 0.04 0.02 0.09 -0.01 0.03 0.06`;
  const rows = subjects(3, (k) =>
    [1, 2, 3, 1, 3, 2].map((TIME, j) => ({
      TIME,
      L2: j < 3 ? 1 : j < 5 ? 2 : 3,
      DV: 2 + 0.3 * k + 0.4 * Math.sin(7 * j + k),
    })),
  );

  it.each(METHODS)("have their gradient under %s", (method) =>
    expectGradientOf(inputsOf(`${code}\n$OMEGA BLOCK(2) 0.02 0.01 0.1`, rows), method),
  );

  it("are jointly normal", () => {
    const sigma = new Matrix([
      [0.04, 0.02, -0.01],
      [0.02, 0.09, 0.03],
      [-0.01, 0.03, 0.06],
    ]);
    const own = rows.slice(0, 6);
    const f = (eta) => Matrix.columnVector(own.map(({ TIME }) => 2 * Math.exp(eta * TIME)));
    const r = (eta) => {
      const h = new Matrix(
        f(eta)
          .to1DArray()
          .map(
            (value, j) =>
              [
                [value, 0, 0],
                [0, Math.sqrt(value), 0],
                [value, 0, 1.5],
              ][own[j].TIME - 1],
          ),
      );
      return h
        .mmul(sigma)
        .mmul(h.transpose())
        .mul(own.map((a) => own.map((b) => +(a.L2 === b.L2))));
    };
    const form = (x, a) => x.transpose().mmul(inverse(a)).mmul(x).get(0, 0);
    const joint = (eta) =>
      Math.log(determinant(r(eta))) +
      form(Matrix.columnVector(own.map(({ DV }) => DV)).sub(f(eta)), r(eta)) +
      eta ** 2 / 0.3;
    const { mode, curvature } = modeOf(joint);
    const slope = (g) =>
      g(mode + 1e-5)
        .sub(g(mode - 1e-5))
        .div(2e-5);
    const relative = inverse(r(mode)).mmul(slope(r));
    const information = 1 / 0.3 + form(slope(f), r(mode)) + relative.mmul(relative).trace() / 2;
    const inputs = inputsOf(`${code}\n$OMEGA 0.3 0 FIX`, own);
    expectNear(
      ["focei", "laplace"].map((method) => evaluate(inputs, method)),
      [information, curvature].map((h) => joint(mode) + Math.log(0.3 * h)),
      1e-5,
    );
  });
});

describe.each(["foce", "focei", "laplace"])("the gradient under %s", (method) => {
  const stream = (count, pk, des, y) => `$SUBROUTINES ADVAN13\n$MODEL NCOMP=${count}\n$PK
K = THETA(1) * EXP(ETA(1))\nX = THETA(2) * EXP(ETA(2))\nZ = THETA(3)\n${pk}\n$DES\n${des}\n$ERROR\nY = ${y} * (1 + EPS(1)) + EPS(2)
$THETA (0,0.2) (0,1.3) (0,0.7)\n$OMEGA 0.04 0.02\n$SIGMA 0.04 4`;
  const saturable = "DADT(1) = -A(1)\nDADT(2) = A(1) - 100 * K * A(2) / (100 * Z + A(2))";
  const chain = "DADT(1) = -X * A(1)\nDADT(2) = X * (A(1) - A(2))\nDADT(3) = X * A(2) - K * A(3)";

  it.each([
    [
      "a lag and a duration that move the events",
      stream(2, "ALAG1 = X\nD1 = Z * X", saturable, "A(2)"),
      { RATE: -2, ADDL: 1, II: 6 },
    ],
    ["a nonlinear steady state", stream(2, "ALAG1 = X\nF1 = Z", saturable, "A(2)"), { SS: 1, II: 8, RATE: 50 }],
    ["a long series of doses", stream(3, "ALAG1 = Z", chain, "A(3)"), { TIME: -300, ADDL: 50, II: 6 }],
    ["a steady infusion", stream(3, "R1 = 10 * Z", chain, "A(3)"), { AMT: 0, SS: 1, RATE: -1 }],
    [
      "equations that change at an estimated time",
      stream(1, "", "W = K\nIF (T > X + 3 * Z) W = K / 3\nDADT(1) = -W * A(1)", "A(1)"),
      {},
    ],
    [
      "stiff binding and a baseline",
      stream(
        3,
        "A_0(2) = 30 * X",
        "B = 50 * (A(1) * A(2) - Z * A(3))\nDADT(1) = -K * A(1) - B\nDADT(2) = 3 * X - A(2) / 10 - B\nDADT(3) = B - A(3) / 20",
        "(A(1) + A(3))",
      ),
      {},
    ],
    [
      "a rate that depends on the last amount",
      stream(1, "K = K * (Z + X * A(1) / 200)", "DADT(1) = -K * A(1)", "A(1)"),
      {},
    ],
  ])("holds with %s", (_, records, dose) => {
    const rows = subjects(2, (k) => [
      { TIME: 0, AMT: 100, ...dose },
      ...[2.9, 5, 10].map((TIME) => ({ TIME, DV: 70 - 4 * TIME + 6 * k })),
    ]);
    expectGradientOf(inputsOf(records, rows), method);
  });
});
