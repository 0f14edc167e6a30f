// PREDPP's rules where they are not the obvious ones, each against a formula worked out by hand.
import { describe, expect, it } from "vitest";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { expectGradient } from "../estimation/gradient.ts";
import { exported } from "../model/support.ts";
import { expectNear, predict, refusal } from "../support.ts";
import { inputsOf, samples } from "./streams.ts";

const { exp } = Math;
const PARAMETERS = "$THETA (0, 0.1)\n$OMEGA 0.1\n$SIGMA 1\n$ESTIMATION METHOD=1 INTERACTION";
const closed = (pk = "", error = "Y = A(1) + EPS(1)") =>
  `$SUBROUTINES ADVAN1\n$PK\nK = THETA(1) * EXP(ETA(1))\n${pk}\n$ERROR\n${error}\n${PARAMETERS}`;
const ode = (pk = "", des = "DADT(1) = -K * A(1)", error = "Y = A(1) + EPS(1)") =>
  closed(`${pk}\n$DES\n${des}`, error).replace("ADVAN1", "ADVAN13\n$MODEL NCOMP=1");
const SOLVERS = [
  ["in closed form", closed],
  ["as an ODE", ode],
];

/** The last predictions of the stream and of its export, and the exact gradient against differences. */
function expectModel(records, rows, expected) {
  const inputs = inputsOf(records, rows);
  const { nonmem, data: text } = exported(inputs);
  for (const own of [inputs, { model: { nonmem }, data: { text } }])
    expectNear(predict(own).slice(-expected.length), expected, { relative: 1e-6, absolute: 1e-9 });
  const observed = rows.map((row, k) => ({ ...row, DV: 1.03 * (expected.at(k - rows.length) ?? 0) }));
  const { model, data } = inputsOf(records, observed);
  const analysis = readAnalysis(model, data);
  expectGradient(analysis.model, analysis.dataset);
}

describe.each(SOLVERS)("%s", (_, stream) => {
  it("SS 3 is a steady state", () =>
    expectModel(stream(), [{ TIME: 0, AMT: 10, SS: 3, II: 12 }, { TIME: 4 }], [(10 * exp(-0.4)) / (1 - exp(-1.2))]));

  it("a steady state with a lag beyond II starts with a peak, and its own dose follows after the lag", () => {
    const peak = 10 / (1 - exp(-1.2));
    const rows = [{ TIME: 0, AMT: 10, SS: 1, II: 12 }, ...samples(2, 16)];
    expectModel(stream("ALAG1 = 15"), rows, [peak * exp(-0.2), peak * exp(-1.6) + 10 * exp(-0.1)]);
  });

  it("a running infusion takes each interval's modelled rate, until its amount is used up", () => {
    const after = (amount, rate, time) => amount * exp(-0.1 * time) + (rate / 0.1) * (1 - exp(-0.1 * time));
    const first = after(0, 4, 1);
    const rows = [{ TIME: 0, AMT: 10, RATE: -1 }, { TIME: 1 }, { TIME: 3, WT: 4 }, { TIME: 9, WT: 2 }];
    const expected = [first, after(first, 1, 2), after(after(first, 1, 2), 2, 2) * exp(-0.4)];
    expectModel(stream("R1 = 4 * EXP(ETA(1) / 4) / WT"), rows, expected);
  });

  it("an additional dose comes before a record at its very time", () =>
    expectModel(stream(), [{ TIME: 0, AMT: 10, ADDL: 2, II: 12 }, { TIME: 12 }], [10 + 10 * exp(-1.2)]));

  it("a value is carried although it never changes", () => {
    const pk = "IF (NEWIND < 2) LAST = 0\nK = K * (1 + LAST)\nLAST = WT";
    expectModel(
      stream(pk),
      [
        { TIME: 0, AMT: 10 },
        { TIME: 2, WT: 1 },
      ],
      [10 * exp(-0.4)],
    );
    const kept = stream("IF (TIME == 0) SCALE = 2\nK = K * SCALE");
    expectModel(kept, [{ TIME: 0, AMT: 10 }, { TIME: 2 }], [10 * exp(-0.4)]);
  });

  it("MPAST changes a parameter at a model time between two records", () => {
    const pk = "MTIME(1) = 30 * THETA(1) * EXP(ETA(1) / 5)\nK = K * (1 + 2 * MPAST(1))";
    expectModel(stream(pk), [{ TIME: 0, AMT: 10 }, ...samples(2, 5)], [10 * exp(-0.2), 10 * exp(-0.3 - 0.6)]);
  });

  it("DOSTIM runs $PK at each additional dose", () => {
    const rows = [{ TIME: 0, AMT: 10, ADDL: 2, II: 10 }, { TIME: 25 }];
    const amount = 10 * exp(-2.5) + 20 * exp(-1.5) + 30 * exp(-0.5);
    expectModel(stream("F1 = 1 + DOSTIM / 10"), rows, [amount]);
  });
});

it("a JSON model's record at an additional dose is a trough, also in its export", () => {
  const parameters = { CL: { initial: 1, iiv: { variance: 0.1 } }, V: { initial: 10 } };
  const model = { compartments: 1, parameters, error: { additive: { sd: 1 } } };
  const rows = [{ TIME: 0, AMT: 10, ADDL: 2, II: 12 }, ...samples(12, 12, 24, 36)].map((it) => ({
    ID: 1,
    DV: 1,
    ...it,
  }));
  const { nonmem, data: text } = exported({ model, data: { rows } });
  const troughs = [exp(-1.2), exp(-1.2), exp(-1.2) + exp(-2.4), exp(-1.2) + exp(-2.4) + exp(-3.6)];
  expectNear(predict({ model, data: { rows } }).slice(1), troughs, 1e-9);
  expectNear(predict({ model: { nonmem }, data: { text } }).slice(1), troughs, 1e-6);
});

describe("in differential equations", () => {
  const bolus = [{ TIME: 0, AMT: 10 }, ...samples(1, 5)];

  it("T runs from 0 to II in a steady state's cycle", () => {
    const loss = (from, to) => exp(-0.1 * (to - from + 0.005 * (to * to - from * from)));
    const rows = [{ TIME: 240, AMT: 10, SS: 1, II: 12 }, { TIME: 243 }];
    expectModel(ode("", "DADT(1) = -K * A(1) * (1 + 0.01 * T)"), rows, [(10 * loss(240, 243)) / (1 - loss(0, 12))]);
  });

  it.each([
    ["that is assigned to itself", "", "IF (T <= 2) THEN\nX = A(1)\nELSE\nX = X\nENDIF"],
    ["that $PK starts", "IF (NEWIND < 2) X = 1", "IF (T <= 2) X = A(1)"],
  ])("a variable %s keeps its value from a fixed time on", (_, pk, des) => {
    const records = ode(pk, `${des}\nDADT(1) = -K * A(1)`, "Y = X + EPS(1)");
    expectModel(records, bolus, [10 * exp(-0.1), 10 * exp(-0.2)]);
  });

  it("a value that would depend on the solver's steps is refused", () => {
    const records = ode(
      "IF (NEWIND < 2) TOP = 0",
      "IF (A(1) > TOP) TOP = A(1)\nDADT(1) = -K * A(1)",
      "Y = TOP + EPS(1)",
    );
    expect(refusal(() => predict(inputsOf(records, bolus))).message).toMatch(/TOP would depend on the solver's steps/);
  });

  it.each([0.3, 2.5])("an input may rise from 0 with the power %f of the time after a dose", (power) => {
    const des = `INPUT = 0\nIF (T > 1000) INPUT = EXP(10 * K * ${power} * LOG(T - 1000))\nDADT(1) = INPUT`;
    const rows = bolus.map((row) => ({ ...row, TIME: row.TIME + 1000 }));
    const amounts = [1, 5].map((time) => time ** (power + 1) / (power + 1));
    expectModel(ode("F1 = 0", des), rows, amounts);
  });

  it("a logarithmic transit input has derivatives at the dose's time", () => {
    const des = `KTR = 20 * K\nINPUT = 0
IF (T > 0) INPUT = EXP(LOG(10 * KTR) + 2 * LOG(KTR * T) - KTR * T - GAMLN(3))\nDADT(1) = INPUT`;
    const absorbed = (x) => 10 * (1 - exp(-x) * (1 + x + (x * x) / 2));
    expectModel(ode("F1 = 0", des), bolus, [absorbed(2), absorbed(10)]);
  });
});

it("PCMT says what F is on a record that is no observation", () => {
  const records = closed("KA = 1", "Y = F + EPS(1)").replace("ADVAN1", "ADVAN2");
  const rows = [
    { TIME: 0, AMT: 10 },
    { TIME: 1, EVID: 2, PCMT: 1 },
    { TIME: 1, PCMT: 1 },
  ];
  expectModel(records, rows, [10 * exp(-1), (10 / 0.9) * (exp(-0.1) - exp(-1))]);
});

it.each([
  ["MTIME(1) = TIME + 1\nK = K * (1 + MPAST(1))", "MTIME that changes"],
  ["MTIME(1) = 1\nF1 = 1 + MPAST(1)", "F1 depends on MPAST"],
  ["ALAG1 = 1\nF1 = 1 + DOSTIM", "DOSTIM"],
  ["COM(1) = K\nK = COM(1)", "COM"],
  ["K = K * TSTATE", "TSTATE"],
])("%j is refused by name", (pk, name) => {
  const inputs = inputsOf(closed(pk), [{ TIME: 0, AMT: 10 }, { TIME: 2 }]);
  expect(refusal(() => predict(inputs))).toMatchObject({ code: "unsupported", message: expect.stringContaining(name) });
});
