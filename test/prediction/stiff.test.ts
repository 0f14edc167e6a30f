import { afterEach, expect, it, vi } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { compileForEstimation } from "../../src/estimation/likelihood/compiled.ts";
import { Conditional } from "../../src/estimation/likelihood/conditional.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { Integrator } from "../../src/numerics/ode/integrator.ts";
import { RadauStep } from "../../src/numerics/ode/radau.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { expectNear } from "../support.ts";
import { inputsOf, samples } from "./streams.ts";

const ROWS = [{ TIME: 0, AMT: 100 }, ...samples(0.5, 2, 8, 24, 48)];

/** A and B have an η each, and C a θ that is a direction of its own. It is compiled at once, and measured on demand. */
function subjectOf(slopes, y, rows = ROWS) {
  const { model: input, data } = inputsOf(
    `$SUBROUTINES ADVAN13\n$MODEL NCOMP=${slopes.length}\n$PK\nA = EXP(ETA(1))\nB = EXP(ETA(2))\nC = THETA(1)
$DES\n${slopes.map((slope, c) => `DADT(${c + 1}) = ${slope}`).join("\n")}
$ERROR\nY = ${y} + EPS(1)\n$THETA (0, 1)\n$OMEGA 0.1 0.1\n$SIGMA 1\n$ESTIMATION METHOD=1 INTER`,
    rows,
  );
  const { model, dataset } = readAnalysis(ModelInput.parse(input), data);
  const { product, routing } = new Compiler().compile("estimation", model, dataset, compileForEstimation);
  return (isFull, tolerance = product.full.kinetics.tolerance) => {
    const full = { ...product.full, kinetics: { ...product.full.kinetics, tolerance } };
    const conditional = new Conditional({ ...product, full }, dataset, routing, model.constants);
    conditional.setup.setParameters(Float64Array.from(product.slots, ({ kind }) => (kind === "omega" ? 0.3 : 1)));
    conditional.enter(0);
    conditional.measure(new Float64Array(2), isFull);
    return conditional;
  };
}

const BINDING = "5 * (A(2) * A(3) - C * A(4))";
/** The depot has derivatives by A alone. */
const TARGET = [
  "-A * A(1)",
  `A * A(1) - 0.05 * B * A(2) - ${BINDING}`,
  `1.6 - 0.2 * A(3) - ${BINDING}`,
  `${BINDING} - 0.5 * A(4)`,
];
/** Its elimination links compartments that the equations do not. */
const RING = [
  "0.3 * A(4) - 60 * A * A(1)",
  "60 * A * A(1) - B * A(2) - 9 * A(2) / (20 + A(2))",
  "B * A(2) - 90 * C * A(3)",
  "90 * C * A(3) - 0.3 * A(4)",
];

afterEach(() => vi.restoreAllMocks());

it.each([
  ["a drug and its target", TARGET, "A(2) + A(4)"],
  ["a ring", RING, "A(2) + A(3)"],
])("the implicit method gives %s the derivatives that very short explicit steps do", (_, slopes, y) => {
  const measure = subjectOf(slopes, y);
  const take = vi.spyOn(RadauStep.prototype, "take");
  const implicit = measure(true).jets;
  expect(take.mock.calls.length).toBeGreaterThan(20);
  take.mockClear();
  // No step is long for so slow a rate, so that the integrator never leaves the explicit method.
  const { fastestRate } = Integrator.prototype;
  Integrator.prototype.fastestRate = () => 1e-3;
  const explicit = measure(true, 1e-9).jets;
  Object.assign(Integrator.prototype, { fastestRate });
  expect(take).not.toHaveBeenCalled();
  expectNear(implicit, explicit, { relative: 1e-4, absolute: 1e-4 });
});

it("a rough solution settles with fewer of Newton's steps", () => {
  const measure = subjectOf(TARGET, "A(2) + A(4)", [ROWS[0], ...samples(...range(40).map((k) => k + 1))]);
  const [take, correct] = ["take", "correct"].map((name) => vi.spyOn(RadauStep.prototype, name));
  measure(false);
  expect(correct.mock.calls.length / take.mock.calls.length).toBeLessThan(1.5);
});

it("tissues around a central compartment cost in proportion to their number", () => {
  const [few, many] = [6, 24].map((count) => {
    const flows = range(count).map((k) => `${600 / count} * (A(1) / ${count} - B * A(${k + 2}))`);
    const centre = `-9 * A * A(1) / (20 + A(1)) - ${flows.join(" - ")}`;
    return subjectOf([centre, ...flows], "A(1)")(true).work;
  });
  expect(many / few).toBeLessThan(5);
});

it("a step that nearly reaches a sample is stretched to it", () => {
  const step = vi.spyOn(Integrator.prototype, "step");
  const measure = (rows) => subjectOf(["-A * A(1) * (1 + 1E-9 * A(1))"], "A(1)", [ROWS[0], ...rows])(true);
  measure(samples(10));
  const usual = step.mock.results[10].value;
  step.mockClear();
  measure(samples(...range(20).map((k) => 1.05 * usual * (k + 1))));
  expect(step.mock.calls.length).toBeLessThan(25);
});
