import { inverse, Matrix } from "ml-matrix";
import { describe, expect, it } from "vitest";
import { JobRequest } from "../../schemas/job.ts";
import { mean, range, sum } from "../../src/numerics/statistics.ts";
import { openFit } from "../../src/tools/fit/fit.ts";
import { decode, encode } from "../../src/workflow/codec.ts";
import { LocalRun } from "../../src/workflow/local.ts";
import { bolusModel, bolusRows, effect, expectNear, fit, refusal, simulate } from "../support.ts";

const data = { rows: bolusRows() };

describe("on a balanced one-way layout, where all is known in closed form", () => {
  const [subjects, each] = [30, 4];
  const model = {
    compartments: 0,
    parameters: { MU: { initial: 5, iiv: { variance: 2, distribution: "normal" } } },
    prediction: "IPRED = MU",
    error: { additive: { sd: 1 } },
  };
  const { rows } = simulate({ model, population: { arms: [{ records: range(each).map((X) => ({ X })) }] }, subjects });
  const groups = range(subjects).map((i) => rows.slice(i * each, (i + 1) * each).map(({ DV }) => DV));
  const grand = mean(groups.map(mean));
  const withins = groups.map((own) => sum(own.map((y) => (y - mean(own)) ** 2)));
  const within = mean(withins) / (each - 1);
  const between = mean(groups.map((own) => (mean(own) - grand) ** 2));
  const omega = between - within / each;
  const fitted = (options) => fit({ model, data: { rows }, options });

  it("the estimates are those of the analysis of variance", () => {
    const { status, estimates, ofv } = fitted({});
    expect(status).toBe("converged");
    expectNear([estimates.theta, estimates.omega, estimates.sigma], [grand, omega, within], 1e-3);
    expectNear(ofv, subjects * (each + (each - 1) * Math.log(within) + Math.log(each * between)), 1e-6);
  });

  it("a lone subject's standard error is that of R, since its sandwich is 0", () => {
    const unobserved = { ...rows[each], MDV: 1 };
    const { theta, covariance } = fit({
      model: { ...model, parameters: { MU: { initial: 5 } } },
      data: { rows: [...rows.slice(0, each).map((row) => ({ ...row, MDV: 0 })), unobserved] },
    });
    expect(covariance.kind).toBe("r");
    expectNear(theta[0].se, Math.sqrt(withins[0]) / each, 1e-3);
  });

  it("the standard errors are those of R, of S and of the sandwich", () => {
    const errors = (covariance) => {
      const result = fitted({
        covariance,
        estimate: false,
        initial: { theta: [grand], omega: [[omega]], sigma: [[within]] },
      });
      return [result.theta[0].se, result.omega[0].se, result.sigma[0].se];
    };
    const ofWithin = (2 * within ** 2) / (subjects * (each - 1));
    expectNear(
      errors("r"),
      [between / subjects, (2 * between ** 2) / subjects + ofWithin / each ** 2, ofWithin].map(Math.sqrt),
      1e-4,
    );
    // Each estimate is a mean over subjects, so its sandwich error is the plain error of that mean.
    const terms = groups.map((own, i) => [
      mean(own),
      (mean(own) - grand) ** 2 - withins[i] / (each - 1) / each,
      withins[i] / (each - 1),
    ]);
    const plain = [grand, omega, within].map((value, k) =>
      Math.sqrt(mean(terms.map((term) => (term[k] - value) ** 2)) / subjects),
    );
    expectNear(errors("sandwich"), plain, 1e-4);
    // As the sandwich is R⁻¹SR⁻¹, S⁻¹ follows from the other two.
    const r = new Matrix([
      [between / subjects, 0, 0],
      [0, (2 * between ** 2) / subjects + ofWithin / each ** 2, -ofWithin / each],
      [0, -ofWithin / each, ofWithin],
    ]);
    const centred = new Matrix(terms).subRowVector([grand, omega, within]).div(subjects);
    expectNear(
      errors("s"),
      r
        .mmul(inverse(centred.transpose().mmul(centred)))
        .mmul(r)
        .diag()
        .map(Math.sqrt),
      1e-4,
    );
  });

  it("the individual estimates shrink by the usual factor", () => {
    const { individuals, shrinkage, records } = fitted({ tables: true });
    const kept = omega / between;
    expectNear(
      individuals.map(({ parameters }) => parameters.MU),
      groups.map((own) => grand + kept * (mean(own) - grand)),
      1e-3,
    );
    expectNear(
      [shrinkage.ebv[0], shrinkage.eta[0]],
      [100 * (1 - Math.sqrt(kept)), 100 * (1 - Math.sqrt((kept * subjects) / (subjects - 1)))],
      1e-2,
    );
    const whitened = groups.flatMap((own) =>
      own.map((y) => (y - mean(own)) / Math.sqrt(within) + (mean(own) - grand) / Math.sqrt(each * between)),
    );
    expectNear(records.cwres, whitened, 2e-3);
  });
});

describe("a fit", () => {
  const reference = fit({ model: bolusModel, data });

  it.each([
    ["no starting values", { CL: { iiv: {} }, V: { iiv: {} } }, {}],
    [
      "values far too low",
      { CL: { initial: 0.1, iiv: { variance: 0.01 } }, V: { initial: 2, iiv: { variance: 0.01 } } },
      { sd: 0.02 },
    ],
    [
      "values far too high",
      { CL: { initial: 200, iiv: { variance: 2 } }, V: { initial: 3000, iiv: { variance: 2 } } },
      { sd: 1 },
    ],
  ])("reaches the same optimum from %s", (_, parameters, proportional) => {
    const { status, ofv } = fit({ model: { compartments: 1, parameters, error: { proportional } }, data });
    expect(status).toBe("converged");
    expect(ofv).toBeCloseTo(reference.ofv, 3);
  });

  it("finds a start for the user's own parameters", () => {
    const model = {
      ...bolusModel,
      parameters: { ...bolusModel.parameters, A: {}, B: {} },
      equations: "CL = CL * (1 + A * (WT - 70))\nV = V * EXP(B * (WT - 70))",
    };
    const effects = [effect("CL", "WT", "linear", { centre: 70 }), effect("V", "WT", "exponential", { centre: 70 })];
    expect(fit({ model, data }).ofv).toBeCloseTo(fit({ model: bolusModel, data, effects }).ofv, 3);
  });

  it("gives the same digits again, whatever ran in between", () => {
    fit({ model: bolusModel, data: { rows: bolusRows(7, 9) } });
    expect(fit({ model: bolusModel, data })).toEqual(reference);
  });

  it("gives the same digits when it is stopped and resumed at every step", () => {
    const job = JobRequest.parse({
      kind: "fit",
      model: bolusModel,
      data: { rows: bolusRows(12) },
      effects: [effect("CL", "WT", "power")],
      options: { tables: true },
    });
    const advance = (budget, state) => {
      const run = new LocalRun(openFit(job), state);
      return run.advance(budget) ?? { state: run.checkpoint };
    };
    let slices = 1;
    let slice = advance(1);
    for (; "state" in slice; slices++) slice = advance(1, decode(encode(slice.state)));
    expect(slices).toBeGreaterThan(15);
    expect(slice.result).toEqual(advance(Infinity).result);
  });

  it("is exhausted, never converged, when iterations or work run out", () => {
    expect(fit({ model: bolusModel, data, options: { maxIterations: 2 } })).toMatchObject({
      status: "exhausted",
      covariance: null,
    });
    for (const effects of [[], [effect("CL", "WT", "power")]]) {
      const { status, warnings, theta } = fit({ model: bolusModel, data, effects }, 1);
      expect([status, theta.length]).toEqual(["exhausted", 2 + effects.length]);
      expect(warnings[0]).toMatch(/job/);
    }
  });

  it("fails, after its retries, where the likelihood falls off a cliff", () => {
    const result = fit({
      model: { ...bolusModel, equations: "IF (TVCL < 3.9) V = SQRT(-V)" },
      data: { rows: data.rows.map((row) => ({ ...row, TIME: 3 * row.TIME })) },
    });
    expect(result).toMatchObject({ status: "failed", attempts: 4, covariance: null });
  });

  it("converges on a bound and says so", () => {
    const parameters = { ...bolusModel.parameters, V: { initial: 20, upper: 25, iiv: {} } };
    const result = fit({ model: { ...bolusModel, parameters }, data });
    expect(result).toMatchObject({
      status: "converged",
      onBound: ["V"],
      theta: [{ se: expect.any(Number) }, { se: null }],
    });
    expect(result.theta[1].estimate).toBeCloseTo(25, 10);
  });

  it("flags a variance that vanishes", () => {
    const rows = range(8).flatMap((i) => [1, -1, 0].map((DV, k) => ({ ID: i + 1, DV: 5 + DV * (1 + i / 10), X: k })));
    const model = {
      compartments: 0,
      parameters: { MU: { initial: 4, iiv: {} } },
      prediction: "IPRED = MU",
      error: { additive: {} },
    };
    expect(fit({ model, data: { rows } })).toMatchObject({
      status: "converged",
      onBound: ["OMEGA(1,1)"],
      omega: [{ se: null }],
    });
  });

  it("has no standard errors where parameters cannot be told apart", () => {
    const result = fit({
      model: { ...bolusModel, parameters: { ...bolusModel.parameters, BIO: { initial: 0.8 } } },
      data,
    });
    expect(result).toMatchObject({
      status: "converged",
      covariance: null,
      warnings: [expect.stringMatching(/R matrix/)],
    });
  });

  it("keeps to the mode below η = 0 as NONMEM does, but tells of a better one and takes it when asked", () => {
    // From 0 the slope leads to a shallow dip on the left; the observation lies on the right.
    const parameters = { X: { initial: 0, fixed: true, iiv: { variance: 1, distribution: "normal" } } };
    const model = {
      compartments: 0,
      parameters,
      prediction: "IPRED = EXP(-(X + 0.5)**2) + 5 * EXP(-4 * (X - 2)**2)",
      error: { additive: { sd: 0.3 } },
    };
    const [near, far] = [0, 5].map((modeStarts) =>
      fit({
        model,
        data: { rows: [{ ID: 1, DV: 4.5 }] },
        options: { estimate: false, tables: true, covariance: "none", modeStarts },
      }),
    );
    expect(near.individuals[0].eta[0]).toBeLessThan(0);
    expect(near.warnings).toEqual([expect.stringMatching(/ID 1 .*modeStarts/)]);
    expect(far.individuals[0].eta[0]).toBeGreaterThan(1.5);
    expect([far.ofv < near.ofv, far.warnings]).toEqual([true, []]);
  });

  it("with effects never ends above the model without them", () => {
    for (const seed of range(6)) {
      const own = { model: bolusModel, data: { rows: bolusRows(6, seed) }, options: { covariance: "none" } };
      const effects = [effect("CL", "AGE", "hockey-stick"), effect("V", "AGE", "linear")];
      expect(fit({ ...own, effects }).ofv).toBeLessThanOrEqual(fit(own).ofv + 1e-3);
    }
  });

  it("can be passed back as starting values", () => {
    const request = { model: bolusModel, data, effects: [effect("CL", "RACE", "categorical")] };
    const first = fit(request);
    expect(fit({ ...request, options: { estimate: false, initial: first.estimates } }).ofv).toBeCloseTo(first.ofv, 4);
    expect(refusal(() => fit({ ...request, options: { initial: { omega: [[0.1], [0.05, 0.1]] } } }))).toMatchObject({
      pointer: "/options/initial/omega/1/0",
    });
  });

  it("names the record whose variance is 0", () => {
    const rows = [{ ID: 1, TIME: 0, DV: 0.1 }, ...data.rows];
    expect(refusal(() => fit({ model: bolusModel, data: { rows } }))).toMatchObject({
      row: 1,
      message: expect.stringMatching(/variance is 0/),
    });
  });
});
