// How a model's parameters depend on its η and θ: which parameter an η belongs to, and on which scale each acts.

import type { Distribution, ThetaScale } from "../../schemas/fit.ts";
import { cached } from "../data/table.ts";
import { dependents, Tangents } from "../language/derivatives.ts";
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { type CodeGraph, graphOf, perCode, sweep } from "./code-graph.ts";
import type { Model } from "./model.ts";
import { ENGINE, variablesOf } from "./variables.ts";

export const logit = (p: number): number => Math.log(p / (1 - p));
export const expit = (x: number): number => 1 / (1 + Math.exp(-x));

/** To each scale and back from it, and the slope of the natural value's logarithm along it. */
export const THETA_SCALES = {
  log: { to: Math.log, back: Math.exp, relative: () => 1 },
  log10: { to: Math.log10, back: (x: number) => 10 ** x, relative: () => Math.LN10 },
  logit: { to: logit, back: expit, relative: (x: number) => 1 - expit(x) },
} satisfies Record<ThetaScale, Record<string, (x: number) => number>>;

export const LINKS = { identity: (x: number) => x, log: (x: number) => Math.log(Math.abs(x)), logit };
export type Link = keyof typeof LINKS;

const SUMS = new Set([Op.Add, Op.Subtract, Op.Negate, Op.Select]);
const STEP = 0.3;
const isNear = (a: number, b: number) => Math.abs(a - b) <= 1e-7 * Math.abs(b);

/** The scale on which `root` is linear in `input`, and the slope there if it is a number that depends on nothing. */
function linkOf(root: Node, input: Node): { link: Link; slope?: number } | undefined {
  const rows = sweep(root, input, [-STEP, 0, STEP, 2 * STEP]).filter((row) => row.some((value) => value !== row[0]));
  for (const link of rows.length ? (["identity", "log", "logit"] as const) : []) {
    const slopes = rows.map((row) => row.slice(1).map((it, k) => (LINKS[link](it) - LINKS[link](row[k])) / STEP));
    if (!slopes.every((own) => own[0] && own.every((slope) => isNear(slope, own[0])))) continue;
    return { link, slope: slopes.every(([slope]) => isNear(slope, slopes[0][0])) ? slopes[0][0] : undefined };
  }
}

const moves = (root: Node, input: Node) => dependents(reachable([root]), [input]).has(root);

const withoutEtas = ({ graph, etas }: CodeGraph, root: Node) =>
  graph.substitute([root], new Map(etas.map((eta) => [eta, graph.zero])))[0];

/** The θ that `root` depends on where every η is 0. */
function typicalThetas(code: CodeGraph, root: Node): Node[] {
  const typical = withoutEtas(code, root);
  const nodes = new Set(reachable([typical]));
  return code.thetas.filter(
    (theta) => nodes.has(theta) && sweep(typical, theta, [STEP, 2 * STEP]).some(([a, b]) => !isNear(a, b)),
  );
}

const varied = new WeakMap<CodeGraph, Map<string, Node>>();

/** What the η varies in a variable: its value at ε = 0, or failing that the size of its residual error. */
export function variedBy(code: CodeGraph, variable: string, k: number): Node {
  const known = cached(varied, code, () => new Map<string, Node>());
  return cached(known, `${variable} ${k}`, () => findVaried(code, variable, k));
}

function findVaried(code: CodeGraph, variable: string, k: number): Node {
  const { graph: g, epsilons, etas } = code;
  const root = code.nodeOf(variable);
  const mean = code.meanOf(variable);
  if (mean === root || moves(mean, etas[k])) return mean;
  const tangents = new Tangents(g);
  for (const [j, node] of epsilons.entries()) tangents.coordinate(node, j);
  return g.sum(epsilons.map((_, j) => tangents.of(root, j)).filter((slope) => moves(slope, etas[k])));
}

const distributionsOf = perCode(() => new Map<string, Distribution | undefined>());

/** Undefined if the variable does not depend on this η. */
export const distributionOf = (model: Model, variable: string, k: number): Distribution | undefined =>
  cached(distributionsOf(model), `${variable} ${k}`, () => findDistribution(model, variable, k));

function findDistribution(model: Model, variable: string, k: number): Distribution | undefined {
  const code = graphOf(model);
  const [root, eta] = [variedBy(code, variable, k), code.etas[k]];
  if (!moves(root, eta)) return undefined;
  const { link } = linkOf(root, eta) ?? {};
  if (link !== "identity") return link ? `${link}-normal` : "other";
  // TV·(1 + η) is linear in η too, but there the spread follows every θ of the typical value.
  const tangents = new Tangents(code.graph);
  tangents.coordinate(eta, 0);
  const [ofSpread, ofValue] = [tangents.of(root, 0), root].map((it) => typicalThetas(code, it));
  return ofValue.length && ofValue.every((theta) => ofSpread.includes(theta)) ? "proportional" : "normal";
}

/** For each η: the slope of its parameter's logarithm along it, where that is one number on every record. */
export const logSlopesOf = perCode((model): (number | undefined)[] => {
  const code = graphOf(model);
  return parametersOfEtas(model).map((parameter, k) => {
    const root = parameter && variedBy(code, parameter, k);
    if (!root || [...dependents(reachable([root]), [code.etas[k]])].some(({ op }) => op === Op.Select))
      return undefined;
    const { link, slope } = linkOf(root, code.etas[k]) ?? {};
    return link === "log" ? slope : undefined;
  });
});

/**
 * Whether `node` is only a step on an η's way to `next`: it has no typical value of its own, like a sum of occasions' η
 * or a Box-Cox transform, or it is the logarithm, the logit or the odds of `next`.
 */
function leadsOn(code: CodeGraph, node: Node, next: Node, eta: Node): boolean {
  if (typicalThetas(code, node).length === 0) return node !== next;
  const [inner, outer] = [node, next].map((it) => linkOf(it, eta));
  if (!inner || !outer || !inner.slope !== !outer.slope) return false;
  return (inner.link === "identity" || outer.link === "logit") && inner.link !== outer.link;
}

/** For each η, the variable that is its parameter; undefined if the predictions do not depend on it. */
export const parametersOfEtas = perCode((model): (string | undefined)[] => {
  const code = graphOf(model);
  const variables = variablesOf(model);
  const nodes = reachable(variables.live.map((it) => code.nodeOf(it)));
  return code.etas.map((eta) => {
    const moving = dependents(nodes, [eta]);
    const reached = variables.live.filter((it) => moving.has(code.nodeOf(it)));
    const firsts = reached.filter((it) => !reached.some((other) => variables.readersOf(other).includes(it)));
    const found = (firsts.length ? firsts : reached.slice(0, 1)).map((first) => {
      const path = new Set([first]);
      for (const own of path) {
        const readers = variables.readersOf(own).filter((it) => it === ENGINE || reached.includes(it));
        const next = readers.find((it) => readers.every((other) => variables.sourcesOf(it).includes(other)));
        if (next && !variables.predicted.has(next) && leadsOn(code, code.nodeOf(own), code.nodeOf(next), eta))
          path.add(next);
      }
      return [...path][path.size - 1];
    });
    // Of parameters that share an η, it belongs to the one in which no θ scales it.
    return (found.length > 1 && found.find((it) => linkOf(code.nodeOf(it), eta)?.slope)) || found[0];
  });
});

/** The estimated θ that does nothing but scale this η, as in EXP(THETA(4) * ETA(1)), where it stands in for Ω. */
export function scaleThetaOf(model: Model, k: number): number | undefined {
  const code = graphOf(model);
  const { live, predicted } = variablesOf(model);
  const isUsed = (it: string) => predicted.has(it) || variablesOf(model).readersOf(it).includes(ENGINE);
  const roots = live.filter(isUsed).map((it) => code.nodeOf(it));
  const [product, ...others] = reachable(roots).filter(({ operands }) => operands.includes(code.etas[k]));
  if (product?.op !== Op.Multiply || others.length) return undefined;
  const elsewhere = new Set(reachable(code.graph.substitute(roots, new Map([[product, code.etas[k]]]))));
  const inputs = reachable([product]).filter((it) => it.op === Op.Input && it !== code.etas[k]);
  const index = inputs.length === 1 && !elsewhere.has(inputs[0]) ? code.thetas.indexOf(inputs[0]) : -1;
  return index < 0 || model.theta[index].fixed ? undefined : index;
}

const typicalThetasOf = perCode(() => new Map<string, number | undefined>());

/** The first θ that the variable's typical value is proportional to once that θ is transformed back. */
export const typicalThetaOf = (model: Model, variable: string): number | undefined =>
  cached(typicalThetasOf(model), variable, () => findTypicalTheta(model, variable));

function findTypicalTheta(model: Model, variable: string): number | undefined {
  const code = graphOf(model);
  const typical = withoutEtas(code, code.nodeOf(variable));
  const scales = thetaScalesOf(model);
  const index = code.thetas.findIndex((theta, k) => {
    const points = [STEP, 2 * STEP].map(scales[k] ? THETA_SCALES[scales[k]].to : Number);
    return moves(typical, theta) && sweep(typical, theta, points).every(([low, high]) => isNear(high, 2 * low));
  });
  return index < 0 ? undefined : index;
}

/** For each θ, the scale that it is on, if it is the logarithm or the logit of a parameter's typical value. */
export const thetaScalesOf = perCode((model): (ThetaScale | undefined)[] => {
  const code = graphOf(model);
  const { live, predicted } = variablesOf(model);
  const roots = live.filter((it) => !predicted.has(it)).map((it) => code.nodeOf(it));
  const nodes = reachable(live.map((it) => code.nodeOf(it)));
  // A fraction may have no name of its own, or lose it to a factor.
  const varying = dependents(nodes, [...code.amounts, ...code.columns.keys()]);
  const constants = nodes.filter((it) => it.op === Op.Divide && !varying.has(it));
  const fractions = new Set<Node>();
  return code.thetas.map((theta) => {
    const sums = new Set([theta]);
    const powers = nodes.filter((node) => {
      if (SUMS.has(node.op) && node.operands.some((it) => sums.has(it))) sums.add(node);
      return (node.op === Op.Exp || node.op === Op.Power) && sums.has(node.operands[node.operands.length - 1]);
    });
    if (powers.length === 0) return undefined;
    const moving = dependents(nodes, powers);
    // Only a quotient with the power in its denominator can be a fraction.
    const isQuotient = ({ op, operands: [a, b] }: Node) =>
      (op === Op.Divide && moving.has(b)) || (op === Op.Power && moving.has(a));
    const quotients = dependents(nodes, nodes.filter(isQuotient));
    const isLogit = (root: Node) => {
      const { link, slope = 0 } = linkOf(root, theta) ?? {};
      return link === "logit" && isNear(slope, 1);
    };
    // A further θ in the same logit is a log odds ratio.
    const fraction = [...roots, ...constants].find((root) => quotients.has(root) && isLogit(root));
    if (fraction && !fractions.has(fraction)) return fractions.add(fraction) && "logit";
    const slopes = powers.map((power) => Math.abs(linkOf(power, theta)?.slope ?? 0));
    if (slopes.every((slope) => isNear(slope, Math.LN10))) return "log10";
    return slopes.every((slope) => isNear(slope, 1)) ? "log" : undefined;
  });
});
