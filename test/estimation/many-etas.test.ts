import { expect, it } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { JobRequest } from "../../schemas/job.ts";
import { runSteps } from "../../src/estimation/estimators/passes.ts";
import { LikelihoodSurface } from "../../src/estimation/estimators/surface.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { workDone } from "../../src/numerics/meter.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { openJob } from "../../src/tools/index.ts";
import { LocalRun } from "../../src/workflow/local.ts";
import { bolusModel, bolusRows, expectNear, simulate } from "../support.ts";
import { expectGradient } from "./gradient.ts";

const { CL, V } = bolusModel.parameters;
const iov = { variance: 0.03 };
const levels = range(6).map((k) => k + 1);
const model = {
  ...bolusModel,
  parameters: { CL: { ...CL, iov }, V: { ...V, iov } },
  blocks: [{ parameters: ["CL", "V"] }],
  occasions: { levels },
};
const records = levels.flatMap((OCC) => [
  { TIME: 24 * OCC, AMT: 100, OCC },
  ...[1, 12].map((hours) => ({ TIME: 24 * OCC + hours, OCC })),
]);
const { rows } = simulate({ model, population: { arms: [{ records }] }, subjects: 3 });
const analysis = readAnalysis(FitRequest.parse({ model, data: { rows } }).model, { rows });

it("many occasions have the gradient of their objective", () => expectGradient(analysis.model, analysis.dataset));

it("many η are sought with first derivatives alone, and end at the same modes", () => {
  const [rough, exact] = [true, false].map((isRough) => {
    const compiler = new Compiler();
    const { compiled } = new LikelihoodSurface(analysis.model, analysis.dataset, compiler).objective;
    if (!isRough) Object.assign(compiled, { isRough, inner: compiled.full });
    const surface = new LikelihoodSurface(analysis.model, analysis.dataset, compiler);
    const point = surface.coordinates.toPoint(analysis.model.initial);
    const ofv = runSteps(surface, surface.sweep(point, { kind: "start", tolerance: 1e-15 }, point.slice()));
    return { ofv, isRough: compiled.isRough, work: surface.objective.work };
  });
  expect(rough.isRough).toBe(true);
  expectNear(rough.ofv, exact.ofv, 1e-10);
  expect(rough.work).toBeLessThan(exact.work);
});

it("a fit that pauses in this thread does no more work than one that does not", () => {
  const request = { kind: "fit", model: bolusModel, data: { rows: bolusRows(10) } };
  const [paused, whole] = [1, Infinity].map((budget) => {
    const run = new LocalRun(openJob(JobRequest.parse(request)));
    const before = workDone();
    for (;;) {
      const ending = run.advance(budget);
      if (ending) return [ending.result.ofv, workDone() - before];
    }
  });
  expectNear(paused, whole, 1e-9);
});
