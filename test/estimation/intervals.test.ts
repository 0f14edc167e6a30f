import { describe, expect, it } from "vitest";
import { reachOf, sampleOf, waldInterval } from "../../src/estimation/covariance/small-sample.ts";
import { studentQuantile } from "../../src/numerics/distributions.ts";
import { Random } from "../../src/numerics/random.ts";
import { mean, range, standardDeviation } from "../../src/numerics/statistics.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit } from "../support.ts";

const streamOf = (code, theta) => ({
  nonmem: `$PROBLEM\n$INPUT ID X DV\n$PRED\n${code}\n$THETA ${theta}\n$OMEGA 0.1\n$SIGMA 0.01\n$EST METHOD=1\n$COV`,
});
function rowsOf(subjects, meanAt) {
  const random = new Random({ seed: 1 }, 0);
  return range(subjects).flatMap((ID) => {
    const own = 0.3 * random.normal();
    return [0, 1, 4].map((X) => ({ ID, X, DV: meanAt(X) + own + 0.1 * random.normal() }));
  });
}

describe("an interval from the covariance step", () => {
  it("has Student's quantiles", () => {
    expectNear(
      [3, 10, 60].map((df) => studentQuantile(0.975, df)),
      [3.182446, 2.228139, 2.000298],
      2e-3,
    );
  });

  it("is the t interval for the mean of a few subjects", () => {
    const rows = rowsOf(8, () => 5);
    const result = fit({ model: streamOf("Y = THETA(1) + ETA(1) + EPS(1)", "4"), data: { rows } });
    const means = range(8).map((subject) => mean(rows.filter(({ ID }) => ID === subject).map(({ DV }) => DV)));
    expectNear(
      reachOf(sampleOf(result), 0.95) * result.theta[0].se,
      (2.364624 * standardDeviation(means)) / Math.sqrt(8),
      2e-3,
    );
  });

  it("keeps a variance positive, and finite however imprecise it is", () => {
    expectNear(
      Object.values(waldInterval({ estimate: 1, se: 0.5, row: 1, column: 1 }, 2)),
      [1 / Math.E, Math.E],
      1e-12,
    );
    expect(waldInterval({ estimate: 1, se: 1000, row: 1, column: 1 }, 2)).toEqual({ lower: 0, upper: 2001 });
  });

  it("is wide for a level that one subject has, where the sandwich sees no error", () => {
    const rows = bolusRows(20).map((row) => ({ ...row, RARE: +(row.ID === 1) }));
    const inputs = { model: bolusModel, data: { rows }, effects: [effect("CL", "RARE", "exponential")] };
    const {
      fit,
      rows: [
        {
          ratios: [{ lower, upper }],
        },
      ],
    } = analyse({ kind: "forest", ...inputs, regimen: null });
    const sd = Math.sqrt(fit.omega[0].estimate);
    expect(fit.theta[2].se).toBeLessThan(sd / 2);
    expect(Math.log(upper / lower)).toBeGreaterThan(2 * 1.645 * sd);
    expectNear(
      fit.theta[2].modelSe,
      analyse({ kind: "fit", ...inputs, options: { covariance: "r" } }).theta[2].se,
      1e-3,
    );
    expect(waldInterval(fit.theta[2], 1).upper - fit.theta[2].estimate).toBeGreaterThan(sd);
    const [{ univariateInterval: own }] = analyse({
      kind: "frem",
      model: bolusModel,
      data: { rows },
      covariates: [{ name: "RARE" }],
    }).coefficients;
    expect(own.upper - own.lower).toBeGreaterThan(2 * 1.645 * sd);
  });
});

describe("a θ on a plateau", () => {
  const code = "EMAX = 1 / (1 + EXP(-THETA(2)))\nY = THETA(1) - EMAX * X / (1 + X) + ETA(1) + EPS(1)";
  const fitAt = (emax, start) =>
    fit({ model: streamOf(code, `5 ${start}`), data: { rows: rowsOf(20, (X) => 5 - (emax * X) / (1 + X)) } });

  it.each([1, 15, 30])("has no standard error and is flagged, from a start at %i", (start) => {
    const { theta, diagnostics } = fitAt(1.3, start);
    expect(theta.map(({ se }) => se)).toEqual([expect.closeTo(0.07, 1), null]);
    expect(diagnostics.flags).toContainEqual(
      expect.objectContaining({ message: expect.stringMatching(/do not determine/) }),
    );
  });

  it("is told from a logit that the data do determine", () => {
    expect(fitAt(0.9, 1).theta[1].se).toBeGreaterThan(0);
  });
});
