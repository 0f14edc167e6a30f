// From one request to another that keeps as much of it as it can.
import type { FittedModel } from "../../../schemas/fit.ts";
import { effectOf } from "../../../schemas/results.ts";
import type { Fields } from "../../client/requests.ts";
import { isSearch } from "../../formats/follow-ups.ts";
import { at, fieldsIn, listIn } from "../form/binding.ts";
import { FIRST_MODEL } from "./model-choices.ts";

export const pairOf = ({ parameter, covariate }: { parameter?: unknown; covariate?: unknown }): string =>
  `${covariate} on ${parameter}`;

/** Of a search, those that its first model has. */
function modelEffects(request: Fields): Fields[] {
  const effects = listIn(request.effects);
  if (!isSearch(request)) return effects;
  return effects
    .filter((it) => it.forced || it.included)
    .map(({ forced, included, stage, group, ...effect }) => effect);
}

/** Another analysis of the same model. */
export function withKind(request: Fields, kind: string): Fields {
  const { model = FIRST_MODEL, data, fit, seed } = request;
  const { tables: _, estimate, covariance, initial, ...estimation } = fieldsIn(request.options);
  if (kind === "develop") return { kind, data, seed, options: estimation };
  const own = { kind, model, data, fit, seed, options: { ...estimation, initial } };
  const effects = modelEffects(request);
  if (kind === "frem") return own;
  if (kind === "select") return { ...own, method: "scm", effects: effects.map((it) => ({ ...it, forced: true })) };
  // The report's diagnostics are drawn from the tables.
  const options = { ...own.options, estimate, covariance, tables: kind === "fit" || undefined };
  return { ...own, effects, options };
}

export const takesEffects = ({ kind, psnConfig }: Fields): boolean =>
  kind !== "frem" && kind !== "develop" && !psnConfig;

/** A fit belongs to its model. Without it the request can take another, and keeps the fit's effects and method. */
export function withoutFit({ fit, ...request }: Fields): Fields {
  const { relations, method, settings } = fieldsIn(fit) as Partial<FittedModel>;
  const listed = listIn(at(request, "model/effects")).map(pairOf);
  const found = (relations ?? []).filter((it) => !listed.includes(pairOf(it))).map(effectOf);
  const own = isSearch(request) ? found.map((it) => ({ ...it, forced: true })) : found;
  const effects = takesEffects(request) ? [...own, ...listIn(request.effects)] : undefined;
  const stated = fieldsIn(request.options);
  const modeStarts = stated.modeStarts ?? (settings?.modeStarts || undefined);
  return { ...request, effects, options: { ...stated, method: stated.method ?? method, modeStarts } };
}

/** A search's or a study's methods, each with its settings under its label. */
export function methodsOf({ kind, rules, method, methods }: Fields): Fields {
  if (kind === "scm") return { scm: { method: "scm", ...fieldsIn(rules) } };
  const settingsOf = (given: unknown) => (typeof given === "string" ? { method: given } : fieldsIn(given));
  const all = method ? [method] : methods;
  const entries = Array.isArray(all) ? all.map((it) => [settingsOf(it).method, it]) : Object.entries(fieldsIn(all));
  return Object.fromEntries(entries.map(([label, given]) => [label, settingsOf(given)]));
}

/** One method selects, and several are compared. */
export function withMethods({ rules, method, methods: _, ...request }: Fields, methods: Fields): Fields {
  const all = Object.values(methods);
  const { method: name, ...own } = fieldsIn(all[0]);
  if (all.length > 1) return { ...request, kind: "compare", methods };
  if (request.kind === "scm" && name === "scm") return { ...request, rules: own };
  return { ...request, kind: "select", method: all[0] };
}
