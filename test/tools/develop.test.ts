import { describe, expect, it, onTestFinished } from "vitest";
import { JobRequest } from "../../schemas/job.ts";
import { SELECTION_LIMITS } from "../../schemas/search.ts";
import { run } from "../../src/engine.ts";
import { trial } from "../../src/tools/develop/tasks.ts";
import { openJob } from "../../src/tools/index.ts";
import { LocalRun } from "../../src/workflow/local.ts";
import { Budget } from "../../src/workflow/task.ts";
import { analyse, bolusModel, effect, expectNear, fit, refusal, simulate } from "../support.ts";

const covariates = [
  { name: "WT", mean: 4.25, sd: 0.3, log: true },
  { name: "AGE", mean: 50, sd: 10 },
];
const dosed = (times, dose = {}) => [{ TIME: 0, AMT: 100, ...dose }, ...times.map((TIME) => ({ TIME }))];
const rowsOf = (model, arms, rest = {}) =>
  simulate({ model, population: { arms: arms.map((records) => ({ records })), covariates }, subjects: 24, ...rest })
    .rows;
const withParameters = (parameters, rest = {}) => ({
  ...bolusModel,
  ...rest,
  parameters: { ...bolusModel.parameters, ...parameters },
});
const develop = (rows, rest = {}) => analyse({ kind: "develop", data: { rows }, route: "intravenous", ...rest });
/** Differential equations would make these tests slow. */
const LINEAR = { elimination: ["linear"] };

const twoCompartments = withParameters({ Q: { initial: 20 }, V2: { initial: 60 } }, { compartments: 2 });
const rows = rowsOf(twoCompartments, [dosed([0.1, 0.5, 1, 2, 4, 8, 24, 48])], {
  effects: [effect("V", "WT", "power", { centre: 70, initial: 1.2 })],
});
const request = { covariates: ["WT", "AGE"], space: LINEAR };
const found = develop(rows, request);
const bolus = rowsOf(bolusModel, [dosed([0.5, 2, 6, 12, 24])]);

describe("a search from the data alone", () => {
  it("finds the model that made them", () => {
    expect(found.structure).toMatchObject({ compartments: 2, iiv: ["CL", "V"], blocks: [] });
    expect(found.final.relations).toMatchObject([{ parameter: "V", covariate: "WT" }]);
    const truth = fit({ model: twoCompartments, data: { rows }, effects: [effect("V", "WT", "power")] });
    expect(found.final.ofv).toBeLessThan(truth.ofv + 0.01);
  });

  it("gives a model, a fit and a control stream that agree", () => {
    const options = { estimate: false, covariance: "none" };
    const again = fit({ model: found.model, data: { rows }, fit: found.final, options });
    expectNear(
      [again.ofv, fit({ model: found.model, data: { rows }, options }).ofv],
      [found.final.ofv, found.final.ofv],
      1e-6,
    );
    expect(found.nonmem).toMatch(/ADVAN3/);
  });

  it("lists every model under its parent, and lets no faulty one win or rival", () => {
    const { models, chosen, rivals, visited } = found;
    expect(models.every(({ parent }, k) => (k ? parent < k : parent === null))).toBe(true);
    expect([visited[0].model, visited.at(-1).model]).toEqual([0, chosen]);
    expect(models.map(({ fault }) => fault).join()).toMatch(/On a bound/);
    expect([chosen, ...rivals.map(({ model }) => model)].filter((k) => models[k].fault)).toEqual([]);
    for (const { ofv, parameters, criterion } of models.filter((it) => it.ofv !== null))
      expect(criterion).toBeCloseTo(ofv + parameters * Math.log(24 * 8), 8);
  });

  it("does not depend on the units", () => {
    const other = rows.map((row) => ({ ...row, TIME: 60 * row.TIME, DV: row.DV && row.DV / 1e4 }));
    const { structure, final } = develop(other, request);
    expect(structure.features).toEqual(found.structure.features);
    expect(final.ofv).toBeCloseTo(found.final.ofv - 2 * 24 * 8 * Math.log(1e4), 1);
  });

  it("shows the best model so far, and gives the same digits when every task stops and resumes", () => {
    const small = { kind: "develop", data: { rows: bolus }, route: "intravenous", parts: ["error"] };
    const job = openJob(JobRequest.parse(small));
    const local = new LocalRun(job);
    while (!job.partial()) expect(local.advance(1)).toBeUndefined();
    const { model, models, chosen } = job.partial();
    expect(fit({ model, data: { rows: bolus }, options: { estimate: false } }).ofv).toBeCloseTo(models[chosen].ofv, 3);
    expect(analyse(small, 1e5)).toEqual(analyse(small));
  });
});

it("every search ends where fitting each model of a small space does", () => {
  const errors = { additive: { additive: {} }, proportional: { proportional: {} }, "log-normal": { logNormal: {} } };
  const peripheral = [{}, { Q: {}, V2: {} }];
  const every = [1, 2].flatMap((compartments) =>
    Object.values(errors).flatMap((error) =>
      [{}, { iiv: {} }].map((V) => {
        const parameters = { CL: { iiv: {} }, V, ...peripheral[compartments - 1] };
        const own = fit({
          model: { compartments, parameters, error },
          data: { rows },
          options: { covariance: "none" },
        });
        return own.ofv + 4 * own.parameterCount;
      }),
    ),
  );
  const space = {
    ...LINEAR,
    compartments: [1, 2],
    error: Object.keys(errors),
    iiv: { CL: true, Q: false, V2: false, RUV: false },
  };
  for (const search of ["stepwise", "exhaustive", "genetic"]) {
    const parts = ["structure", "error", "variability"];
    const { models, chosen } = develop(rows, { search, space, parts, criterion: { kind: "penalty", value: 4 } });
    expect(models[chosen].criterion).toBeCloseTo(Math.min(...every), 1);
  }
});

describe("finds", () => {
  const oral = { route: "oral", parts: ["structure"] };
  const early = dosed([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 6, 24]);
  const error = { proportional: { sd: 0.08 }, additive: { sd: 0.02 } };
  const precise = { proportional: { sd: 0.03 }, additive: { sd: 0.01 } };
  const space = {
    compartments: [1],
    absorption: ["first-order", "zero-order", "transit"],
    transitCompartments: [1, 2, 3, 4],
  };

  it.each([
    [
      { absorption: "first-order", lag: true },
      { KA: { initial: 1.5, iiv: {} }, LAG: { initial: 0.6 } },
    ],
    [{ absorption: "zero-order" }, { DUR: { initial: 1.2, iiv: { variance: 0.02 } } }],
    [{ absorption: "transit", transitCompartments: 3 }, { MTT: { initial: 1, iiv: {} } }],
  ])("%j", ({ lag, ...fields }, parameters) => {
    const own = rowsOf(withParameters(parameters, { ...fields, error }), [early], { subjects: 10 });
    expect(develop(own, { ...oral, space }).structure).toMatchObject({ ...fields, lag: !!lag });
  });

  it("a chain that lies between two which both lose to another absorption", () => {
    const fields = { absorption: "transit", transitCompartments: 4 };
    const own = rowsOf(
      withParameters({ MTT: { initial: 1, iiv: { variance: 0.01 } } }, { ...fields, error: precise }),
      [early],
      { subjects: 8 },
    );
    const wide = {
      compartments: [1],
      absorption: ["sequential", "transit"],
      lag: [true, false],
      transitCompartments: [1, 2, 4, 10, 14],
    };
    const { structure, visited } = develop(own, { ...oral, space: wide });
    expect([structure, visited.at(-1).change]).toMatchObject([fields, expect.stringMatching(/in place of zero- then/)]);
  });

  it("the bioavailability, where both routes occur", () => {
    const model = withParameters({ KA: { initial: 1, iiv: {} }, BIO: { initial: 0.4 } });
    const own = rowsOf(
      model,
      [1, 2].map((CMT) => dosed([0.5, 2, 6, 24], { CMT })),
    );
    const narrow = { compartments: [1], absorption: ["first-order"], lag: [false] };
    const { model: got } = develop(own, { route: "both", parts: ["structure", "error"], space: narrow });
    expectNear(got.parameters.BIO.initial, 0.4, 0.25);
  });

  it("Michaelis-Menten elimination, which takes over the η and the effects of CL", () => {
    const parameters = { VMAX: { initial: 8, iiv: {} }, KM: { initial: 0.5 }, V: { initial: 40, iiv: {} } };
    const model = { ...bolusModel, elimination: "michaelis-menten", parameters, error };
    const own = rowsOf(model, [dosed([0.5, 3, 6, 10, 16])], { subjects: 10 });
    const start = { ...bolusModel, error, effects: [effect("CL", "WT", "power")] };
    const { structure, final } = develop(own, { model: start, parts: ["elimination"] });
    expect(structure).toMatchObject({ elimination: "michaelis-menten", iiv: ["VMAX", "V"] });
    expect(final.relations).toMatchObject([{ parameter: "VMAX", covariate: "WT" }]);
  });

  it.each([
    ["additive", { additive: { sd: 0.1 } }, {}],
    ["log-normal", { logNormal: { sd: 0.6 } }, {}],
    ["power", { proportional: { sd: 0.05 }, power: { exponent: 1.8 } }, {}],
    [
      "proportional",
      { proportional: { sd: 0.2 }, scale: "RUV" },
      { RUV: { initial: 1, fixed: true, iiv: { variance: 0.4 } } },
    ],
  ])("the error form %s", (form, own, parameters) => {
    const data = rowsOf(withParameters(parameters, { error: own }), [dosed([0.2, 0.5, 1, 2, 6, 12, 18, 24])]);
    const { errors, iiv } = develop(data, { parts: ["error"] }).structure;
    expect([errors, iiv.includes("RUV")]).toEqual([[form], "RUV" in parameters]);
  });

  it("a correlation, and variability between occasions", () => {
    const CL = { initial: 4, iiv: { variance: 0.2 }, iov: { variance: 0.1 } };
    const model = withParameters(
      { CL },
      { blocks: [{ parameters: ["CL", "V"], correlation: 0.85 }], occasions: { levels: [1, 2] } },
    );
    const visits = [1, 2].flatMap((OCC) =>
      dosed([0.5, 6, 18]).map((it) => ({ ...it, OCC, TIME: it.TIME + 200 * OCC })),
    );
    const { structure } = develop(rowsOf(model, [visits]), { parts: ["error", "variability", "correlations"] });
    expect(structure).toMatchObject({ iov: ["CL"], blocks: [["CL", "V"]] });
  });

  it("the response of a second endpoint", () => {
    const endpoints = [
      { name: "PK", value: 1, error: bolusModel.error },
      { name: "PD", value: 2, prediction: "RESPONSE", error: { additive: { sd: 2 } } },
    ];
    const parameters = {
      E0: { initial: 100, iiv: { variance: 0.02 } },
      IMAX: { initial: 0.7 },
      EC50: { initial: 0.5 },
      KOUT: { initial: 0.3 },
    };
    const model = withParameters(parameters, { response: "inhibit-input", endpoints, error: undefined });
    const samples = [0.1, 1, 3, 8, 16, 30, 50].flatMap((TIME) => [1, 2].map((DVID) => ({ TIME, DVID })));
    const own = rowsOf(model, [[{ TIME: 0, AMT: 100, DVID: 1 }, ...samples]], { subjects: 6 });
    const narrow = {
      response: ["none", "direct", "inhibit-input"],
      shape: ["emax", "linear"],
      error: ["proportional"],
    };
    const { structure } = develop(own, {
      endpoints: { concentration: 1, response: 2 },
      parts: ["response"],
      space: narrow,
    });
    expect(structure.response).toEqual({ link: "inhibit-input", shape: "emax", complete: false });
    expect(refusal(() => develop(own))).toMatchObject({ pointer: "/endpoints" });
  });
});

it("a model that the data do not determine cannot win, even where it fits best", () => {
  // A free parameter is cheap under this criterion, and CL and VMAX / KM are one number to these data.
  const model = withParameters({ FACTOR: { initial: 1, lower: 0 } }, { equations: "CL = CL * FACTOR" });
  expect(refusal(() => develop(bolus, { model, parts: ["error"] })).message).toMatch(/do not determine CL, FACTOR/);
  const { models, chosen, warnings } = develop(bolus, {
    parts: ["structure", "error"],
    criterion: { kind: "penalty", value: 0 },
  });
  expect(models[chosen].fault).toBeUndefined();
  expect(warnings[0]).toMatch(/would rank higher .* but cannot win/);
});

describe("a level with a far higher clearance", () => {
  const effects = [effect("V", "WT", "power", { centre: 70, initial: 1.5 })];
  const selected = (factor) => {
    const [low, high] = [1, factor].map((own) => {
      const model = withParameters({ CL: { ...bolusModel.parameters.CL, initial: own } });
      return rowsOf(model, [dosed([1, 10, 30, 80].map((time) => time / own))], { effects });
    });
    const own = low.map((row, k) => (row.ID > 15 ? { ...high[k], FAST: 1 } : { ...row, FAST: 0 }));
    const space = { error: ["proportional"], iiv: { RUV: false } };
    return develop(own, { covariates: ["WT", "FAST"], parts: ["variability", "covariates"], space });
  };
  const covariatesOf = ({ final }) => final.relations.map(({ covariate }) => covariate).sort();

  it("is found beyond PsN's bound", () => {
    expect(covariatesOf(selected(10))).toEqual(["FAST", "WT"]);
  });

  it("does not take the other effects with it where it ends on a bound", () => {
    const result = selected(5000);
    expect([covariatesOf(result), result.warnings[0]]).toEqual([["WT"], expect.stringMatching(/FAST.*cannot win/)]);
    expect(result.warnings[1]).toMatch(/FAST on CL was ruled out/);
  });
});

it("gives up a fit that runs off, and does not try a hopeless change again", () => {
  const faults = develop(rows, { parts: ["elimination", "error"] }).models.map(({ fault }) => fault);
  expect(faults.join()).toMatch(/given up, since \w+ runs off/);
  const oral = rowsOf(withParameters({ KA: { initial: 0.5, iiv: {} } }), [dosed([0.2, 0.5, 1, 3, 8, 24])]);
  const space = { compartments: [1], absorption: ["first-order", "bolus"], lag: [false] };
  const { models, visited } = develop(oral, { route: "oral", parts: ["structure", "error"], space });
  expect([visited.length, models.filter(({ part }) => part === "structure").length]).toEqual([2, 1]);
});

describe("a change of absorption", () => {
  const KA = { initial: 1.1, iiv: { variance: 0.25 } };

  it("to zero and then first order ends no higher than the first order that it contains", () => {
    const truth = { ...twoCompartments, parameters: { ...twoCompartments.parameters, KA } };
    const own = rowsOf(truth, [dosed([0.3, 0.8, 1.5, 3, 8, 24, 48])], { seed: 3 });
    const space = { compartments: [2], absorption: ["first-order", "sequential"], lag: [false] };
    const [parent, child] = develop(own, { route: "oral", parts: ["structure"], model: truth, space }).models;
    expect(child.ofv).toBeLessThan(parent.ofv + 0.5);
  });

  it("is given up when a variance runs off while the fit is still above its parent", () => {
    const oral = rowsOf(withParameters({ KA }), [dosed([0.3, 0.8, 1.5, 3, 8, 24])]);
    const late = withParameters(
      { MTT: { initial: 6, fixed: true } },
      { absorption: "transit", transitCompartments: 4 },
    );
    const { context } = openJob(JobRequest.parse({ kind: "fit", model: late, data: { rows: oral } }));
    const warm = { estimates: context.model.initial, etas: new Float64Array(24 * 2) };
    const faultOf = (parentOfv) => trial.run(context, { start: warm, parentOfv }, new Budget(1e9)).result.fault;
    expect(faultOf(-1000)).toMatch(/given up, since the variance of \w+ runs off/);
    expect(faultOf(1e300) ?? "").not.toMatch(/variance of \w+ runs off/);
  });
});

it("uses M3 where the data have a limit, and fixes allometric exponents if asked", () => {
  const censored = bolus.map((row) => ({ ...row, LLOQ: 0.4, BLQ: +(!row.AMT && row.DV < 0.4) }));
  const { model, final } = develop(
    censored.map((row) => (row.BLQ ? { ...row, DV: null } : row)),
    { parts: ["error"], allometry: {} },
  );
  expect([model.belowLimit, final.observations]).toEqual([{ limit: "LLOQ", flag: "BLQ" }, 24 * 5]);
  expect(final.relations).toMatchObject([0.75, 1].map((it) => ({ centre: 70, coefficients: [it], fixed: true })));
});

it("knows a flag by any of its names, and takes no running number for an endpoint", () => {
  const own = bolus.map((row, OBSID) => ({ ...row, OBSID, LLOQ: 0.4, CENSORED: +(!row.AMT && row.DV < 0.4) }));
  const { model } = develop(own, { parts: ["error"], space: { error: ["proportional"], iiv: { RUV: false } } });
  expect(model.belowLimit).toEqual({ limit: "LLOQ", flag: "CENSORED" });
});

it("searches a part stepwise, and says so, where it has too many models to fit them all", () => {
  const { enumeratedModels } = SELECTION_LIMITS;
  onTestFinished(() => Object.assign(SELECTION_LIMITS, { enumeratedModels }));
  SELECTION_LIMITS.enumeratedModels = 3;
  const [stepwise, exhaustive] = ["stepwise", "exhaustive"].map((search) =>
    develop(bolus, { search, parts: ["variability", "error"] }),
  );
  expect(exhaustive.models).toEqual(stepwise.models);
  expect(exhaustive.warnings).toContain("The part variability has over 3 models, so it was searched stepwise.");
});

it("goes on from a fit by any selection method, and keeps what the user has fixed", () => {
  const model = { ...twoCompartments, parameters: { ...twoCompartments.parameters, Q: { initial: 19, fixed: true } } };
  const earlier = fit({ model, data: { rows }, effects: [effect("CL", "AGE", "linear")] });
  for (const selection of ["wam", "gam"]) {
    const { final, models } = develop(rows, {
      model,
      fit: earlier,
      covariates: ["WT", "AGE"],
      parts: ["covariates"],
      selection,
    });
    expect(models[0].ofv).toBeCloseTo(earlier.ofv, 2);
    expect(final.relations).toEqual(
      expect.arrayContaining(["AGE", "WT"].map((covariate) => expect.objectContaining({ covariate }))),
    );
    expect(final.theta[2]).toMatchObject({ name: "Q", estimate: 19, fixed: true });
  }
});

it.each([
  [bolus.map(({ AMT, ...row }) => row).filter(({ TIME }) => TIME), {}, /no doses/],
  [bolus.slice(0, 3), {}, /only 2 measured concentrations/],
  [bolus.map((row) => ({ ...row, DV: 1 })), {}, /all concentrations are 1/],
  [bolus.map((row) => ({ ...row, CMT: 2 })), {}, /Doses need CMT 1.*row 1/],
  [bolus.map((row) => ({ ...row, BLQ: +(row.TIME > 20) })), {}, /no column LLOQ/],
  [bolus.map((row) => ({ ...row, CENSORED: +(row.TIME > 20) })), {}, /CENSORED flags 24 observations/],
  [bolus.map((row) => ({ ...row, ANALYTE: row.TIME > 20 ? "M1" : "parent" })), {}, /observations differ in ANALYTE/],
  [bolus.map((row) => ({ ...row, LLOQ: 0.1, CENS: -(row.TIME === 0.5) })), {}, /above a limit.*row 2/],
  [bolus.map((row) => ({ ...row, DV: Math.log(row.DV || 1) })), {}, /logarithms/],
  [bolus, { route: undefined }, /Give the route/],
  [bolus, { covariates: ["HT"] }, /no column HT/],
  [bolus, { space: { iiv: { CLL: true } } }, /parameter CLL/],
  [bolus.filter(({ TIME }) => TIME < 1), { space: { compartments: [1], ...LINEAR } }, /None of the \d+ models/],
])("says why it can find no model (%#)", (own, rest, cause) =>
  expect(refusal(() => develop(own, rest)).message).toMatch(cause),
);

it("as a method of a study, says how often a design finds the true structure", async () => {
  const shareOf = async (times) => {
    const { scenarios } = await run({
      kind: "study",
      model: twoCompartments,
      population: { arms: [{ records: dosed(times) }], covariates },
      trueEffects: [effect("CL", "WT", "power", { centre: 70, initial: 1.5 })],
      candidates: [effect("CL", "WT", "power")],
      methods: {
        scm: { method: "scm", pForward: 0.01, pBackward: 0.005 },
        own: {
          method: "develop",
          parts: ["structure", "variability", "covariates"],
          space: { compartments: [1, 2], error: ["proportional"] },
        },
      },
      subjects: [20],
      replicates: 2,
      freshSubjects: 10,
    });
    return scenarios[0].methods;
  };
  const { own: rich, scm } = await shareOf([0.1, 1, 2, 8, 24, 48]);
  expect(rich).toMatchObject({
    trueStructure: 100,
    power: scm.power,
    structures: { "2 compartments, linear elimination": 100 },
  });
  // With the true structure found, the rest is scm on the true model.
  expectNear([rich.rbias, rich.predictionError], [scm.rbias, scm.predictionError], 0.01);
  expect((await shareOf([12, 24, 36, 48])).own).toMatchObject({ trueStructure: 0, failures: [] });
});

describe("a search keeps its meaning", () => {
  const oral = withParameters({ KA: { initial: 1 } });
  const space = { ...LINEAR, compartments: [1], absorption: ["first-order"], lag: [false] };
  const measured = rowsOf(oral, [dosed([0.5, 2, 6, 24])], { subjects: 12 });

  it("with a concentration of 0 before each first dose, which the final model leaves out too", () => {
    const rows = measured.flatMap((row) => {
      const zero = { ...row, AMT: 0, MDV: 0, DV: 0 };
      return row.AMT ? (row.ID % 2 ? [zero, row] : [row, zero]) : row;
    });
    const [clean, raw] = [measured, rows].map((own) =>
      develop(own, { route: "oral", space, parts: ["error", "variability"] }),
    );
    expect([raw.structure, raw.final.observations]).toEqual([clean.structure, 48]);
    const again = fit({ model: raw.model, data: { rows }, options: { estimate: false, covariance: "none" } });
    expectNear([raw.final.ofv, again.ofv], [clean.final.ofv, clean.final.ofv], 1e-3);
    expect(raw.warnings.join()).toMatch(/12 concentrations of 0/);
  });

  it("when it is stopped on a model with a term to drop, and every sound one is far worse", () => {
    const model = withParameters(
      { KA: { initial: 1 }, BIO: { initial: 0.4 } },
      { error: { proportional: { sd: 0.1 } } },
    );
    const rows = rowsOf(
      model,
      [1, 2].map((CMT) => dosed([0.5, 2, 6, 12], { CMT })),
      { subjects: 12 },
    );
    const narrow = { ...space, error: ["proportional"] };
    const job = openJob(JobRequest.parse({ kind: "develop", data: { rows }, route: "both", space: narrow }));
    const local = new LocalRun(job);
    while (!(job.partial()?.models.length > 1)) local.advance(1);
    const { structure, models, chosen } = job.partial();
    expect([structure.bioavailability, models[chosen].fault]).toEqual([true, expect.stringMatching(/On a bound/)]);
  });

  it("under the exact method, which a hopeless model is spared", () => {
    const own = develop(bolus, { options: { method: "exact" }, parts: ["error", "variability"] });
    expect(own.final.method).toBe("exact");
    expect(own.models.find(({ change }) => change === "drop η on CL").fault).toMatch(/Only its pilot/);
  });

  it("with V1 for V", () => {
    const { V: V1, ...others } = bolusModel.parameters;
    const model = { ...bolusModel, parameters: { ...others, V1 } };
    const own = develop(rows, { model, parts: ["structure"], space: { ...LINEAR, compartments: [1, 2] } });
    expect(own.structure.compartments).toBe(2);
  });

  it("with a prior, which no model may escape", () => {
    const model = withParameters({ KA: { initial: 1, prior: { mean: 5, sd: 0.01 } } });
    const wider = { ...space, absorption: ["first-order", "zero-order"] };
    const own = develop(measured, { model, route: "oral", parts: ["structure"], space: wider });
    expect([own.structure.absorption, own.models[1].fault]).toEqual(["first-order", expect.stringMatching(/priors/)]);
  });

  it("with doses past the depot of a model that has no bioavailability", () => {
    const rows = rowsOf(
      oral,
      [1, 2].map((CMT) => dosed([0.5, 2, 6, 24], { CMT })),
      { subjects: 12 },
    );
    const narrow = { ...LINEAR, compartments: [1], transitCompartments: [1] };
    const request = { model: oral, route: undefined, parts: ["structure"], space: narrow };
    const changes = develop(rows, request).models.map(({ change }) => change);
    expect(changes).toContain("add bioavailability");
    expect(changes.join()).not.toMatch(/zero-order/);
  });
});
