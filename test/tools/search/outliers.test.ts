import { expect, it } from "vitest";
import { scoresOf } from "../../../src/tools/search/folds.ts";
import { refusal } from "../../support.ts";
import { chosenBy, rows, select, TRUE } from "./support.ts";

// A sample before the dose is predicted to be 0, so only the additive error can hold it, and no other subject needs that.
const data = {
  rows: rows
    .map(({ EVID, MDV, ...row }) => row)
    .flatMap((row) => (row.ID === 7 && row.AMT ? [{ ...row, AMT: 0, DV: 0.6 }, row] : row)),
};
const model = {
  compartments: 1,
  parameters: { CL: { initial: 4, iiv: {} }, V: { initial: 40, iiv: {} } },
  error: { proportional: { sd: 0.15 }, additive: { sd: 0.02 } },
};

it.each([
  { method: "lasso", points: 6, folds: 3 },
  { method: "cross-validation", folds: 3 },
])("one outlying record does not decide $method", (method) => {
  const result = select(method, { model, data });
  expect(chosenBy(result)).toEqual(expect.arrayContaining(TRUE));
  expect(result.warnings).toContainEqual(expect.stringMatching(/No model predicts ID 7 /));
});

it("a subject that only some models miss costs them a bounded amount, and most must be predicted", () => {
  const search = { cache: { workspace: { dataset: { id: String } } } };
  const scores = (...models) =>
    scoresOf(search, [{ test: [0, 1] }], [models.map((own) => own.map((ofv) => ({ ofv, isOutlier: ofv > 1e3 })))]);
  expect(scores([5, 1e13], [8, 2], [3, 4]).byFold).toEqual([[17, 10, 7]]);
  expect(refusal(() => scores([1e4, 1e4])).code).toBe("fit-failed");
});
