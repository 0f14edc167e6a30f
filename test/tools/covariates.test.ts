import { expect, it } from "vitest";
import { CovariateSummary, CovariateSummaryRequest } from "../../schemas/covariates.ts";
import { covariateSummary } from "../../src/tools/covariates/summary.ts";
import { expectNear, refusal } from "../support.ts";

// A and B are ±1 and independent; C = 3A + 4B has a correlation of 0.6 with one and 0.8 with the other.
const subjects = Array.from({ length: 40 }, (_, k) => {
  const [A, B] = [k % 2, (k >> 1) % 2].map((bit) => 2 * bit - 1);
  return {
    ID: k + 1,
    A,
    B,
    C: 3 * A + 4 * B,
    SITE: k < 2 ? "Oslo" : k % 3 ? "Lima" : "Pune",
    WT: k === 0 ? -99 : 50 + k,
    ONE: 1,
  };
});
const rows = subjects.flatMap((row) => [row, { ...row, WT: row.ID === 2 ? 53 : row.WT }]);
const summarise = (...names) =>
  CovariateSummary.parse(
    covariateSummary(
      CovariateSummaryRequest.parse({
        data: { rows },
        covariates: names.map((name) => ({ name, categorical: /^[ABC]$/.test(name) ? false : undefined })),
      }),
    ),
  );

it("gives the eigenvalues 1 ± r of a pair, and flags it if collinear", () => {
  const { eigenvalues, conditionNumber, collinear } = summarise("B", "C");
  expectNear([...eigenvalues, conditionNumber], [1.8, 0.2, 9], 1e-12);
  expect(collinear).toEqual([{ between: ["B", "C"], correlation: expect.closeTo(0.8, 12) }]);
  expect(summarise("A", "C").collinear).toEqual([]);
});

it("sees a dependence among three that no pair shows", () => {
  const { eigenvalues, conditionNumber, warnings } = summarise("A", "B", "C");
  expect([eigenvalues[2], conditionNumber]).toEqual([0, null]);
  expect(warnings.at(-1)).toMatch(/follows/);
});

it("counts subjects, not records, and names rare levels and constant columns", () => {
  const { covariates, variables, warnings } = summarise("SITE", "WT", "ONE");
  expect(covariates[0].levels.map(({ label, subjects, rare }) => [label, subjects, rare])).toEqual([
    ["Lima", 25, false],
    ["Oslo", 2, true],
    ["Pune", 13, false],
  ]);
  expect(covariates[1]).toMatchObject({ missing: 1, varying: 1, statistics: { minimum: 51, median: 70, maximum: 89 } });
  expect(variables).toEqual(["SITE=Pune", "SITE=Oslo", "WT"]);
  expect(warnings).toEqual([expect.stringMatching(/2 .* SITE = Oslo/), expect.stringMatching(/^ONE/)]);
});

it("says which covariate the data lack", () =>
  expect(refusal(() => summarise("A", "HT")).pointer).toBe("/covariates/1"));

it("does not take a line of totals for a subject", () => {
  const request = { data: { text: "ID,WT\n1,60\n2,70\nTotal,130" }, covariates: [{ name: "WT" }] };
  expect(refusal(() => covariateSummary(CovariateSummaryRequest.parse(request)))).toMatchObject({
    row: 4,
    column: "ID",
  });
});

it("gives the percentiles at which forest plots and frem show a covariate", () =>
  expect(summarise("WT").covariates[0].statistics).toMatchObject({ p5: 52, p95: 88 }));
