import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { compileForEstimation } from "../../src/estimation/likelihood/compiled.ts";
import { Conditional } from "../../src/estimation/likelihood/conditional.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { Graph } from "../../src/language/graph.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { expectNear } from "../support.ts";
import { inputsOf, samples } from "./streams.ts";

/** A and B have an η each, and C a θ that is a direction of its own. */
const stream = (count, rates, y) => `$SUBROUTINES ADVAN5\n$MODEL NCOMP=${count}
$PK\nA = EXP(ETA(1))\nB = EXP(ETA(2)) * WT\nC = THETA(1)\n${rates.replaceAll(", ", "\n")}
$ERROR\nY = ${y} + EPS(1)\n$THETA (0, 1)\n$OMEGA 0.1 0.1\n$SIGMA 1\n$ESTIMATION METHOD=1 INTER`;
const chain = (count, rate) =>
  range(count)
    .map((k) => `K${k + 1}T${k + 2} = ${rate}`)
    .join(", ");
const DOSING = "F1 = 0.8 * C, D1 = 3 * A, D2 = 2, R1 = 30, R2 = 12 * B";
const compiler = new Compiler();

/** The jets of the predictions by the closed form where that serves, and by the numerical solution alone. */
function bothRoutes(code, rows) {
  const { model: input, data } = inputsOf(
    code,
    rows.map((row) => ({ WT: 1, ...row })),
  );
  const { model, dataset } = readAnalysis(ModelInput.parse(input), data);
  const { product, routing } = compiler.compile("estimation", model, dataset, compileForEstimation);
  return [product.full, { ...product.full, shortcut: undefined }].map((full) => {
    const conditional = new Conditional({ ...product, full }, dataset, routing, model.constants);
    conditional.setup.setParameters(Float64Array.from(product.slots, ({ kind }) => (kind === "omega" ? 0.3 : 1)));
    conditional.enter(0);
    conditional.measure(new Float64Array(2), true);
    return { jets: conditional.jets, work: conditional.work };
  });
}

describe.each([
  [
    "a parent and its metabolite, each with a tissue",
    [
      5,
      "K12 = 1.3 * A, K20 = 0.1 * B, K23 = 0.4, K32 = 0.2 * C, K24 = 0.1 * A, K40 = 0.25, K45 = 0.3 * B, K54 = 0.12, K50 = 0.05",
      "A(2) + A(5)",
    ],
  ],
  [
    "a transit chain into three compartments",
    [6, `${chain(3, "2.5 * A")}, K40 = 0.2 * B, K45 = 0.3, K54 = 0.1 * C, K46 = 0.05, K64 = 0.02`, "A(4)"],
  ],
  [
    "two depots, and a chain that follows the centre",
    [5, "K13 = 0.9 * A, K23 = 3, K30 = 0.1 * B, K34 = 0.1, K45 = 0.5 * C, K50 = 0.5 * C", "A(3) + A(5)"],
  ],
])("%s", (_, [count, rates, y]) => {
  const expectSame = (code, rows) => {
    const [closed, numerical] = bothRoutes(stream(count, `${rates}, ${code}`, y), rows);
    expectNear(closed.jets, numerical.jets, { relative: 1e-5, absolute: 1e-4 });
    return closed.work / numerical.work;
  };

  it.each([[{}], [{ SS: 1, II: 12 }], [{ RATE: 20, ADDL: 20, II: 6 }]])("has a quick closed form for %o", (dose) => {
    expect(expectSame("F1 = 0.8 * C", [{ TIME: 0, AMT: 100, ...dose }, ...samples(1, 8, 30, 130)])).toBeLessThan(0.35);
  });

  it("has the derivatives of its numerical solution, whatever the events", () => {
    const dose = fc.record({
      RATE: fc.constantFrom(0, 0, 10, -1, -2),
      CMT: fc.constantFrom(1, 2),
      ADDL: fc.constantFrom(0, 2, 30),
      SS: fc.constantFrom(0, 0, 1, 2),
      WT: fc.constantFrom(1, 1.25),
    });
    // Doses of every kind after the last sample give all trials the same programs.
    const every = [0, 10, -1, -2].flatMap((RATE) => [1, 2].map((CMT) => ({ ID: 1, TIME: 999, AMT: 1, RATE, CMT })));
    const property = fc.property(fc.array(dose, { minLength: 1, maxLength: 3 }), (doses) => {
      const rows = doses.flatMap((own, k) => [
        { TIME: 50 * k, AMT: 70, II: 6.5, ...own },
        ...samples(50 * k + 2.3, 50 * k + 41.7),
      ]);
      expectSame(`${DOSING}, ALAG1 = 0.7 * B, A_0(2) = 5 * A`, [...rows, ...every]);
    });
    fc.assert(property, { seed: 1, numRuns: 12 });
  });
});

describe("the numerical solution takes over", () => {
  const dose = { TIME: 0, AMT: 100 };
  const expectNumerical = (code, rows) => {
    const [taken, numerical] = bothRoutes(code, rows);
    expect(taken.work).toBeGreaterThan(numerical.work);
    expect(taken.jets).toEqual(numerical.jets);
  };
  const cascade = (second, last = "0.1") => stream(3, `K12 = A, K20 = ${second}, K23 = 0.5, K30 = ${last}`, "A(3)");

  it.each(["0.5 * C", "0.5001 * C"])("where two rates meet (%s)", (second) =>
    expectNumerical(cascade(second), [dose, ...samples(1, 5)]),
  );

  it("where they meet only between two samples", () =>
    expectNumerical(cascade("0.50001 * B"), [
      { ...dose, WT: 2 },
      { TIME: 1, EVID: 2, WT: 1 },
      { TIME: 5, WT: 2 },
    ]));

  it("where nothing leaves a compartment", () => expectNumerical(cascade("0.2", "C - 1"), [dose, ...samples(1, 5)]));

  it("before anything has come through a long chain", () =>
    expectNumerical(stream(9, `${chain(8, "A")}, K90 = 0.1`, "LOG(A(9))"), [dose, ...samples(0.05, 5)]));
});

it("a graph gives up a shortcut that outgrows its room, and goes on without it", () => {
  const graph = new Graph();
  const inputs = (count) => range(count).map(() => graph.input(0));
  expect(graph.within(20, () => inputs(10))).toHaveLength(10);
  expect(graph.within(20, () => inputs(10))).toBeUndefined();
  expect(inputs(100)).toHaveLength(100);
});
