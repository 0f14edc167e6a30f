// Subjects that are taken a batch at a time must get what they get one by one, where other code computes it.
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { Batch } from "../../src/estimation/batches/batch.ts";
import { BatchedModes } from "../../src/estimation/batches/batched-modes.ts";
import { batchProgramsOf, MOST as MOST_UNROLLED } from "../../src/estimation/batches/programs.ts";
import { ModeEstimator } from "../../src/estimation/estimators/at-mode.ts";
import { Objective } from "../../src/estimation/likelihood/objective.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { toVector } from "../../src/model/slots.ts";
import { Random } from "../../src/numerics/random.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { COST, MOST } from "../../src/prediction/tape.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, simulate } from "../support.ts";

// Subjects as unlike as these would not be worth a batch.
beforeEach(() => void vi.spyOn(COST, "batch", "get").mockReturnValue(0));
afterEach(() => vi.restoreAllMocks());

const varying = (initial, variance = 0.1) => ({ initial, iiv: { variance } });
const error = { proportional: { sd: 0.15 }, additive: { sd: 0.05 } };
const oral = { compartments: 1, parameters: { KA: varying(1.4), CL: varying(4), V: { initial: 40 } }, error };
const twoCompartments = {
  compartments: 2,
  parameters: { CL: varying(4), V1: varying(20), Q: varying(6), V2: { initial: 50 } },
  error,
};
const stream = (records) => ({
  nonmem: `$PROBLEM\n$INPUT ID TIME AMT RATE II ADDL SS EVID WT DV\n$DATA d\n${records}\n$ESTIMATION METHOD=1 INTERACTION`,
});
const weighted = stream(`$SUBROUTINES ADVAN2 TRANS2
$PK
KA = THETA(1)
CL = THETA(2)*(WT/70)**THETA(4)*EXP(ETA(1))
V = THETA(3)*(1 + ETA(2)/3)*EXP(ETA(3))
ALAG1 = 0.25
S2 = V
$ERROR
Y = LOG(F + 0.1) + THETA(5)*EPS(1)*EXP(ETA(4))
$THETA (0,1.2) (0,4) (0,40) 0.7 (0,0.2)
$OMEGA BLOCK(2) 0.1 0.03 0.08
$OMEGA 0.05 0.04
$SIGMA 1 FIX`);
const lagged = stream(`$SUBROUTINES ADVAN1 TRANS2
$PK
CL = THETA(1)*EXP(ETA(1))
V = THETA(2)*EXP(ETA(2))
ALAG1 = 13
F1 = 0.8
A_0(1) = THETA(3)
S1 = V
$ERROR
Y = F*(1 + EPS(1)) + EPS(2)
$THETA (0,4) (0,40) (0,60)
$OMEGA 0.1 0.1
$SIGMA 0.02 0.01 FIX`);
const direct = stream(`$PRED
Y = THETA(1)*EXP(ETA(1))*TIME/(THETA(2) + TIME) + ETA(2) + EPS(1)
$THETA (0,10) (0,5)
$OMEGA 0.1 1
$SIGMA 0.3`);

/** No two subjects have the same records: doses of every kind, resets, and a weight that changes. One has no observation. */
function raggedRows(model, subjects = 21, seed = 1) {
  const random = new Random({ seed }, 0);
  const pick = (...options) => options[Math.floor(options.length * random.uniform())];
  const rows = range(subjects).flatMap((subject) => {
    const blank = { ID: subject + 1, AMT: 0, RATE: 0, II: 0, ADDL: 0, SS: 0, EVID: 0, WT: pick(55, 70, 90), DV: 0 };
    const dose = (TIME, EVID) => {
      const series = pick({}, { II: 6, ADDL: 3 }, { II: 12, SS: 1 });
      return { ...blank, TIME, EVID, AMT: 100, RATE: pick(0, 0, 40), ...series };
    };
    const samples = (from, WT) =>
      [0.7, 2, 5, 9, 20].filter(() => random.uniform() < 0.75).map((time) => ({ ...blank, WT, TIME: from + time }));
    const later = pick([], [dose(24, pick(1, 4)), ...samples(24, 75)]);
    return subject === 3 ? [dose(0, 1)] : [dose(0, 1), { ...blank, TIME: 0.4 }, ...samples(0, blank.WT), ...later];
  });
  const { dv } = simulate({ model, data: { rows }, seed });
  return rows.map((row, k) => ({ ...row, DV: dv[k] ?? 0 }));
}

function objectiveOf(input, rows) {
  const { model, dataset } = readAnalysis(ModelInput.parse(input), { rows });
  const objective = new Objective(model, dataset, new Compiler());
  return { objective, vector: toVector(model, objective.compiled.slots, model.initial) };
}

const oneByOne = () => vi.spyOn(ModeEstimator.prototype, "batches", "get").mockReturnValue(undefined);

/** Whether each batch was taken as one while `action` ran. */
function taken(action) {
  const sweep = vi.spyOn(BatchedModes.prototype, "sweep");
  action();
  return sweep.mock.results.map(({ value }) => value !== undefined);
}

describe.each([
  ["one compartment", oral],
  ["two compartments", twoCompartments],
  ["a weight that changes, a block of Ω and an η on the error", weighted],
  ["an initial amount, and a fixed lag beyond the interval", lagged],
  ["no kinetics", direct],
])("%s", (_, model) => {
  const rows = raggedRows(model);

  it("has the evaluations of single subjects, from the mean, from given η and from the last modes", () => {
    const evaluations = () => {
      const { objective, vector } = objectiveOf(model, rows);
      const moved = vector.map((value, k) => value * (1 + 0.1 * Math.sin(k + 1)));
      const origins = [
        () => ({ kind: "start" }),
        () => ({ kind: "start", values: objective.current.etas }),
        () => ({ kind: "current" }),
      ];
      return origins.map((originOf, k) => {
        const information = new Float64Array(objective.free ** 2);
        const origin = { ...originOf(), tolerance: 1e-15 };
        expect(objective.sweep(k % 2 ? moved : vector, origin, undefined, undefined, () => information)).toBe(true);
        objective.accept();
        return [information, ...objective.current.columns.map((column) => column.slice())];
      });
    };
    let together;
    expect(taken(() => (together = evaluations()))).not.toContain(false);
    oneByOne();
    expectNear(together, evaluations(), { relative: 1e-5, absolute: 1e-5 });
  });

  it("has the fit and the standard errors of single subjects", () => {
    const request = { model, data: { rows }, options: { covariance: "r" } };
    const figuresOf = ({ ofv, theta, omega }) => [ofv, [...theta, ...omega].map((it) => [it.estimate, it.se ?? 0])];
    const together = fit(request);
    oneByOne();
    const alone = fit(request);
    expect([together.status, together.covariance?.names]).toEqual(["converged", alone.covariance.names]);
    expectNear(figuresOf(together), figuresOf(alone), { relative: 2e-3, absolute: 1e-4 });
  });
});

it("frem has the coefficients and intervals of single subjects, also with missing covariates", () => {
  const rows = bolusRows(24).map((row) => (row.ID % 5 ? row : { ...row, AGE: -99 }));
  const request = { kind: "frem", model: bolusModel, data: { rows }, covariates: [{ name: "WT" }, { name: "AGE" }] };
  const figuresOf = ({ ofv, coefficients }) => [ofv, coefficients.map((it) => Object.values(it.univariateInterval))];
  let together;
  expect(taken(() => (together = analyse(request)))).toContain(true);
  oneByOne();
  expectNear(figuresOf(together), figuresOf(analyse(request)), { relative: 1e-3, absolute: 1e-5 });
});

it("a subject's digits do not depend on the others in its batch", () => {
  const rows = raggedRows(weighted, 16);
  const [forwards, backwards] = [1, -1].map((order) => {
    const { objective, vector } = objectiveOf(
      weighted,
      rows
        .toSorted((a, b) => order * (((5 * a.ID) % 16) - ((5 * b.ID) % 16)) || 0)
        .filter(({ ID }) => order > 0 || ID !== 4),
    );
    objective.start(vector, 1e-6);
    return [...objective.trial.ofv].filter(Boolean).sort();
  });
  expect(backwards).toEqual(forwards);
});

it("an evaluation is restored bit for bit, also where a search was handed to the estimator", () => {
  const rows = raggedRows(oral).map((row) => (row.ID % 4 ? row : { ...row, DV: 300 * row.DV }));
  const { objective, vector } = objectiveOf({ ...oral, error: { proportional: { sd: 0.05 } } }, rows);
  const handed = vi.spyOn(ModeEstimator.prototype, "start");
  const ofv = objective.start(vector, 1e-4);
  expect(handed).toHaveBeenCalled();
  objective.accept();
  expect(objective.restore(vector, objective.current.states)).toBe(ofv);
  expect(objective.trial.columns).toEqual(objective.current.columns);
});

it("a subject whose mode lies on a kink does not keep its batch waiting", () => {
  const model = stream(
    "$PRED\nY = THETA(1) + 3*ABS(ETA(1) - 0.3)*TIME + ETA(2) + EPS(1)\n$THETA 1\n$OMEGA 1 1\n$SIGMA 0.01",
  );
  const rows = raggedRows(direct, 8).map((row) => ({ ...row, DV: row.ID === 3 ? -5 : 2 }));
  const { objective, vector } = objectiveOf(model, rows);
  const measure = vi.spyOn(Batch.prototype, "measure");
  const ofv = objective.start(vector, 1e-9);
  expect(measure.mock.calls.length).toBeLessThan(15);
  oneByOne();
  expectNear(ofv, objectiveOf(model, rows).objective.start(vector, 1e-9), 1e-3);
});

it("tapes beyond those that are kept are recorded again, to the same digits and the same work", () => {
  const rows = raggedRows(oral);
  const [kept, again] = [MOST.keptValues, 1].map((most) => {
    vi.spyOn(MOST, "keptValues", "get").mockReturnValue(most);
    const { objective, vector } = objectiveOf(oral, rows);
    const { tapes } = objective.estimator.batches;
    return {
      figures: [objective.start(vector, 1e-6), objective.work],
      isKept: [0, 8].map((first) => Object.is(tapes.at(first), tapes.at(first))),
    };
  });
  expect(kept.isKept).toEqual([true, true]);
  expect(again).toEqual({ figures: kept.figures, isKept: [true, false] });
});

it.each([
  ["an estimated lag", { ...oral, parameters: { ...oral.parameters, LAG: { initial: 0.2 } } }],
  [
    "an infusion whose length depends on an estimate",
    { ...oral, parameters: { ...oral.parameters, BIO: { initial: 0.8 } } },
  ],
])("%s is not put on a tape", (_, model) => {
  const { objective } = objectiveOf(model, raggedRows(model));
  expect(objective.estimator.batches).toBeUndefined();
});

describe("subjects are taken one by one", () => {
  const series = (ID, count, dose = {}) => [
    { ID, TIME: 0, AMT: 100, RATE: 0, II: 0, ADDL: 0, DV: 0, ...dose },
    ...range(count).map((k) => ({ ID, TIME: 1 + k / 8, AMT: 0, RATE: 0, II: 0, ADDL: 0, DV: 1 })),
  ];
  const takenOf = (rows) => {
    const { objective, vector } = objectiveOf(twoCompartments, rows);
    return taken(() => objective.start(vector, 1e-3));
  };

  it("where one has most of a batch's records", () => {
    vi.restoreAllMocks();
    expect(takenOf(range(16).flatMap((k) => series(k + 1, k === 9 ? 200 : 3)))).toEqual([true, false]);
  });

  it("where overlapping infusions would make a tape too long", () => {
    const overlapping = { RATE: 2, II: 0.1, ADDL: 500 };
    expect(takenOf(range(16).flatMap((k) => series(k + 1, 100, k < 8 ? {} : overlapping)))).toEqual([true, false]);
  });

  it("where a dose is refused, which leaves the next batch as it is", () => {
    const refused = { RATE: 0.1, II: 0.0005, ADDL: 5000 };
    const rows = range(16).flatMap((k) => series(k + 1, 3, k ? {} : refused));
    const { objective, vector } = objectiveOf(twoCompartments, rows);
    const sweep = (first) => objective.sweep(vector, { kind: "start", tolerance: 1e-3 }, undefined, [first, first + 8]);
    expect(taken(() => expect([0, 8].map(sweep)).toEqual([false, true]))).toEqual([false, true]);
  });

  it("where many changing columns would make a tape too long", () => {
    const names = range(40).map((k) => `C${k}`);
    const nonmem = direct.nonmem
      .replace(/INPUT .*/, `INPUT ID TIME DV ${names.join(" ")}`)
      .replace("+ EPS", `+ ${names.join(" + ")} + EPS`);
    const rows = range(2500).map((TIME) => ({
      ID: 1,
      TIME,
      DV: 30,
      ...Object.fromEntries(names.map((name, k) => [name, (TIME + k) % 2])),
    }));
    const { objective, vector } = objectiveOf({ nonmem }, rows);
    expect(taken(() => objective.start(vector, 1e-3))).toEqual([false]);
  });
});

it("a candidate of a search gets the tapes of its parent", () => {
  const rows = bolusRows(16);
  const { objective } = objectiveOf(bolusModel, rows);
  const keyOf = ({ compiled }) => batchProgramsOf(compiled).format.key;
  const candidate = objectiveOf({ ...bolusModel, effects: [effect("CL", "WT", "power")] }, rows).objective;
  expect(keyOf(candidate)).toBe(keyOf(objective));
});

it("a model whose unrolled formulas would be long takes one subject at a time", () => {
  const hasBatches = (etas, thetas) => {
    const terms = [
      ...range(etas).map((k) => `ETA(${k + 1})*TIME**${k}`),
      ...range(thetas).map((k) => `SIN(THETA(${k + 1})*TIME)`),
    ];
    const model = stream(
      `$PRED\nY = ${terms.join(" + ")} + EPS(1)\n$THETA ${"1 ".repeat(thetas)}\n$OMEGA ${"0.1 ".repeat(etas)}\n$SIGMA 1 FIX`,
    );
    return objectiveOf(model, raggedRows(direct)).objective.estimator.batches !== undefined;
  };
  expect([hasBatches(6, 1), hasBatches(7, 1)]).toEqual([true, false]);
  expect([hasBatches(2, 10), hasBatches(2, 11)]).toEqual([true, false]);
  vi.spyOn(MOST_UNROLLED, "registers", "get").mockReturnValue(80);
  expect([hasBatches(1, 1), hasBatches(6, 1)]).toEqual([true, false]);
});
