import { expect, it, vi } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { Compiler, KEPT } from "../../src/prediction/compiler.ts";
import { bolusModel, bolusRows } from "../support.ts";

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
