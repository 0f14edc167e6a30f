import { expect, it } from "vitest";
import { mean, standardDeviation } from "../../src/numerics/statistics.ts";
import { bolusModel, expectNear, refusal, simulate } from "../support.ts";

const population = {
  arms: [{ share: 2, records: [{ TIME: 0, AMT: 100 }, { TIME: 1 }] }, { records: [{ TIME: 0, AMT: 50 }, { TIME: 2 }] }],
  covariates: [
    { name: "WT", mean: 70, sd: 10 },
    { name: "AGE", mean: 50, sd: 5 },
    { name: "SEX", levels: [1, 2], probabilities: [0.5, 0.5] },
  ],
  correlations: [
    { between: ["WT", "AGE"], value: 0.6 },
    { between: ["SEX", "WT"], value: -0.5 },
  ],
};
const correlation = (x, y) =>
  (mean(x.map((value, k) => value * y[k])) - mean(x) * mean(y)) / standardDeviation(x) / standardDeviation(y);

it("draws covariates, random effects and errors from the stated distributions", () => {
  const model = { ...bolusModel, blocks: [{ parameters: ["CL", "V"], correlation: 0.5 }] };
  const { rows, individuals, dv, ipred } = simulate({ model, population, subjects: 6000 });
  const column = (name) => rows.filter((row) => row.AMT).map((row) => row[name]);
  const [first, second] = [0, 1].map((k) => individuals.map(({ eta }) => eta[k]));
  const errors = dv.flatMap((value, k) => (value === null ? [] : [value / ipred[k] - 1]));
  // Three standard errors of a correlation, or four of an SD, from 6000 subjects.
  expectNear(
    [mean(column("AMT")), mean(column("WT")), standardDeviation(column("WT")), mean(column("SEX"))],
    [250 / 3, 70, 10, 1.5],
    0.035,
  );
  expectNear(
    [correlation(column("WT"), column("AGE")), correlation(column("WT"), column("SEX"))],
    [0.6, -0.5 * Math.sqrt(2 / Math.PI)],
    0.035,
  );
  expectNear(
    [standardDeviation(first) / Math.sqrt(0.08), correlation(first, second), standardDeviation(errors) / 0.15],
    [1, 0.5, 1],
    0.035,
  );
  expectNear([correlation(first, column("WT")), correlation(first, errors)], [0, 0], { absolute: 0.035 });
});

it("gives a subject the same data in a larger population or a given design, and other data in another replicate", () => {
  const drawn = (rest) => simulate({ model: bolusModel, population, subjects: 3, ...rest });
  const { rows, dv } = drawn({});
  expect(drawn({ subjects: 9 }).rows.slice(0, 6)).toEqual(rows);
  expect(simulate({ model: bolusModel, data: { rows } }).dv).toEqual(dv);
  expect(drawn({ replicate: 1 }).dv[1]).not.toBe(dv[1]);
});

it("refuses impossible correlations and a model without values", () => {
  const correlations = [...population.correlations, { between: ["AGE", "SEX"], value: 0.9 }];
  expect(
    refusal(() => simulate({ model: bolusModel, population: { ...population, correlations }, subjects: 2 })).pointer,
  ).toBe("/population/correlations");
  expect(
    refusal(() => simulate({ model: { ...bolusModel, error: { additive: {} } }, population, subjects: 2 })).message,
  ).toMatch(/additive error/);
});
