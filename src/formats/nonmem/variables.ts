// NM-TRAN's rules for names that are no plain variables: arrays, a prior's values, and names that nothing sets.
import { isRandom, randomVariables } from "../../language/random.ts";
import {
  assign,
  assignmentsOf,
  call,
  type Expression,
  name,
  namesIn,
  number,
  rewritten,
  type Statement,
  targetsOf,
} from "../../language/syntax.ts";
import { codeOf, type Model, withCode } from "../../model/model.ts";
import { referencesOf } from "../../model/references.ts";
import { variablesOf } from "../../model/variables.ts";
import type { Abbreviations } from "./abbreviations.ts";
import type { Parameters } from "./parameters.ts";
import { unsupported } from "./records.ts";

/** Whether a prediction or a likelihood may depend on this variable or column. */
const isNeeded = (model: Model, variable: string) => variablesOf(model).readersOf(variable).length > 0;

const withTerms = (model: Model, change: (term: Expression) => Expression, rename?: (target: string) => string) =>
  withCode(model, (code) => rewritten(code, change, rename));

/**
 * COM(1) and the elements of declared arrays become variables such as COM_1. They, and declared variables, are 0 if
 * nothing sets them, and keep their value where an IF fails even if they are random.
 */
export function withArrays(given: Model, { declared }: Abbreviations, columns: readonly string[]): Model {
  const taken = new Set([...columns, ...targetsOf(codeOf(given)), ...namesIn(codeOf(given))]);
  /** The array or declared variable that each of these variables belongs to. */
  const arrays = new Map([...declared.keys()].map((own) => [own, own]));
  const rename = (element: string) => {
    const [array, indexes] = element.split(/[()]/);
    if (indexes === undefined || !(array === "COM" || declared.has(array))) return element;
    let variable = `${array}_${indexes.replaceAll(",", "_")}`;
    while (taken.has(variable)) variable += "_";
    arrays.set(variable, array);
    return variable;
  };
  const asVariable = (term: Expression): Expression => {
    if (term.kind !== "call" || !(term.name === "COM" || declared.has(term.name))) return term;
    const indexes = term.args.map((index) =>
      index.kind === "number" ? index.value : unsupported(`An index of ${term.name} that is not constant`, term.line),
    );
    return { kind: "name", name: rename(`${term.name}(${indexes})`), line: term.line };
  };
  const model = withTerms(given, asVariable, rename);
  if (arrays.size === 0) return given;

  const code = codeOf(model);
  const [assigned, random] = [targetsOf(code), randomVariables(code)];
  for (const { target, value, line } of assignmentsOf(code)) {
    // NONMEM keeps no derivatives of COM, so its objective would be that of another model.
    if (arrays.get(target) === "COM" && isNeeded(model, target) && isRandom(value, random))
      unsupported("A prediction that depends on a random variable by way of COM", line);
  }
  const truncated = (statements: readonly Statement[]): Statement[] =>
    statements.map((it) => {
      if (it.kind === "if") return { ...it, yes: truncated(it.yes), no: truncated(it.no) };
      return declared.get(arrays.get(it.target) ?? "")?.isInteger ? { ...it, value: call("INT", it.value) } : it;
    });
  const toKeep = new Set([...arrays.keys()].filter((variable) => random.has(variable)));
  const isUnset = (term: Expression) => term.kind === "name" && arrays.has(term.name) && !assigned.has(term.name);
  return withCode(model, (statements) =>
    truncated(rewritten(statements, (term) => (isUnset(term) ? number(0) : term))).flatMap((it) => {
      const first = [...targetsOf([it])].filter((target) => toKeep.delete(target) && it.kind === "if");
      return [...first.map((target) => assign(target, name(target))), it];
    }),
  );
}

/** In the old style a prior's values are further elements of THETA, OMEGA and SIGMA, which code may read. */
export function withPriorValues(model: Model, { priorValue }: Parameters): Model {
  if (!priorValue) return model;
  return withTerms(model, (term) => {
    if (term.kind !== "call") return term;
    const [i, j = i] = term.args.map((index) => (index.kind === "number" ? index.value - 1 : Number.NaN));
    const value = priorValue(term.name, i, j);
    return value === undefined ? term : number(value);
  });
}

/** With $ABBREVIATED PROTECT, the logarithm or root of an amount that has fallen to 0 or below has a value. */
export function withProtection(model: Model): Model {
  const protect = (term: Expression): Expression =>
    term.kind === "call" && /^D?(LOG|LOG10|SQRT)$/.test(term.name)
      ? { ...term, name: `P${term.name.replace(/^D/, "")}` }
      : term;
  return withCode(model, (code, part) => (part === "pk" ? code : rewritten(code, protect)));
}

/** NM-TRAN lets some names through that nothing sets, and they are 0. That is accepted where no result depends on it. */
export function withUnsetNames(model: Model, columns: readonly string[]): { model: Model; warnings: string[] } {
  const unset = referencesOf([{ pointer: "", statements: codeOf(model) }], model).filter(
    (it) => !columns.includes(it.name),
  );
  if (unset.length === 0) return { model, warnings: [] };
  // BAYES_EXTRA, of NONMEM's reserved variables, is 1 only in a Bayesian analysis.
  const harmless = unset.filter((it) => !isNeeded(model, it.name) || it.name === "BAYES_EXTRA");
  const names = new Set(harmless.map((it) => it.name));
  const listed = harmless.slice(0, 10).map((it) => `${it.name} (line ${it.line})`);
  return {
    model: withTerms(model, (term) => (term.kind === "name" && names.has(term.name) ? number(0) : term)),
    warnings: listed.length ? [`No line sets ${listed.join(", ")}, taken as 0. No prediction depends on that.`] : [],
  };
}
