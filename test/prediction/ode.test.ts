import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { Evaluator } from "../../src/prediction/evaluator.ts";
import { expectNear, refusal } from "../support.ts";
import { inputsOf, predictions, samples } from "./streams.ts";

const PK = `$PK
K12 = 0.9\nK20 = 0.2 * WT\nK23 = 0.3\nK32 = 0.1\nK24 = 0.05\nK42 = 0.02
KA = K12\nK = K20\nF1 = 0.8 / WT\nD1 = 3\nD2 = 5 * WT\nR1 = 30\nR2 = 12`;
const ERROR = "$ERROR\nY = A(2) + A(3) / 10 + EPS(1)";
const closed = (code = "") => `$SUBROUTINES ADVAN12\n${PK}\n${code}\n${ERROR}`;
/** A factor of 1 that seems to change with time keeps the equations from being solved in closed form. */
const numerical = (code = "") => `$SUBROUTINES ADVAN13\n$MODEL NCOMP=4\n${PK}\n${code}\n$DES
DADT(1) = -KA * A(1)
DADT(2) = KA * A(1) - (K23 + K24) * A(2) - K * A(2) * THETA(1)**T + K32 * A(3) + K42 * A(4)
DADT(3) = K23 * A(2) - K32 * A(3)
DADT(4) = K24 * A(2) - K42 * A(4)\n${ERROR}`;
/** Two equal halves of a peripheral compartment are linear, but one too many for a closed form. */
const general = (code = "") => `$SUBROUTINES ADVAN5\n$MODEL NCOMP=5
${PK.replace("K24 = 0.05", "K24 = 0.025\nK25 = 0.025\nK52 = 0.02")}\n${code}\n${ERROR}`;

function workOf(records, rows) {
  const { model: input, data } = inputsOf(`${records}\n$THETA 1 FIX\n$OMEGA 0 FIX\n$SIGMA 1`, rows);
  const { model, dataset } = readAnalysis(ModelInput.parse(input), data);
  const evaluator = new Evaluator(model, dataset, new Compiler());
  evaluator.evaluate(model.initial);
  return evaluator.work;
}

describe.each([
  ["differential equations", numerical],
  ["a general linear model", general],
])("%s and the closed form", (_, other) => {
  const expectSame = (rows, code) =>
    expectNear(predictions(other(code), rows), predictions(closed(code), rows), { relative: 2e-7, absolute: 1e-13 });

  it("agree whatever the events", () => {
    const dose = fc.record({
      AMT: fc.constantFrom(60, 120),
      RATE: fc.constantFrom(0, 0, 10, 40, -1, -2),
      CMT: fc.constantFrom(1, 2),
      ADDL: fc.constantFrom(0, 0, 2, 30),
      II: fc.constantFrom(4, 6),
      SS: fc.constantFrom(0, 0, 1, 2),
      EVID: fc.constantFrom(1, 1, 1, 4),
    });
    const other = fc.constantFrom({}, {}, { EVID: 2 }, { EVID: 3 }, { EVID: 2, CMT: -1 }, { SS: 1, RATE: 5, CMT: 2 });
    const record = fc.tuple(fc.oneof(dose, other), fc.constantFrom(0, 1, 2, 6, 100), fc.constantFrom(1, 1, 1, 1.25));
    const property = fc.property(fc.array(record, { maxLength: 6 }), fc.constantFrom(0, 2, 6, 7.5), (records, lag) => {
      let TIME = 0;
      const rows = records.flatMap(([own, hours, WT]) => {
        const first = { ...own, TIME, WT };
        TIME += hours;
        return [first, { TIME, WT }];
      });
      expectSame([...rows, { TIME: TIME + 3, WT: 1, AMT: 0 }], `ALAG1 = ${lag}`);
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it("agree after a reset that restarts the clock at steady state", () => {
    const occasion = [{ TIME: 0, AMT: 100, SS: 1, II: 12, EVID: 4 }, ...samples(1, 11)];
    const values = predictions(
      other(),
      [...occasion, ...occasion].map((row) => ({ ...row, WT: 1 })),
    );
    expectNear(values.slice(3), values.slice(0, 3), 1e-12);
    expectSame(occasion.map((row) => ({ ...row, WT: 1 })));
  });

  it("agree on what the output compartment collects", () => {
    const output = (code) => (code.includes("NCOMP=5") ? 6 : 5);
    const run = (code) => {
      const CMT = output(code);
      const rows = [
        { TIME: 0, AMT: 100 },
        { TIME: 1, EVID: 2, CMT },
        { TIME: 5, CMT: -CMT },
        { TIME: 7, EVID: 2, CMT },
        { TIME: 9, CMT },
      ];
      return predictions(
        code.replace(ERROR, "$ERROR\nY = F + EPS(1)"),
        rows.map((row) => ({ ...row, WT: 1 })),
      ).filter((_, k) => k === 2 || k === 4);
    };
    expectNear(run(other()), run(closed()), 1e-7);
  });
});

describe("differential equations", () => {
  const stream = (count, pk, des, y = "A(1)") =>
    `$SUBROUTINES ADVAN6\n$MODEL NCOMP=${count}\n$PK\n${pk}\n$DES\n${des}\n$ERROR\nY = ${y} + EPS(1)`;
  const saturable = stream(1, "VM = 10\nKM = 20", "DADT(1) = -VM * A(1) / (KM + A(1))");
  /** The time in which Michaelis–Menten elimination takes an amount from `from` to `to`. */
  const timeToFall = (from, to) => (from - to + 20 * Math.log(from / to)) / 10;

  it("follow saturable elimination over eight decades", () => {
    const [, ...amounts] = predictions(saturable, [{ TIME: 0, AMT: 200 }, ...samples(1, 15, 30, 55)]);
    expectNear(
      amounts.map((amount) => timeToFall(200, amount)),
      [1, 15, 30, 55],
      1e-7,
    );
  });

  it("find the steady state of saturable elimination, and refuse where there is none", () => {
    const [peak, trough] = predictions(saturable, [{ TIME: 0, AMT: 110, SS: 1, II: 12 }, { TIME: 12 }]);
    expectNear([peak - trough, timeToFall(peak, trough)], [110, 12], 1e-6);
    expectNear(predictions(saturable, [{ TIME: 0, SS: 1, RATE: 8 }]), [80], 1e-6);
    for (const dose of [{ AMT: 130, II: 12 }, { RATE: 11 }])
      expect(refusal(() => predictions(saturable, [{ TIME: 0, SS: 1, ...dose }, { TIME: 1 }])).message).toMatch(
        /steady state/,
      );
  });

  it("take few steps when they are stiff", () => {
    // Robertson's reactions; Hairer & Wanner give the solution at t = 40.
    const reactions = stream(
      3,
      "A_0(1) = 1",
      "X = 0.04 * A(1) - 1E4 * A(2) * A(3)\nZ = 3E7 * A(2)**2\nDADT(1) = -X\nDADT(2) = X - Z\nDADT(3) = Z",
    );
    expectNear(predictions(reactions, samples(0, 40)), [1, 0.7158270687], 1e-7);
    expect(workOf(reactions, samples(0, 4e8))).toBeLessThan(30 * workOf(reactions, samples(0, 40)));
  });

  it("get the closed form if they have one, however they are numbered", () => {
    const des =
      "DADT(3) = -KA * A(3)\nDADT(2) = Q * (A(1) / V - A(2) / VP)\nDADT(1) = KA * A(3) - CL / V * A(1) - DADT(2)\nDADT(4) = A(1)";
    const pk = "KA = 1.1\nCL = 3\nV = 20\nQ = 4\nVP = 50\nV2 = V\nV3 = VP";
    const rows = (CMT) => [{ TIME: 0, AMT: 100, CMT }, ...samples(1, 500)];
    const library = `$SUBROUTINES ADVAN4 TRANS4\n$PK\n${pk}\n$ERROR\nY = A(2) + EPS(1)`;
    expectNear(predictions(stream(4, pk, des), rows(3)), predictions(library, rows(1)), {
      relative: 1e-12,
      absolute: 1e-13,
    });
    expect(workOf(stream(4, pk, des), rows(3))).toBeLessThan(2 * workOf(library, rows(1)));
  });

  it("give a thousand doses of a linear model for the price of a few", () => {
    const rows = (ADDL) => [
      { TIME: 0, AMT: 100, II: 12, ADDL, WT: 1 },
      { TIME: 12 * ADDL + 11, WT: 1 },
    ];
    expect(workOf(general(), rows(999))).toBeLessThan(15 * workOf(general(), rows(0)));
  });

  it("do not step over a short pulse", () => {
    const pulse = stream(1, "START = 50", "X = 0\nIF (T > START .AND. T - START < 0.01) X = 300\nDADT(1) = X");
    expectNear(predictions(pulse, samples(0, 100)), [0, 3], 1e-9);
  });

  it("keep a compartment empty while it is off", () => {
    const urine = stream(2, "K = 0.1", "DADT(1) = -K * A(1)\nDADT(2) = K * A(1)", "A(2)").replace(
      "NCOMP=2",
      "COMP=(BODY DEFDOSE) COMP=(URINE INITIALOFF)",
    );
    const rows = [{ TIME: 0, AMT: 100 }, { TIME: 2, EVID: 2, CMT: 2 }, { TIME: 5, CMT: -2 }, { TIME: 8 }];
    expectNear(predictions(urine, rows), [0, 0, 100 * (Math.exp(-0.2) - Math.exp(-0.5)), 0], 1e-7);
  });

  it("show their variables to the error code", () => {
    const model = stream(1, "A_0(1) = 1", "WAVE = COS(T)\nDADT(1) = WAVE * A(1)", "LOG(A(1))**2 + WAVE**2");
    expectNear(predictions(model, samples(0, 2, 30)), [1, 1, 1], 1e-6);
  });

  it.each([
    ["explode", "DADT(1) = 1 + A(1)**2", {}],
    ["oscillate without end", "DADT(1) = SIN(1E6 * T)", {}],
    ["get a million doses", "DADT(1) = -A(1)**2", { AMT: 1, ADDL: 999_999, II: 1e-3 }],
  ])("that %s are refused at their record", (_, des, dose) => {
    expect(refusal(() => predictions(stream(1, "K = 1", des), [{ TIME: 0, ...dose }, { TIME: 2000 }]))).toMatchObject({
      row: 2,
    });
  });
});

it("equations that are too much work for so many subjects are refused after a few of them", () => {
  const slow =
    "$SUBROUTINES ADVAN6\n$MODEL NCOMP=1\n$PK\nK = 1\n$DES\nDADT(1) = SIN(1E6 * T)\n$ERROR\nY = A(1) + EPS(1)";
  const rows = Array.from({ length: 4000 }, (_, k) => ({ ID: 1 + (k >> 1), TIME: k % 2 }));
  expect(refusal(() => predictions(slow, rows))).toMatchObject({ code: "limit-exceeded", pointer: "/data" });
});

it("more additional doses than the limit are refused at their record", () => {
  const rows = [{ TIME: 0, AMT: 1, ADDL: 1e9, II: 1e-3, WT: 1 }];
  expect(refusal(() => predictions(closed(), rows))).toMatchObject({ row: 1, column: "ADDL" });
});

describe("a covariate that changes", () => {
  const stream = (code) => `$SUBROUTINES ADVAN1\n$PK\nK = 0.1 * WT\n${code}\n$ERROR\nY = A(1) + EPS(1)`;

  it("acts over the whole interval that its record ends, though an infusion ends within it", () => {
    const rows = [
      { TIME: 0, AMT: 100, RATE: 50, WT: 1 },
      { TIME: 5, WT: 3 },
    ];
    expectNear(predictions(stream(""), rows)[1], (50 / 0.3) * (1 - Math.exp(-0.6)) * Math.exp(-0.9), 1e-12);
  });

  it("does so also where lagged doses arrive between the records", () => {
    const rows = [
      { TIME: 0, AMT: 100, ADDL: 1, II: 6, WT: 1 },
      { TIME: 4, WT: 2 },
      { TIME: 10, WT: 3 },
    ];
    const expected = [0, 100 * Math.exp(-0.6), 100 * (Math.exp(-0.6 - 1.8) + Math.exp(-0.9))];
    expectNear(predictions(stream("ALAG1 = WT"), rows), expected, 1e-12);
  });
});

describe("a variable that no line of this record sets", () => {
  const stream = (pk, error) => `$SUBROUTINES ADVAN1\n$PK\nK = 0.1\n${pk}\n$ERROR${error} + EPS(1)`;
  const subject = (ID) => [
    { ID, TIME: 0, AMT: 100 },
    { ID, TIME: 3 },
    { ID, TIME: 5, AMT: 100 },
    { ID, TIME: 9 },
  ];
  const rows = [...subject(1), ...subject(2)];

  it("keeps its value from the record before", () => {
    expect(predictions(stream("IF (AMT > 0) TDOS = TIME", "\nY = TIME - TDOS"), rows)).toEqual([
      0, 3, 0, 4, 0, 3, 0, 4,
    ]);
    expect(predictions(stream("IF (NEWIND < 2) N = 10 * NEWIND\nN = N + 1", "\nY = N"), rows)).toEqual([
      1, 2, 3, 4, 11, 12, 13, 14,
    ]);
  });

  it("is not advanced by records that the error code leaves out", () => {
    const counted = predictions(stream("IF (NEWIND < 2) N = 0", " (ONLY OBSERVATIONS)\nN = N + 1\nY = N"), subject(1));
    expect([counted[1], counted[3]]).toEqual([1, 2]);
  });

  it("may feed the kinetics, as may the amounts of the record before", () => {
    const induced = predictions(
      stream("IF (NEWIND < 2) N = 0\nIF (AMT > 0) N = N + 1\nK = 0.1 * N", "\nY = A(1)"),
      subject(1),
    );
    expectNear(induced[3], (100 * Math.exp(-0.3 - 0.4) + 100) * Math.exp(-0.8), 1e-12);
    const topped = predictions(stream("F1 = 1 - A(1) / 100", "\nY = A(1)"), subject(1));
    expectNear(topped[2], 100 * (Math.exp(-0.5) + 1 - Math.exp(-0.3)), 1e-12);
  });

  it("is not taken from another subject", () => {
    const { message, row } = refusal(() => predictions(stream("IF (NEWIND == 0) X = 1", "\nY = X"), rows));
    expect([row, message]).toEqual([6, expect.stringContaining("uses X before")]);
  });
});
