// What a method estimated, on the scale of the truth.

import type { Estimates } from "../../../schemas/common.ts";
import { siteOf } from "../../model/effect-site.ts";
import type { ResolvedEffect } from "../../model/effects.ts";
import type { Model } from "../../model/model.ts";
import { expit, logit, THETA_SCALES, thetaScalesOf, typicalThetaOf } from "../../model/scales.ts";

export interface TrueEffect {
  effect: ResolvedEffect;
  /** Its centre and one other value of its covariate, at which estimates in any form are compared with it. */
  contrast: [centre: number, other: number];
  /** Its basis function at that other value. */
  span: number;
}

/** The factor by which a fitted model scales a parameter when only one covariate is given a value. */
export type Factor = (covariateValue: number) => number;

/** The coefficient with which the true effect's form would match the fitted factor at its contrast. NaN if none can. */
export function coefficientOf({ effect, contrast: [centre, other], span }: TrueEffect, factor: Factor): number {
  const ratio = factor(other) / factor(centre);
  if (effect.coefficients.length !== 1 || effect.code) return Number.NaN;
  return (effect.form === "exponential" || effect.form === "power" ? Math.log(ratio) : ratio - 1) / span;
}

/** With the factor taken into the θ that is the parameter's typical value, on whichever scale, if there is one. */
export function withTypicalFactor(model: Model, theta: number[], parameter: string, factor: number): number[] {
  if (factor === 1) return theta;
  const { variable, link } = siteOf(model, parameter);
  const k = typicalThetaOf(model, variable);
  if (k === undefined) return theta;
  const scale = thetaScalesOf(model)[k];
  const { to, back } = scale ? THETA_SCALES[scale] : { to: Number, back: Number };
  const value = back(theta[k]);
  return theta.with(k, to(link === "logit" ? expit(logit(value) + Math.log(factor)) : value * factor));
}

/** The estimated θ and variances by name. */
export function parametersOf({ theta, omega, sigma }: Model, estimates: Estimates): Record<string, number> {
  const variances = (label: string, { names, blocks }: Model["omega"], values: number[][]) =>
    blocks
      .filter(({ fixed, sameAs }) => !fixed && sameAs === undefined)
      .flatMap(({ members }) => members.map((k) => [`${label}:${names[k]}`, values[k][k]]));
  return Object.fromEntries([
    ...theta.flatMap(({ name, fixed }, k) => (fixed ? [] : [[name, estimates.theta[k]]])),
    ...variances("omega", omega, estimates.omega),
    ...variances("sigma", sigma, estimates.sigma),
  ]);
}
