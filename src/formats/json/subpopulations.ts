// A JSON model's subpopulations: the parameters that each has of its own, and the code for their probabilities.
import type { JsonModel, JsonParameter } from "../../../schemas/model.ts";
import { assign, element, namesIn } from "../../language/syntax.ts";
import type { Mixture } from "../../model/model.ts";
import { sum } from "../../numerics/statistics.ts";
import { fail, generated, type Sources } from "./source.ts";

/** A parameter as one subpopulation has it. */
export interface Variant {
  /** Its own name, such as CL_POOR, and that of the parameter. */
  name: string;
  key: string;
  parameter: JsonParameter;
  /** From 1. */
  subpopulation: number;
  pointer: string;
}

const namesOf = ({ subpopulations = [] }: JsonModel) => subpopulations.map(({ name }, k) => name ?? String(k + 1));

/** Bounds and the distribution are those of the model's parameter, unless the subpopulation has its own bounds. */
export function variantsOf(json: JsonModel): Variant[] {
  const names = namesOf(json);
  return (json.subpopulations ?? []).flatMap(({ parameters }, k) => {
    if (names.indexOf(names[k]) < k) fail(`subpopulations/${k}/name`, `${names[k]} is given twice`);
    return Object.entries(parameters).map(([key, own]) => {
      const [pointer, name] = [`subpopulations/${k}/parameters/${key}`, `${key}_${names[k]}`];
      const base = json.parameters[key] ?? fail(pointer, `${key} is not among the model's parameters`);
      if (k === 0) fail(pointer, "The first subpopulation has the model's own parameters");
      if (name in json.parameters) fail(pointer, `${name} is the name of another parameter`);
      const { initial, lower = base.lower, upper = base.upper, fixed, prior, iiv } = own;
      if (initial === undefined && (!iiv || fixed || prior || own.lower !== undefined || own.upper !== undefined))
        fail(`${pointer}/initial`, `Give a start for ${name}, apart from that of ${key}`);
      const distribution = base.iiv?.distribution ?? "log-normal";
      const parameter = { initial, lower, upper, fixed, prior, iiv: iiv && { ...iiv, distribution } };
      return { name, key, parameter, subpopulation: k + 1, pointer };
    });
  });
}

/** The probabilities that are parameters. Those without a start share equally in what the others leave. */
export function sharesOf(json: JsonModel): { name: string; initial: number; fixed: boolean }[] {
  const [first, ...others] = json.subpopulations ?? [];
  if (first?.probability !== undefined)
    fail("subpopulations/0/probability", "The first subpopulation has the probability that the others leave");
  const names = namesOf(json).slice(1);
  const shares = others.flatMap(({ probability = { fixed: false } }, k) => {
    if (typeof probability === "string") return [];
    const [pointer, name] = [`subpopulations/${k + 1}/probability`, `P_${names[k]}`];
    if (probability.fixed && probability.initial === undefined) fail(pointer, "A fixed probability needs its value");
    if (name in json.parameters) fail(pointer, `${name} is the name of another parameter`);
    return [{ name, ...probability }];
  });
  const given = shares.flatMap(({ initial }) => initial ?? []);
  const left = 1 - sum(given);
  if (left < -1e-12) fail("subpopulations", "The probabilities add up to more than 1");
  return shares.map((it) => ({ ...it, initial: it.initial ?? left / (others.length + 1 - given.length) }));
}

/** `thetas` are the names of the model's θ. */
export function mixtureOf(json: JsonModel, thetas: readonly string[], sources: Sources): Mixture | undefined {
  if (!json.subpopulations) return undefined;
  const names = namesOf(json);
  const shares = json.subpopulations.slice(1).map(({ probability }, k) => {
    const value =
      typeof probability === "string"
        ? sources.formula(`subpopulations/${k + 1}/probability`, probability)
        : element("THETA", thetas.indexOf(`P_${names[k + 1]}`));
    return assign(`P(${k + 2})`, value);
  });
  const read = namesIn(shares);
  const typical = thetas.flatMap((name, k) => (read.has(name) ? [assign(name, element("THETA", k))] : []));
  const rest = generated(`P(1) = 1${shares.map((_, k) => ` - P(${k + 2})`).join("")}`);
  const code = [...generated(`NSPOP = ${names.length}`), ...typical, ...shares, ...rest];
  return { names, code, origin: "/model/subpopulations" };
}
