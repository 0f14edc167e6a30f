import { expect, it } from "vitest";
import { effect, expectNear, fit } from "../../support.ts";
import { effects, inputs, rows, select } from "./support.ts";

it("the posterior odds of an effect are those of integrating its likelihood over its prior", () => {
  const age = effect("V", "AGE", "exponential");
  const ages = rows.filter((row) => row.AMT).map((row) => row.AGE);
  const mean = ages.reduce((a, b) => a + b) / ages.length;
  const sd = 0.1 / Math.sqrt(ages.reduce((total, x) => total + (x - mean) ** 2, 0) / (ages.length - 1));
  const ofvAt = (initial) =>
    fit({ ...inputs, effects: [{ ...age, fixed: true, initial }], options: { covariance: "none" } }).ofv;
  const base = ofvAt(0);
  let factor = 0;
  for (let z = -3; z <= 3; z += 0.4)
    factor += (0.4 * Math.exp((base - ofvAt(z * sd) - z * z) / 2)) / Math.sqrt(2 * Math.PI);
  const [{ probability }] = select({ method: "bayesian", sd: 0.1, inclusion: 0.3 }, { effects: [age] }).searches[0]
    .inclusion;
  expectNear(Math.log(probability / (1 - probability)), Math.log((factor * 0.3) / 0.7), 0.05);
});

it("sampled probabilities agree with enumerated ones", () => {
  const own = [...effects, effect("V", "SEX", "categorical")].map((it, k) => ({ ...it, forced: k < 2 }));
  const [exact, sampled] = [16, 0].map(
    (enumerate) => select({ method: "bayesian", sd: 0.06, enumerate, iterations: 700 }, { effects: own }).searches[0],
  );
  expect([exact, sampled].map(({ posterior }) => posterior.by)).toEqual(["enumeration", "sampling"]);
  expect(exact.inclusion.filter(({ probability }) => probability > 0.15 && probability < 0.85).length).toBeGreaterThan(
    1,
  );
  expectNear(...[sampled, exact].map(({ inclusion }) => inclusion.map(({ probability }) => probability)), {
    absolute: 0.05,
  });
  const [best] = exact.posterior.models;
  expectNear(
    sampled.posterior.models.find(({ terms }) => terms.join() === best.terms.join()).probability,
    best.probability,
    { absolute: 0.05 },
  );
});
