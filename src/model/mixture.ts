// A mixture: each subject belongs to one of several subpopulations, and the data do not say to which.
import { InputError } from "../../schemas/input-error.ts";
import { binary, call, choice, type Expression, name, number, targetsOf } from "../language/syntax.ts";
import { range } from "../numerics/statistics.ts";
import type { Mixture, Model } from "./model.ts";

/** What a mixture's code and tables may read. MIXP is also an array. */
export const MIXTURE_VARIABLES = ["MIXNUM", "MIXEST", "MIXP"];

export const subpopulationCount = ({ mixture }: Model): number => mixture?.names.length ?? 1;

/** The model of the subjects in one subpopulation, counted from 0. */
export const inSubpopulation = (model: Model, index: number): Model =>
  model.mixture ? { ...model, subpopulation: { index } } : model;

/** The models that a subject may follow: a mixture's subpopulations, or else the model itself. */
export const alternativesOf = (model: Model): Model[] =>
  model.subpopulation ? [model] : range(subpopulationCount(model)).map((k) => inSubpopulation(model, k));

/** Each subpopulation's probability, after the mixture's code has run. Beyond NSPOP it is 0. */
export function probabilityTerms({ names, code }: Mixture): Expression[] {
  const assigned = targetsOf(code);
  return names.map((_, k) =>
    assigned.has(`P(${k + 1})`)
      ? choice(binary(number(k + 1), "<=", name("NSPOP")), call("P", number(k + 1)), number(0))
      : number(0),
  );
}

/** For an analysis that rests on one set of η for each subject. */
export function refuseMixture({ mixture }: Model, what: string, remedy: string): void {
  if (mixture)
    throw new InputError("unsupported", `${what} is not supported for a mixture model. ${remedy}`, {
      pointer: "/model",
    });
}
