import { describe, expect, it } from "vitest";
import { ExposureRequest } from "../../schemas/exposure.ts";
import { FitRequest } from "../../schemas/fit.ts";
import { countWork, foresee, OutOfWork, withCeiling, workDone } from "../../src/numerics/meter.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { LongPass, MAX_WORK, PassWatch } from "../../src/prediction/pass-limit.ts";
import { openExposure } from "../../src/tools/exposure/exposure.ts";
import { fitWithin, requestedFit } from "../../src/tools/fit/fit.ts";
import { FitRun } from "../../src/workflow/fit-task.ts";
import { runWithin } from "../../src/workflow/local.ts";
import { Budget } from "../../src/workflow/task.ts";
import { bolusModel, bolusRows } from "../support.ts";

const data = { rows: bolusRows(12) };
const requested = (model, options) => requestedFit(FitRequest.parse({ model, data, options }), new Compiler());

function counted(action) {
  const before = workDone();
  return { result: action(), work: workDone() - before };
}

it("a ceiling holds inside another, and is lifted afterwards", () => {
  expect(() => withCeiling(10, () => withCeiling(100, () => countWork(11)))).toThrow(OutOfWork);
  expect(counted(() => countWork(1000)).work).toBe(1000);
});

it("a search from many starts is broken off inside its step, and the estimates so far are returned", () => {
  const plain = counted(() => fitWithin(requested(bolusModel, { covariance: "none" }), Infinity));
  const many = requested(bolusModel, { modeStarts: 1000 });
  const { result, work } = counted(() => fitWithin(many, 2 * plain.work, plain.work));
  expect([result.status, result.history.digits]).toEqual(["exhausted", undefined]);
  expect(result.ofv).toBeCloseTo(plain.result.ofv, 3);
  expect(work).toBeLessThan(3.5 * plain.work);
});

it("the algebra of a full Ω counts, and a fit that cannot finish one evaluation has no result", () => {
  const names = range(22).map((k) => `P${k}`);
  const extra = names.map((name) => [name, { initial: 1, fixed: true, iiv: { variance: 0.05 } }]);
  const parameters = { ...bolusModel.parameters, ...Object.fromEntries(extra) };
  const prediction = `F*${names.map((name, k) => `${name}**(TIME/${k + 20})`).join("*")}`;
  const blocks = [{ parameters: Object.keys(parameters), correlation: 0.1 }];
  const full = requested({ ...bolusModel, parameters, prediction, blocks }, { estimate: false, covariance: "none" });
  const run = new FitRun(full.workspace, full.work);
  const { work } = counted(() => run.run(new Budget(Infinity)));
  const ofModel = run.surface.objective.work;
  expect(work).toBeGreaterThan(2 * ofModel);
  expect(() => fitWithin(full, ofModel / 2, 0)).toThrow(OutOfWork);
});

describe("work that cannot fit in a request", () => {
  const workToRefuse = (action) => counted(() => expect(action).toThrow(OutOfWork)).work;

  const saturable = {
    compartments: 1,
    elimination: "michaelis-menten",
    parameters: { VMAX: { initial: 40, iiv: { variance: 0.08 } }, KM: { initial: 5 }, V: bolusModel.parameters.V },
    error: bolusModel.error,
  };

  /** The equations are integrated, so a subject costs as much as it has doses. */
  function evaluation(doses) {
    const rows = doses.flatMap((count, ID) => [
      { ID, TIME: 0, AMT: 100, ADDL: count - 1, II: count > 1 ? 12 : 0 },
      ...[1, 6, 11].map((time) => ({ ID, TIME: 12 * (count - 1) + time, DV: 3 * Math.exp(-0.15 * time) })),
    ]);
    const request = FitRequest.parse({
      model: saturable,
      data: { rows },
      options: { estimate: false, covariance: "none" },
    });
    return (budget) => fitWithin(requestedFit(request, new Compiler()), budget, 0);
  }

  it("is not presumed from a forecast that is only a little too high, from one specimen, or without a ceiling", () => {
    const specimenOf = (words) => ({ times: 100, run: () => countWork(words) });
    const tried = (ceiling, ...words) => counted(() => withCeiling(ceiling, () => foresee(words.map(specimenOf)))).work;
    expect([tried(1000, 11, 11), tried(1000, 500, 1), tried(Infinity, 13, 13)]).toEqual([22, 501, 0]);
    expect(() => tried(1000, 13, 13)).toThrow(OutOfWork);
  });

  it.each([
    [79, 0],
    [80, 8],
    [5000, 32],
  ])("is judged, with %i subjects left, on %i of them", (left, count) => {
    const tried = new Set();
    const owner = { work: 0 };
    const watch = new PassWatch(6, 7 + left, owner, (subject) => tried.add(subject));
    owner.work = MAX_WORK.pass / 2;
    expect(watch.isTooLong(7)).toBe(count === 0);
    owner.work = MAX_WORK.pass + 1;
    expect(watch.isTooLong(8)).toBe(true);
    expect([...tried].filter((subject) => subject >= 7 && subject < 7 + left)).toHaveLength(count);
  });

  it("is refused early in the first pass of a fit", () => {
    expect(workToRefuse(() => evaluation(Array(600).fill(300))(2e9))).toBeLessThan(6e8);
  });

  it("is not presumed from a few costly subjects at the top of the data", () => {
    const within = evaluation([...Array(50).fill(300), ...Array(550).fill(1)]);
    const { result, work } = counted(() => within(Infinity));
    expect(within(1.1 * work)).toEqual(result);
  });

  it("in one pass is refused at once, but a rich study ahead of a large sparse one is not", () => {
    const [rich, sparse] = [Array(50).fill(300), Array(5000).fill(1)];
    const [first, last] = [
      [...rich, ...sparse],
      [...sparse, ...rich],
    ].map((doses) => evaluation(doses)(Infinity));
    expect([first.status, first.ofv]).toEqual(["evaluated", expect.closeTo(last.ofv, 6)]);
    const { work } = counted(() => expect(() => evaluation(Array(5000).fill(300))(Infinity)).toThrow(LongPass));
    expect(work).toBeLessThan(MAX_WORK.pass / 20);
  });

  const exposures = (request) => (words) =>
    runWithin(openExposure(ExposureRequest.parse({ data, options: { estimate: false }, ...request })), words);
  const regimens = [{ amount: 100, interval: 12, doses: 20 }];

  it.each([
    ["subjects", { regimens, subjects: 2000 }],
    ["draws", { regimens, subjects: 20, draws: 100 }],
  ])("is refused before the exposures of many %s are simulated, and what just fits is answered", (_, request) => {
    const within = exposures({ model: bolusModel, ...request });
    const { result, work } = counted(() => within(Infinity));
    expect(within(1.05 * work)).toEqual(result);
    expect(workToRefuse(() => within(work / 2))).toBeLessThan(work / 5);
  });

  it("is not presumed from a costly first subgroup", () => {
    const model = { ...saturable, equations: "VMAX = VMAX * WT / 70" };
    const subgroups = [300, 12, 10].map((WT) => ({ name: `${WT}`, set: { WT } }));
    const within = exposures({ model, regimens, subgroups, subjects: 400 });
    const { result, work } = counted(() => within(Infinity));
    expect(within(1.05 * work)).toEqual(result);
  });

  it("costs a small request for exposures nothing to rule out", () => {
    const within = exposures({ model: bolusModel, regimens, subjects: 100 });
    expect(counted(() => within(1e10)).work).toBeCloseTo(counted(() => within(Infinity)).work, -1);
  });
});
