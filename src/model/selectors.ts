import { assignmentsOf, type Expression, operandsOf, type Statement, targetsOf, termsOf } from "../language/syntax.ts";

const isNoise = (term: Expression): boolean =>
  (term.kind === "call" && /^(EPS|ERR)$/.test(term.name)) ||
  (term.kind === "binary" && term.operator === "*" && (isNoise(term.left) || isNoise(term.right)));

const isNumber = (term: Expression, value: number) => term.kind === "number" && term.value === value;

/** The names that still count at ε = 0. */
const namesOfMean = (term: Expression): string[] =>
  term.kind === "name" ? [term.name] : isNoise(term) ? [] : operandsOf(term).flatMap(namesOfMean);

/** The terms of a sum, or the factors of a product without its divisors. */
function partsOf(term: Expression, operator: "+" | "*"): Expression[] {
  if (term.kind !== "binary") return [term];
  if (operator === "*" && term.operator === "/") return partsOf(term.left, operator);
  return term.operator === operator ? operandsOf(term).flatMap((it) => partsOf(it, operator)) : [term];
}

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

/** The columns Q by which a prediction is Q·A + (1 − Q)·B. */
function weightsOf(code: readonly Statement[], predictions: ReadonlySet<string>): string[] {
  const assigned = targetsOf(code);
  return assignmentsOf(code).flatMap(({ target, value }) => {
    const columns = predictions.has(target) ? namesOfMean(value).filter((name) => !assigned.has(name)) : [];
    return columns.filter((name) => switchesOf(value, new Map([[name, true]])).length > 0);
  });
}

type Branch = Statement & { kind: "if" };

const branchesOf = (code: readonly Statement[]): Branch[] =>
  code.flatMap((it) => (it.kind === "if" ? [it, ...branchesOf([...it.yes, ...it.no])] : []));

/** A condition's tests for equality, each as a name and a key for what it is compared with. */
const testsOf = ({ condition }: Branch) =>
  termsOf(condition).flatMap((term) => {
    if (term.kind !== "binary" || !/^[=/]=$/.test(term.operator)) return [];
    const [own, other] = term.left.kind === "name" ? [term.left, term.right] : [term.right, term.left];
    const key = term.operator + (other.kind === "number" ? (other.label ?? other.value) : namesOfMean(other));
    return own.kind === "name" ? [{ name: own.name, key }] : [];
  });

const keyOf = (branch: Branch) => JSON.stringify(testsOf(branch));

/**
 * The names by whose value a control stream chooses its prediction, as in IF (FLAG.EQ.2) Y = ...; one of them may be the
 * column of its endpoints. One that only tells censored records from the others does not count.
 */
export function selectorsOf(code: readonly Statement[]): string[] {
  const [predictions, branches, assignments] = [predictionsOf(code), branchesOf(code), assignmentsOf(code)];
  const flags = (it: Statement) => it.kind === "assign" && it.target === "F_FLAG" && !isNumber(it.value, 0);
  const censoring = branches.filter(({ yes, no }) => [...yes, ...no].some(flags));
  const markers = new Set([
    ...censoring.flatMap(testsOf).map(({ name }) => name),
    ...assignments.filter(flags).flatMap(({ value }) => namesOfMean(value)),
  ]);
  const censored = new Set(censoring.map(keyOf));
  const chooses = (own: readonly Statement[]) => assignmentsOf(own).some(({ target }) => predictions.has(target));
  const choices = branches.filter((it) => chooses([it]) && !censored.has(keyOf(it)));
  const tests = choices.flatMap(testsOf);
  const hasDefault =
    code.some((it) => it.kind === "assign" && it.target === "Y") || choices.some(({ no }) => chooses(no));
  const isSelector = (name: string) =>
    !markers.has(name) || new Set(tests.flatMap((it) => (it.name === name ? [it.key] : []))).size + +hasDefault > 1;
  const weights = weightsOf(code, predictions).filter((name) => !markers.has(name));
  return [...new Set([...tests.map(({ name }) => name).filter(isSelector), ...weights])];
}
