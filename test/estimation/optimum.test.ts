// A fit must end at the same optimum from any start, also where the likelihood has kinks or rival optima.
import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { Objective } from "../../src/estimation/likelihood/objective.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { rolesOf } from "../../src/model/roles.ts";
import { toVector } from "../../src/model/slots.ts";
import { iterate, startSearch } from "../../src/numerics/quasi-newton.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, simulate } from "../support.ts";

const varying = (initial, variance) => ({ initial, iiv: { variance } });
const modelWith = (parameters, rest = {}) => ({
  compartments: 1,
  parameters: { CL: varying(4, 0.09), V: varying(40, 0.06), ...parameters },
  error: { proportional: { sd: 0.12 }, additive: { sd: 0.02 } },
  ...rest,
});
const withoutValues = (model) =>
  JSON.parse(JSON.stringify(model, (key, value) => (/^(initial|variance|sd)$/.test(key) ? undefined : value)));
function dataOf(model, subjects = 16, seed = 1, times = [0.25, 0.5, 1, 1.5, 2, 4, 8, 24]) {
  const records = [{ TIME: 0, AMT: 100 }, ...times.map((TIME) => ({ TIME }))];
  return { rows: simulate({ model, population: { arms: [{ records }] }, subjects, seed }).rows };
}
const options = { covariance: "none" };

function expectSameOptimum(found, known) {
  expect([found.status, known.status]).toEqual(["converged", "converged"]);
  expect(found.ofv).toBeCloseTo(known.ofv, 1);
}

describe("an η on a delay", () => {
  const lag = modelWith({ KA: varying(1.2, 0.2), LAG: varying(0.6, 0.15) });
  const duration = modelWith({ DUR: varying(1.8, 0.1) }, { absorption: "zero-order" });

  it.each([
    ["a lag", lag, "focei"],
    ["a lag, under Laplace's method", lag, "laplace"],
    ["a duration", duration, "focei"],
    ["both", { ...duration, parameters: { ...duration.parameters, LAG: varying(0.4, 0.1) } }, "focei"],
  ])("gives one optimum from the truth and from no values: %s", (_, model, method) => {
    const data = dataOf(model);
    const [known, found] = [model, withoutValues(model)].map((own) =>
      fit({ model: own, data, options: { ...options, method } }),
    );
    expectSameOptimum(found, known);
    expect(known.evaluations).toBeLessThan(250);
  });

  it("has the gradient of its differences, also for modes that lie on a kink", () => {
    const { model, dataset } = readAnalysis(ModelInput.parse(lag), dataOf(lag, 60));
    const objective = new Objective(model, dataset, new Compiler());
    const at = toVector(model, objective.compiled.slots, model.initial);
    let onKinks = 0;
    objective.start(at, 1e-14, undefined, (_, { conditional }) => {
      onKinks += conditional.piece.walls.length;
    });
    objective.accept();
    expect(onKinks).toBeGreaterThan(0);
    const gradient = range(at.length).map((k) =>
      objective.current.scores.reduce((sum, it, index) => sum + (index % at.length === k ? it : 0), 0),
    );
    const differences = [...at].map((value, k) => {
      const [below, above] = [-1e-5, 1e-5].map((step) => objective.evaluate(at.with(k, value * (1 + step)), 1e-14));
      return (above - below) / (2e-5 * value);
    });
    expectNear(gradient, differences, { relative: 1e-3, absolute: 1e-3 });
  });

  it("gives the same digits when stopped and resumed, and the same OFV when passed back", () => {
    const request = { model: lag, data: dataOf(lag, 8), options };
    const whole = analyse({ kind: "fit", ...request });
    expect(analyse({ kind: "fit", ...request }, 2e6)).toEqual(whole);
    expect(fit({ ...request, fit: whole, options: { ...options, estimate: false } }).ofv).toBeCloseTo(whole.ofv, 4);
  });

  it("leaves a wide residual error that holds up a narrow η", () => {
    const data = dataOf(lag, 20, 7, [0.5, 1.2, 4, 12]);
    expectSameOptimum(fit({ model: withoutValues(lag), data, options }), fit({ model: lag, data, options }));
  });
});

describe("a lag without an η", () => {
  const lagged = (initial) => modelWith({ KA: varying(1.2, 0.2), LAG: { initial } });

  it("is tried between other samples", () => {
    const data = dataOf(modelWith({ KA: varying(1.2, 0.2), LAG: varying(0.4, 0.15) }), 12, 8);
    const known = fit({ model: lagged(0.2), data, options });
    expect(fit({ model: lagged(0.7), data, options: { ...options, retries: 0 } }).ofv).toBeGreaterThan(known.ofv + 10);
    expectSameOptimum(fit({ model: lagged(0.7), data, options }), known);
  });
});

it("a search that has halted on a kink has converged only if no way along the kink leads down", () => {
  const free = Float64Array.of(Infinity, Infinity);
  const surface = {
    ...{ lower: free.map((it) => -it), upper: free, reach: free, far: Infinity, radius: Infinity, noise: 0 },
    accept() {},
    curvature: () => Float64Array.of(2, 0, 0, 2),
    *probe([x, y], gradient) {
      yield;
      const side = x > y ? 5 : -3;
      gradient.set([2 * x + side, 2 * (y - 1) - side]);
      return x * x + (y - 1) ** 2 + side * (x - y);
    },
  };
  const run = (steps) => {
    for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
  };
  const verdictAt = (x) => {
    const [point, gradient] = [Float64Array.of(x, x), new Float64Array(2)];
    const value = run(surface.probe(point, gradient));
    const halted = { ...startSearch(point, value, gradient, surface.curvature()), failures: 3, valueAtRestart: value };
    return run(iterate(halted, surface));
  };
  expect([0.5, 0.3].map(verdictAt)).toEqual(["converged", "stalled"]);
});

describe("an oral model", () => {
  const truth = modelWith({ KA: varying(1.2, 0.2) }, { error: { proportional: { sd: 0.12 } } });
  const data = dataOf(truth, 24);
  const known = fit({ model: truth, data });
  const from = (parameters, rest = {}) =>
    fit({ model: { ...truth, parameters: { ...truth.parameters, ...parameters }, ...rest }, data });

  it("leaves the flip-flop optimum, and reports it", () => {
    const found = from({ KA: varying(0.1, 0.2), V: varying(3, 0.06) });
    expectSameOptimum(found, known);
    expect(found.otherOptima).toHaveLength(1);
    const [{ ofv, estimates }] = found.otherOptima;
    expect(ofv).toBeGreaterThan(known.ofv + 1);
    expect(estimates.theta[2]).toBeLessThan(estimates.theta[0] / estimates.theta[1]);
    expect(known.otherOptima).toBeUndefined();
  });

  it.each(["focei", "exact"])("warns where the data cannot tell two optima apart, under %s", (method) => {
    const parameters = { CL: varying(4, 0.09), V: { initial: 3 }, KA: { initial: 0.1 } };
    const model = { ...truth, parameters, equations: "V = V * CL / 4" };
    expect(fit({ model, data, options: { ...options, method } }).warnings[0]).toContain("otherOptima");
  });

  it("keeps the pilot's choice between optima that differ only by the error of the exact OFV", () => {
    const blocks = [{ parameters: ["CL", "V", "KA"] }];
    for (const [V, KA] of [
      [3, 0.1],
      [40, 1],
    ]) {
      const parameters = { CL: varying(4, 0.09), V: varying(V, 0.1), KA: varying(KA, 0.1) };
      const [pilot, found] = ["focei", "exact"].map((method) =>
        fit({ model: { ...truth, parameters, blocks }, data, options: { method, covariance: "none" } }),
      );
      expectNear(found.estimates.theta, pilot.estimates.theta, 0.1);
    }
  });

  it.each([
    ["a tiny variance", { KA: varying(1.2, 1e-9) }],
    ["a huge variance", { V: varying(40, 1e4) }],
    ["a clearance of 0", { CL: varying(0, 0.09) }],
    ["a tiny volume", { V: varying(1e-6, 0.06) }],
    ["instant absorption", { KA: varying(1e4, 0.2) }],
    ["a huge residual error", {}, { error: { proportional: { sd: 100 } } }],
  ])("gives the same optimum and standard errors from %s", (_, parameters, rest = {}) => {
    const found = from(parameters, rest);
    expectSameOptimum(found, known);
    const errorsOf = ({ theta, omega, sigma }) => [...theta, ...omega, ...sigma].map(({ se }) => se);
    expectNear(errorsOf(found), errorsOf(known), 0.02);
  });

  it("takes the scale of a log-normal η from the model, and needs no second start for it", () => {
    expect(from({ KA: varying(1.2, 1e-9) }).attempts).toBe(1);
  });

  it("keeps initial values with a tiny variance where raising it gains nothing", () => {
    const equations = "V = V * UNSEEN**0.001";
    const withUnseen = (variance) => ({ UNSEEN: { ...varying(1, variance), fixed: true } });
    const { theta, omega, sigma } = known.estimates;
    const model = { ...truth, parameters: { ...truth.parameters, ...withUnseen(1e-5) }, equations };
    const initial = { theta: [...theta, 1], omega: [...omega, [0, 0, 0, 1e-5]], sigma };
    const { status, estimates, ofv } = fit({ model, data, options: { ...options, initial } });
    expect(status).toBe("converged");
    expectNear([estimates.omega[3][3], ofv], [1e-5, known.ofv], 1e-4);
  });

  it("raises an additive η that starts too small to have any effect", () => {
    const [usual, tiny] = [80, 1e-9].map((variance) =>
      from({ V: { initial: 40, iiv: { distribution: "normal", variance } } }),
    );
    expectSameOptimum(tiny, usual);
  });

  it("takes short steps along a θ that is a logarithm", () => {
    const parameters = { A: { initial: -3 }, B: { initial: 18 }, C: { initial: 1 } };
    const logs = {
      CL: { ...varying(1, 0.09), fixed: true },
      V: { ...varying(1, 0.06), fixed: true },
      KA: { ...varying(1, 0.2), fixed: true },
    };
    const equations = "KA = KA * EXP(A)\nV = V * EXP(B)\nCL = CL * EXP(C)";
    const usual = modelWith({ KA: varying(1.2, 0.2) });
    const own = dataOf(usual, 24);
    const model = { ...usual, parameters: { ...logs, ...parameters }, equations };
    expectSameOptimum(fit({ model, data: own, options }), fit({ model: usual, data: own, options }));
  });

  it("finds the same start under other names", () => {
    const startOf = (CL, V, KA) => {
      const model = {
        compartments: 0,
        odes: [{ name: "GUT" }, { name: "BODY" }],
        flows: [
          { from: "GUT", to: "BODY", rate: KA },
          { from: "BODY", rate: `${CL} / ${V}` },
        ],
        prediction: `BODY / ${V}`,
        parameters: { [CL]: { iiv: {} }, [V]: { iiv: {} }, [KA]: { iiv: {} } },
        error: { proportional: {} },
      };
      return fit({ model, data, options: { ...options, estimate: false } }).estimates.theta;
    };
    expect(startOf("X", "W", "Z")).toEqual(startOf("CL", "V", "KA"));
    expectNear(startOf("X", "W", "Z"), [4, 40, 1.2], 0.9);
  });
});

it.each([
  [
    { compartments: 2, elimination: "mixed" },
    {
      CL: "clearance",
      VMAX: "capacity",
      KM: "michaelis-constant",
      V1: "volume",
      Q: "peripheral-clearance",
      V2: "peripheral-volume",
    },
  ],
  [
    { response: "emax", prediction: "RESPONSE" },
    {
      CL: "clearance",
      V: "volume",
      E0: "baseline",
      EMAX: "maximum",
      EC50: "potency",
      HILL: "steepness",
      KE0: "equilibration-rate",
    },
  ],
  [
    { response: "inhibit-input", prediction: "RESPONSE", absorption: "transit" },
    {
      CL: "clearance",
      V: "volume",
      MTT: "absorption-time",
      KA: "absorption-rate",
      E0: "baseline",
      IMAX: "relative-maximum",
      IC50: "potency",
      KOUT: "turnover-rate",
    },
  ],
])("the roles of %o are read from the equations", (structure, roles) => {
  const parameters = Object.fromEntries(Object.keys(roles).map((name) => [name, {}]));
  const json = { compartments: 1, parameters, error: { additive: {} }, ...structure };
  const { model } = readAnalysis(ModelInput.parse(json), { rows: bolusRows(2) });
  expect(rolesOf(model)).toEqual(Object.values(roles));
});

it("a search names first the failed candidates that lie below its winner", () => {
  const data = { rows: bolusRows(30) };
  const { estimates } = fit({ model: bolusModel, data, options });
  const effects = [effect("CL", "WT", "power"), effect("V", "AGE", "power")];
  const request = { model: bolusModel, data, effects, options: { initial: estimates, maxIterations: 2 } };
  for (const own of [{ kind: "scm" }, { kind: "select", method: "all-subsets" }]) {
    const { warnings, final } = analyse({ ...request, ...own });
    expect(final.relations).toEqual([]);
    expect(warnings[0]).toMatch(/^The choice may be wrong.*CL-WT power \(OFV [\d.-]+, exhausted\)/);
  }
  expect(analyse({ ...request, kind: "scm", options: {} }).warnings).toEqual([]);
});

it.each([
  [2613, -49.17],
  [7336, -13.149],
])("beyond two optima that lie close together, a lower one is found (seed %i)", (seed, lowest) => {
  const parameters = { CL: varying(4, 0.1), V1: varying(20, 0.3), Q: varying(6, 0.4), V2: varying(50, 0.4) };
  const model = { compartments: 2, parameters, error: { proportional: { sd: 0.25 } } };
  expect(fit({ model, data: dataOf(model, 12, seed, [0.25, 1, 3, 8, 24]), options }).ofv).toBeLessThan(lowest + 0.01);
});

it.each([2, 3, 4])("the first steps do not overshoot along a peripheral volume (seed %i)", (seed) => {
  const modelAt = ([KA, CL, V, Q, V2], variance, sd) => ({
    compartments: 2,
    parameters: {
      KA: varying(KA, variance),
      CL: varying(CL, variance),
      V: varying(V, variance),
      Q: { initial: Q },
      V2: { initial: V2 },
    },
    error: { proportional: { sd }, additive: { sd: sd / 4 } },
  });
  const data = dataOf(modelAt([1.2, 4, 30, 6, 70], 0.08, 0.12), 50, seed, [0.25, 0.5, 1, 2, 4, 6, 9, 12, 24]);
  const { status, evaluations } = fit({ model: modelAt([1.7, 2.9, 42, 4.3, 98], 0.15, 0.2), data, options });
  expect([status, evaluations < 17]).toEqual(["converged", true]);
});
