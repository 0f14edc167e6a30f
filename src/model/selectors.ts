import { assignmentsOf, type Expression, operandsOf, type Statement, termsOf } from "../language/syntax.ts";

const isNoise = (term: Expression): boolean =>
  (term.kind === "call" && /^(EPS|ERR)$/.test(term.name)) ||
  (term.kind === "binary" && term.operator === "*" && (isNoise(term.left) || isNoise(term.right)));

const isNumber = (term: Expression, value: number) => term.kind === "number" && term.value === value;

/** The names that still count at ε = 0. */
const namesOfMean = (term: Expression): string[] =>
  term.kind === "name" ? [term.name] : isNoise(term) ? [] : operandsOf(term).flatMap(namesOfMean);

const partsOf = (term: Expression, operator: "+" | "*"): Expression[] =>
  term.kind === "binary" && term.operator === operator
    ? operandsOf(term).flatMap((it) => partsOf(it, operator))
    : [term];

/** The indicator Q of a term that is Q or 1 − Q. */
function indicatorIn(term: Expression, indicators: ReadonlyMap<string, boolean>): string[] {
  if (term.kind === "name") return indicators.get(term.name) ? [term.name] : [];
  const isComplement = term.kind === "binary" && term.operator === "-" && isNumber(term.left, 1);
  return isComplement ? indicatorIn(term.right, indicators) : [];
}

/** Those of Q·A + (1 − Q)·B, or of any sum in which each term has one. */
function switchesOf(value: Expression, indicators: ReadonlyMap<string, boolean>): string[] {
  const terms = partsOf(value, "+").filter((term) => !isNoise(term));
  const found = terms.map((term) => partsOf(term, "*").flatMap((factor) => indicatorIn(factor, indicators)));
  return found.length > 1 && found.every((own) => own.length) ? found.flat() : [];
}

/** Y, NONMEM's customary IPRED, any variable from which alone one of them is made, and any that switches one. */
function predictionsOf(code: readonly Statement[]): Set<string> {
  const assignments = assignmentsOf(code);
  const indicators = new Map<string, boolean>();
  for (const { target, value } of assignments) {
    const isBinary = isNumber(value, 0) || isNumber(value, 1) || indicatorIn(value, indicators).length > 0;
    indicators.set(target, isBinary && indicators.get(target) !== false);
  }
  const predictions = new Set(["Y", "IPRED"]);
  for (const { target, value } of assignments.toReversed()) {
    if (!predictions.has(target)) continue;
    const names = new Set(namesOfMean(value));
    for (const name of names.size === 1 ? names : switchesOf(value, indicators)) predictions.add(name);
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
