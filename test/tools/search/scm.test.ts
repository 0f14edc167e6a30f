import { describe, expect, it } from "vitest";
import { ScmRules } from "../../../schemas/scm.ts";
import { searchOf } from "../../../src/formats/follow-ups.ts";
import { scm } from "../../../src/tools/search/scm.ts";
import { startFrom } from "../../../src/workflow/candidate.ts";
import { FitCache } from "../../../src/workflow/fit-cache.ts";
import { runWithin } from "../../../src/workflow/local.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, refusal } from "../../support.ts";

const label = ({ parameter, covariate }) => `${parameter}-${covariate}`;

describe("scm on data", () => {
  const data = { rows: bolusRows(50, 2) };
  const effects = [
    effect("CL", "WT", "power"),
    effect("CL", "SEX", "categorical"),
    effect("CL", "RACE", "categorical"),
    effect("V", "WT", "power"),
    effect("V", "AGE", "linear"),
  ];
  const search = (rest) => analyse({ kind: "scm", model: bolusModel, data, ...rest });
  const result = search({ effects });

  it("finds the true relations, from either direction", () => {
    expect(result.final.relations.map(label)).toEqual(["CL-WT", "CL-SEX", "V-WT"]);
    expect(result).toMatchObject({ failedFits: 0, final: { status: "converged" } });
    expect(search({ effects, rules: { direction: "backward" } }).final.ofv).toBeCloseTo(result.final.ofv, 3);
  });

  it("a study is given a PsN configuration's thresholds, included relations and order of forms", () => {
    const psnConfig = `search_direction=backward\ngof=ofv\ncontinuous_covariates=WT,AGE\n[test_relations]\nV=WT,AGE
[valid_states]\ncontinuous=1,2,4\n[included_relations]\nV=WT-4\n[ofv_backward]\n1=1000`;
    const configured = search({ psnConfig });
    const { candidates, methods } = searchOf({ kind: "scm", psnConfig }, configured);
    expect(candidates).toEqual([effect("V", "WT", "linear"), { ...effect("V", "WT", "exponential"), included: true }]);
    const { method, ...rules } = methods.scm;
    expect(rules).toMatchObject({ thresholds: { backward: { 1: 1000 } }, escapes: true });
    const chosen = ({ steps }) => steps.map((step) => step.chosen);
    expect(chosen(search({ effects: candidates, rules }))).toEqual(chosen(configured));
  });

  it("logs for every candidate the OFV of a fit on its own", () => {
    const [first, second] = result.steps;
    for (const candidate of second.candidates) {
      const own = effects.filter((it) => [first.chosen, candidate].map(label).includes(label(it)));
      expect(candidate.ofv).toBeCloseTo(
        fit({ model: bolusModel, data, effects: own, options: { covariance: "none" } }).ofv,
        3,
      );
    }
    expect(first.candidates.map(({ df }) => df)).toEqual([1, 1, 3, 1, 1]);
    expect(result.steps.filter(({ chosen }) => !chosen).map(({ direction }) => direction)).toEqual([
      "forward",
      "backward",
    ]);
  });

  it("keeps a forced relation untested, and may remove an included one", () => {
    const { steps, final } = search({
      effects: [effects[0], { ...effects[2], included: true }, { ...effects[4], forced: true }],
    });
    expect(final.relations.map(label)).toEqual(["CL-WT", "V-AGE"]);
    expect(steps.flatMap(({ candidates }) => candidates.map(label))).not.toContain("V-AGE");
  });

  const psnConfig = `; weight and sex
search_direction=both
p_backward=0.01
continuous_covariates=WT,\\
  AGE
categorical_covariates=SEX
[test_relations]
CL=WT,SEX
V=WT,AGE
[valid_states]
continuous = 1,2
[code]
*:WT-2=power
[upper_bounds]
V:WT-2=0.5`;

  it("takes a PsN configuration", () => {
    const { relations, onBound } = search({ psnConfig }).final;
    expect(relations.map((it) => `${label(it)} ${it.form}`)).toEqual([
      "CL-WT power",
      "CL-SEX categorical",
      "V-WT power",
    ]);
    expect(relations[0].centre).toBe(Number(result.final.relations[0].centre.toFixed(2)));
    expect(onBound).toEqual(["V-WT"]);
  });

  it("takes the user's own code for a form", () => {
    const [named, coded] = ["power", "X=COV/median\\\nPARCOV=X**THETA(1)"].map(
      (code) => search({ psnConfig: psnConfig.replace("power", code) }).final,
    );
    expect(coded.relations.map(({ form }) => form)).toEqual(["custom", "categorical", "custom"]);
    expectNear([coded.ofv, ...coded.estimates.theta], [named.ofv, ...named.estimates.theta], 1e-3);
  });

  it("searches on the linearised model with linearize, and confirms the result", () => {
    const options = "linearize=1\nfoce=1\nfix=1\nbase_criteria_values={ofv=>-1209}\np_backward";
    const [plain, linear] = [psnConfig, psnConfig.replace("p_backward", options)].map((it) =>
      search({ psnConfig: it }),
    );
    expect(linear.linearisedSteps[0].chosen).toEqual(plain.steps[0].chosen);
    expect(linear.linearisedSteps[0].candidates[0].ofv).not.toBe(plain.steps[0].candidates[0].ofv);
    expectNear([linear.base.ofv, linear.final.ofv], [plain.base.ofv, plain.final.ofv], { absolute: 1e-3 });
    expect(linear.final.warnings.join()).toMatch(/option fix in line 5 is not used/);
  });

  it.each([
    ["p_backward=0.01", "second_order=1", 3],
    ["p_backward=0.01", "p_backward=2", 3],
    ["=both", "=sideways", 2],
    ["V=WT,AGE", "V=WT,HEIGHT", 9],
    ["= 1,2", "= 2,3", 11],
    ["=power", "=PARCOV=THETA(2)", 13],
  ])("refuses a configuration with %s changed to %s at its line", (from, to, line) => {
    expect(refusal(() => search({ psnConfig: psnConfig.replace(from, to) }))).toMatchObject({
      pointer: "/psnConfig",
      line,
    });
  });

  it("stops if the base model does not converge", () => {
    expect(refusal(() => search({ effects, options: { maxIterations: 1 } })).code).toBe("fit-failed");
  });
});

describe("scm's rules", () => {
  const formOf = (covariate, form, df = 1) => ({
    parameter: "CL",
    covariate,
    form,
    centre: 0,
    coefficients: Array(df).fill({ initial: 0, lower: -1, upper: 1 }),
  });
  const pair = (...forms) => ({ states: forms.map((form) => [form]), initial: 0, forced: false });

  const workspace = { model: { theta: [], omega: { blocks: [] }, sigma: { blocks: [] } } };

  /** Runs the search on made-up fits. `ofvOf` gets the model's effects as text, and the work; NaN is a failure. */
  function path(space, ofvOf, rules = {}) {
    const procedure = scm(
      { cache: new FitCache({ ...workspace, startOf: (parent, { effects }) => startFrom(parent, effects) }), space },
      { ...ScmRules.parse({}), ...rules },
    );
    const outcomeOf = (work) => {
      const ofv = ofvOf(work.effects.map(({ covariate, form }) => `${covariate}:${form}`).join(" "), work);
      const theta = work.effects.flatMap(({ coefficients }) => coefficients.map(() => 0));
      return {
        status: Number.isNaN(ofv) ? "failed" : "converged",
        ofv: Number.isNaN(ofv) ? -1e6 : ofv,
        estimates: { theta },
        onBound: [],
        warnings: [],
      };
    };
    const tasks = [{ name: "fit", run: (_, work) => ({ result: outcomeOf(work) }) }];
    const choice = runWithin({ tasks, plan: () => procedure }, Infinity);
    const { steps } = choice.findings;
    return { steps, chosen: steps.map(({ chosen }) => chosen && `${chosen.covariate}:${chosen.to}`) };
  }
  const additive = (drops) => (text) => -text.split(" ").reduce((total, name) => total + (drops[name] ?? 0), 0);
  const [a, b] = ["A", "B"].map((name) => pair(formOf(name, "linear")));

  it("choose the lowest p, not the largest drop", () => {
    const space = [pair(formOf("A", "categorical", 5)), b];
    expect(path(space, additive({ "A:categorical": 20, "B:linear": 15 })).chosen[0]).toBe("B:linear");
    expect(
      path(space, additive({ "A:categorical": 20, "B:linear": 15 }), { thresholds: { forward: {}, backward: {} } })
        .chosen[0],
    ).toBe("A:categorical");
  });

  it("tell two overwhelming effects apart", () => {
    expect(
      path([pair(formOf("A", "categorical", 9)), b], additive({ "A:categorical": 3001, "B:linear": 3000 })).chosen[0],
    ).toBe("B:linear");
  });

  it("remove what entered at 0.05 but fails at 0.01", () => {
    expect(path([a, b], additive({ "A:linear": 6.6, "B:linear": 6.7 })).chosen).toEqual([
      "B:linear",
      "A:linear",
      "A:null",
      null,
    ]);
  });

  const ordered = [pair(formOf("A", "linear"), formOf("A", "exponential"))];
  it("try states in order, or all at once", () => {
    const drops = additive({ "A:linear": 2, "A:exponential": 30 });
    expect(path(ordered, drops).chosen).toEqual([null]);
    expect(path(ordered, drops, { parallelStates: true }).chosen).toEqual(["A:exponential", null]);
  });

  it("let a late state escape the backward test only as PsN does", () => {
    const drops = additive({ "A:linear": 4, "A:exponential": 4.1 });
    expect(path(ordered, drops, { escapes: true }).chosen).toEqual(["A:linear", "A:exponential", null]);
    expect(path(ordered, drops).chosen).toEqual(["A:linear", "A:exponential", "A:null"]);
  });

  it("log a failed fit and never choose it", () => {
    const { steps, chosen } = path([a, b], additive({ "A:linear": Number.NaN, "B:linear": 10 }));
    expect(steps[0].candidates[0]).toMatchObject({ status: "failed", drop: null, p: null, qualifies: false });
    expect(chosen).toEqual(["B:linear", null, null]);
  });

  it("refit a model that ends above one that it contains", () => {
    const { steps } = path([a], (text, { start }) => (text ? (start.exact ? -12 : 5) : 0));
    expect(steps[0].candidates[0]).toMatchObject({ ofv: -12, refitted: true, qualifies: true });
  });
});
