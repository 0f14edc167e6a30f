// From a design to its JSON model, with starting values or estimates.
import type { DevelopSettings, ErrorForm } from "../../../schemas/develop.ts";
import type { Effect } from "../../../schemas/effect.ts";
import type { FitResult } from "../../../schemas/fit.ts";
import { JsonModel, type JsonParameter, type Observation } from "../../../schemas/model.ts";
import { TERMS, termName } from "../../formats/json/observations.ts";
import { pairKey } from "../../model/effects.ts";
import type { Model } from "../../model/model.ts";
import { entry } from "../../numerics/linear.ts";
import { mean } from "../../numerics/statistics.ts";
import { type Design, errorNames, isIndirect, parametersOf, successorOf } from "./design.ts";
import type { Values } from "./starts.ts";
import type { Sizes, Survey } from "./survey.ts";

/** A design with values for its parameters. */
export interface Specimen {
  design: Design;
  json: JsonModel;
}

export interface Context {
  survey: Survey;
  settings: DevelopSettings;
  /** The user's model, whose bounds, priors and code every design keeps. */
  base: JsonModel;
}

/** Allometric exponents (Anderson & Holford 2008, Annu Rev Pharmacol Toxicol 48:303). */
const ALLOMETRY: Values = { CL: 0.75, VMAX: 0.75, Q: 0.75, Q3: 0.75, V: 1, V2: 1, V3: 1 };
const ABSORPTION = {
  bolus: undefined,
  "first-order": "first-order",
  "zero-order": "zero-order",
  sequential: "zero-order",
  transit: "transit",
  "transit-first-order": "transit",
} as const;
const USUAL_ERROR = 0.2;
const USUAL_IOV = { variance: 0.03 };

export const observationsOf = (json: JsonModel): (Observation & { name?: string })[] =>
  json.endpoints.length ? json.endpoints : [json];

export const priorCount = (json: JsonModel): number =>
  [
    ...Object.values(json.parameters).flatMap((it) => [it, it.iiv]),
    ...observationsOf(json).flatMap(({ error }) => TERMS.map((kind) => error?.[kind])),
  ].filter((it) => it?.prior).length;

export const valuesOf = ({ parameters }: JsonModel): Values =>
  Object.fromEntries(Object.entries(parameters).map(([name, { initial }]) => [name, initial]));

function structureFields({ kinetics, response }: Design): Partial<JsonModel> {
  const { compartments, absorption = "bolus", transitCompartments, elimination } = kinetics ?? {};
  const link = response?.link;
  return {
    ...(kinetics && { compartments, absorption: ABSORPTION[absorption], transitCompartments, elimination }),
    ...(link && {
      response: link === "none" ? undefined : link === "direct" || link === "effect-compartment" ? "emax" : link,
    }),
  };
}

function errorOf(form: ErrorForm, endpoint: number, before: Observation["error"], sizes: Sizes, hasEta: boolean) {
  const { power, scale } = errorNames(endpoint);
  const relative = before?.proportional ?? before?.logNormal ?? { sd: USUAL_ERROR, fixed: false };
  const wasAlone = !before?.proportional && !before?.logNormal;
  const absolute = (size: number) => ({ sd: (relative.sd ?? USUAL_ERROR) * size, fixed: false });
  const terms = {
    additive: { additive: (wasAlone && before?.additive) || absolute(sizes.middle) },
    proportional: { proportional: relative },
    combined: { proportional: relative, additive: (!wasAlone && before?.additive) || absolute(sizes.low) },
    power: {
      proportional: relative,
      power: before?.power ?? { exponent: power, centre: +sizes.middle.toPrecision(2) },
    },
    "log-normal": { logNormal: relative },
  };
  return { ...terms[form], scale: hasEta ? scale : undefined, logTransformed: false };
}

/** A size that may be negative cannot be log-normal. */
function distributionOf(name: string, { response }: Design, { endpoints }: Survey) {
  const isSigned =
    response && (name === "E0" ? !endpoints[1]?.isPositive : !isIndirect(response) && /^(EMAX|SLOPE)$/.test(name));
  return isSigned ? "proportional" : name === "IMAX" ? "logit-normal" : "log-normal";
}

/** The design's parameters, with what holds for each unless the user's model says otherwise. */
function defaultsOf(design: Design): [string, Partial<JsonParameter>][] {
  const { response, errors, iiv } = design;
  const isSize = (name: string) => response && isIndirect(response) && /^(E0|EMAX|SLOPE)$/.test(name);
  const all = new Map<string, Partial<JsonParameter>>();
  for (const name of parametersOf(design)) all.set(name, isSize(name) ? { lower: 0 } : {});
  for (const [k, form] of errors.entries()) {
    const { power, scale } = errorNames(k);
    if (form === "power") all.set(power, { initial: 1, lower: 0 });
    if (form && iiv.includes(scale)) all.set(scale, { initial: 1, fixed: true });
  }
  return [...all];
}

function parameterFields(design: Design, parent: Specimen, values: Values, { base, survey }: Context) {
  const rename = successorOf(parent.design, design);
  const before = Object.entries(parent.json.parameters);
  const fields = defaultsOf(design).map(([name, defaults]) => {
    const stated = { ...defaults, ...base.parameters[name] };
    const inherited = parent.json.parameters[name] ?? before.find(([own]) => rename(own) === name)?.[1];
    const { lower = -Infinity, upper = Infinity } = stated;
    const value = values[name];
    const isUsable = !stated.fixed && value !== undefined && lower < value && value < upper;
    const variance = inherited?.iiv?.variance ?? stated.iiv?.variance;
    const iiv = { distribution: distributionOf(name, design, survey), ...stated.iiv, variance };
    const own = {
      ...stated,
      initial: isUsable ? value : stated.initial,
      iiv: design.iiv.includes(name) ? iiv : undefined,
      iov: design.iov.includes(name) ? (inherited?.iov ?? stated.iov ?? USUAL_IOV) : undefined,
    };
    return [name, own] as const;
  });
  return Object.fromEntries(fields);
}

function observationFields({ response, errors, iiv }: Design, parent: JsonModel, { endpoints }: Survey) {
  const all = observationsOf(parent).map(({ error }, k) => {
    const form = errors[k];
    return {
      error: form ? errorOf(form, k, error, endpoints[k], iiv.includes(errorNames(k).scale)) : error,
      ...(k === 1 && response && { prediction: response.link === "none" ? "E0" : "RESPONSE" }),
    };
  });
  return parent.endpoints.length ? { endpoints: parent.endpoints.map((own, k) => ({ ...own, ...all[k] })) } : all[0];
}

function effectsOf(design: Design, parent: Specimen, { allometry }: DevelopSettings): Effect[] {
  const rename = successorOf(parent.design, design);
  // An effect on a rate of absorption would have the opposite sign on a time, so only those on elimination move on.
  const heirOf = (parameter: string) => (/^(CL|VMAX)$/.test(parameter) ? rename(parameter) : parameter);
  const effects = design.effects.map(({ forced: _, ...effect }): Effect => {
    const known = parent.json.effects.find(
      (it) => it.covariate === effect.covariate && it.form === effect.form && heirOf(it.parameter) === effect.parameter,
    );
    return { ...effect, initial: known?.initial ?? effect.initial };
  });
  if (!allometry) return effects;
  const scaled = parametersOf(design)
    .filter((name) => name in ALLOMETRY)
    .map(
      (parameter): Effect => ({ parameter, ...allometry, form: "power", initial: ALLOMETRY[parameter], fixed: true }),
    )
    .filter((effect) => !effects.some((other) => pairKey(other) === pairKey(effect)));
  return [...scaled, ...effects];
}

/** The parent's values carry over by name, and `values` replace its typical ones. */
export const jsonOf = (design: Design, parent: Specimen, values: Values, context: Context): JsonModel =>
  JsonModel.parse({
    ...parent.json,
    ...structureFields(design),
    parameters: parameterFields(design, parent, values, context),
    blocks: design.blocks.map((parameters) => ({ parameters })),
    ...observationFields(design, parent.json, context.survey),
    effects: effectsOf(design, parent, context.settings),
  });

/** The `pairKey` of the effect that a coefficient of this name belongs to. */
export const pairOf = (theta: string): string => theta.replace(/(=.*|-\d+)$/s, "");

/** The estimates as initial values. One on a bound would be a poor start, and keeps the value that it had. */
export function withEstimates(json: JsonModel, model: Model, fit: Pick<FitResult, "estimates" | "onBound">): JsonModel {
  const { estimates, onBound } = fit;
  const own = structuredClone(json);
  const varianceOf = (kind: "omega" | "sigma", name: string) => {
    const k = model[kind].names.indexOf(name);
    return k < 0 || onBound.includes(`${kind.toUpperCase()}(${k + 1},${k + 1})`) ? undefined : estimates[kind][k][k];
  };
  for (const [name, parameter] of Object.entries(own.parameters)) {
    const k = model.theta.findIndex((it) => it.name === name);
    parameter.initial = (onBound.includes(name) ? model.initial : estimates).theta[k];
    const { iiv, iov } = parameter;
    if (iiv) iiv.variance = varianceOf("omega", name) ?? iiv.variance;
    if (iov) iov.variance = varianceOf("omega", `${name}_${own.occasions.column}1`) ?? iov.variance;
  }
  for (const block of own.blocks) {
    const places = block.parameters.map((name) => model.omega.names.indexOf(name));
    const at = (i: number, j: number) => entry(estimates.omega, i, j);
    const pairs = places.flatMap((i, k) => places.slice(0, k).map((j) => at(i, j) / Math.sqrt(at(i, i) * at(j, j))));
    // A block has a single initial correlation. The mean keeps it positive definite.
    block.correlation = 0.999 * mean(pairs) || 0;
  }
  for (const { error, name } of observationsOf(own))
    for (const kind of TERMS) {
      const term = error?.[kind];
      const variance = varianceOf("sigma", termName(name, kind));
      if (term && variance !== undefined) term.sd = Math.sqrt(variance);
    }
  for (const effect of own.effects) {
    const found = estimates.theta.filter((_, k) => pairOf(model.theta[k].name) === pairKey(effect));
    effect.initial = found.length === 1 ? found[0] : found;
  }
  return own;
}
