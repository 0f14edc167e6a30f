import { expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { Objective } from "../../src/estimation/likelihood/objective.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { toVector } from "../../src/model/slots.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { analyse, expectNear, fit, ofvAt, simulate } from "../support.ts";

/** Absorption and elimination are close enough to swap, which gives many subjects two modes. */
function oral({ variance, sd, subjects, seed, times = [0.5, 2, 6, 12] }) {
  const varying = (initial) => ({ initial, iiv: { variance } });
  const parameters = { KA: varying(0.8), CL: varying(6), V: varying(20) };
  const model = { compartments: 1, parameters, error: { proportional: { sd } } };
  const records = [{ TIME: 0, AMT: 100 }, ...times.map((TIME) => ({ TIME }))];
  return { model, data: { rows: simulate({ model, population: { arms: [{ records }] }, subjects, seed }).rows } };
}

it("where absorption and elimination can swap, short steps find modes that Newton's miss, and further starts the rest", () => {
  const { model: json, data } = oral({ variance: 0.6, sd: 0.1, subjects: 150 });
  const { model, dataset } = readAnalysis(ModelInput.parse(json), data);
  const objective = new Objective(model, dataset, new Compiler());
  objective.start(toVector(model, objective.compiled.slots, model.initial), 1e-12);
  const [usual, thorough] = [0, 10].map((modeStarts) =>
    fit({
      model: json,
      data,
      options: { estimate: false, covariance: "none", tables: true, modeStarts },
    }).individuals.map(({ ofv }) => ofv),
  );
  for (const [above, below] of [
    [objective.trial.ofv, usual],
    [usual, thorough],
  ]) {
    const gains = below.map((ofv, subject) => above[subject] - ofv);
    expect(Math.min(...gains)).toBeGreaterThan(-1e-6);
    expect(Math.max(...gains)).toBeGreaterThan(0.1);
  }
});

it("a fit tries a subject's worse mode where moving the parameters would make it the better", () => {
  const result = fit(oral({ variance: 0.6, sd: 0.2, subjects: 12, seed: 25 }));
  // The search first converges at −23.10, where no subject has a better mode.
  expect(result.status).toBe("converged");
  expect(result.ofv).toBeLessThan(-24.3);
});

it("a fit that ends with a variance of 0 is tried again with that variance raised", () => {
  const trial = oral({ variance: 0.1, sd: 0.3, subjects: 12, seed: 12 });
  const [once, twice] = [{ retries: 0 }, {}].map((options) => fit({ ...trial, options }));
  expect([once.status, twice.status]).toEqual(["converged", "converged"]);
  expect(once.onBound).toEqual(["OMEGA(3,3)"]);
  expect(twice.ofv).toBeLessThan(once.ofv - 1);
});

it("Laplace's method converges although its objective falls without limit where a subject's two modes meet", () => {
  const trial = oral({ variance: 0.2, sd: 0.15, subjects: 30, seed: 1, times: [1, 8] });
  expect(fit({ ...trial, options: { method: "laplace", covariance: "none" } }).status).toBe("converged");
});

it("SIR gives each sample the OFV of an evaluation there, although subjects change modes between samples", () => {
  // Each subject has a mode on either side of X, and the one on θ's side is the better.
  const nonmem = `$PROBLEM
$INPUT ID X DV
$DATA data.csv IGNORE=@
$PRED
Y = (THETA(1) + ETA(1) - X)**2 + EPS(1)
$THETA 0.1
$OMEGA 0.5 FIX
$SIGMA 0.001 FIX
$ESTIMATION METHOD=1`;
  const rows = [-3, -3, -3, 0, 3, 3, 3].map((X, ID) => ({ ID: ID + 1, X, DV: X * X + 0.5 }));
  const [model, data] = [{ nonmem }, { rows }];
  const result = analyse({ kind: "sir", model, data, schedule: [100, 100], resamples: 30 });
  expectNear(
    result.resamples.map(({ deltaOfv }) => result.fit.ofv + deltaOfv),
    result.resamples.map(({ values }) => ofvAt(model, data, { theta: values })),
    { absolute: 0.02 },
  );
});
