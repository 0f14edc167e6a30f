import { describe, expect, it } from "vitest";
import { BootstrapResult, ProfileResult, SirResult } from "../../schemas/uncertainty.ts";
import { mean, range, sorted, standardDeviation, sum } from "../../src/numerics/statistics.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, ofvAt, refusal, simulate } from "../support.ts";

// A balanced one-way design, for which the likelihood and the estimates have closed forms.
const N = 30;
const oneWay = {
  compartments: 0,
  parameters: { MU: { initial: 10, iiv: { distribution: "normal", variance: 4 } } },
  prediction: "MU",
  error: { additive: { sd: 1 } },
};
const population = { arms: [{ records: range(4).map((TIME) => ({ TIME })) }] };
const { rows } = simulate({ model: oneWay, population, subjects: N });
const means = range(N).map((k) => mean(rows.slice(4 * k, 4 * k + 4).map(({ DV }) => DV)));
const spread = standardDeviation(means) * Math.sqrt((N - 1) / N);
const linear = { model: oneWay, data: { rows } };

const kinetic = { model: bolusModel, data: { rows: bolusRows(20) }, effects: [effect("CL", "WT", "power")] };
const blocked = (parameters) => ({
  model: { ...bolusModel, parameters, blocks: [{ parameters: ["CL", "V"] }] },
  data: { rows: bolusRows(30) },
});

describe("bootstrap", () => {
  it("finds the standard error of a mean, and PsN's percentiles of its samples", () => {
    const result = BootstrapResult.parse(analyse({ kind: "bootstrap", ...linear, samples: 799 }));
    const values = sorted(result.runs.map((sample) => sample.values[0]));
    expect(result.counts).toMatchObject({ samples: 799, converged: 799, failed: 0 });
    // Three times the Monte Carlo error of a standard deviation, 1/√(2·799).
    expectNear(result.theta[0].se / (spread / Math.sqrt(N)), 1, 0.075);
    expectNear([result.theta[0].lower, result.theta[0].upper], [values[19], values[779]], 1e-9);
  });

  it("resamples within strata, which keep their sizes", () => {
    const shifted = rows.map((row) => ({ ...row, STUDY: row.ID % 3 ? "a" : "b", DV: row.DV + (row.ID % 3 ? 0 : 40) }));
    const run = (stratify) =>
      analyse({ kind: "bootstrap", model: oneWay, data: { rows: shifted }, samples: 100, stratify }).theta[0].se;
    expectNear(run(["STUDY"]) / (spread / Math.sqrt(N)), 1, 0.25);
    expect(run([])).toBeGreaterThan(2.5);
  });

  it("gives no value to the coefficient of a level that a sample lacks", () => {
    const data = { rows: rows.map((row) => ({ ...row, RARE: +(row.ID === 7) })) };
    const request = { kind: "bootstrap", model: oneWay, data, effects: [effect("MU", "RARE", "categorical")] };
    const result = analyse({ ...request, samples: 100 });
    const lacking = result.runs.filter(({ values }) => values[1] === null).length;
    expectNear(lacking / 100, (1 - 1 / N) ** N, 0.15);
    expect(result.warnings.join()).toContain(`${lacking} samples have no subject that informs MU-RARE=1`);
    const kept = analyse({ ...request, samples: 20, stratify: ["RARE"] });
    expect(kept.runs.flatMap(({ values }) => values)).not.toContain(null);
  });

  it("counts unconverged samples, and summarises with and without them", () => {
    const { estimates, relations } = fit(kinetic);
    const request = { ...kinetic, effects: [], fit: { estimates, relations } };
    const result = analyse({ kind: "bootstrap", ...request, samples: 30, options: { maxIterations: 7 } });
    const meanOf = (samples) => mean(samples.map(({ values }) => values[0]));
    const converged = result.runs.filter(({ status }) => status === "converged");
    expect(result.counts.unconverged).toBeGreaterThan(0);
    expect(result.counts.unconverged + converged.length).toBe(30);
    expectNear([result.theta[0].mean, result.all.theta[0].mean], [meanOf(converged), meanOf(result.runs)], 1e-12);
    expect(result.theta[0].lower).toBeNull();
    expect(result.warnings).toHaveLength(2);
  });

  it("lets a variance that had vanished in a past fit come back", () => {
    const flat = {
      model: oneWay,
      data: { rows: rows.map((row, k) => ({ ...row, DV: row.DV - 0.8 * means[k >> 2] })) },
    };
    const past = fit(flat);
    const upperOf = (fields) => analyse({ kind: "bootstrap", ...flat, samples: 60, ...fields }).omega[0].upper;
    expect(past.onBound).toEqual(["OMEGA(1,1)"]);
    expect(upperOf({})).toBeGreaterThan(0.01);
    expectNear(upperOf({ fit: past }), upperOf({}), 1e-3);
  });

  it("evaluates each sample's estimates on the original data", () => {
    const { runs, fit: original } = analyse({ kind: "bootstrap", ...linear, samples: 5, deltaOfv: true });
    for (const { values, deltaOfv } of runs) {
      const initial = { theta: [values[0]], omega: [[values[1]]], sigma: [[values[2]]] };
      expectNear(deltaOfv, ofvAt(oneWay, linear.data, initial) - original.ofv, 1e-6);
    }
  });
});

describe("SIR", () => {
  const request = { kind: "sir", ...linear, schedule: [500, 500, 1500] };
  // Under a flat prior on ω the mean has a t distribution with N − 2 degrees of freedom, whose variance is this.
  const expected = spread / Math.sqrt(N - 4);

  it.each([
    ["the covariance step", {}],
    ["a proposal that is too narrow", { inflation: 0.2 }],
    ["a proposal that is too wide", { inflation: 10 }],
    ["no covariance step", { options: { covariance: "none" } }],
  ])("finds the exact distribution of a mean from %s", (_, fields) => {
    const result = SirResult.parse(analyse({ ...request, ...fields }));
    expectNear(result.theta[0].se / expected, 1, 0.07);
    expectNear((result.theta[0].median - mean(means)) / expected, 0, { absolute: 0.1 });
    expectNear(result.iterations.at(-1).meanDelta, 3.2, 0.15);
    expect(result.effectiveSize).toBeGreaterThan(1000);
    expect(result).toMatchObject({ converged: true, df: 3, warnings: [] });
  });

  it("gives a variance the same distribution wherever it stands in its block", () => {
    const { CL, V } = bolusModel.parameters;
    const [first, second] = [blocked({ CL, V }), blocked({ V, CL })].map(
      (own) => analyse({ ...request, ...own, schedule: [400, 1000] }).omega,
    );
    expectNear((first[0].median - second[2].median) / first[0].se, 0, { absolute: 0.15 });
    expectNear((first[0].median - first[0].estimate) / first[0].se, 0.1, { absolute: 0.2 });
  });

  it("says when the estimates are no optimum", () => {
    const result = analyse({ ...request, options: { estimate: false, initial: { theta: [mean(means) + 0.5] } } });
    expect(result.warnings[0]).toMatch(/below the fit's/);
  });
});

describe("profile", () => {
  it("finds the limits of the closed form", () => {
    const { profiles, threshold } = ProfileResult.parse(analyse({ kind: "profile", ...linear }));
    const reach = spread * Math.sqrt(Math.expm1(threshold / N));
    expectNear([profiles[0].lower.value, profiles[0].upper.value], [mean(means) - reach, mean(means) + reach], 1e-4);
    const within = sum(rows.map(({ DV }, k) => (DV - means[k >> 2]) ** 2)) / (3 * N);
    const rise = (variance) => 3 * N * (Math.log(variance / within) + within / variance - 1);
    const { points, lower, upper } = profiles[2];
    expectNear([rise(lower.value), rise(upper.value)], [threshold, threshold], 1e-3);
    for (const { value, deltaOfv } of points) expectNear(deltaOfv, rise(value), { relative: 1e-3, absolute: 1e-6 });
  });

  it("profiles a variance inside a block", () => {
    const { CL, V } = bolusModel.parameters;
    const limits = (parameters, name) => {
      const [{ lower, upper }] = analyse({ kind: "profile", ...blocked(parameters), parameters: [name] }).profiles;
      return [lower.value, upper.value];
    };
    expectNear(limits({ CL, V }, "omega(2, 2)"), limits({ V, CL }, "OMEGA(1,1)"), 2e-4);
  });

  it("follows a variance that has nearly vanished to its bound", () => {
    const model = { ...bolusModel, error: { proportional: { sd: 0.15 }, additive: { sd: 0.3 } } };
    const limits = [1, 2, 3, 4].map((seed) => {
      const data = { rows: bolusRows(12, seed) };
      return analyse({ kind: "profile", model, data, parameters: ["SIGMA(2,2)"] }).profiles[0];
    });
    expect(limits.map(({ lower }) => lower.status)).toEqual(["bound", "bound", "bound", "bound"]);
    expect(limits.flatMap(({ points }) => points).filter(({ status }) => status !== "converged")).toEqual([]);
  });

  it("tells a limit at the bound from one that is never reached", () => {
    const flat = rows.map((row, k) => ({ ...row, DV: row.DV - means[k >> 2] * 0.76 }));
    const parameters = { ...oneWay.parameters, HALF: { initial: 1, lower: 0 } };
    const model = { ...oneWay, parameters, prediction: "MU + 0.01 * TIME / (1 + HALF)" };
    const { profiles } = analyse({ kind: "profile", model, data: { rows: flat }, parameters: ["OMEGA(1,1)", "HALF"] });
    expect(profiles.map(({ lower, upper }) => [lower.status, upper.status])).toEqual([
      ["bound", "found"],
      ["bound", "open"],
    ]);
  });
});

it.each([
  { kind: "bootstrap", samples: 4, deltaOfv: true },
  { kind: "sir", schedule: [40, 40] },
  { kind: "profile", parameters: ["CL-WT"] },
  { kind: "vpc", samples: 20, npde: false },
  { kind: "vpc", samples: 20, data: { rows: bolusRows(4) }, options: { estimate: false } },
  { kind: "forest", draws: 20 },
  { kind: "exposure", subjects: 150, regimens: [{ amount: 100, interval: 12 }] },
])("$kind gives the same digits when its tasks are interrupted", (fields) => {
  const request = { ...kinetic, ...fields };
  expect(analyse(request, 2e4)).toEqual(analyse(request));
});

it.each([
  [{ kind: "bootstrap", stratify: ["STUDY"] }, "/stratify", /no column STUDY/],
  [{ kind: "profile", parameters: ["KA"] }, "/parameters/0", /Expected one of CL, V, CL-WT, OMEGA\(1,1\)/],
  [
    { kind: "sir", fit: { estimates: { theta: [], omega: [], sigma: [] } }, options: { initial: {} } },
    "/fit",
    /give it or options/,
  ],
  [{ kind: "bootstrap", options: { maxIterations: 1 } }, "/model", /did not converge/],
])("refuses %j", (fields, pointer, message) => {
  expect(refusal(() => analyse({ ...kinetic, ...fields }))).toMatchObject({
    pointer,
    message: expect.stringMatching(message),
  });
});
