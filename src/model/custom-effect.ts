// A covariate effect in the user's own code, with the placeholders of PsN's [code] section.
import type { Effect } from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
import { statisticsOf } from "../data/covariates.ts";
import type { Dataset } from "../data/dataset.ts";
import { parse } from "../language/parser.ts";
import { call, namesIn, rewritten, type Statement, targetsOf } from "../language/syntax.ts";
import { hasLabels } from "./labels.ts";

const THETA = /\bTHETA\s*\(\s*(\d+)\s*\)/g;

/** The variable that holds the effect's factor. */
export const factorName = ({ parameter, covariate }: Pick<Effect, "parameter" | "covariate">): string =>
  parameter + covariate;

/** Parses the code, and numbers its θ after the `first` θ that the model has already. */
export function customStatements(code: string, first: number): Statement[] {
  const statements = parse(
    code.replace(THETA, (_, index) => `THETA(${first + Number(index)})`),
    Number.NaN,
  );
  // Under a control stream only a covariate can be missing: a plain column has 0 or −99 there.
  const assigned = targetsOf(statements);
  return rewritten(statements, (term) => {
    const [tested] = term.kind === "call" && term.name === "MISSING" ? term.args : [];
    return tested?.kind === "name" && !assigned.has(tested.name)
      ? call("MISSING", { kind: "covariate", name: tested.name })
      : term;
  });
}

/** The code with its placeholders filled in, and its number of θ. */
export function resolveCode(effect: Effect, centre: number, dataset: Dataset): { code: string; count: number } {
  const fail = (reason: string): never => {
    throw new InputError("invalid-request", reason);
  };
  const numbers = Object.entries({ ...statisticsOf(dataset, effect.covariate), MEDIAN: centre }).map(
    ([key, value]) => [key, `(${value})`] as const,
  );
  const names = new Map([...numbers, ["PARCOV", factorName(effect)], ["COV", effect.covariate]]);
  const code = (effect.code ?? fail("The custom form needs its code"))
    .toUpperCase()
    .replace(/\b[A-Z]\w*/g, (word) => names.get(word) ?? word);
  const statements = customStatements(code, 0);
  if (hasLabels(statements))
    fail("Custom code cannot compare text; use the categorical form, or the model's equations");
  const assigned = targetsOf(statements);
  if (!assigned.has(factorName(effect))) fail(`The code must set PARCOV, or ${factorName(effect)}`);
  for (const name of namesIn(statements)) {
    if (!assigned.has(name) && !dataset.table.has(name)) fail(`The data have no column ${name}`);
  }
  const indexes = new Set([...code.matchAll(THETA)].map(([, index]) => Number(index)));
  if (indexes.size === 0 || [...indexes].some((index) => index < 1 || index > indexes.size))
    fail("Number the code's own THETA from 1, without gaps");
  return { code, count: indexes.size };
}
