// Whether a model predicts logarithms. No field of a control stream says so, but its code shows it: when the argument
// of every logarithm in the error model is doubled, such a prediction rises by exactly the logarithm of 2.
import type { Dataset } from "../data/dataset.ts";
import { binary, type Expression, number, type Statement } from "../language/syntax.ts";
import type { Model } from "../model/model.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Evaluator, Output } from "../prediction/evaluator.ts";

const BASES = [Math.E, 10];

/** The base of the logarithm that any of some observations is predicted as; undefined if none is. */
export function logBaseFinder(model: Model, dataset: Dataset, compiler: Compiler, wanted = dataset.observed) {
  let hasLogarithm = false;
  const error: Statement[] = JSON.parse(JSON.stringify(model.error), (_, term: Expression | null) => {
    if (term?.kind !== "call" || !/^D?(P?LOG|LOG10)$/.test(term.name)) return term;
    hasLogarithm = true;
    return { ...term, args: [binary(number(2), "*", term.args[0])] };
  });
  const [plain, doubled] = (hasLogarithm ? [model, { ...model, error }] : []).map((own) => {
    const evaluator = new Evaluator(own, dataset, compiler, [], wanted);
    return evaluator.column(evaluator.evaluate(model.initial), Output.Mean);
  });
  return (records: readonly number[]): number | undefined =>
    BASES.find(
      (base) => plain && records.some((k) => Math.abs(doubled[k] - plain[k] - Math.LN2 / Math.log(base)) < 1e-6),
    );
}
