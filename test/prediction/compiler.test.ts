import { expect, it, vi } from "vitest";
import { JobRequest } from "../../schemas/job.ts";
import { ModelInput } from "../../schemas/model.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { Compiler, KEPT } from "../../src/prediction/compiler.ts";
import { openJob } from "../../src/tools/index.ts";
import { bolusModel, bolusRows, effect } from "../support.ts";

const { model, dataset } = readAnalysis(ModelInput.parse(bolusModel), { rows: bolusRows(2) });

/** Asks for each purpose in turn, and returns those that had to be built. */
function built(purposes, bytes) {
  const compiler = new Compiler();
  return [...purposes].filter((purpose) => {
    const build = vi.fn(() => ({ bytes }));
    compiler.compile(purpose, model, dataset, build);
    return build.mock.calls.length;
  });
}

it("the compiled models that were used longest ago make room for others", () => {
  expect(built("abcdefagab", KEPT.bytes / 6.5).join("")).toBe("abcdefgb");
});

it("the few that a fit uses in turn are kept whatever their size", () => {
  expect(built("abcdabcd", KEPT.bytes).join("")).toBe("abcd");
});

it("jobs of all kinds keep their compiled models within one bound", () => {
  const inputs = { model: bolusModel, data: { rows: bolusRows(6) } };
  const compilers = [
    { kind: "fit", ...inputs },
    { kind: "bootstrap", ...inputs },
    { kind: "scm", ...inputs, effects: [effect("CL", "WT", "power")] },
    { kind: "frem", ...inputs, covariates: [{ name: "WT" }] },
    { kind: "develop", data: inputs.data, route: "intravenous" },
  ].map((request) => openJob(JobRequest.parse(request)).context.compiler);
  expect(compilers.filter((it) => it instanceof Compiler && it === compilers[0])).toHaveLength(5);
});
