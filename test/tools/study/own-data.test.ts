import { describe, expect, it } from "vitest";
import { JobRequest } from "../../../schemas/job.ts";
import { StudyRequest, StudyResult } from "../../../schemas/study.ts";
import { firstSelected, searchOf } from "../../../src/formats/follow-ups.ts";
import { Compiler } from "../../../src/prediction/compiler.ts";
import { chunkTask } from "../../../src/tools/study/chunk.ts";
import { ScenarioTally } from "../../../src/tools/study/metrics.ts";
import { specificationOf } from "../../../src/tools/study/specification.ts";
import { Study } from "../../../src/tools/study/study.ts";
import { Budget } from "../../../src/workflow/task.ts";
import { analyse, bolusModel, csvOf, effect, expectNear, fit, refusal } from "../../support.ts";
import { effects, inputs, rows, select } from "../search/support.ts";

const studyOf = (request) => new Study(specificationOf(StudyRequest.parse(request)), new Compiler());
const resultsOf = (study) =>
  chunkTask("").run(study, { scenario: 0, first: 0, count: study.spec.replicates }, new Budget(Infinity)).result;
const metricsOf = (study) => new ScenarioTally(study, 0).add(resultsOf(study)).metrics();

describe("a study of a fitted model on its own data", () => {
  const text = csvOf(rows.map((row) => ({ ...row, SEX: row.SEX ? "F" : "M" })));
  const { final } = select("scm", { data: { text } });
  const request = {
    model: bolusModel,
    data: { text },
    fit: final,
    candidates: effects,
    methods: ["scm", "full-model", "frem-posthoc", "frem"],
    subjects: [60],
    replicates: 6,
  };
  const study = studyOf(request);
  const metrics = metricsOf(study);
  const { scm, "full-model": full } = metrics.methods;

  it("draws whole subjects, anew for each replicate", () => {
    const covariatesOf = (index) => {
      const { dataset } = study.simulate(0, index);
      const [wt, age] = ["WT", "AGE"].map((name) => dataset.values({ name, covariate: true, at: "record" }));
      return [...dataset.starts.slice(0, -1)].map((record) => `${wt[record]} ${age[record]}`);
    };
    expect(covariatesOf(0)).toHaveLength(60);
    expect(rows.map(({ WT, AGE }) => `${WT} ${AGE}`)).toEqual(expect.arrayContaining([...new Set(covariatesOf(0))]));
    expect(covariatesOf(1)).not.toEqual(covariatesOf(0));
  });

  it("recovers every true effect, and the fitted values", () => {
    expect(study.scenarios[0].effect).toBe(final.relations[0].coefficients[0]);
    expect(Object.keys(scm.relations)).toEqual(["CL-WT", "CL-SEX", "V-WT"]);
    for (const { power, rbias } of Object.values(scm.relations))
      expectNear([power, rbias / 100], [100, 0], { relative: 0.2, absolute: 0.2 });
    expectNear([scm.parameters.CL.rbias / 100, scm.parameters.V.rbias / 100], [0, 0], { absolute: 0.06 });
  });

  it("leaves in the model the effect that it lists, wherever that stands in the fit", () => {
    const { parameter, covariate, form, coefficients } = final.relations.at(-1);
    const model = { ...bolusModel, effects: [{ parameter, covariate, form }] };
    const spec = specificationOf(StudyRequest.parse({ ...request, model }));
    expect(spec.model.effects).toMatchObject([{ parameter, covariate }]);
    expect(spec.initial.theta).toEqual([...final.estimates.theta.slice(0, 2), ...coefficients]);
    expect(spec.trueEffects.map((it) => it.initial)).toEqual(final.relations.slice(0, -1).map((it) => it.coefficients));
  });

  it("refuses a candidate that the model has already, which no replicate could test", () => {
    const { parameter, covariate, form } = final.relations.at(-1);
    const model = { ...bolusModel, effects: [{ parameter, covariate, form }] };
    expect(refusal(() => studyOf({ ...request, model }).check()).pointer).toMatch(/^\/candidates\/\d+$/);
  });

  it("tests only what the search tested", () => {
    const [listed, fitted, open] = [
      effect("CL", "WT", "power"),
      effect("V", "WT", "power"),
      effect("CL", "SEX", "categorical"),
    ];
    const model = { ...bolusModel, effects: [listed] };
    const first = fit({ model, data: { text }, effects: [fitted] });
    const search = JobRequest.parse({
      kind: "scm",
      model,
      data: { text },
      fit: first,
      effects: [listed, fitted, open],
    });
    const result = analyse(search);
    const { candidates, methods } = searchOf(search, result);
    expect(candidates).toMatchObject([{ ...fitted, forced: true }, open]);
    const trueEffect = firstSelected(candidates, result.final);
    expect(trueEffect).toMatchObject(open);
    const own = { model, data: { text }, fit: result.final, candidates, methods, subjects: [20], replicates: 1 };
    const { centre } = trueEffect;
    expect(metricsOf(studyOf({ ...own, trueEffect: { ...open, centre } })).methods.scm.replicates).toBe(1);
  });

  it("ranks the methods", () => {
    expect(full).toMatchObject({ exact: 0, falseInclusions: 100 });
    expect(scm.exact).toBeGreaterThan(60);
    expect(scm.predictionError).toBeLessThan(full.predictionError);
    expect(metrics.ranking.exact[0]).toBe("scm");
    expect(metrics.ranking.falseInclusions.at(-1)).toBe("full-model");
    expect(metrics.ranking.predictionError).not.toContain("frem");
    StudyResult.parse({ study: study.spec, scenarios: [metrics] });
  });

  it("predicts better from more subjects, by their square root", () => {
    const errorWith = (count) =>
      metricsOf(studyOf({ ...request, methods: ["full-model"], subjects: [count], replicates: 3 })).methods[
        "full-model"
      ].predictionError;
    expectNear(Math.log(errorWith(30) / errorWith(480)), Math.log(4), 0.35);
  });

  it("censors by the simulated values, also where a column flags the records", () => {
    const values = { estimates: final.estimates, relations: final.relations };
    const own = { ...request, fit: values, methods: ["gam"], subjects: [30], replicates: 1 };
    const [{ methods }] = resultsOf(studyOf({ ...own, model: { ...bolusModel, belowLimit: { limit: 0.3 } } }));
    expect(methods.gam).toMatchObject({ status: "ok", found: true, predictionError: expect.any(Number) });
    const data = { rows: rows.map((row) => ({ ...row, SEX: row.SEX ? "F" : "M", BLQ: +(row.DV < 0.3 && !row.AMT) })) };
    const flagged = { ...own, data, model: { ...bolusModel, belowLimit: { limit: 0.3, flag: "BLQ" } } };
    expect(resultsOf(studyOf(flagged))[0].methods.gam).toEqual(methods.gam);
    const limits = { rows: data.rows.map((row) => ({ ...row, LOQ: row.ID % 2 ? 0.3 : 0.4 })) };
    const model = { ...bolusModel, belowLimit: { limit: "LOQ", flag: "BLQ" } };
    expect(refusal(() => studyOf({ ...own, data: limits, model }).check()).message).toMatch(/one limit/);
  });

  it.each([
    [{ correlations: [0.5] }, "/correlations"],
    [{ data: undefined }, "/population"],
    [{ fit: undefined, trueEffects: [study.spec.trueEffects[0], effects[3]] }, "/trueEffects/1"],
    [{ fit: undefined, trueEffects: study.spec.trueEffects, initial: { theta: [1] } }, "/initial/theta"],
  ])("with %j is refused at %s", (change, pointer) =>
    expect(refusal(() => studyOf({ ...request, ...change }).check()).pointer).toBe(pointer),
  );
});

it("with no effect, each method includes a false one as often as its criterion allows", () => {
  const methods = {
    backward: { method: "backward", pBackward: 0.2 },
    subsets: { method: "all-subsets", criterion: { kind: "aic" } },
    wam: { method: "wam", criterion: { kind: "lrt", alpha: 0.3 }, refits: 1 },
    gam: { method: "gam", splines: false },
  };
  const candidates = [effect("CL", "AGE", "exponential"), effect("V", "WT", "power")];
  const study = studyOf({
    ...inputs,
    trueEffect: candidates[0],
    effects: [0],
    candidates,
    methods,
    subjects: [40],
    replicates: 100,
    freshSubjects: 0,
  });
  const found = metricsOf(study).methods;
  for (const [name, rate] of Object.entries({ backward: 20, subsets: 15.73, wam: 30, gam: 15.73 })) {
    expect(Math.abs(found[name].falseInclusions - rate)).toBeLessThan(3 * found[name].mcse.falseInclusions);
    expect(Math.abs(found[name].exact - (100 - rate) ** 2 / 100)).toBeLessThan(3 * found[name].mcse.exact);
  }
});
