import { expect, it } from "vitest";
import { dot, inverse, matrix, times } from "../../../src/numerics/linear.ts";
import { range } from "../../../src/numerics/statistics.ts";
import { LeastSquares } from "../../../src/tools/search/tasks/least-squares.ts";
import { expectNear } from "../../support.ts";

const wave = (k) => Float64Array.from(range(30), (i) => Math.sin((k + 1) * i * i) + Math.cos(i));
const columns = range(6).map((k) => ({ values: wave(k), products: new Map() }));
const response = wave(9);

it("solves the normal equations, in whatever order columns came and went", () => {
  const fit = new LeastSquares(response).with(columns.slice(0, 5)).without(columns.slice(1, 3)).with([columns[5]]);
  const kept = [0, 3, 4, 5].map((k) => columns[k].values);
  const cross = Float64Array.from(kept, (values) => dot(values, response));
  const products = matrix(4, (i, j) => dot(kept[i], kept[j]));
  const expected = times(inverse(products, 4), cross);
  expectNear([fit.coefficients, fit.explained], [expected, dot(cross, expected)], 1e-7);
});

it("gives a repeated column no share of the fit", () => {
  const once = new LeastSquares(response).with(columns.slice(0, 2));
  const again = { values: columns[0].values.map((x) => 3 * x), products: new Map() };
  expect(once.with([again]).explained).toBeCloseTo(once.explained, 6);
});
