import { describe, expect, it } from "vitest";
import { expectNear, fit } from "../../support.ts";
import { chosenBy, effects, inputs, select } from "./support.ts";

const SUBJECTS = 40;
const TERMS = [[0], [1], [2, 3, 4], [5], [6]];
const settings = { folds: 3, points: 9 };
const none = { covariance: "none" };
const lasso = select({ method: "lasso", ...settings });
const { points, scales, chosen } = lasso.searches[0].path;

/** The OFV with the coefficients held at these values, and all else estimated: a route that knows no penalty. */
const profile = (coefficients) =>
  fit({
    ...inputs,
    effects: effects.map((it, k) => ({ ...it, fixed: true, initial: TERMS[k].map((place) => coefficients[place]) })),
    options: none,
  });

/** Along each standardised coefficient, per subject and halved, as the penalty is. */
function slopesAt(coefficients, units) {
  const { estimates } = profile(coefficients);
  const ofvWith = (place, step) => {
    const theta = estimates.theta.with(2 + place, coefficients[place] + step / units[place]);
    return fit({ ...inputs, effects, options: { ...none, estimate: false, initial: { ...estimates, theta } } }).ofv;
  };
  return coefficients.map((_, place) => (ofvWith(place, 1e-4) - ofvWith(place, -1e-4)) / 2e-4 / (2 * SUBJECTS));
}

describe("the lasso", () => {
  it("runs from the base model to the full one", () => {
    const full = fit({ ...inputs, effects, options: none });
    expect(points[0].coefficients).toEqual(Array(7).fill(0));
    expect(points[1].coefficients.some(Boolean)).toBe(true);
    expect(points[0].ofv).toBeCloseTo(lasso.base.ofv, 3);
    expect(points.at(-1).ofv).toBeCloseTo(full.ofv, 3);
    expectNear(points.at(-1).coefficients, full.estimates.theta.slice(2), 3e-3);
  });

  it.each([1, 2, 4])("meets the optimality conditions at point %i", (k) => {
    const { lambda, coefficients, ofv } = points[k];
    const slopes = slopesAt(coefficients, scales);
    for (const places of TERMS) {
      const level = lambda * Math.sqrt(places.length);
      const own = places.map((place) => coefficients[place] * scales[place]);
      const pull = places.map((place) => -slopes[place]);
      if (own.every((x) => x === 0)) expect(Math.hypot(...pull)).toBeLessThan(level);
      else
        expectNear(
          pull,
          own.map((x) => (level * x) / Math.hypot(...own)),
          { relative: 0.005, absolute: 5e-4 },
        );
    }
    expect(profile(coefficients).ofv).toBeCloseTo(ofv, 2);
  });

  it("keeps the shrunken coefficients of the penalty that predicts best, unless asked to refit", () => {
    expect(points[chosen].heldOut).toBe(Math.min(...points.map(({ heldOut }) => heldOut)));
    expect(lasso.final.relations.flatMap(({ coefficients }) => coefficients)).toEqual(
      points[chosen].coefficients.filter(Boolean),
    );
    const refitted = select({ method: "lasso", ...settings, refit: true, rule: "one-se" });
    expect(refitted.searches[0].path.chosen).toBeLessThanOrEqual(chosen);
    expect(refitted.final.theta.every(({ se }) => se > 0)).toBe(true);
  });

  it("treats a forced effect as part of the model", () => {
    const [forced, written] = [
      { effects: [{ ...effects[0], forced: true }, effects[1]] },
      { model: { ...inputs.model, effects: [effects[0]] }, effects: [effects[1]] },
    ].map((own) => select({ method: "lasso", folds: 2, points: 4 }, own).searches[0].path.points);
    expectNear(...[forced, written].map((own) => own.map(({ lambda, ofv }) => [lambda, ofv])), 2e-3);
  });

  it("is the same in any unit of a covariate", () => {
    const rows = inputs.data.rows.map((row) => ({ ...row, AGE: 365 * row.AGE }));
    const inDays = select({ method: "lasso", ...settings }, { data: { rows } }).searches[0].path;
    expectNear(
      inDays.points.map(({ ofv }) => ofv),
      points.map(({ ofv }) => ofv),
      1e-4,
    );
  });
});

it("scad leaves strong effects unshrunken while it holds others at 0", () => {
  const own = [effects[0], effects[3], effects[4]];
  const { path } = select({ method: "scad", folds: 2, points: 30 }, { effects: own }).searches[0];
  const free = fit({ ...inputs, effects: own.slice(0, 2), options: none });
  expectNear(
    path.points.findLast(({ coefficients }) => coefficients[2] === 0).coefficients,
    [...free.estimates.theta.slice(2), 0],
    3e-3,
  );
});

it("the adaptive lasso never takes up what the first lasso left out", () => {
  const own = { effects: [effects[0], effects[3], effects[4]] };
  const [first, second] = ["lasso", "adaptive-lasso"].map((method) =>
    select({ method, ...settings, rule: "one-se" }, own),
  );
  expect(chosenBy(first)).toEqual(["CL-WT", "V-WT"]);
  expect(second.searches[0].path.points.at(-1).coefficients.map(Boolean)).toEqual([true, true, false]);
});
