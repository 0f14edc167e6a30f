import { expect, test } from "vitest";
import { JobRequest } from "../../schemas/job.ts";
import { deltaOfv, matcherOf, outcomeOf, treeOf } from "../../schemas/run-log.ts";
import { runOf } from "../../src/tools/runs/record.ts";
import { analyse, example, fit } from "../support.ts";

const text = example("oral.csv");
const nonmem = example("oral.mod");
const model = {
  compartments: 1,
  parameters: { KA: { initial: 1, fixed: true }, CL: { iiv: {} }, V: { iiv: {} } },
  blocks: [{ parameters: ["CL", "V"] }],
  error: { proportional: {} },
};
const weight = { parameter: "CL", covariate: "WT", form: "power" };
const age = { parameter: "V", covariate: "AGE", form: "linear" };
const requestOf = (fields) => JobRequest.parse({ kind: "fit", model, data: { text }, ...fields });
const ran = (fields) => ({ request: requestOf(fields), result: analyse(requestOf(fields)) });
const recordOf = ({ request, result }) => runOf(request, result);
const changes = (before, after) => runOf(requestOf(after), undefined, { request: requestOf(before) }).changes;

test("AIC and BIC count what is estimated, and the subjects with observations", () => {
  const doseOnly = text.split("\n")[1].replace(/^\d+/, "999");
  const effects = [weight, { ...age, initial: 0.01, fixed: true }];
  const { ofv, parameterCount, aic, bic } = fit({ model, data: { text: `${text}${doseOnly}\n` }, effects });
  // Two θ, one coefficient, a block of three and one σ.
  expect([parameterCount, aic, bic]).toEqual([7, ofv + 14, ofv + 7 * Math.log(60)]);
});

test("a fit names the covariates of its parameters, whether in code or in effects", () => {
  const options = { estimate: false, covariance: "none" };
  const of = (stream, effects = []) => fit({ model: { nonmem: stream }, data: { text }, effects, options }).covariates;
  expect(of(nonmem)).toEqual([]);
  expect(of(nonmem.replace("S2 = V", "V = V*WT/70\nUNUSED = SEX\nS2 = V"), [age])).toEqual(["AGE", "WT"]);
});

test("ΔOFV is given only between good fits of the same observations by the same method", () => {
  const base = ran({});
  const against = (fields) => deltaOfv(recordOf(ran(fields)), recordOf(base));
  const child = ran({ effects: [weight] });
  expect(deltaOfv(recordOf(child), recordOf(base))).toBe(child.result.ofv - base.result.ofv);
  expect(against({ data: { text: text.replaceAll(",", ";") } })).toBe(0);
  expect(against({ data: { text: text.replace("3.174", "3.2") } })).toBeUndefined();
  expect(against({ options: { method: "fo" } })).toBeUndefined();
  const short = recordOf(ran({ options: { maxIterations: 1, retries: 0 } }));
  expect([outcomeOf({ state: "done", run: short }), deltaOfv(short, recordOf(base))]).toEqual(["exhausted", undefined]);
});

test("a run says what it changes", () => {
  expect(changes({}, { options: { tables: true } })).toEqual([]);
  expect(changes({ effects: [weight] }, { effects: [age], seed: 2, options: { method: "fo" } })).toEqual([
    "+ AGE on V (linear)",
    "− WT on CL",
    "seed 1 → 2",
    "+ method fo",
  ]);
  const fixedAt = (initial) => ({ effects: [{ ...weight, fixed: true, initial }] });
  expect(changes(fixedAt(0.75), fixedAt(1))).toEqual(["WT on CL: value [0.75] → [1]"]);
  const parameters = { ...model.parameters, KA: { initial: 1, fixed: true, iiv: {} }, Q: {}, V2: {} };
  expect(changes({}, { model: { ...model, compartments: 2, parameters } })).toEqual([
    "compartments 1 → 2",
    "+ KA iiv",
    "+ Q",
    "+ V2",
  ]);
  const streamChanges = (edited) => changes({ model: { nonmem } }, { model: { nonmem: edited } });
  expect(streamChanges(nonmem.replace("S2 = V", "s2=V ; scale"))).toEqual([]);
  expect(streamChanges(nonmem.replace("S2 = V", "S2 = V/1000"))).toEqual(["+ $PK S2 = V/1000", "− $PK S2 = V"]);
});

test("what follows a search is held against the search's final model", () => {
  const search = ran({ kind: "scm", effects: [weight] });
  expect(recordOf(search).fit.effects).toEqual(["WT on CL (power)"]);
  const after = (fields) => runOf(requestOf(fields), undefined, search).changes;
  expect(after({ kind: "vpc", fit: search.result.final })).toEqual([]);
  expect(after({})).toEqual(["− WT on CL"]);
  expect(after({ kind: "scm", effects: [weight], seed: 3 })).toEqual(["seed 1 → 3"]);
});

test("a VPC is held against the choices that its parent made for itself", () => {
  const vpc = { kind: "vpc", samples: 20, npde: false };
  const first = ran(vpc);
  const after = (fields) => runOf(requestOf({ ...vpc, ...fields }), undefined, first).changes;
  expect(after({})).toEqual([]);
  expect(after({ x: "TIME", stratify: [], predictionCorrected: true })).toEqual(["predictionCorrected false → true"]);
});

test("the tree puts each run below its parent, and the family with the newest run first", () => {
  const runs = ["a", "b", "c<a", "d<gone", "e<c", "f<a"].map((it) => ({ id: it[0], parent: it.split("<")[1] }));
  expect(treeOf(runs).map(({ run, depth }) => run.id + depth)).toEqual(["a0", "c1", "e2", "f1", "d0", "b0"]);
});

test("a search needs every word, in any case, and finds an id by its beginning", () => {
  const job = { id: "ab12cd34ef", label: "Größe", run: { model: "Oral", changes: ["+ WT on CL"] } };
  const found = ["GRÖßE wt", "wt age", "ab12cd34", "ab", ""].map((search) => matcherOf(search)(job));
  expect(found).toEqual([true, false, true, false, true]);
});
