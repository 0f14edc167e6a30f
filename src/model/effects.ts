// Covariate effects, with the functions and bounds of PsN's scm.
import {
  type Effect,
  type FittedRelation,
  type Form,
  type Level,
  labelOf,
  type Relation,
} from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
import { levelsOf, summariseContinuous } from "../data/covariates.ts";
import type { Dataset } from "../data/dataset.ts";
import { cached, labelIndex } from "../data/table.ts";
import { call, choice, type Expression, element, name, number } from "../language/syntax.ts";
import { clamp } from "../numerics/statistics.ts";
import { perCode } from "./code-graph.ts";
import { customStatements, factorName, resolveCode } from "./custom-effect.ts";
import { formulaOf } from "./effect-forms.ts";
import { type Factor, withFactors } from "./effect-site.ts";
import { checkCounts, type Model } from "./model.ts";

/** An effect with everything that depends on the data settled. */
export interface ResolvedEffect extends Relation {
  /** For a categorical effect, the reference level. */
  centre: number;
  /** The levels other than the reference, one for each coefficient. */
  levels?: number[];
  /** For a text column: the label of each level. */
  labels?: string[];
  /** For the custom form. */
  code?: string;
  coefficients: { initial: number; lower: number; upper: number }[];
  fixed: boolean;
  additive: boolean;
}

type Bounds = [lower: number, upper: number];

const FAR = 1e5;
/** PsN's global_init. Custom code need not mean "no effect" at 0. */
const CUSTOM_START = 0.001;
/** At PsN's bounds a parameter is exactly 0 for some subject, so ours lie just inside. */
const INSIDE = 1 - 1e-6;

/** Each covariate once, in the order of its first mention. */
export const covariatesOf = (relations: readonly { covariate: string }[]): string[] => [
  ...new Set(relations.map(({ covariate }) => covariate)),
];

export const pairKey = ({ parameter, covariate }: Omit<Relation, "form">): string => `${parameter}-${covariate}`;
export const effectKey = (effect: Relation & { code?: string }): string =>
  `${pairKey(effect)}-${effect.code ?? effect.form}`;

function fail(reason: string): never {
  throw new InputError("invalid-request", reason);
}

function continuousBounds(form: Form, covariate: string, centre: number, minimum: number, maximum: number): Bounds[] {
  const lower = maximum > centre ? INSIDE / (centre - maximum) : -FAR;
  const upper = minimum < centre ? INSIDE / (centre - minimum) : FAR;
  if (form === "linear") return [[lower, upper]];
  if (form === "hockey-stick") {
    if (centre <= minimum || centre >= maximum)
      fail(`A hockey stick needs values of ${covariate} on both sides of ${centre}`);
    return [
      [-FAR, upper],
      [lower, FAR],
    ];
  }
  if (form === "power") {
    if (Math.min(minimum, centre) <= 0)
      fail(`The power form needs positive values, but ${covariate} reaches ${Math.min(minimum, centre)}`);
    return [[-100, FAR]];
  }
  const reach = Math.log(100) / Math.max(centre - minimum, maximum - centre);
  return [[-reach, reach]];
}

type Shape = Pick<ResolvedEffect, "centre" | "levels" | "labels" | "code"> & { bounds: Bounds[] };

function categoricalShape({ covariate, centre, levels: listed }: Effect, dataset: Dataset): Shape {
  const all = levelsOf(dataset, covariate);
  const labels = dataset.labels(covariate)?.slice();
  // An effect that was fitted to other data may have labels that these lack.
  const codeOf = (level: Level) => {
    if (typeof level === "number") return level;
    if (!labels) return fail(`${covariate} holds numbers, so it has no level "${level}"`);
    const known = labelIndex(labels, level);
    return known < 0 ? labels.push(level) - 1 : known;
  };
  const given = listed?.map(codeOf);
  const reference = centre === undefined ? (all.find((level) => !given?.includes(level)) ?? all[0]) : codeOf(centre);
  const levels = given ?? all.filter((level) => level !== reference).sort((a, b) => a - b);
  if (new Set([reference, ...levels]).size <= levels.length)
    fail("The levels must differ from each other and from the centre");
  const unlisted = all.find((level) => level !== reference && !levels.includes(level));
  if (unlisted !== undefined)
    fail(
      `${covariate} is ${labelOf({ labels }, unlisted)} for some subjects, which is neither the centre nor one of the levels`,
    );
  return { centre: reference, levels, labels, bounds: levels.map(() => [-INSIDE, 5]) };
}

function shapeOf(effect: Effect, dataset: Dataset): Shape {
  const { covariate, form, centre } = effect;
  if (effect.code !== undefined && form !== "custom") fail("Only the custom form takes code");
  if (form === "categorical") return categoricalShape(effect, dataset);
  if (effect.levels || typeof centre === "string") fail("Only the categorical form takes levels and labels");
  // The cells must be numbers; this names the first that is not.
  dataset.table.numbers(covariate);
  const { median, minimum, maximum } = summariseContinuous(dataset, covariate);
  if (form === "custom") {
    const { code, count } = resolveCode(effect, centre ?? median, dataset);
    return { centre: centre ?? median, code, bounds: Array(count).fill([-Infinity, Infinity]) };
  }
  return { centre: centre ?? median, bounds: continuousBounds(form, covariate, centre ?? median, minimum, maximum) };
}

export function resolveEffect(effect: Effect, dataset: Dataset): ResolvedEffect {
  const { parameter, covariate, form, fixed = false, additive = false } = effect;
  const { centre, levels, labels, code, bounds } = shapeOf(effect, dataset);
  const pick = (field: "initial" | "lower" | "upper", k: number) => {
    const given = effect[field];
    if (!Array.isArray(given)) return given;
    return given.length === bounds.length
      ? given[k]
      : fail(`${field} needs ${bounds.length} values, one per coefficient`);
  };
  const coefficients = bounds.map((own, k) => {
    const initial = pick("initial", k);
    const lower = pick("lower", k) ?? Math.min(additive ? -20 : own[0], initial ?? Infinity);
    const upper = pick("upper", k) ?? Math.max(additive ? 20 : own[1], initial ?? -Infinity);
    const start = initial ?? clamp(code ? CUSTOM_START : 0, lower, upper);
    if (!(lower <= start && start <= upper)) fail(`The initial value ${start} is outside [${lower}, ${upper}]`);
    return { initial: start, lower, upper };
  });
  return { parameter, covariate, form, centre, levels, labels, code, coefficients, fixed, additive };
}

/** As `resolveEffect`, for an effect whose coefficients are to be estimated. */
export function resolveEstimable(effect: Effect, dataset: Dataset): ResolvedEffect {
  const resolved = resolveEffect(effect, dataset);
  if (resolved.fixed) return resolved;
  const { minimum, maximum } = summariseContinuous(dataset, effect.covariate);
  if (minimum === maximum)
    fail(`${effect.covariate} is ${minimum} for every subject, so its effect cannot be estimated`);
  if (!resolved.levels) return resolved;
  const present = levelsOf(dataset, effect.covariate);
  const absent = [resolved.centre, ...resolved.levels].find((level) => !present.includes(level));
  if (absent !== undefined)
    fail(
      `No subject has the ${absent === resolved.centre ? "reference " : ""}level ${labelOf(resolved, absent)} of ${effect.covariate}`,
    );
  return resolved;
}

/** Every replicate of a study fits the same candidates. With the very same code they share all that is known about it. */
const variantsOf = perCode(() => new Map<string, Pick<Model, "pk" | "error">>());
const VARIANTS = 256;

/** The coefficients follow the model's θ, and the centres its constants. */
function codeWith(model: Model, effects: readonly ResolvedEffect[]): Pick<Model, "pk" | "error"> {
  let next = model.theta.length;
  const factors = effects.map((effect, k): Factor => {
    const { parameter, additive, code, coefficients } = effect;
    const first = next;
    next += coefficients.length;
    if (code) return { parameter, additive, before: customStatements(code, first), value: name(factorName(effect)) };
    const x: Expression = { kind: "covariate", name: effect.covariate };
    const own = coefficients.map((_, j) => element("THETA", first + j));
    const present = formulaOf(effect, x, { kind: "constant", index: model.constants.length + k }, own);
    return { parameter, additive, before: [], value: choice(call("MISSING", x), number(1), present) };
  });
  const { pk, error } = withFactors(model, factors);
  return { pk, error };
}

/** Appends the effects' coefficients to θ, in order. */
export function withEffects(model: Model, effects: readonly ResolvedEffect[]): Model {
  if (effects.length === 0) return model;
  const [theta, initial] = [[...model.theta], [...model.initial.theta]];
  for (const effect of effects) {
    const { coefficients, levels, fixed } = effect;
    coefficients.forEach(({ lower, upper, initial: value }, j) => {
      const suffix = levels ? `=${labelOf(effect, levels[j])}` : coefficients.length > 1 ? `-${j + 1}` : "";
      theta.push({ name: pairKey(effect) + suffix, lower, upper, fixed });
      initial.push(value);
    });
  }
  checkCounts(theta.length, 0);
  const variants = variantsOf(model);
  const shapes = effects.map((it) => [it.parameter, it.covariate, it.form, it.code, it.levels, it.additive]);
  if (variants.size === VARIANTS) variants.clear();
  return {
    ...model,
    ...cached(variants, JSON.stringify([model.theta.length, shapes]), () => codeWith(model, effects)),
    theta,
    initial: { ...model.initial, theta: initial },
    constants: [...model.constants, ...effects.map(({ centre }) => centre)],
  };
}

/** Pairs effects with their estimates, which are the last elements of `theta`. */
export function fittedRelations(effects: readonly ResolvedEffect[], theta: readonly number[]): FittedRelation[] {
  let next = effects.reduce((first, effect) => first - effect.coefficients.length, theta.length);
  return effects.map(({ parameter, covariate, form, centre, levels, labels, code, fixed, additive, coefficients }) => {
    next += coefficients.length;
    const estimates = theta.slice(next - coefficients.length, next);
    // JSON has no infinity.
    const [lower, upper] = (["lower", "upper"] as const).map((side) =>
      coefficients.some((it) => Number.isFinite(it[side]))
        ? coefficients.map((it) => clamp(it[side], -1e300, 1e300))
        : undefined,
    );
    const unusual = {
      ...(labels && { labels }),
      ...(code && { code }),
      ...(fixed && { fixed }),
      ...(additive && { additive }),
    };
    return { parameter, covariate, form, centre, levels, coefficients: estimates, lower, upper, ...unusual };
  });
}
