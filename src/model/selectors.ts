import { assignmentsOf, type Expression, operandsOf, type Statement, termsOf } from "../language/syntax.ts";

const isNoise = (term: Expression): boolean =>
  (term.kind === "call" && /^(EPS|ERR)$/.test(term.name)) ||
  (term.kind === "binary" && term.operator === "*" && (isNoise(term.left) || isNoise(term.right)));

/** The names that still count at ε = 0. */
const namesOfMean = (term: Expression): string[] =>
  term.kind === "name" ? [term.name] : isNoise(term) ? [] : operandsOf(term).flatMap(namesOfMean);

/** Y, NONMEM's customary IPRED, and any variable from which alone one of them is made. */
function predictionsOf(code: readonly Statement[]): Set<string> {
  const predictions = new Set(["Y", "IPRED"]);
  for (const { target, value } of assignmentsOf(code).toReversed()) {
    const names = new Set(predictions.has(target) ? namesOfMean(value) : []);
    if (names.size === 1) predictions.add([...names][0]);
  }
  return predictions;
}

/**
 * The names by whose value a control stream chooses its prediction, as in IF (FLAG.EQ.2) Y = ...; one of them may be the
 * column of its endpoints. A choice that sets F_FLAG is that of a censored record, and does not count.
 */
export function selectorsOf(statements: readonly Statement[], predictions = predictionsOf(statements)): string[] {
  return statements.flatMap((it) => {
    if (it.kind === "assign") return [];
    const inner = [...it.yes, ...it.no];
    const chooses = assignmentsOf(inner).some(({ target }) => predictions.has(target));
    const censors = inner.some((own) => own.kind === "assign" && own.target === "F_FLAG");
    const names = termsOf(it.condition).flatMap((term) =>
      term.kind === "binary" && term.operator === "==" && term.left.kind === "name" ? [term.left.name] : [],
    );
    return [...(chooses && !censors ? names : []), ...selectorsOf(inner, predictions)];
  });
}
