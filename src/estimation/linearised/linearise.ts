// A model's first-order expansion around each subject's modes (Khandelwal et al. 2011, AAPS J 13:464), as a model
// without kinetics over a table of its derivatives. At the point of expansion the two have the same objective.
import { Dataset } from "../../data/dataset.ts";
import type { Table } from "../../data/table.ts";
import { assign, binary, call, type Expression, element, name, number } from "../../language/syntax.ts";
import { type ResolvedEffect, withEffects } from "../../model/effects.ts";
import type { Model } from "../../model/model.ts";
import { activeEtasOf } from "../../model/slots.ts";
import type { Triangle } from "../../numerics/linear.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { type Around, type Response, type Site, sensitivities } from "./sensitivities.ts";

export interface Linearisation {
  /** Those of the fit. They keep their estimates. */
  effects: ResolvedEffect[];
  at: Around & { etas: Float64Array };
  /** Where further effects may act: each variable once. */
  sites: Site[];
}

const SAME_SLOPE = 1e-4;

function isSame(a: Response, b: Response): boolean {
  const largest = a.mean.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  return a.mean.every((x, record) => Math.abs(x - b.mean[record]) <= SAME_SLOPE * (Math.abs(x) + 1e-3 * largest));
}

const add = (terms: Expression[]) => terms.reduce((total, term) => binary(total, "+", term));

/** Of the linear model, whose own parameters are an intercept for each site, Ω, and a factor on the residual variance. */
export const linearEstimates = (sites: Site[], omega: Triangle) => ({ theta: sites.map(() => 0), omega, sigma: [[1]] });

export function linearise(base: Model, dataset: Dataset, compiler: Compiler, { effects, at, sites }: Linearisation) {
  const model = withEffects(base, effects);
  const interacts = ["focei", "laplace", "exact"].includes(model.method);
  const means = sensitivities(model, dataset, compiler, at, sites);
  // Without interaction, the residual variance is that at η = 0.
  const spreads = interacts ? means : sensitivities(model, dataset, compiler, { estimates: at.estimates }, sites);
  const active = activeEtasOf(model);
  const atZero = (expansion: typeof means, part: keyof Response) => {
    const values = expansion.value[part].slice();
    for (let subject = 0; expansion === means && subject < dataset.subjects; subject++)
      for (let record = dataset.starts[subject]; record < dataset.starts[subject + 1]; record++)
        for (let a = 0; a < active.length; a++)
          values[record] -= expansion.etas[a][part][record] * at.etas[subject * active.length + a];
    return values;
  };

  // An effect on a log-normal parameter moves the predictions just as its η does, and so needs no direction of its own.
  const targets = sites.map(({ parameter }) => parameter);
  const directions = active.map((eta, a) => ({
    mean: means.etas[a],
    spread: spreads.etas[a],
    terms: [element("ETA", eta)],
  }));
  sites.forEach(({ additive }, k) => {
    const shift = additive ? binary(name(targets[k]), "-", number(1)) : call("LOG", name(targets[k]));
    const terms = [binary(element("THETA", k), "+", shift)];
    const twin = directions.find(({ mean }) => isSame(mean, means.sites[k]));
    if (twin) twin.terms.push(...terms);
    else directions.push({ mean: means.sites[k], spread: spreads.sites[k], terms });
  });

  const columns = new Map<string, Float64Array>([
    ["MDV", Float64Array.from(dataset.observed, (observed) => 1 - observed)],
  ]);
  const column = (values: Float64Array): Expression => {
    // No name of the user's can have this form.
    const label = `#${columns.size}`;
    columns.set(label, values);
    return name(label);
  };
  const expansion = (origin: Float64Array, slopes: Float64Array[]) =>
    add([column(origin), ...slopes.map((slope, d) => binary(column(slope), "*", add(directions[d].terms)))]);
  const mean = expansion(
    atZero(means, "mean"),
    directions.map((it) => it.mean.mean),
  );
  const logSd = expansion(
    atZero(spreads, "logSd"),
    directions.map((it) => it.spread.logSd),
  );

  const { table } = dataset;
  const extended: Table = {
    ...table,
    has: (label) => columns.has(label) || table.has(label),
    numbers: (label) => columns.get(label) ?? table.numbers(label),
  };
  const linear: Model = {
    theta: targets.map((target) => ({ name: target, lower: -Infinity, upper: Infinity, fixed: false })),
    omega: model.omega,
    sigma: { names: ["scale"], blocks: [{ members: [0], fixed: false }] },
    initial: linearEstimates(sites, model.initial.omega),
    constants: [],
    pk: targets.map((target) => assign(target, number(1))),
    pkReads: model.pkReads === "first" ? "first" : "record",
    error: [assign("Y", binary(mean, "+", binary(call("EXP", logSd), "*", element("EPS", 0))))],
    errorRuns: "observation",
    method: model.method,
    origin: model.origin,
  };
  const conventions = { ...dataset.conventions, dosing: false };
  return { model: linear, dataset: new Dataset(extended, conventions, dataset.starts) };
}
