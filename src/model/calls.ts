// ICALL, by which code tells an estimation from a simulation.
import { constantOf } from "../language/constants.ts";
import { type Expression, namesIn, number, rewritten, type Statement } from "../language/syntax.ts";
import type { Model } from "./model.ts";

export const Call = { initialisation: [0, 1], estimation: 2, finalisation: 3, simulation: 4 } as const;

/** Whether the condition holds at this ICALL; undefined if it depends on anything else. */
export function holdsAt(condition: Expression, icall: number): boolean | undefined {
  const value = constantOf(condition, new Map([["ICALL", icall]]));
  return value === undefined ? undefined : value !== 0;
}

/** The code without the branches that are taken at none of these values of ICALL. */
export function decided(statements: readonly Statement[], ...calls: number[]): Statement[] {
  return statements.flatMap((it) => {
    if (it.kind === "assign") return [it];
    const [holds, ...others] = calls.map((icall) => holdsAt(it.condition, icall));
    if (holds !== undefined && others.every((other) => other === holds))
      return decided(holds ? it.yes : it.no, ...calls);
    return [{ ...it, yes: decided(it.yes, ...calls), no: decided(it.no, ...calls) }];
  });
}

function calledWith(model: Model, icall: number): Model {
  if (!namesIn(model.error).has("ICALL")) return model;
  const settled = (term: Expression) => (term.kind === "name" && term.name === "ICALL" ? number(icall) : term);
  return { ...model, error: rewritten(decided(model.error, icall), settled) };
}

/** The model as a simulation runs it (ICALL 4), so that a record below the limit of quantification gets a value too. */
export const uncensored = (model: Model): Model => calledWith(model, Call.simulation);

/** The model in which Y is the prediction wherever F_FLAG is 0. */
export const predicting = (model: Model): Model =>
  model.fitsLogarithms ? calledWith(model, Call.finalisation) : model;
