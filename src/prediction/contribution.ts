// What a record adds to the likelihood, as nodes of a model's trace.
import { InputError } from "../../schemas/input-error.ts";
import { dependents, Tangents } from "../language/derivatives.ts";
import { type Node, reachable } from "../language/graph.ts";
import { logarithmOf } from "../language/logarithm.ts";
import { Op } from "../language/operations.ts";
import { range } from "../numerics/statistics.ts";
import type { Trace } from "./trace.ts";
import { truncatedDeviance } from "./truncation.ts";

/** Stands in place of the residual variance where Y is a likelihood. */
export const NO_VARIANCE = -Infinity;

/** Whether `contributionOf` gives a likelihood on any record. */
export const hasLikelihood = ({ flag, graph, model }: Trace): boolean => flag !== graph.zero || !!model.isTruncated;

/** Y at ε = 0, and its slope along each ε: NONMEM linearises Y in ε. */
export function linearisedY({ graph: g, random, y }: Trace): [mean: Node, ...slopes: Node[]] {
  const epsilons = random.sigma;
  const tangents = new Tangents(g);
  for (const [k, node] of epsilons.entries()) if (node !== g.zero) tangents.coordinate(node, k);
  const atZero = new Map(epsilons.map((node) => [node, g.zero]));
  const [mean, ...slopes] = g.substitute([y, ...epsilons.map((_, k) => tangents.of(y, k))], atZero);
  return [mean, ...slopes];
}

/** The prediction and its residual variance. */
export function momentsOf(trace: Trace): [mean: Node, variance: Node] {
  const g = trace.graph;
  const [mean, ...slopes] = linearisedY(trace);
  const live = range(slopes.length).filter((k) => slopes[k] !== g.zero);
  const terms = live.flatMap((i) =>
    live.map((j) => g.multiply(trace.covariance("sigma", i, j), g.multiply(slopes[i], slopes[j]))),
  );
  return [mean, g.sum(terms)];
}

/** Y's slope along each independent standard normal that the ε are made of. */
export function loadingsOf(trace: Trace): Node[] {
  const g = trace.graph;
  const [, ...slopes] = linearisedY(trace);
  const along = (column: number) =>
    g.dot(
      slopes,
      trace.factors.sigma.map((row) => row[column]),
    );
  return range(slopes.length)
    .map(along)
    .filter((node) => node !== g.zero);
}

/** The moments; but where Y is a likelihood, or YLO or YUP is set, −2 ln of the likelihood and `NO_VARIANCE`. */
export function contributionOf(trace: Trace): [Node, Node] {
  const { graph: g, flag } = trace;
  const moments = momentsOf(trace);
  const [mean, variance] = trace.model.isTruncated ? truncated(trace, moments) : moments;
  if (flag === g.zero) return [mean, variance];
  const [y] = moments;
  const stated = mean === y ? y : g.select(flag, y, mean);
  const deviance = g.select(g.apply(Op.Equal, flag, g.one), g.multiply(g.number(-2), logarithmOf(g, y)), stated);
  return [deviance, g.select(flag, g.number(NO_VARIANCE), variance)];
}

function truncated(trace: Trace, [mean, variance]: [Node, Node]): [Node, Node] {
  const { graph: g, model } = trace;
  const limits = ["YLO", "YUP"].map((name) => trace.error.get(name) ?? g.number(Number.NaN));
  const individual = [...trace.random.omega.filter((node) => node !== g.zero), ...trace.amounts];
  const isFrozen =
    model.method === "laplace-no-interaction" && dependents(reachable([variance]), individual).has(variance);
  if (isFrozen || trace.usage.hasGroups) {
    const other = isFrozen ? "a variance that depends on η, without INTERACTION," : "L2";
    const reason = `YLO or YUP together with ${other} is not supported`;
    throw new InputError("unsupported", reason, { pointer: model.origin.error });
  }
  const isFree = g.product(limits.map((limit) => g.apply(Op.Missing, limit)));
  const dv = trace.column({ name: "DV", covariate: false, at: "record" });
  const deviance = truncatedDeviance(g, dv, [mean, variance], limits);
  return [g.select(isFree, mean, deviance), g.select(isFree, variance, g.number(NO_VARIANCE))];
}
