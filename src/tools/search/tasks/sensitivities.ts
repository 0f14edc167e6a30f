// How each record's prediction and residual spread change with the η and with the parameters that effects act on.
import type { Dataset } from "../../../data/dataset.ts";
import type { Fit } from "../../../estimation/estimators/fit.ts";
import { assign, assignmentsOf, binary, call, element, name } from "../../../language/syntax.ts";
import { subjectMeans } from "../../../model/effect-design.ts";
import { type ResolvedEffect, siteOf } from "../../../model/effects.ts";
import type { Model } from "../../../model/model.ts";
import { isActive } from "../../../model/slots.ts";
import { cholesky, dot, entry, matrix, semidefiniteFactor, solveInto, triangle } from "../../../numerics/linear.ts";
import { clamp, median, range, sum } from "../../../numerics/statistics.ts";
import type { Compiler } from "../../../prediction/compiler.ts";
import { Evaluator, Output } from "../../../prediction/evaluator.ts";
import type { Slice, Task, Variant } from "../../../workflow/task.ts";

export type Site = Pick<ResolvedEffect, "parameter" | "additive">;
export type Around = Pick<Fit, "estimates"> & Partial<Pick<Fit, "etas">>;

/** For each record. Both are 0 where there is no observation, and `logSd` is not finite where Y is a likelihood. */
export interface Response {
  mean: Float64Array;
  logSd: Float64Array;
}

const STEP = 1e-3;

export const activeEtasOf = (model: Model): number[] =>
  model.omega.blocks
    .filter((block) => isActive(model, "omega", block))
    .flatMap(({ members }) => members)
    .sort((a, b) => a - b);

export const hasLikelihood = ({ error }: Model): boolean =>
  assignmentsOf(error).some(({ target }) => target === "F_FLAG");

/** Appends a θ that moves the site as an effect would. */
function withProbe(model: Model, { parameter, additive }: Site): Model {
  const { part, index, target } = siteOf(model, parameter);
  const probe = element("THETA", model.theta.length);
  const moved = additive ? binary(name(target), "+", probe) : binary(name(target), "*", call("EXP", probe));
  return {
    ...model,
    [part]: model[part].toSpliced(index + 1, 0, assign(target, moved)),
    theta: [...model.theta, { name: target, lower: -Infinity, upper: Infinity, fixed: false }],
    initial: { ...model.initial, theta: [...model.initial.theta, 0] },
  };
}

/** By central differences, at the given η or else at 0. */
export function sensitivities(model: Model, dataset: Dataset, compiler: Compiler, at: Around, sites: readonly Site[]) {
  const evaluator = new Evaluator(sites.reduce(withProbe, model), dataset, compiler);
  const active = activeEtasOf(model);
  const count = model.omega.names.length;
  const etas = new Float64Array(dataset.subjects * count);
  at.etas?.forEach((eta, k) => {
    etas[Math.floor(k / active.length) * count + active[k % active.length]] = eta;
  });
  const respond = (probes: number[], own: Float64Array): Response => {
    const values = evaluator.evaluate({ ...at.estimates, theta: [...at.estimates.theta, ...probes] }, own);
    const column = (output: number, f: (x: number) => number) =>
      new Float64Array(evaluator.column(values, output)).map((x, record) => (dataset.observed[record] ? f(x) : 0));
    return { mean: column(Output.Mean, (x) => x), logSd: column(Output.Variance, (x) => Math.log(x) / 2) };
  };
  const slope = (step: number, moved: (by: number) => Response): Response => {
    const [above, below] = [moved(step), moved(-step)];
    const of = (part: keyof Response) => above[part].map((x, record) => (x - below[part][record]) / (2 * step));
    return { mean: of("mean"), logSd: of("logSd") };
  };
  const still = sites.map(() => 0);
  return {
    value: respond(still, etas),
    etas: active.map((eta) =>
      slope(STEP * Math.sqrt(model.initial.omega[eta][eta]), (by) =>
        respond(
          still,
          etas.map((x, k) => (k % count === eta ? x + by : x)),
        ),
      ),
    ),
    sites: sites.map((_, k) => slope(STEP, (by) => respond(still.with(k, by), etas))),
  };
}

/** Records below the limit under M3, like all with a likelihood of the user's, have no residual spread. */
const measuredRecords = ({ starts, observed }: Dataset, { logSd }: Response, subject: number) =>
  range(starts[subject + 1] - starts[subject])
    .map((k) => starts[subject] + k)
    .filter((record) => observed[record] && Number.isFinite(logSd[record]));

export interface EffectiveSizeWork extends Variant {
  kind: "effective-size";
  at: Around;
}

/** Σ 1′C⁻¹1 over the subjects' correlation matrices (Jones 2011, Stat Med 30:3050), from V = GΩG′ + R. */
export function effectiveSize({ surface, dataset, compiler }: Task, { at }: EffectiveSizeWork): Slice<number, never> {
  const { value, etas } = sensitivities(surface.model, dataset, compiler, at, []);
  const active = activeEtasOf(surface.model);
  const q = active.length;
  const root = semidefiniteFactor(triangle(q, (i, j) => entry(at.estimates.omega, active[i], active[j])));
  const sizes = range(dataset.subjects).map((subject) => {
    // In units of the residual SD, V = I + UU′, and Woodbury's identity needs only the inverse of I + U′U.
    const rows = measuredRecords(dataset, value, subject).map((record) =>
      range(q).map(
        (b) => sum(etas.map(({ mean }, a) => mean[record] * (root[a][b] ?? 0))) / Math.exp(value.logSd[record]),
      ),
    );
    const deviations = rows.map((row) => Math.sqrt(1 + dot(row, row)));
    const columns = range(q).map((b) => rows.map((row) => row[b]));
    const inner = matrix(q, (i, j) => +(i === j) + dot(columns[i], columns[j]));
    const along = new Float64Array(columns.map((column) => dot(column, deviations)));
    const solved = along.slice();
    solveInto(solved, cholesky(inner, q) ?? inner, q);
    return dot(deviations, deviations) - dot(along, solved);
  });
  return { result: clamp(sum(sizes), Math.min(dataset.subjects, dataset.observations), dataset.observations) };
}

export interface CentreWork extends Variant {
  kind: "centres";
  at: Around;
  relations: (Site & { covariate: string })[];
}

/**
 * PsN's centre of a time-varying covariate: the median of the subjects' means, with each observation weighted by what
 * it says about the parameter. A subject whose observations say nothing has its plain mean.
 */
export function centres({ surface, dataset, compiler }: Task, { at, relations }: CentreWork): Slice<number[], never> {
  const parameters = relations.filter(
    (it, k) => relations.findIndex(({ parameter }) => parameter === it.parameter) === k,
  );
  const { value, sites } = sensitivities(surface.model, dataset, compiler, at, parameters);
  const result = relations.map(({ parameter, covariate }) => {
    const { mean } = sites[parameters.findIndex((it) => it.parameter === parameter)];
    const values = dataset.values({ name: covariate, covariate: true, at: "record" });
    const means = subjectMeans(dataset, covariate, undefined, Number.NaN).map((plain, subject) => {
      const records = measuredRecords(dataset, value, subject).filter((record) => !Number.isNaN(values[record]));
      const weights = records.map((record) => Math.abs(mean[record]) / Math.exp(value.logSd[record]));
      const own = records.map((record) => values[record]);
      return sum(weights) > 0 ? dot(weights, own) / sum(weights) : plain;
    });
    return median(means.filter((x) => !Number.isNaN(x)));
  });
  return { result };
}
