import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { logChiSquareTail } from "../../src/numerics/distributions.ts";
import { iterate, startSearch } from "../../src/numerics/quasi-newton.ts";
import { philoxInto, Random } from "../../src/numerics/random.ts";
import {
  covariateExtremes,
  mean,
  nearestRankQuantile,
  percentileInterval,
  quantile,
  range,
  selectQuantile,
  sorted,
  standardDeviation,
} from "../../src/numerics/statistics.ts";
import { expectNear } from "../support.ts";

it("takes each kind of quantile at its own rank", () => {
  const ranks = range(80);
  expect(quantile(ranks, 0.05)).toBeCloseTo(3.95, 12);
  expect(covariateExtremes(ranks)).toEqual([3, 76]);
  expect([0.05, 0.5, 0.95].map((p) => nearestRankQuantile(ranks, p))).toEqual([4, 39.5, 75]);
  expect(percentileInterval(ranks, 0.9)).toEqual({ lower: expect.closeTo(3.05, 9), upper: expect.closeTo(75.95, 9) });
  expect([38, 39].map((size) => percentileInterval(range(size), 0.95).lower)).toEqual([null, expect.closeTo(0, 9)]);
});

describe("random streams", () => {
  it.each([
    [[0, 0, 0, 0], [0, 0], "6627e8d5 e169c58d bc57ac4c 9b00dbd8"],
    [[-1, -1, -1, -1], [-1, -1], "408f276d 41c83b0e a20bc7c6 6d5451fd"],
    [[0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0], "d16cfe09 94fdcceb 5001e420 24126ea1"],
  ])("give Philox's published answer for %j", (counter, key, answer) => {
    const block = new Int32Array(4);
    philoxInto(block, new Int32Array(counter), ...key);
    expect(Array.from(block, (word) => (word >>> 0).toString(16)).join(" ")).toBe(answer);
  });

  it("depend on their position, and not on what was drawn before", () => {
    const used = new Random({ seed: 1 }, 0).at(3);
    used.normal();
    expect(used.at(7).normal()).toBe(new Random({ seed: 1 }, 0).at(7).normal());
    const firsts = [
      [{ seed: 1 }, 0],
      [{ seed: 2 }, 0],
      [{ seed: 1 }, 1],
      [{ seed: 1, scenario: 1 }, 0],
      [{ seed: 1, replicate: 1 }, 0],
    ];
    expect(new Set(firsts.map((args) => new Random(...args).at(0).uniform())).size).toBe(5);
  });

  it("give standard normal values", () => {
    const values = range(100).flatMap((seed) => {
      const random = new Random({ seed }, 0).at(0);
      return range(1000).map(() => random.normal());
    });
    expectNear([mean(values), standardDeviation(values), mean(values.map((z) => +(z > 1.96)))], [0, 1, 0.025], {
      relative: 0.015,
      absolute: 0.004,
    });
  });
});

describe("the χ² tail", () => {
  it("matches the usual critical values", () => {
    expectNear(
      [
        [3.841459, 1],
        [6.634897, 1],
        [7.814728, 3],
      ].map((args) => logChiSquareTail(...args)),
      [0.05, 0.01, 0.05].map(Math.log),
      1e-6,
    );
  });

  it("stays exact where the probability underflows", () => {
    for (const x of [100, 1200, 1400, 1e5]) expectNear(logChiSquareTail(x, 4), -x / 2 + Math.log1p(x / 2), 1e-12);
  });
});

describe("the optimiser", () => {
  function minimise(f, start, upper = [Infinity, Infinity]) {
    const identity = () => Float64Array.of(1, 0, 0, 1);
    const evaluate = (point, gradient) => {
      const [value, ...slopes] = f(...point);
      gradient.set(slopes);
      return value;
    };
    const surface = {
      lower: [-Infinity, -Infinity],
      upper,
      reach: [1, 1],
      far: Infinity,
      radius: Infinity,
      noise: 0,
      probe: (point, gradient) => ({
        [Symbol.iterator]: () => ({ next: () => ({ done: true, value: evaluate(point, gradient) }) }),
      }),
      accept() {},
      curvature: identity,
    };
    const gradient = new Float64Array(2);
    const search = startSearch(new Float64Array(start), evaluate(start, gradient), gradient, identity());
    let progress = "running";
    while (progress === "running") progress = iterate(search, surface).next().value;
    return { progress, point: search.point };
  }
  const rosenbrock = (x, y) => [
    100 * (y - x * x) ** 2 + (1 - x) ** 2,
    -400 * x * (y - x * x) - 2 * (1 - x),
    200 * (y - x * x),
  ];

  it("follows Rosenbrock's valley", () => expectNear(minimise(rosenbrock, [-1.2, 1]).point, [1, 1], 0.01));

  it("ends exactly on a bound", () => {
    const { progress, point } = minimise(rosenbrock, [-1.2, 1], [0.5, Infinity]);
    expect([progress, point[0]]).toEqual(["converged", 0.5]);
    expectNear(point[1], 0.25, 1e-3);
  });

  it("converges on a kink", () => {
    const { progress, point } = minimise(
      (x, y) => [5 * Math.abs(x - 0.3) + (y - 2) ** 2, 5 * Math.sign(x - 0.3), 2 * (y - 2)],
      [2.1, 0],
    );
    expect(progress).toBe("converged");
    expectNear(point, [0.3, 2], 0.01);
  });

  it("does not call a cliff an optimum", () => {
    expect(minimise((x, y) => [x > 1 ? Infinity : y * y - 3 * x, -3, 2 * y], [0, 1]).progress).toBe("stalled");
  });
});

it("a quantile by selection is that of the sorted sample, also with ties and after another selection", () => {
  const values = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.double({ min: 1 })), {
    maxLength: 60,
    size: "max",
  });
  const property = fc.property(values, fc.array(fc.double({ min: 0, max: 1, noNaN: true })), (sample, shares) => {
    const own = new Float64Array(sample);
    for (const p of [0.05, 0.95, 0.5, ...shares]) expect(selectQuantile(own, p)).toBe(quantile(sorted(sample), p));
  });
  fc.assert(property, { seed: 1 });
});
