// The distribution of a subject's η, as nodes of the model's graph: η = mean + factor·z with z standard normal.
import type { Graph, Node } from "../../language/graph.ts";
import { choleskyOf, whiten } from "../../language/matrices.ts";
import { Op } from "../../language/operations.ts";
import type { CovariateModel } from "../../model/model.ts";
import { range } from "../../numerics/statistics.ts";
import type { Trace } from "../../prediction/trace.ts";

export interface EtaDistribution {
  mean: Node[];
  /** Square, lower triangular. */
  factor: Node[][];
  /** What the subject adds to the objective besides its observations. */
  offset: Node;
}

/** Keeps the factor of a singular conditional variance real. */
const JITTER = 1e-12;

/** Element (i, j) of LL′ from the rows of a triangle. */
const gramOf = (g: Graph, rows: Node[][]) => (i: number, j: number) =>
  g.dot(rows[Math.min(i, j)], rows[Math.max(i, j)]);

/**
 * The columns of the matrix E, which puts a subject's missing values in their places. Each is a unit vector, or 0 if
 * the subject has no use for it.
 */
function gapsOf(g: Graph, { incomplete, mostMissing }: CovariateModel, missing: Node[]): Node[][] {
  // A column whose place is known beforehand is mostly zeros, and costs a third as much.
  if (3 * mostMissing > incomplete.length)
    return incomplete.map((own) => missing.map((node, k) => (k === own ? node : g.zero)));
  const before = missing.map((_, k) => g.sum(missing.slice(0, k)));
  return range(mostMissing).map((gap) =>
    missing.map((node, k) => (k < gap ? g.zero : g.multiply(node, g.apply(Op.Equal, before[k], g.number(gap))))),
  );
}

/**
 * The FREM likelihood factorises into a normal model of the covariates c and a model with η ~ N(B(c − μ), Ω*), so it
 * needs no pseudo-observations. Missing covariates are integrated out: with c − μ = x + Eu and W = L⁻¹E, the unknown u
 * is normal with precision W′W, about the value that makes L⁻¹x + Wu shortest. No subject needs a factor of its own
 * of all the covariates.
 */
function conditionalPrior(trace: Trace, model: CovariateModel, own: Node[][]): EtaDistribution {
  const { graph: g, parameters } = trace;
  const theta = (index: number) => parameters[index];
  const coefficients = model.coefficients.map((row) => row.map(theta));
  const factor = model.factor.map((row) => row.map(theta));
  const given = model.values.map((value) => trace.pk.evaluate(value));
  const missing = given.map((node, k) => (model.incomplete.includes(k) ? g.apply(Op.Missing, node) : g.zero));
  const known = given.map((node, k) => g.select(missing[k], g.zero, g.subtract(node, theta(model.means[k]))));
  const white = whiten(g, factor, known);

  const gaps = gapsOf(g, model, missing);
  const whiteGaps = gaps.map((gap) => whiten(g, factor, gap));
  const root = choleskyOf(g, gaps.length, (i, j) =>
    g.add(g.dot(whiteGaps[i], whiteGaps[j]), i === j ? g.subtract(g.one, g.sum(gaps[i])) : g.zero),
  );
  const along = (columns: Node[][], x: Node[]) =>
    whiten(
      g,
      root,
      columns.map((column) => g.dot(column, x)),
    );
  const pull = along(whiteGaps, white);
  const spread = coefficients.map((row) => along(gaps, row));
  const variance = (i: number, j: number) =>
    g.sum([gramOf(g, own)(i, j), g.dot(spread[i], spread[j]), i === j ? g.number(JITTER) : g.zero]);
  const logDeterminant = (rows: Node[][]) => g.sum(rows.map((row, k) => g.apply(Op.Log, g.multiply(row[k], row[k]))));
  const squares = g.subtract(g.dot(white, white), g.dot(pull, pull));
  return {
    mean: coefficients.map((row, p) => g.subtract(g.dot(row, known), g.dot(spread[p], pull))),
    factor: gaps.length ? choleskyOf(g, own.length, variance) : own,
    offset: g.sum([logDeterminant(factor), logDeterminant(root), squares, trace.pk.evaluate(model.logScale)]),
  };
}

/** Over the η that have a variance. */
export function etaDistributionOf(trace: Trace): EtaDistribution {
  const { graph: g, model } = trace;
  const mean = trace.random.omega.map(() => g.zero);
  const factor = trace.factors.omega.map((row) => row.slice());
  let offset = g.zero;
  if (model.covariateModel) {
    const { members } = model.omega.blocks[model.covariateModel.block];
    const own = members.map((i, row) => members.slice(0, row + 1).map((j) => factor[i][j]));
    const conditional = conditionalPrior(trace, model.covariateModel, own);
    members.forEach((i, row) => {
      mean[i] = conditional.mean[row];
      for (let column = 0; column <= row; column++) factor[i][members[column]] = conditional.factor[row][column];
    });
    offset = conditional.offset;
  }
  const rows = trace.ofActiveEtas(factor).map((row) => trace.ofActiveEtas(row));
  return { mean: trace.ofActiveEtas(mean), factor: rows, offset };
}
