import { expect, test } from "vitest";
import { basisOf, factorOf } from "../../src/model/effect-forms.ts";

test.each([
  ["linear", [0.01], 1.2, [20]],
  ["hockey-stick", [0.01, -0.02], 0.6, [0, 20]],
  ["exponential", [0.01], Math.exp(0.2), [20]],
  ["power", [2], (9 / 7) ** 2, [Math.log(9 / 7)]],
  ["categorical", [0.5, -0.25], 0.75, [0, 1]],
])("the %s form's factor and basis are those of its closed form", (form, coefficients, factor, basis) => {
  const relation = { parameter: "CL", covariate: "WT", form, centre: 70, levels: [80, 90], coefficients };
  expect(factorOf(relation)(90)).toBeCloseTo(factor, 12);
  expect(factorOf(relation)(70)).toBe(1);
  expect(basisOf(relation).map((f) => f(90))).toEqual(basis.map((it) => expect.closeTo(it, 12)));
});
