import { expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { readModel } from "../../src/formats/analysis.ts";
import { startByName } from "../../src/workflow/candidate.ts";
import { hashOf } from "../../src/workflow/hash.ts";

const modelOf = (compartments, parameters, rest = {}) =>
  readModel(ModelInput.parse({ compartments, parameters, error: { proportional: { sd: 0.1 } }, ...rest })).model;

it("a candidate of another structure starts from its parent's values by name", () => {
  const iiv = { variance: 0.1 };
  const parent = modelOf(
    1,
    { CL: { initial: 1, iiv }, V: { initial: 1, iiv } },
    { blocks: [{ parameters: ["CL", "V"] }] },
  );
  const child = modelOf(
    2,
    { V: { initial: 1, upper: 30, iiv }, Q: { initial: 2, iiv }, CL: { initial: 1, iiv }, V2: { initial: 7 } },
    { blocks: [{ parameters: ["V", "Q", "CL"], correlation: 0.9 }] },
  );
  const estimates = { theta: [4, 40], omega: [[0.3], [0.05, 0.2]], sigma: [[0.04]] };
  expect(startByName({ estimates, etas: Float64Array.of(1, 2, 3, 4) }, parent, child)).toMatchObject({
    estimates: { theta: [30, 2, 4, 7], omega: [[0.2], [0, 0.1], [0.05, 0, 0.3]], sigma: [[0.04]] },
    etas: Float64Array.of(2, 0, 1, 4, 0, 3),
  });
});

it("the hash of a task tells values and shapes apart, and passes over absent fields", () => {
  const close = Array.from({ length: 50_000 }, (_, k) => ({ point: Float64Array.of(1 + k * 2 ** -52, k % 7) }));
  const others = [[[1], 2], [1, [2]], [1, 2], "12", ["1", "2"], { a: 1 }, { b: 1 }, null, "null", 0, -0, "", []];
  expect(new Set([...close, ...others].map(hashOf)).size).toBe(close.length + others.length);
  expect(hashOf({ a: 1, b: undefined })).toBe(hashOf({ a: 1 }));
});
