// The names that a model's code reads, with those of a mixture's probabilities.
import { expressionsOf, inputsOf, termsOf } from "../language/syntax.ts";
import { perCode } from "./code-graph.ts";
import { allCodeOf } from "./model.ts";

export const readsOf = perCode((model) => {
  const code = allCodeOf(model);
  const terms = expressionsOf(code).flatMap(termsOf);
  const namesOf = (...kinds: string[]): ReadonlySet<string> =>
    new Set(terms.flatMap((term) => ("name" in term && kinds.includes(term.kind) ? [term.name] : [])));
  return {
    all: namesOf("name", "covariate"),
    /** Those that are read before any line sets them, and those that effects read. */
    inputs: inputsOf(code) as ReadonlySet<string>,
    covariates: namesOf("covariate"),
  };
});
