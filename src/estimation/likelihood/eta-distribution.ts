// The distribution of a subject's η, as nodes of the model's graph: η = mean + factor·z with z standard normal.
import type { Graph, Node } from "../../language/graph.ts";
import { Op } from "../../language/operations.ts";
import type { CovariateModel } from "../../model/model.ts";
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

function choleskyOf(g: Graph, size: number, element: (i: number, j: number) => Node): Node[][] {
  const factor: Node[][] = [];
  for (let i = 0; i < size; i++) {
    const row: Node[] = [];
    for (let j = 0; j < i; j++) row.push(g.divide(g.subtract(element(i, j), g.dot(row, factor[j])), factor[j][j]));
    row.push(g.apply(Op.Sqrt, g.subtract(element(i, i), g.dot(row, row))));
    factor.push(row);
  }
  return factor;
}

/** L⁻¹x */
function whiten(g: Graph, factor: Node[][], x: Node[]): Node[] {
  const solution: Node[] = [];
  for (const [i, row] of factor.entries()) solution.push(g.divide(g.subtract(x[i], g.dot(solution, row)), row[i]));
  return solution;
}

/** Element (i, j) of LL′ from the rows of a triangle. */
const gramOf = (g: Graph, rows: Node[][]) => (i: number, j: number) =>
  g.dot(rows[Math.min(i, j)], rows[Math.max(i, j)]);

/**
 * The FREM likelihood factorises into a normal model of the covariates c and a model with η ~ N(B(c − μ), Ω*), so it
 * needs no pseudo-observations. A missing covariate drops out of both factors.
 */
function conditionalPrior(trace: Trace, model: CovariateModel, own: Node[][]): EtaDistribution {
  const { graph: g, parameters } = trace;
  const theta = (index: number) => parameters[index];
  const coefficients = model.coefficients.map((row) => row.map(theta));
  const full = model.factor.map((row) => row.map(theta));
  const values = model.values.map((value, k) => g.subtract(trace.pk.evaluate(value), theta(model.means[k])));
  const offsetOf = (factor: Node[][], white: Node[]) => {
    const logDeterminant = g.sum(factor.map((row, k) => g.apply(Op.Log, g.multiply(row[k], row[k]))));
    return g.sum([logDeterminant, g.dot(white, white), trace.pk.evaluate(model.logScale)]);
  };
  if (!model.incomplete) {
    return {
      mean: coefficients.map((row) => g.dot(row, values)),
      factor: own,
      offset: offsetOf(full, whiten(g, full, values)),
    };
  }

  // One formula serves every pattern: a missing covariate becomes an independent standard normal observed at 0.
  const missing = model.values.map((value) => g.apply(Op.Missing, trace.pk.evaluate(value)));
  const masked = (k: number, node: Node, instead = g.zero) => g.select(missing[k], instead, node);
  const covariance = gramOf(g, full);
  const factor = choleskyOf(g, values.length, (i, j) =>
    i === j ? masked(i, covariance(i, i), g.one) : masked(i, masked(j, covariance(i, j))),
  );
  const whitened = (row: Node[]) => {
    const known = row.map((node, k) => masked(k, node));
    return whiten(g, factor, known);
  };
  const white = whitened(values);
  const columns = values.map((_, k) => values.map((_, l) => covariance(k, l)));
  const cross = coefficients.map((row) => columns.map((column) => g.dot(row, column)));
  const explained = cross.map(whitened);
  const variance = (i: number, j: number) => {
    const unexplained = g.subtract(g.dot(cross[i], coefficients[j]), g.dot(explained[i], explained[j]));
    return g.sum([gramOf(g, own)(i, j), unexplained, i === j ? g.number(JITTER) : g.zero]);
  };
  return {
    mean: explained.map((row) => g.dot(row, white)),
    factor: choleskyOf(g, own.length, variance),
    offset: offsetOf(factor, white),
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
