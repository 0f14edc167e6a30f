// The signs by which a reviewer doubts a fit.

import { EigenvalueDecomposition } from "ml-matrix";
import type { FitResult, Flag } from "../../../schemas/fit.ts";
import { THETA_SCALES } from "../../model/scales.ts";
import { entry, type Triangle, triangle } from "../../numerics/linear.ts";
import { finiteOrNull, range, sum } from "../../numerics/statistics.ts";

type Diagnostics = FitResult["diagnostics"];

/** The customary limits. */
const DOUBTFUL = { correlation: 0.95, condition: 1000, rse: 50, shrinkage: 30, p: 0.01 };

function conditionNumber(correlation: Triangle, kept: readonly number[]): number | null {
  if (kept.length === 0) return null;
  const rows = kept.map((i) => kept.map((j) => entry(correlation, i, j)));
  const values = new EigenvalueDecomposition(rows, { assumeSymmetric: true }).realEigenvalues;
  return finiteOrNull(Math.max(...values) / Math.max(Math.min(...values), 0));
}

/** A logarithm or a logit may well be near 0, so it is judged by how far the value that it stands for could fall. */
function imprecisionOf({ name, estimate, se, scale }: FitResult["theta"][number]): string | undefined {
  if (!se) return undefined;
  const rse = (100 * se) / Math.abs(estimate);
  if (!scale) return rse > DOUBTFUL.rse ? `${name} has a relative standard error of ${rse.toFixed(0)}%.` : undefined;
  const [low, value, high] = [-2, 0, 2].map((z) => THETA_SCALES[scale].back(estimate + z * se));
  if ((100 * Math.log(value / low)) / 2 <= DOUBTFUL.rse) return undefined;
  return `${name} is the ${scale} of ${value.toPrecision(3)}, and two standard errors reach from ${low.toPrecision(3)} to ${high.toPrecision(3)}.`;
}

export function diagnosticsOf(fit: Omit<FitResult, "diagnostics">, etaBar: Diagnostics["etaBar"]): Diagnostics {
  const { names, matrix } = fit.covariance ?? { names: [], matrix: [] };
  const correlation = triangle(names.length, (i, j) => matrix[i][j] / Math.sqrt(matrix[i][i] * matrix[j][j]));
  const own = fit.theta.slice(0, fit.theta.length - sum(fit.relations.map((it) => it.coefficients.length)));
  const [first, end] = [own, fit.theta].map((theta) => theta.filter(({ se }) => se).length);
  const condition = conditionNumber(correlation, range(names.length));
  const flags: Flag[] = [];
  const flag = (kind: Flag["kind"], parameters: string[], message: string) => flags.push({ kind, parameters, message });

  for (const name of fit.onBound) flag("bound", [name], `${name} is on its bound.`);
  names.forEach((name, i) => {
    for (const j of range(i).filter((j) => Math.abs(correlation[i][j]) > DOUBTFUL.correlation))
      flag(
        "correlation",
        [names[j], name],
        `${names[j]} and ${name} are correlated by ${correlation[i][j].toFixed(3)}.`,
      );
  });
  if (names.length && (condition ?? Infinity) > DOUBTFUL.condition)
    flag("condition", [], `The condition number is above ${DOUBTFUL.condition}.`);
  for (const theta of own) {
    const doubt = imprecisionOf(theta);
    if (doubt) flag("imprecise", [theta.name], doubt);
  }
  for (const { name, se, fixed } of fit.covariance ? fit.theta : [])
    if (!se && !fixed && !fit.onBound.includes(name)) flag("imprecise", [name], `The data do not determine ${name}.`);
  for (const { name, row } of fit.omega.filter((it) => it.row === it.column)) {
    const shrinkage = fit.shrinkage?.eta[row - 1] ?? 0;
    if (shrinkage > DOUBTFUL.shrinkage)
      flag("shrinkage", [name], `The η of ${name} shrinks by ${shrinkage.toFixed(0)}%, so plots of it may mislead.`);
  }
  for (const { name, p } of etaBar.filter((it) => it.p < DOUBTFUL.p))
    flag("eta-mean", [name], `The η of ${name} does not centre on 0 (p = ${p.toPrecision(2)}).`);
  return {
    conditionNumber: condition,
    effectsConditionNumber: conditionNumber(correlation, range(end).slice(first)),
    etaBar,
    flags,
  };
}
