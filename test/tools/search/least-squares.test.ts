import { expect, it } from "vitest";
import { dot, inverse, matrix, times } from "../../../src/numerics/linear.ts";
import { range } from "../../../src/numerics/statistics.ts";
import { LeastSquares } from "../../../src/tools/search/tasks/least-squares.ts";
import { expectNear } from "../../support.ts";

const wave = (k) => Float64Array.from(range(30), (i) => Math.sin((k + 1) * i * i) + Math.cos(i));
const columns = range(6).map((k) => ({ values: wave(k), products: new Map() }));
const response = wave(9);

function normalEquations(chosen) {
  const cross = Float64Array.from(chosen, ({ values }) => dot(values, response));
  const products = matrix(chosen.length, (i, j) => dot(chosen[i].values, chosen[j].values));
  const coefficients = times(inverse(products, chosen.length), cross);
  return { coefficients, explained: dot(cross, coefficients) };
}

it("solves the normal equations, to the same digits whichever columns came and went", () => {
  const kept = [0, 3, 4, 5].map((k) => columns[k]);
  const { coefficients } = new LeastSquares(response).use(columns.slice(0, 5)).use(kept);
  expectNear(coefficients, normalEquations(kept).coefficients, 1e-7);
  expect(coefficients).toEqual(new LeastSquares(response).use(kept).coefficients);
});

it("tries some columns in place of others", () => {
  const trial = new LeastSquares(response).use(columns.slice(0, 4)).without(columns.slice(1, 3));
  for (const added of [[], columns.slice(4), [columns[2], columns[5]]])
    expectNear(trial(added), normalEquations([columns[0], columns[3], ...added]).explained, 1e-7);
});

it("gives a repeated column no share of the fit", () => {
  const trial = new LeastSquares(response).use(columns.slice(0, 2)).without([]);
  expect(trial([{ values: columns[0].values.map((x) => 3 * x), products: new Map() }])).toBeCloseTo(trial([]), 6);
});
