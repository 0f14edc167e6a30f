import { expect, it } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { countWork, OutOfWork, withCeiling, workDone } from "../../src/numerics/meter.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { fitWithin, requestedFit } from "../../src/tools/fit/fit.ts";
import { FitRun } from "../../src/workflow/fit-task.ts";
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
