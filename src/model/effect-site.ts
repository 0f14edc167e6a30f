// Where a covariate effect enters a model's code, so that it multiplies its parameter's typical value once on every record.

import { InputError } from "../../schemas/input-error.ts";
import { cached } from "../data/table.ts";
import {
  assign,
  assignmentsOf,
  binary,
  call,
  type Expression,
  inputsOf,
  name,
  namesIn,
  number,
  rewritten,
  type Statement,
  targetsOf,
  when,
} from "../language/syntax.ts";
import { CodeGraph, perCode } from "./code-graph.ts";
import { codeOf, type Model } from "./model.ts";
import { distributionOf, expit, type Link } from "./scales.ts";
import { ENGINE, readBy, variablesOf } from "./variables.ts";

export interface Site {
  /** The parameter, as the code names it. */
  variable: string;
  /** The variable that the effect changes: the parameter's typical value if the code has one, or else the parameter. */
  target: string;
  /** How it does: a fraction has its odds multiplied, and a normal parameter all but the part that its η adds. */
  action: "multiply" | "add" | "fraction" | "normal";
  /** The scale of the parameter on which the effect adds its factor's logarithm or, if additive, its factor less 1. */
  link: Link;
}

/** An effect's factor, and any code that has to run before it is read. */
export interface Factor {
  parameter: string;
  additive: boolean;
  before: Statement[];
  value: Expression;
}

const PARTS = ["pk", "error"] as const;
/** Each candidate for a typical value costs a pass over the code, so only the nearest few are tried. */
const CANDIDATES = 8;
const TRIAL = 0.37;
/** The parameter's typical value, where a variable that holds it on one of these scales is `TRIAL`. */
const TYPICAL = { value: TRIAL, odds: TRIAL / (1 + TRIAL), log: Math.exp(TRIAL), logit: expit(TRIAL) };
type Scale = keyof typeof TYPICAL;

const sets = (statement: Statement, variable: string) => targetsOf([statement]).has(variable);

/** Whether a record may keep the value that the record before it left, on which an effect would act again. */
function isCarried(model: Model, variable: string): boolean {
  const code = codeOf(model);
  const isConditional = code.find((it) => sets(it, variable))?.kind === "if";
  return isConditional && inputsOf([...code, assign(variable, name(variable))]).has(variable);
}

function afterLast(model: Model, variable: string, added: readonly Statement[]): Model {
  const part = model.error.some((it) => sets(it, variable)) ? "error" : "pk";
  const index = model[part].findLastIndex((it) => sets(it, variable));
  return { ...model, [part]: model[part].toSpliced(index + 1, 0, ...added) };
}

/**
 * The variables that hold the parameter's typical value, by scale: given a number, each makes the parameter that number
 * at η = 0, in every branch and on every record. One that anything else is made of is not this parameter's own. The
 * exception is PsN's: whatever is computed from a plain TVP shares the effects on P.
 */
function typicalValuesOf(model: Model, variable: string, wanted: readonly Scale[]): [Scale, string] | undefined {
  const variables = variablesOf(model);
  const sources = variables.sourcesOf(variable);
  const stepsFrom = (candidate: string) => {
    const following = variables.computedFrom(candidate);
    return sources.filter((it) => following.has(it));
  };
  const isShared = (steps: string[]) =>
    steps.some((it) => it !== variable && variables.readersOf(it).some((reader) => !sources.includes(reader)));
  const assigned = targetsOf([...model.pk, ...model.error]);
  const found = new Map<Scale, string>();
  const candidates = sources.slice(1).filter((it) => assigned.has(it) && !variables.random.has(it));
  for (const candidate of candidates.slice(0, CANDIDATES)) {
    const steps = stepsFrom(candidate);
    const isPsn = candidate === `TV${variable}`;
    // What depends on an η is 0 where its IF is passed over, so that is never a value of an earlier record.
    const isStale = (it: string) => !(isPsn && it === candidate) && !variables.random.has(it) && isCarried(model, it);
    if (steps.some(isStale)) continue;
    const { value } = new CodeGraph(afterLast(model, candidate, [assign(candidate, number(TRIAL))]), true).nodeOf(
      variable,
    );
    const scale = wanted.find((it) => Math.abs(value - TYPICAL[it]) < 1e-12);
    if (scale === "value" && isPsn) return [scale, candidate];
    if (scale && !found.has(scale) && !isShared(steps)) found.set(scale, candidate);
  }
  return wanted.flatMap((scale) => [...found].filter(([own]) => own === scale))[0];
}

/** PsN's files name a parameter after its typical value, also where the code has no variable of that name. */
export function variableOf({ pk, error }: Model, parameter: string): string | undefined {
  const assigned = targetsOf([...pk, ...error]);
  return [parameter, `TV${parameter}`].find((it) => assigned.has(it));
}

function findSite(model: Model, parameter: string, additive: boolean): Site {
  const variable = variableOf(model, parameter);
  if (!variable) throw new InputError("invalid-request", `The model has no parameter ${parameter}`);
  const [scale, typical] =
    typicalValuesOf(model, variable, additive ? ["value", "logit", "log"] : ["value", "odds"]) ?? [];
  const site = { variable, target: typical ?? variable, link: additive ? "identity" : "log" } as const;
  if (scale === "value") return { ...site, action: additive ? "add" : "multiply" };
  if (scale === "log" || scale === "logit") return { ...site, action: "add", link: scale };
  const distributions = new Set(model.omega.names.flatMap((_, k) => distributionOf(model, variable, k) ?? []));
  const [distribution] = distributions.size === 1 ? distributions : [];
  if (distribution === "logit-normal") return { ...site, action: scale ? "multiply" : "fraction", link: "logit" };
  const action = additive ? "add" : distribution === "normal" ? "normal" : "multiply";
  return { ...site, target: variable, action };
}

const sitesOf = perCode(() => new Map<string, Site>());

export const siteOf = (model: Model, parameter: string, additive = false): Site =>
  cached(sitesOf(model), `${parameter} ${additive}`, () => findSite(model, parameter, additive));

const lessOne = (term: Expression) => binary(term, "-", number(1));

/** `typical` is the target at η = 0, which only a normal parameter needs. */
function acting({ target, action }: Site, { additive, before, value }: Factor, typical: string): Statement[] {
  const own = name(target);
  const times = (variable: string, factor = value) => assign(variable, binary(name(variable), "*", factor));
  const plus = (term: Expression) => assign(target, binary(own, "+", term));
  if (action === "multiply") return [...before, times(target)];
  if (action === "add") return [...before, plus(lessOne(value))];
  if (action === "normal") return [...before, plus(binary(name(typical), "*", lessOne(value))), times(typical)];
  const ratio = additive ? call("EXP", lessOne(value)) : value;
  return [...before, times(target, binary(ratio, "/", binary(number(1), "+", binary(own, "*", lessOne(ratio)))))];
}

/** Whether effects after the variable's last assignment reach all that is computed from it, and reach it once. */
function isSettled(model: Model, variable: string): boolean {
  const code = codeOf(model);
  const variables = variablesOf(model);
  const readers = variables.readersOf(variable);
  const returns = variables.sourcesOf(variable).some((it) => readers.includes(it));
  const until = code.slice(0, code.findLastIndex((it) => sets(it, variable)) + 1);
  const isReadEarly = until.some((it) => namesIn([it]).has(variable) && readers.some((reader) => sets(it, reader)));
  const isOutput = readers.includes(ENGINE) && model.error.some((it) => sets(it, variable));
  return !returns && !isReadEarly && !isOutput && !isCarried(model, variable);
}

function expanded(
  code: readonly Statement[],
  expand: (it: Statement & { kind: "assign" }) => Statement[],
): Statement[] {
  return code.flatMap((it) =>
    it.kind === "assign" ? expand(it) : [when(it.condition, expanded(it.yes, expand), expanded(it.no, expand))],
  );
}

/**
 * For any other code. The variable's own assignments go to a new one, which no effect touches, and after each of them
 * the variable is set afresh from that.
 */
function afterEach(model: Model, variable: string, needsTypical: boolean, effects: (typical: string) => Statement[]) {
  const variables = variablesOf(model);
  const code = codeOf(model);
  const taken = new Set([...namesIn(code), ...targetsOf(code)]);
  const fresh = (wanted: string): string => (taken.has(wanted) ? fresh(`${wanted}_`) : wanted);
  const [base, typical] = [fresh(`${variable}_BASE`), fresh(`${variable}_TYP`)];
  const sources = new Set(variables.sourcesOf(variable));
  const withBase = (term: Expression) => (term.kind === "name" && term.name === variable ? name(base) : term);
  const isRandom = (own: string) => needsTypical && (own === base || (sources.has(own) && variables.random.has(own)));
  const atZero = (own: string) => (isRandom(own) ? fresh(`${own}_0`) : own);
  const withoutEtas = (term: Expression) =>
    term.kind === "name" ? name(atZero(term.name)) : term.kind === "call" && term.name === "ETA" ? number(0) : term;
  const refresh = [
    assign(variable, name(base)),
    ...(needsTypical ? [assign(typical, name(atZero(base)))] : []),
    ...effects(typical),
  ];
  const expand = (it: Statement & { kind: "assign" }): Statement[] => {
    if (!sources.has(it.target)) return [it];
    const own = rewritten([it], withBase, (target) => (target === variable ? base : target));
    const shadow = isRandom(it.target) ? rewritten(own, withoutEtas, atZero) : [];
    return [...own, ...shadow, ...(it.target === variable ? refresh : [])];
  };
  // A record that passes over the IF needs the effect of its own covariates too, also in what the IF derives.
  const following = variables.computedFrom(variable);
  const all = assignmentsOf(code);
  const derivedIn = (statement: Statement) =>
    assignmentsOf([statement]).filter(
      (it) =>
        following.has(it.target) &&
        !sources.has(it.target) &&
        !variables.random.has(it.target) &&
        all.every((other) => other === it || other.target !== it.target) &&
        readBy(it.value).every((own) => own !== it.target && (own.endsWith("()") || variables.live.includes(own))),
    );
  const carries = isCarried(model, variable);
  const [pk, error] = PARTS.map((part) => {
    const last = carries ? model[part].findLast((it) => sets(it, variable)) : undefined;
    return model[part].flatMap((it) => [
      ...expanded([it], expand),
      ...(it === last && it.kind === "if" ? [...refresh, ...derivedIn(it)] : []),
    ]);
  });
  return { ...model, pk, error };
}

/** The model with these factors on its parameters. Those on one variable act in their order. */
export function withFactors(model: Model, factors: readonly Factor[]): Model {
  const placed = factors.map((factor) => ({ factor, site: siteOf(model, factor.parameter, factor.additive) }));
  return [...new Set(placed.map(({ site }) => site.target))].reduce((changed, target) => {
    const own = placed.filter(({ site }) => site.target === target);
    const effects = (typical: string) => own.flatMap(({ site, factor }) => acting(site, factor, typical));
    const needsTypical = own.some(({ site }) => site.action === "normal");
    const isTypical = own.some(({ site }) => site.variable !== target);
    return (isTypical ? !isCarried(model, target) : !needsTypical && isSettled(model, target))
      ? afterLast(changed, target, effects(target))
      : afterEach(changed, target, needsTypical, effects);
  }, model);
}
