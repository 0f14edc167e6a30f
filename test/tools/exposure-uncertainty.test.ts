import { expect, test } from "vitest";
import { run } from "../../src/engine.ts";
import { reachOf, sampleOf } from "../../src/estimation/covariance/small-sample.ts";
import { bolusModel, bolusRows, fit } from "../support.ts";

const inputs = { model: bolusModel, data: { rows: bolusRows() } };
const request = { kind: "exposure", ...inputs, regimens: [{ amount: 100, interval: 12 }], subjects: 300, draws: 200 };

test("the median AUC is as uncertain as the clearance", async () => {
  const given = fit(inputs);
  const { auc } = (await run({ ...request, fit: given })).groups[0];
  const { estimate, se, modelSe } = given.theta.find(({ name }) => name === "CL");
  const width = (2 * reachOf(sampleOf(given), 0.9) * Math.max(se, modelSe)) / estimate;
  const { lower, upper } = auc.intervals.median;
  expect(Math.abs(Math.log(upper / lower) / width - 1)).toBeLessThan(0.15);
  expect(Math.sqrt(lower * upper) / auc.median).toBeCloseTo(1, 1);
  const { intervals: _, ...plain } = auc;
  expect((await run({ ...request, fit: given, draws: 0 })).groups[0].auc).toEqual(plain);
});

test("the data's own subjects have no intervals", async () => {
  await expect(run({ ...request, subjects: "estimated" })).rejects.toMatchObject({ problem: { pointer: "/draws" } });
});
