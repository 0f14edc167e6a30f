// From a user's JSON model to the design that it has.
import type { ErrorForm, Kinetics, Response } from "../../../schemas/develop.ts";
import type { JsonModel, Observation } from "../../../schemas/model.ts";
import { type Design, errorNames, kineticParameters, parametersOf, responseParameters } from "./design.ts";
import { observationsOf } from "./json.ts";

function kineticsOf(json: JsonModel): Kinetics | undefined {
  const { compartments, absorption: stated, transitCompartments = 3, elimination, parameters } = json;
  const hasKa = "KA" in parameters;
  const absorption = {
    "first-order": hasKa ? "first-order" : "bolus",
    "zero-order": hasKa ? "sequential" : "zero-order",
    transit: hasKa ? "transit-first-order" : "transit",
  } as const;
  const kinetics = {
    compartments,
    absorption: absorption[stated ?? "first-order"],
    transitCompartments: stated === "transit" ? transitCompartments : undefined,
    lag: "LAG" in parameters,
    bioavailability: "BIO" in parameters,
    elimination,
  };
  // Code of the user's may count on the compartments and parameters as they are.
  const isPlain = compartments > 0 && !json.odes.length && !json.flows.length && !json.equations && !json.observeByCmt;
  const isWhole = kineticParameters(kinetics).every((name) => name in parameters);
  return isPlain && isWhole && (stated === "zero-order" || !("DUR" in parameters)) ? kinetics : undefined;
}

function responseOf({ response: type, parameters, endpoints, equations }: JsonModel): Response | undefined {
  const direct = "KE0" in parameters ? "effect-compartment" : "direct";
  const shape = "SLOPE" in parameters ? "linear" : "HILL" in parameters ? "sigmoid" : "emax";
  const complete = !!type?.startsWith("inhibit") && shape !== "linear" && !("IMAX" in parameters);
  const response = { link: type === "emax" ? direct : (type ?? "none"), shape, complete } as const;
  const names = responseParameters(response);
  const hasOthers = ["EMAX", "KE0"].some((name) => name in parameters && !names.includes(name));
  const isPlain = endpoints.length === 2 && endpoints[1].prediction === (type ? "RESPONSE" : "E0") && !equations;
  return isPlain && !hasOthers && names.every((name) => name in parameters) ? response : undefined;
}

function errorFormOf({ error }: Observation, endpoint: number): ErrorForm | null {
  const { power, scale } = errorNames(endpoint);
  if (!error || error.logTransformed || (error.scale ?? scale) !== scale) return null;
  if (error.power) return error.power.exponent === power && !error.additive ? "power" : null;
  if (error.logNormal) return "log-normal";
  return error.additive && error.proportional ? "combined" : error.additive ? "additive" : "proportional";
}

/** The model with the names that the search uses, where it has others for the same parameters and no code reads them. */
export function withUsualNames(json: JsonModel): JsonModel {
  const { parameters, blocks, effects, ...rest } = json;
  const aliases: Record<string, string> = {
    V1: "V",
    Q2: "Q",
    ...(json.response && { IC50: "EC50" }),
    ...(json.response?.startsWith("inhibit") && { EMAX: "IMAX" }),
  };
  const words = new Set(JSON.stringify(rest).toUpperCase().split(/\W+/));
  const rename = (name: string) =>
    aliases[name] && !(aliases[name] in parameters || words.has(name)) ? aliases[name] : name;
  if (json.equations || json.odes.length || json.compartments === 0) return json;
  return {
    ...rest,
    parameters: Object.fromEntries(Object.entries(parameters).map(([name, own]) => [rename(name), own])),
    blocks: blocks.map((block) => ({ ...block, parameters: block.parameters.map(rename) })),
    effects: effects.map((effect) => ({ ...effect, parameter: rename(effect.parameter) })),
  };
}

export function designOf(json: JsonModel): Design {
  const [kinetics, response] = [kineticsOf(json), responseOf(json)];
  const errors = observationsOf(json).map(errorFormOf);
  const names = Object.keys(json.parameters);
  const known = [
    ...parametersOf({ kinetics, response, own: [] }),
    ...errors.flatMap((form, k) => (form ? Object.values(errorNames(k)) : [])),
  ];
  return {
    kinetics,
    response,
    errors,
    own: names.filter((name) => !known.includes(name)),
    iiv: names.filter((name) => json.parameters[name].iiv),
    iov: names.filter((name) => json.parameters[name].iov),
    blocks: json.blocks.map(({ parameters }) => parameters),
    effects: json.effects.map((effect) => ({ ...effect, forced: true })),
  };
}
