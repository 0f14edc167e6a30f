import fc from "fast-check";
import { it } from "vitest";
import { excludesZero, intervalOf } from "../../src/tools/frem/estimate.ts";

it("counting the draws' signs tells what their interval does", () => {
  const draws = fc.array(fc.integer({ min: -3, max: 60 }), { minLength: 1, maxLength: 120, size: "max" });
  const property = fc.property(draws, fc.constantFrom(1, -1), fc.constantFrom(0, 0.5), (values, sign, shift) => {
    const own = Float64Array.from(values, (value) => sign * (value + shift));
    const { lower, upper } = intervalOf(own);
    return excludesZero(own) === (lower > 0 || upper < 0);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
