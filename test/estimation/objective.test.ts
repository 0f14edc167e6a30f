import { determinant, inverse, Matrix } from "ml-matrix";
import { describe, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";

import { readAnalysis } from "../../src/formats/analysis.ts";
import { withCovariateModel } from "../../src/model/frem.ts";

import { fremDesign } from "../../src/tools/frem/design.ts";
import { bolusModel, bolusRows, effect, expectNear, fit, simulate } from "../support.ts";

import { expectGradient } from "./gradient.ts";

const METHODS = ["fo", "foce", "focei"];

describe.each(METHODS)("the %s objective", (method) => {
  it("is the textbook formula", () => {
    const rows = bolusRows(5);
    const model = {
      ...bolusModel,
      method,
      blocks: [{ parameters: ["CL", "V"], correlation: 0.4 }],
      error: { proportional: { sd: 0.15 }, additive: { sd: 0.05 } },
    };
    const result = fit({ model, data: { rows }, options: { estimate: false, covariance: "none", tables: true } });
    const omega = new Matrix([
      [0.08, 0.4 * Math.sqrt(0.004)],
      [0.4 * Math.sqrt(0.004), 0.05],
    ]);
    const quadratic = (x, a) => Matrix.rowVector(x).mmul(inverse(a)).mmul(Matrix.columnVector(x)).get(0, 0);
    const f = ([a, b]) => [1, 6, 18].map((t) => 2.5 * Math.exp(-b - 0.1 * Math.exp(a - b) * t));
    const r = (eta) => f(eta).map((value) => 0.0225 * value ** 2 + 0.0025);
    const jacobian = (g, eta) =>
      new Matrix(
        [0, 1].map((k) => g(eta.with(k, eta[k] + 1e-5)).map((up, j) => (up - g(eta.with(k, eta[k] - 1e-5))[j]) / 2e-5)),
      ).transpose();
    const expected = result.individuals.map(({ id, eta: mode }) => {
      const y = rows.filter((row) => String(row.ID) === id && row.TIME).map(({ DV }) => DV);
      const l = (eta) =>
        r(method === "focei" ? eta : [0, 0]).reduce(
          (sum, v, j) => sum + Math.log(v) + (y[j] - f(eta)[j]) ** 2 / v,
          quadratic(eta, omega),
        );
      expectNear(jacobian((eta) => [l(eta)], mode).to1DArray(), [0, 0], { absolute: 1e-6 });
      const eta = method === "fo" ? [0, 0] : mode;
      const [g, d] = [jacobian(f, eta), jacobian(r, eta)];
      if (method === "focei") {
        const weighted = (m, weights) => m.transpose().mmul(Matrix.diag(weights)).mmul(m);
        const h = inverse(omega)
          .add(
            weighted(
              g,
              r(eta).map((v) => 1 / v),
            ),
          )
          .add(
            weighted(
              d,
              r(eta).map((v) => 0.5 / v ** 2),
            ),
          );
        return l(eta) + Math.log(determinant(omega) * determinant(h));
      }
      const v = g
        .mmul(omega)
        .mmul(g.transpose())
        .add(Matrix.diag(r([0, 0])));
      return (
        Math.log(determinant(v)) +
        quadratic(
          y.map((value, j) => value - f(eta)[j] + g.get(j, 0) * eta[0] + g.get(j, 1) * eta[1]),
          v,
        )
      );
    });
    expectNear(
      result.individuals.map(({ ofv }) => ofv),
      expected,
      1e-5,
    );
    expectNear(
      result.ofv,
      expected.reduce((a, b) => a + b),
      1e-5,
    );
  });

  const expectExactGradient = (model, dataset) => expectGradient({ ...model, method }, dataset);

  const varying = (initial, rest = {}) => ({ initial, iiv: { variance: 0.05, ...rest } });
  const covariates = [{ name: "WT", mean: 70, sd: 10 }];
  const samples = (times, rest = {}) => times.map((TIME) => ({ TIME, ...rest }));
  it.each([
    [
      "a lag, a fraction and an infusion that all vary between subjects",
      {
        compartments: 1,
        parameters: {
          CL: varying(3),
          V: { initial: 20 },
          LAG: varying(0.3),
          BIO: varying(0.7, { distribution: "logit-normal" }),
        },
      },
      [{ TIME: 0, AMT: 100, RATE: 20, ADDL: 2, II: 12 }, ...samples([1.5, 7, 14, 26, 40])],
    ],
    [
      "absorption at steady state with correlated effects and a modelled duration",
      {
        compartments: 2,
        parameters: {
          KA: varying(1.3),
          CL: varying(3),
          V: varying(20, { distribution: "normal", variance: 9 }),
          Q: { initial: 2 },
          V2: { initial: 40 },
          DUR: { initial: 1.2 },
        },
        blocks: [{ parameters: ["KA", "V"], correlation: 0.3 }],
        effects: [
          effect("CL", "WT", "hockey-stick", { initial: [0.01, 0.005] }),
          effect("Q", "WT", "power", { initial: 0.7 }),
        ],
      },
      [{ TIME: 0, AMT: 100, RATE: -2, SS: 1, II: 12 }, ...samples([0.5, 2, 7, 20])],
    ],
    [
      "three compartments with a covariate that changes during an infusion",
      {
        compartments: 3,
        parameters: {
          CL: varying(3),
          V: varying(10),
          Q: { initial: 6 },
          V2: { initial: 20 },
          Q3: { initial: 1 },
          V3: varying(60),
          POWER: { initial: 0.6 },
        },
        equations: "CL = CL * FLOW**POWER\nV3 = V3 * FLOW",
      },
      [
        { TIME: 0, AMT: 100, RATE: 25, FLOW: 1 },
        ...samples([1], { FLOW: 1 }),
        ...samples([3, 6], { FLOW: 1.6 }),
        ...samples([20], { FLOW: 0.8 }),
      ],
    ],
    [
      "a saturable response without kinetics",
      {
        compartments: 0,
        parameters: { EMAX: varying(10), D50: varying(3), HILL: { initial: 1.4 } },
        prediction: "IPRED = 1 + EMAX * X**HILL / (D50**HILL + X**HILL)",
      },
      [0, 1, 4, 12].map((X) => ({ X })),
    ],
  ])("has an exact gradient with %s", (_, structure, records) => {
    const json = { ...structure, error: { proportional: { sd: 0.1 }, additive: { sd: 0.05 } } };
    const { rows } = simulate({ model: json, population: { arms: [{ records }], covariates }, subjects: 4 });
    const { model, dataset } = readAnalysis(ModelInput.parse(json), { rows });
    expectExactGradient(model, dataset);
  });

  it.each([false, true])("has an exact gradient as a FREM model (covariates missing: %s)", (missing) => {
    const rows = bolusRows(8).map((row) => (missing && row.ID % 3 === 0 ? { ...row, WT: null } : row));
    const { model, dataset } = readAnalysis(ModelInput.parse(bolusModel), { rows });
    expectExactGradient(
      withCovariateModel(model, fremDesign(model, dataset, [{ name: "WT", log: true }, { name: "AGE" }])),
      dataset,
    );
  });
});
