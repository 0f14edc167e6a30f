// NONMEM's single-subject analysis: without $SIGMA, the η are the residual errors and $OMEGA holds their variances.
import { type Expression, expressionsOf, rewritten, type Statement, termsOf } from "../../language/syntax.ts";
import type { Part } from "../../model/model.ts";
import type { Parameters } from "./parameters.ts";
import { unsupported } from "./records.ts";

const indexesOf = (code: readonly Statement[], ...arrays: string[]) =>
  expressionsOf(code)
    .flatMap(termsOf)
    .flatMap((term) => (term.kind === "call" && arrays.includes(term.name) ? [term.args[0]] : []));

/** The same as a model without η, whose ε have those variances. For a stream without $SIGMA whose Y is no likelihood. */
export function asSingleSubject(
  parameters: Parameters,
  { pk, des, error }: Record<Part, Statement[]>,
  line: number,
): { parameters: Parameters; error: Statement[] } {
  const isPopulation =
    indexesOf([...pk, ...des], "ETA").length > 0 ||
    indexesOf(error, "EPS").length > 0 ||
    (indexesOf(error, "ETA").length > 0 && indexesOf(error, "ERR").length > 0);
  if (isPopulation) unsupported("A population analysis without $SIGMA", line, "give the residual variances in $SIGMA");
  if (parameters.omega.length === 0)
    unsupported("A single-subject analysis without $OMEGA", line, "give the residual variances in $OMEGA");
  const names: Record<string, string | undefined> = { ETA: "EPS", OMEGA: "SIGMA" };
  const asResidual = (term: Expression): Expression =>
    term.kind === "call" ? { ...term, name: names[term.name] ?? term.name } : term;
  const { prior } = parameters;
  return {
    parameters: {
      ...parameters,
      omega: [],
      sigma: parameters.omega,
      prior: prior && { ...prior, omega: [], sigma: prior.omega },
    },
    error: rewritten(error, asResidual),
  };
}
