// A model of the search, as the choices that make it. Starting values are no part of it, so equal designs are one model.
import type { ErrorForm, Kinetics, Response, Structure } from "../../../schemas/develop.ts";
import type { SearchEffect } from "../../../schemas/effect.ts";
import { pairKey } from "../../model/effects.ts";

export interface Design {
  /** Left out, the compartments are the user's own and stay as they are. So does the response. */
  kinetics?: Kinetics;
  response?: Response;
  /** For each endpoint; null keeps the user's own. */
  errors: (ErrorForm | null)[];
  /** The user's other parameters. */
  own: string[];
  iiv: string[];
  iov: string[];
  blocks: string[][];
  effects: SearchEffect[];
}

const ABSORPTION = {
  bolus: [],
  "first-order": ["KA"],
  "zero-order": ["DUR"],
  sequential: ["KA", "DUR"],
  transit: ["MTT"],
  "transit-first-order": ["MTT", "KA"],
};
const ELIMINATION = { linear: ["CL"], "michaelis-menten": ["VMAX", "KM"], mixed: ["CL", "VMAX", "KM"] };

export const isInhibition = ({ link }: Response): boolean => link.startsWith("inhibit");
export const isIndirect = ({ link }: Pick<Response, "link">): boolean => /put$/.test(link);

export function kineticParameters({ compartments, absorption, elimination, lag, bioavailability }: Kinetics): string[] {
  return [
    ...ELIMINATION[elimination],
    ...["V", "Q", "V2", "Q3", "V3"].slice(0, 2 * compartments - 1),
    ...ABSORPTION[absorption],
    ...(lag ? ["LAG"] : []),
    ...(bioavailability ? ["BIO"] : []),
  ];
}

export function responseParameters(response: Response): string[] {
  const { link, shape, complete } = response;
  if (link === "none") return ["E0"];
  const size = complete ? [] : [isInhibition(response) ? "IMAX" : "EMAX"];
  return [
    "E0",
    ...{ linear: ["SLOPE"], emax: [...size, "EC50"], sigmoid: [...size, "EC50", "HILL"] }[shape],
    ...(link === "direct" ? [] : [isIndirect(response) ? "KOUT" : "KE0"]),
  ];
}

/** The exponent of an endpoint's power error, and the factor that carries its error's η. */
export const errorNames = (endpoint: number) => {
  const suffix = endpoint ? endpoint + 1 : "";
  return { power: `POWER${suffix}`, scale: `RUV${suffix}` };
};

/** Those that may have an η or a covariate. */
export const parametersOf = ({ kinetics, response, own }: Pick<Design, "kinetics" | "response" | "own">): string[] => [
  ...(kinetics ? kineticParameters(kinetics) : []),
  ...(response ? responseParameters(response) : []),
  ...own,
];

export const errorScales = ({ errors }: Design): string[] =>
  errors.flatMap((form, endpoint) => (form ? [errorNames(endpoint).scale] : []));

/** The main parameters of elimination, absorption and drug effect, which hand their η and effects to their successors. */
function leadsOf({ kinetics, response }: Design): (string | undefined)[] {
  return [
    kinetics && ELIMINATION[kinetics.elimination][0],
    kinetics && ABSORPTION[kinetics.absorption][0],
    response && responseParameters(response).find((name) => name === "SLOPE" || name === "EC50"),
  ];
}

/** What a parameter of `from` is called in `to`. */
export function successorOf(from: Design, to: Design): (name: string) => string {
  const [before, after, kept] = [leadsOf(from), leadsOf(to), parametersOf(to)];
  return (name) => (kept.includes(name) ? name : (after[before.indexOf(name)] ?? name));
}

/** `to` in its one spelling, with the η and effects of parameters that `from` had moved on or dropped. */
export function settled(from: Design, to: Design, fixed: Record<"iiv" | "iov", Record<string, boolean>>): Design {
  const rename = successorOf(from, to);
  const names = parametersOf(to);
  // A first absorption parameter starts with an η, as it does in the first model.
  const gained = leadsOf(from)[1] ? [] : [leadsOf(to)[1]];
  const iiv = [...names, ...errorScales(to)].filter(
    (name) => fixed.iiv[name] ?? [...to.iiv.map(rename), ...gained].includes(name),
  );
  const free = new Set(iiv);
  const blocks = to.blocks.map((block) => iiv.filter((name) => block.map(rename).includes(name) && free.delete(name)));
  const effects = to.effects.map((it) => ({ ...it, parameter: rename(it.parameter) }));
  return {
    ...to,
    iiv,
    iov: names.filter((name) => fixed.iov[name] ?? to.iov.map(rename).includes(name)),
    blocks: blocks.filter(({ length }) => length > 1).sort((a, b) => iiv.indexOf(a[0]) - iiv.indexOf(b[0])),
    effects: [...new Map(effects.map((it) => [pairKey(it), it])).values()].filter((it) => names.includes(it.parameter)),
  };
}

function kineticFeatures(kinetics: Kinetics): string[] {
  const { compartments, absorption, transitCompartments, lag, bioavailability, elimination } = kinetics;
  const transit = `${transitCompartments} transit compartment${transitCompartments === 1 ? "" : "s"}`;
  const input = {
    bolus: [],
    "first-order": ["first-order absorption"],
    "zero-order": ["zero-order absorption"],
    sequential: ["zero- then first-order absorption"],
    transit: [transit],
    "transit-first-order": [transit, "first-order absorption"],
  };
  return [
    `${compartments} compartment${compartments === 1 ? "" : "s"}`,
    ...input[absorption],
    ...(lag ? ["a lag time"] : []),
    ...(bioavailability ? ["bioavailability"] : []),
    `${elimination === "michaelis-menten" ? "Michaelis-Menten" : elimination} elimination`,
  ];
}

function responseFeatures({ link, shape, complete }: Response): string[] {
  const links = {
    none: "a response without a drug effect",
    direct: "a direct response",
    "effect-compartment": "an effect compartment",
    "inhibit-input": "inhibited input",
    "inhibit-output": "inhibited output",
    "stimulate-input": "stimulated input",
    "stimulate-output": "stimulated output",
  };
  const shapes = { linear: "a linear effect", emax: "an Emax effect", sigmoid: "a sigmoid effect" };
  return [links[link], ...(link === "none" ? [] : [shapes[shape]]), ...(complete ? ["complete inhibition"] : [])];
}

const structuralFeatures = ({ kinetics, response }: Pick<Design, "kinetics" | "response">) => [
  ...(kinetics ? kineticFeatures(kinetics) : []),
  ...(response ? responseFeatures(response) : []),
];

export const structureText = (design: Design): string => structuralFeatures(design).join(", ");

/** Two designs with the same features are the same model. */
export const featuresOf = ({ errors, iiv, iov, blocks, effects, ...rest }: Design): string[] => [
  ...structuralFeatures(rest),
  ...errors.flatMap((form, k) => (form ? [`${form} error${k ? ` of endpoint ${k + 1}` : ""}`] : [])),
  ...iiv.map((name) => `η on ${name}`),
  ...iov.map((name) => `occasions on ${name}`),
  ...blocks.map((block) => `correlated ${block.join("-")}`),
  ...effects.map(({ covariate, parameter, form }) => `${covariate} on ${parameter} (${form})`).sort(),
];

export function changeOf(from: Design, to: Design): string {
  // An η or an effect that only follows its parameter's new name is no change.
  const rename = successorOf(from, to);
  const moved = {
    ...from,
    iiv: from.iiv.map(rename),
    iov: from.iov.map(rename),
    blocks: from.blocks.map((block) => block.map(rename)),
    effects: from.effects.map((it) => ({ ...it, parameter: rename(it.parameter) })),
  };
  const [before, after] = [moved, to].map(featuresOf);
  const [added, dropped] = [
    [after, before],
    [before, after],
  ].map(([own, other]) => own.filter((it) => !other.includes(it)).join(", "));
  return added && dropped ? `${added} in place of ${dropped}` : added ? `add ${added}` : `drop ${dropped}`;
}

export function structureOf(design: Design): Structure {
  const { kinetics, response, errors, iiv, iov, blocks } = design;
  return { ...kinetics, response, errors, iiv, iov, blocks, features: featuresOf(design) };
}
