// The full random effects model (Yngman et al. 2022, CPT:PSP 11:149) as a function from model to model.
import { binary, call, choice, type Expression, number } from "../language/syntax.ts";
import type { Triangle } from "../numerics/linear.ts";
import { range } from "../numerics/statistics.ts";
import { checkCounts, type Model, type Theta } from "./model.ts";

/** One normal variable of the covariate model: a covariate, its logarithm, or the indicator of one of its levels. */
export interface FremVariable {
  covariate: string;
  level?: number;
  log: boolean;
  mean: number;
  sd: number;
  /** Whether some subject lacks it. */
  incomplete: boolean;
}

export interface FremDesign {
  /** The η that join the covariates in one block. */
  etas: number[];
  variables: FremVariable[];
  /** Cholesky factor of the standardised variables' sample covariance, with divisor N. */
  factor: Triangle;
  /** The most variables that any one subject lacks. */
  mostMissing: number;
  /** The θ that scale those η. The block's variances are all estimated, so these keep the base fit's values. */
  scales?: { theta: number; value: number }[];
}

export function withCovariateModel(model: Model, design: FremDesign): Model {
  const { etas, variables, factor, mostMissing, scales = [] } = design;
  const theta = [...model.theta];
  const initial = [...model.initial.theta];
  for (const scale of scales) {
    theta[scale.theta] = { ...theta[scale.theta], fixed: true };
    initial[scale.theta] = scale.value;
  }
  const constants = [...model.constants];
  const addTheta = (name: string, value: number, own: Partial<Theta>) => {
    initial.push(value);
    return theta.push({ name, lower: -Infinity, upper: Infinity, fixed: false, ...own }) - 1;
  };
  const constant = (value: number): Expression => ({ kind: "constant", index: constants.push(value) - 1 });
  const labels = variables.map(({ covariate, level }) => (level === undefined ? covariate : `${covariate}=${level}`));
  const incomplete = range(variables.length).filter((k) => variables[k].incomplete);

  const values = variables.map(({ covariate, level, log, mean, sd }) => {
    const raw: Expression = { kind: "covariate", name: covariate, baseline: true };
    const value = level !== undefined ? binary(raw, "==", number(level)) : log ? call("LOG", raw) : raw;
    return binary(binary(value, "-", constant(mean)), "/", constant(sd));
  });
  const logScales = variables.map(({ sd }, k) =>
    choice(call("MISSING", values[k]), number(0), constant(2 * Math.log(sd))),
  );
  const covariateModel = {
    block: model.omega.blocks.length,
    values,
    incomplete,
    mostMissing,
    logScale: logScales.reduce((total, term) => binary(total, "+", term)),
    means: variables.map((variable, k) => addTheta(`mean ${labels[k]}`, 0, { fixed: !variable.incomplete })),
    coefficients: etas.map((eta) => labels.map((label) => addTheta(`${model.omega.names[eta]}-${label}`, 0, {}))),
    // With complete covariates their likelihood is separate, and its maximum is the sample covariance.
    factor: factor.map((row, i) =>
      range(i + 1).map((j) =>
        addTheta(`factor ${labels[i]} ${labels[j]}`, row[j], { lower: i === j ? 0 : -Infinity, solved: !mostMissing }),
      ),
    ),
  };
  checkCounts(model.theta.length, etas.length + variables.length);
  // The blocks that merge stay in place, empty, so that SAME still points to the right one.
  const blocks = model.omega.blocks.map((block) =>
    etas.includes(block.members[0]) ? { members: [], fixed: true } : block,
  );
  return {
    ...model,
    theta,
    constants,
    initial: { ...model.initial, theta: initial },
    omega: { ...model.omega, blocks: [...blocks, { members: etas, fixed: false }] },
    covariateModel,
  };
}
