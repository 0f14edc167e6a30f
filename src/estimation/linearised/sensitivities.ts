// How each record's prediction and residual spread change with the η and with the parameters that effects act on.
import type { Dataset } from "../../data/dataset.ts";
import { assignmentsOf, binary, call, element, number } from "../../language/syntax.ts";
import { withFactors } from "../../model/effect-site.ts";
import type { ResolvedEffect } from "../../model/effects.ts";
import type { Model } from "../../model/model.ts";
import { activeEtasOf } from "../../model/slots.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import type { Fit } from "../estimators/result.ts";

export type Site = Pick<ResolvedEffect, "parameter" | "additive">;
export type Around = Pick<Fit, "estimates"> & Partial<Pick<Fit, "etas" | "samples">>;

/** For each record. Both are 0 where there is no observation, and `logSd` is not finite where Y is a likelihood. */
export interface Response {
  mean: Float64Array;
  logSd: Float64Array;
}

const STEP = 1e-3;

export const hasLikelihood = ({ error, isTruncated = false }: Model): boolean =>
  isTruncated || assignmentsOf(error).some(({ target }) => target === "F_FLAG");

/** Appends a θ for each site, which moves it as an effect would. */
function withProbes(model: Model, sites: readonly Site[]): Model {
  const factors = sites.map(({ parameter, additive }, k) => {
    const probe = element("THETA", model.theta.length + k);
    return { parameter, additive, before: [], value: additive ? binary(number(1), "+", probe) : call("EXP", probe) };
  });
  const probes = sites.map(({ parameter }) => ({ name: parameter, lower: -Infinity, upper: Infinity, fixed: false }));
  return {
    ...withFactors(model, factors),
    theta: [...model.theta, ...probes],
    initial: { ...model.initial, theta: [...model.initial.theta, ...sites.map(() => 0)] },
  };
}

/** By central differences, at the given η or else at 0. */
export function sensitivities(model: Model, dataset: Dataset, compiler: Compiler, at: Around, sites: readonly Site[]) {
  const evaluator = new Evaluator(withProbes(model, sites), dataset, compiler);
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
