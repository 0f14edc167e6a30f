import { describe, expect, it } from "vitest";
import { MethodName } from "../../../schemas/methods.ts";
import { CompareResult } from "../../../schemas/select.ts";
import { reachOf, sampleOf } from "../../../src/estimation/covariance/small-sample.ts";
import { analyse, bolusModel, effect, expectNear, fit, ofvAt, refusal, simulate } from "../../support.ts";
import { chosenBy, effects, inputs, label, rows, select, TRUE } from "./support.ts";

const QUICK = {
  "bootstrap-scm": { samples: 5 },
  "cross-validation": { folds: 3, patience: 1 },
  lasso: { folds: 3, points: 8 },
  "adaptive-lasso": { folds: 3, points: 8, weights: "adjusted" },
  scad: { folds: 3, points: 8 },
  // Weight masks SEX in this sample, so its univariate interval ends close to 0.
  "frem-posthoc": { covariance: "r" },
};
const quick = (method) => ({ method, ...QUICK[method] });
const methods = Object.fromEntries(MethodName.options.map((name) => [name, quick(name)]));
const compared = analyse({ kind: "compare", ...inputs, effects, methods });
const every = compared.methods["all-subsets"].models;
const modelOf = (indexes) => every.find((model) => model.effectIndexes.join() === indexes.join());
const indexesOf = (terms) => terms.map((term) => effects.map(label).indexOf(term));

describe.each(MethodName.options)("%s", (name) => {
  const result = compared.methods[name];

  it("finds the strong effects, and accounts for its models", () => {
    expect(chosenBy(result)).toEqual(expect.arrayContaining(TRUE));
    expect(result).toMatchObject({ failedFits: 0, final: { status: "converged" } });
    expect(result.models).toContainEqual(
      expect.objectContaining({ effectIndexes: indexesOf(chosenBy(result)), delta: 0 }),
    );
    expect(result.rivals.map(({ delta }) => delta)).toEqual(
      result.rivals.map(({ delta }) => delta).sort((a, b) => a - b),
    );
  });

  it("hands on a final model that has its OFV", () => {
    expect(fit({ ...inputs, fit: result.final, options: { estimate: false } }).ofv).toBeCloseTo(result.final.ofv, 4);
  });
});

describe("compare", () => {
  it("follows its schema, shares fits and shows the agreement", () => {
    expect(CompareResult.parse(compared).failures).toEqual({});
    expect(compared.fits.run).toBeLessThan(compared.fits.asked - 100);
    expect(compared.agreement.filter(({ share }) => share === 1).map(({ term }) => term)).toEqual(TRUE);
    expect(compared.choices[0].terms).toEqual(TRUE);
    expect(compared.choices.flatMap((choice) => choice.chosenBy)).toHaveLength(MethodName.options.length);
  });

  it("goes on past a method that cannot serve the model", () => {
    const model = { ...bolusModel, parameters: { ...bolusModel.parameters, V: { initial: 40 } } };
    const result = analyse({
      kind: "compare",
      ...inputs,
      model,
      effects: [effects[0], effects[3]],
      methods: ["gam", "linearised-scm", "frem-posthoc"],
    });
    expect(result.failures).toEqual({
      gam: expect.stringMatching(/V has none/),
      "frem-posthoc": expect.stringMatching(/V has none/),
    });
    expect(chosenBy(result.methods["linearised-scm"])).toEqual(["CL-WT", "V-WT"]);
  });

  it("puts base, full and final estimates in one table", () => {
    const { table, final } = compared.methods.scm;
    const full = fit({ ...inputs, effects });
    const row = table.find(({ name }) => name === "V-WT");
    const [own, whole] = [final, full].map(({ theta }) => theta.find(({ name }) => name === "V-WT"));
    expect(row.base).toBeNull();
    expectNear([row.full.estimate, row.full.se, row.final.estimate], [whole.estimate, whole.se, own.estimate], 2e-3);
    expectNear(
      [row.interval.upper, row.fullInterval.upper],
      [
        [final, own],
        [full, whole],
      ].map(([of, { se, modelSe }]) => own.estimate + reachOf(sampleOf(of), 0.95) * Math.max(se, modelSe)),
      2e-3,
    );
    expect(table.find(({ name }) => name === "V-AGE")).toMatchObject({ final: null, interval: null });
    expectNear(compared.full.conditionNumber, full.diagnostics.conditionNumber, 0.02);
    expect(compared.full.covariateConditionNumber).toBeLessThan(compared.full.conditionNumber);
  });
});

describe("against all subsets", () => {
  it("which are all there, none above one that it contains, each as fitted alone", () => {
    expect(new Set(every.map((model) => model.effectIndexes.join())).size).toBe(32);
    for (const outer of every)
      for (const inner of every.filter((it) => it.effectIndexes.every((k) => outer.effectIndexes.includes(k))))
        expect(outer.ofv).toBeLessThan(inner.ofv + 1e-3);
    for (const { effectIndexes: own, ofv } of every.filter((_, k) => k % 8 === 7))
      expect(fit({ ...inputs, effects: own.map((k) => effects[k]), options: { covariance: "none" } }).ofv).toBeCloseTo(
        ofv,
        2,
      );
  });

  // A penalty at which the weak effects enter too, and one at which only the strongest stay.
  it.each(
    [0.5, 4, 20].flatMap((value) =>
      ["forward", "backward", "stepwise", "wam", "genetic"].map((method) => [method, value]),
    ),
  )("%s reaches the best model at a penalty of %d", (method, value) => {
    const best = every.toSorted((a, b) => a.ofv + value * a.coefficients - b.ofv - value * b.coefficients)[0];
    const own = method === "genetic" ? { population: 6, generations: 2 } : method === "wam" ? { refits: 5 } : {};
    const result = select({ method, criterion: { kind: "penalty", value }, ...own });
    expect(indexesOf(chosenBy(result))).toEqual(best.effectIndexes);
    expect(result.final.ofv).toBeCloseTo(best.ofv, 2);
  });

  it("wam's branch and bound ranks as the enumeration of Wald's statistic does", () => {
    const { theta, covariance } = fit({ ...inputs, effects, options: { covariance: "r" } });
    const places = [[2], [3], [4, 5, 6], [7], [8]];
    const at = (i, j) => covariance.matrix[Math.max(i, j)][Math.min(i, j)];
    const wald = (dropped) => {
      const rest = dropped.map((i) => [...dropped.map((j) => at(i, j)), theta[i].estimate]);
      return rest.reduce((total, row, k) => {
        for (const below of rest.slice(k + 1))
          below.splice(0, below.length, ...below.map((x, j) => x - (row[j] * below[k]) / row[k]));
        return total + row.at(-1) ** 2 / row[k];
      }, 0);
    };
    const approximate = every.map((model) => {
      const dropped = places.filter((_, k) => !model.effectIndexes.includes(k)).flat();
      return model.criterion - model.ofv + modelOf([0, 1, 2, 3, 4]).ofv + wald(dropped);
    });
    const { ranking, agreement } = compared.methods.wam.searches[0].wam;
    expectNear(
      ranking.map((row) => row.approximate),
      approximate.sort((a, b) => a - b).slice(0, 15),
      2e-3,
    );
    expect(agreement).toBeGreaterThan(0.8);
  });

  it("the linearised drops are close to the nonlinear ones", () => {
    const [first, second] = compared.methods["linearised-scm"].searches[0].linearisedSteps;
    expect(Math.abs(first.baseOfv - modelOf([]).ofv)).toBeLessThan(1);
    for (const [{ candidates }, before] of [
      [first, []],
      [second, indexesOf([label(first.chosen)])],
    ])
      for (const candidate of candidates) {
        const drop = modelOf(before).ofv - modelOf([...before, ...indexesOf([label(candidate)])].sort()).ofv;
        expect(Math.abs(candidate.drop - drop)).toBeLessThan(0.3 + 0.08 * drop);
      }
  });

  it("scm-plus fits fewer models than scm, with the same end", () => {
    const [plus, plain] = [compared.methods["scm-plus"], compared.methods.scm];
    expect(plus.searches[0].setAside).toEqual(expect.arrayContaining(["V-AGE"]));
    expect(plus.fits).toBeLessThan(plain.fits);
    expect(chosenBy(plus)).toEqual(chosenBy(plain));
  });
});

describe("criteria", () => {
  const one = { effects: [effects[2]] };
  const penalty = (criterion, rest = {}) => {
    const [base, full] = select({ method: "all-subsets", criterion }, { ...one, ...rest }).models;
    return full.criterion - full.ofv - (base.criterion - base.ofv);
  };

  it.each([
    [{ kind: "lrt", alpha: 0.05 }, 7.814728],
    [{ kind: "aic" }, 6],
    [{ kind: "aicc" }, 6 + (2 * 8 * 9) / (120 - 9) - (2 * 5 * 6) / (120 - 6)],
    [{ kind: "bic" }, 3 * Math.log(40)],
    [{ kind: "bic", size: "observations" }, 3 * Math.log(120)],
    [{ kind: "penalty", value: 5 }, 15],
  ])("%j charges a covariate of four levels for three coefficients", (criterion, expected) =>
    expectNear(penalty(criterion), expected, 1e-6),
  );

  it("Jones's sample size is n / (1 + (n − 1)ρ) for each subject of a random intercept", () => {
    const parameters = { A: { initial: 10, iiv: { variance: 4, distribution: "normal" } } };
    const model = { compartments: 0, parameters, prediction: "IPRED = A", error: { additive: { sd: 3 } } };
    const arms = [{ records: [1, 2, 3, 4, 5].map((TIME) => ({ TIME })) }];
    const data = {
      rows: simulate({ model, population: { arms, covariates: [{ name: "X", mean: 5, sd: 1 }] }, subjects: 30 }).rows,
    };
    const { omega, sigma } = fit({ model, data }).estimates;
    const rho = omega[0][0] / (omega[0][0] + sigma[0][0]);
    const size = Math.exp(
      penalty({ kind: "bic", size: "effective" }, { model, data, effects: [effect("A", "X", "linear")] }),
    );
    expectNear(size, (30 * 5) / (1 + 4 * rho), 1e-3);
  });
});

describe("the search space", () => {
  const grouped = effects.map((it) => (it.parameter === "V" ? { ...it, group: "VOLUME" } : it));

  it.each(["scm", "wam", "gam", "lasso", "bayesian"])("moves a group as one in %s", (method) => {
    const result = select(quick(method), { effects: [grouped[0], ...grouped.slice(3)] });
    expect(chosenBy(result)).toEqual(["CL-WT", "V-WT", "V-AGE"]);
    expect(result.models.every((model) => model.effectIndexes.includes(1) === model.effectIndexes.includes(2))).toBe(
      true,
    );
    if (method === "scm") expect(result.searches[0].steps[0].candidates[1]).toMatchObject({ group: "VOLUME", df: 2 });
  });

  it.each(["backward", "linearised-scm", "samba", "lasso", "frem-posthoc"])(
    "locks in forced effects and earlier stages in %s",
    (method) => {
      const mirror = { data: { rows: rows.map((row) => ({ ...row, SIZE: row.WT * (1 + 0.15 * Math.sin(row.ID)) })) } };
      const staged = [{ ...effects[3], stage: 2 }, effect("CL", "SIZE", "power"), { ...effects[4], forced: true }];
      const result = select(quick(method), { ...mirror, effects: staged });
      expect(chosenBy(result)).toEqual(["V-WT", "CL-SIZE", "V-AGE"]);
      expect(result.searches.map(({ stage }) => stage)).toEqual([1, 2]);
      expect(
        result.models
          .filter((model) => model.effectIndexes.includes(0))
          .every((model) => model.effectIndexes.length === 3),
      ).toBe(true);
      expect(result.base.relations.map(label)).toEqual(["V-AGE"]);
    },
  );

  it("charges the models of an earlier stage for the terms that it rejected", () => {
    const { models } = select("all-subsets", { effects: [effects[2], { ...effects[3], stage: 2 }] });
    expect(models.map((model) => model.effectIndexes)).toEqual([[], [0], [1]]);
    expectNear(
      models.map(({ criterion }) => criterion),
      [[], [2], [3]].map((own) => modelOf(own).criterion),
      1e-3,
    );
  });

  it("lets each pair have its own forms", () => {
    const forms = [effect("CL", "WT", "linear"), effect("CL", "WT", "power"), effect("V", "AGE", "exponential")];
    const { models } = select("all-subsets", { effects: forms });
    expect(models.map((model) => model.effectIndexes.join()).sort()).toEqual(["", "0", "0,2", "1", "1,2", "2"]);
    expect(select("wam", { effects: forms }).warnings).toEqual([expect.stringMatching(/only the last form/)]);
  });

  it.each([
    ["scm", [{ ...effects[0], forced: true }], "/effects", /nothing to select/],
    ["scm", [effects[0], { ...effects[0], form: "linear", group: "G" }], "/effects/1", /in a group/],
    [
      "scm",
      [
        { ...effects[0], group: "G" },
        { ...effects[3], group: "G", stage: 2 },
      ],
      "/effects/1",
      /stage 1/,
    ],
    ["lasso", [{ ...effects[0], lower: 0.5 }], "/effects", /vanish/],
    ["bayesian", [effect("CL", "WT", "custom", { code: "PARCOV=COV**THETA(1)" })], "/effects", /custom code/],
    [
      "all-subsets",
      ["CL", "V"].flatMap((p) =>
        ["WT", "AGE", "SEX", "RACE"].flatMap((c) => ["linear", "exponential"].map((f) => effect(p, c, f))),
      ),
      "/effects",
      /6561 models/,
    ],
  ])("refuses what %s cannot search", (method, own, pointer, message) =>
    expect(refusal(() => select(method, { effects: own }))).toMatchObject({
      pointer,
      message: expect.stringMatching(message),
    }),
  );
});

describe("methods on the subjects' estimates", () => {
  it("gam finds a bend that no line shows, and warns of it", () => {
    const model = { ...bolusModel, equations: "CL = CL*EXP(0.003*(AGE - 50)**2)" };
    const { dv } = simulate({ model, data: { rows } });
    const result = select("gam", {
      data: { rows: rows.map((row, k) => ({ ...row, DV: dv[k] })) },
      effects: [effect("CL", "AGE", "linear")],
    });
    const { curves, shrinkage } = result.searches[0].gam;
    expect(curves[0].shape).toMatch(/spline/);
    expect(Math.min(curves[0].eta[0], curves[0].eta.at(-1))).toBeGreaterThan(0.5);
    expect(result.warnings).toEqual([expect.stringMatching(/spline describes CL-AGE/)]);
    expectNear(shrinkage[0].percent, result.base.shrinkage.eta[0], 1e-3);
  });

  it("gam's line is the least-squares line of the individual estimates", () => {
    const { individuals } = fit({ ...inputs, options: { tables: true, covariance: "none" } });
    const sex = individuals.map(({ id }) => rows.find((row) => String(row.ID) === id).SEX);
    const meanAt = (level) =>
      individuals.filter((_, k) => sex[k] === level).reduce((total, { eta }, _, all) => total + eta[0] / all.length, 0);
    const [{ x, eta }] = select("gam", { effects: [effects[1]] }).searches[0].gam.curves;
    expectNear(eta, [0, meanAt(x[1]) - meanAt(x[0])], 1e-3);
  });
});

describe("full-model", () => {
  it("reduces by significance", () => {
    const result = select({ method: "full-model", reduce: "significance", alpha: 0.01 });
    expect(chosenBy(result)).toEqual(TRUE);
    expect(result.searches[0].relevance.map(({ p }) => p < 0.01)).toEqual([true, true, false, true, false]);
  });

  it("keeps small effects that add up in some subjects", () => {
    const model = {
      ...bolusModel,
      parameters: { CL: { initial: 4, iiv: { variance: 0.002 } }, V: { initial: 40 } },
      error: { proportional: { sd: 0.03 } },
    };
    const own = ["A", "B"].map((name) => effect("CL", name, "categorical", { centre: 0 }));
    const design = rows.map((row) => ({ ...row, A: row.ID % 2, B: +(row.ID % 3 === 0) }));
    const { dv } = simulate({
      model,
      data: { rows: design },
      effects: own.map((it, k) => ({ ...it, initial: -0.12 - 0.05 * k })),
    });
    const data = { rows: design.map((row, k) => ({ ...row, DV: dv[k] })) };
    const verdicts = (band) =>
      select({ method: "full-model", reduce: "both", band }, { model, data, effects: own }).searches[0].relevance.map(
        ({ verdict }) => verdict,
      );
    expect(verdicts([0.8, 1.25])).toEqual(["not-relevant", "kept-jointly"]);
    expect(verdicts([0.6, 1.25])).toEqual(["not-relevant", "not-relevant"]);
  });
});

describe("resampling", () => {
  it("draws other subjects for each sample, and fewer if asked", () => {
    const run = (size) => select({ method: "bootstrap-scm", samples: 12, size }, { effects: [effects[3]] }).searches[0];
    expect(run(undefined).inclusion[0].probability).toBe(1);
    const { inclusion, bootstrap } = run(6);
    expect(inclusion[0].probability).toBeGreaterThan(0);
    expect(inclusion[0].probability).toBeLessThan(1);
    expect(bootstrap).toMatchObject({ samples: 12, size: 6 });
  });

  it("leaving out one subject at a time gives the sum of their OFVs under the others' estimates", () => {
    const few = rows.filter((row) => row.ID <= 8);
    const { sizes } = select({ method: "cross-validation", folds: 8 }, { data: { rows: few }, effects: [effects[3]] })
      .searches[0];
    const total = [1, 2, 3, 4, 5, 6, 7, 8].reduce((sum, id) => {
      const { estimates } = fit({
        model: bolusModel,
        data: { rows: few.filter((row) => row.ID !== id) },
        options: { covariance: "none" },
      });
      return sum + ofvAt(bolusModel, { rows: few.filter((row) => row.ID === id) }, estimates);
    }, 0);
    expect(Math.abs(sizes[0].heldOut - total)).toBeLessThan(0.1);
  });
});

it.each([
  quick("scad"),
  { method: "bayesian", enumerate: 0, chains: 2, iterations: 100 },
  { method: "wam", refits: 3, criterion: { kind: "bic", size: "effective" } },
  "gam",
  "linearised-scm",
  { method: "bootstrap-scm", samples: 2 },
])("%j gives the same digits when every task stops and resumes", (method) => {
  const own = { effects: [effects[0], effects[2], effects[4]] };
  expect(select(method, own, 1)).toEqual(select(method, own));
});
