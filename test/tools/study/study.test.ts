import { describe, expect, it } from "vitest";
import { StudyRequest } from "../../../schemas/study.ts";
import { Compiler } from "../../../src/prediction/compiler.ts";
import { chunkTask } from "../../../src/tools/study/chunk.ts";
import { ScenarioTally } from "../../../src/tools/study/metrics.ts";
import { specificationOf } from "../../../src/tools/study/specification.ts";
import { Study } from "../../../src/tools/study/study.ts";
import { decode, encode } from "../../../src/workflow/codec.ts";
import { Budget } from "../../../src/workflow/task.ts";
import { effect, example, expectNear, refusal } from "../../support.ts";

const runChunk = (study, hash, chunk, budget, state) => chunkTask(hash).run(study, chunk, new Budget(budget), state);
const studyOf = (request) =>
  new Study(
    specificationOf(
      StudyRequest.parse({ preset: "amann-wicha", subjects: [20], effects: [0.04], correlations: [0], ...request }),
    ),
    new Compiler(),
  );
const scenarioMetrics = (study, scenario, results) => new ScenarioTally(study, scenario).add(results).metrics();
const chunk = (first, count) => ({ scenario: 0, first, count });
const metricsOf = (study, count) =>
  scenarioMetrics(study, 0, runChunk(study, "", chunk(0, count), Infinity).result).methods;

describe("a study's metrics", () => {
  it("follow the paper's definitions, and count what failed", () => {
    const ok = (coefficient, selected, entered, CL) => ({
      status: "ok",
      fits: 5,
      failedFits: +!coefficient,
      selected,
      entered,
      found: coefficient !== null,
      coefficient,
      relations: Object.fromEntries(selected.map((name) => [`CL-${name}`, name === "COV1" ? coefficient : null])),
      parameters: { CL },
    });
    const outcomes = [
      ok(0.06, ["COV1"], ["COV1", "COV3"], 19.8),
      ok(0.1, ["COV1", "COV2"], ["COV1", "COV2"], 18),
      ok(null, [], [], 1),
      ok(null, ["COV2"], ["COV2"], 1),
      { status: "failed", fits: 1, failedFits: 1, reason: "" },
    ];
    const { scm } = scenarioMetrics(
      studyOf({ methods: { scm: { method: "scm" } } }),
      0,
      outcomes.map((outcome) => ({ methods: { scm: outcome } })),
    ).methods;
    expect(scm).toMatchObject({
      power: 50,
      typeI: 25,
      cov2: 50,
      predictive: 50,
      inclusion: { COV1: 50, COV2: 50, COV3: 0 },
    });
    expect(scm).toMatchObject({ replicates: 4, found: 2, failedReplicates: 1, fits: 21, failedFits: 3 });
    expectNear([scm.rbias, scm.rrmse, scm.parameters.CL.rbias], [100, 100 * Math.sqrt(1.25), 5], 1e-12);
    expectNear([scm.mcse.power, scm.mcse.rbias], [100 * Math.sqrt(0.25 / 3), 50], 1e-12);
  });

  it("show nominal error rates where there is no effect", () => {
    const methods = {
      scm: { method: "scm", direction: "forward", pForward: 0.2 },
      posthoc: { method: "frem-posthoc", covariance: "r", draws: 400 },
    };
    const { scm, posthoc } = metricsOf(
      studyOf({ subjects: [40], effects: [0], methods, noise: ["COV1", "COV2", "COV3"] }),
      80,
    );
    expect(Math.abs(scm.typeI - 20)).toBeLessThan(3 * scm.mcse.typeI);
    expect(Math.abs(posthoc.typeI - 10)).toBeLessThan(3 * posthoc.mcse.typeI);
    expect([scm.rbias, scm.failedFits]).toEqual([null, 0]);
  });

  it.each([
    ["categorical", { preset: "amann-wicha-categorical", effects: [-0.4] }],
    [
      "power, under a control stream,",
      {
        preset: undefined,
        model: { nonmem: example("oral.mod") },
        population: {
          arms: [{ records: [{ TIME: 0, AMT: 200 }, { TIME: 1 }, { TIME: 4 }, { TIME: 20 }] }],
          covariates: [{ name: "WT", mean: 4.2, sd: 0.4, log: true }],
        },
        trueEffect: effect("CL", "WT", "power"),
        candidates: [effect("CL", "WT", "power"), effect("V", "WT", "power")],
        methods: { scm: { method: "scm" }, frem: { method: "frem" } },
        effects: [1],
        replicates: 6,
      },
    ],
  ])("recover a strong %s effect on its own scale", (_, request) => {
    const { scm, frem } = metricsOf(studyOf({ subjects: [80], ...request }), 6);
    expect(scm.power).toBe(100);
    expect(frem).not.toHaveProperty("power");
    for (const { rbias, parameters } of [scm, frem])
      expectNear([rbias / 100, parameters.CL.rbias / 100], [0, 0], { absolute: 0.12 });
  });
});

it("frem-posthoc ranks a true binary covariate above its continuous correlate", () => {
  const methods = { posthoc: { method: "frem-posthoc", draws: 100 } };
  const study = studyOf({
    preset: "amann-wicha-categorical",
    subjects: [100],
    effects: [-0.4],
    correlations: [0.8],
    methods,
  });
  expect(metricsOf(study, 6).posthoc).toMatchObject({ power: 100, cov2: 100 });
});

describe("a replicate", () => {
  it("is the same alone, in a chunk, and in slices", () => {
    const methods = {
      scm: { method: "scm" },
      sir: { method: "frem-posthoc", uncertainty: "sir", schedule: [40, 40], draws: 30 },
    };
    const { result } = runChunk(studyOf({ methods }), "", chunk(0, 3), Infinity);
    expect(runChunk(studyOf({ methods }), "", chunk(2, 1), Infinity).result).toEqual([result[2]]);
    let slice = { state: undefined };
    let slices = 0;
    for (; "state" in slice; slices++)
      slice = runChunk(studyOf({ methods }), "", chunk(0, 3), 200_000, slice.state && decode(encode(slice.state)));
    expect(slices).toBeGreaterThan(10);
    expect(slice.result).toEqual(result);
  });

  it("that does not converge is a failure, not a negative finding", () => {
    expect(metricsOf(studyOf({ options: { maxIterations: 1 } }), 2).scm).toMatchObject({
      power: null,
      replicates: 0,
      failedReplicates: 2,
      failures: [{ reason: expect.stringMatching(/base model/), count: 2 }],
      failedFits: 2,
    });
  });
});

it.each([
  [{ preset: undefined }, "/model"],
  [{ trueEffect: effect("CL", "WT", "power") }, "/trueEffect/covariate"],
  [{ candidates: [effect("CL", "COV3", "linear")] }, "/candidates"],
  [{ candidates: ["COV1", "COV3", "WT"].map((name) => effect("CL", name, "linear")) }, "/candidates/2/covariate"],
  [{ candidates: [effect("CL", "COV1", "linear"), effect("V", "COV3", "linear")], methods: ["gam"] }, "/methods/gam"],
  [{ subjects: [400_000] }, "/subjects"],
  [{ subjects: [20, 30], replicates: 1_000_000 }, "/replicates"],
])("a study with %j is refused at %s", (request, pointer) =>
  expect(refusal(() => studyOf(request).check()).pointer).toBe(pointer),
);
