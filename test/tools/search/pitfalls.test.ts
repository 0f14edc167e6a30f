// Ways in which stepwise searches are known to go wrong.
import { describe, expect, it } from "vitest";
import { analyse, bolusModel, csvOf, effect, expectNear, fit, refusal, simulate } from "../../support.ts";
import { chosenBy, effects, inputs, label, rows, select } from "./support.ts";

const { searches, final } = select("scm");
const { steps } = searches[0];
const alone = (own, data = inputs.data) =>
  fit({ model: bolusModel, data, effects: own, options: { covariance: "none" } });

it("a covariate of four levels is tested with three degrees of freedom", () => {
  const { df, drop, p } = steps[0].candidates[2];
  let density = 0;
  for (let x = drop + 0.0005; x < drop + 60; x += 0.001)
    density += 0.001 * Math.sqrt(x / (2 * Math.PI)) * Math.exp(-x / 2);
  expect(df).toBe(3);
  expectNear(p, density, 1e-5);
});

it("no candidate ends above the model that it adds to", () => {
  const forward = steps.filter(({ direction }) => direction === "forward");
  expect(Math.min(...forward.flatMap(({ candidates }) => candidates.map(({ drop }) => drop)))).toBeGreaterThan(-1e-3);
});

it("a new coefficient leaves its start, however large or small the covariate's unit", () => {
  const drops = [1e-5, 1, 1e5].map((unit) => {
    const data = { rows: rows.map((row) => ({ ...row, WT: unit * row.WT })) };
    return select("forward", {
      data,
      effects: [effect("CL", "WT", "exponential"), effect("V", "WT", "linear")],
    }).searches[0].steps[0].candidates.map(({ drop }) => drop);
  });
  expect(Math.min(...drops[1])).toBeGreaterThan(10);
  expectNear([drops[0], drops[2]], [drops[1], drops[1]], 1e-3);
});

it("each row of a later step holds its own relation's coefficients", () => {
  const earlier = steps.slice(0, 2).map(({ chosen }) => label(chosen));
  for (const candidate of steps[2].candidates) {
    const { relations, ofv } = alone(effects.filter((it) => [...earlier, label(candidate)].includes(label(it))));
    expectNear(
      [candidate.ofv, ...candidate.coefficients],
      [ofv, ...relations.find((it) => label(it) === label(candidate)).coefficients],
      { relative: 3e-3, absolute: 2e-4 },
    );
  }
});

it("a backward search needs no forward one, and may remove everything", () => {
  expect(select("backward").final.ofv).toBeCloseTo(final.ofv, 3);
  const emptied = select("backward", { effects: [effects[4]] });
  expect([chosenBy(emptied), emptied.final.relations]).toEqual([[], []]);
});

it("levels are codes, and the commonest is the reference wherever it stands", () => {
  const { final: own } = select("full-model", { effects: [effects[2]] });
  expect(own.relations[0]).toMatchObject({ centre: 205, levels: [101, 307, 409] });
  const recoded = { rows: rows.map((row) => ({ ...row, RACE: { 101: "d", 205: "c", 307: "b", 409: "a" }[row.RACE] })) };
  expect(select("full-model", { data: recoded, effects: [effects[2]] }).final.ofv).toBeCloseTo(own.ofv, 3);
  expect(simulate({ ...inputs, fit: own }).dv.filter(Boolean)).toHaveLength(120);
});

it("a binary covariate stays binary where some subjects have the missing code", () => {
  const data = { text: csvOf(rows.map((row) => ({ ...row, SEX: row.ID % 9 ? row.SEX : -99 }))) };
  const result = select("frem-posthoc", { data, effects: [effects[1]] });
  expect(result.summary.covariates[0]).toMatchObject({ missing: 4, levels: [{ level: 0 }, { level: 1 }] });
  expect(result.searches[0].frem).toEqual([expect.objectContaining({ level: null, significant: true })]);
  expect(Math.abs(result.searches[0].frem[0].coefficient - Math.log(0.6))).toBeLessThan(0.25);
  expect(result.final.relations[0].coefficients).toHaveLength(1);
});

describe("with records below the limit", () => {
  // CRCL changes with time. The last sample says most about CL, and every fifth subject has none above the limit.
  const varying = rows.map((row) => ({ ...row, CRCL: 60 + row.ID + 2 * row.TIME }));
  const censored = varying.map((row) => ({ ...row, BLQ: +(!row.AMT && (row.ID % 5 === 0 || row.TIME === 18)) }));
  const model = { ...bolusModel, belowLimit: { limit: 3, flag: "BLQ" } };
  const centreOf = (own, records, option = "time_varying=CRCL") => {
    const psnConfig = `search_direction=forward\nmax_steps=0\ncontinuous_covariates=CRCL\n${option}\n[test_relations]\nCL=CRCL\n[valid_states]\ncontinuous=1,2\n[included_relations]\nCL=CRCL-2`;
    return analyse({ kind: "scm", model: own, data: { rows: records }, psnConfig }).final.relations[0].centre;
  };
  /** With a proportional error, the weight of an observation for CL is t·CL/V, and so in proportion to its time. */
  const expected = (records) => {
    const means = Array.from({ length: 40 }, (_, k) => {
      const own = records.filter((row) => row.ID === k + 1);
      const weights = own.map((row) => (own.every((it) => it.AMT || it.BLQ) ? 1 : row.BLQ ? 0 : row.TIME));
      return own.reduce((total, row, j) => total + weights[j] * row.CRCL, 0) / weights.reduce((a, b) => a + b);
    }).sort((a, b) => a - b);
    return (means[19] + means[20]) / 2;
  };

  it("PsN's time_varying centre weights each observation by what it says", () => {
    expect(centreOf(bolusModel, varying, "")).toBe(87.5);
    expect(centreOf(bolusModel, varying)).toBeCloseTo(expected(varying), 1);
    expect(centreOf(model, censored)).toBeCloseTo(expected(censored), 1);
  });

  it("linearised-scm says that it cannot serve, while gam and the lasso do", () => {
    const own = { model: { ...bolusModel, belowLimit: { limit: 0.3 } }, effects: [effects[3]] };
    expect(refusal(() => select("linearised-scm", own))).toMatchObject({ code: "unsupported", pointer: "/model" });
    for (const method of ["gam", { method: "lasso", folds: 2, points: 4 }])
      expect(chosenBy(select(method, own))).toEqual(["V-WT"]);
  });
});
