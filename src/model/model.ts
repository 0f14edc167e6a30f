// The one form to which JSON models and control streams lower. It is plain data and is never changed in place.
import type { Estimates } from "../../schemas/common.ts";
import { InputError, refuse } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { type EstimationMethod, MAX_COMPARTMENTS } from "../../schemas/model.ts";
import type { Expression, Statement } from "../language/syntax.ts";
import { entry, isPositiveDefinite, type Triangle, triangle } from "../numerics/linear.ts";

export interface Theta {
  name: string;
  lower: number;
  upper: number;
  fixed: boolean;
  /** Its initial value is its optimum in closed form: the search leaves it alone, the covariance step does not. */
  solved?: boolean;
}

/** Random effects that may be correlated with each other and with no others. */
export interface Block {
  members: number[];
  fixed: boolean;
  /** The earlier block whose values this one shares. */
  sameAs?: number;
  /** How many elements at the start of each row stay 0, as in NONMEM's band matrices. */
  leadingZeros?: number[];
}

export interface RandomEffects {
  names: string[];
  blocks: Block[];
}

/**
 * A central compartment with peripheral ones, given by rate constants. Compartments are numbered as in NONMEM: the
 * depot if there is one, the central, the peripherals. Sn, Fn, ALAGn, Dn, Rn and A_0(n) are variables of the code.
 */
export interface Mammillary {
  kind: "mammillary";
  absorption?: Expression;
  elimination: Expression;
  peripherals: { to: Expression; from: Expression }[];
  /** Whether an observation's CMT says which compartment F refers to. If not, F is always the central one. */
  observesCmt: boolean;
}

/** Any system of differential equations. One that is linear in the amounts is recognised and solved as such. */
export interface Differential {
  kind: "differential";
  /** A compartment that is off stays empty until a dose or an EVID 2 record switches it on. */
  compartments: { name: string; initiallyOff: boolean }[];
  /** Sets DADT(n) from A(n), the time T, the data and the variables of `pk`. What it leaves unset is 0. */
  equations: Statement[];
  /** From 1: the compartments of a dose and of an observation without CMT. */
  defaultDose: number;
  defaultObservation: number;
  observesCmt: boolean;
}

export type Kinetics = Mammillary | Differential;

export const compartmentCount = (kinetics: Kinetics): number =>
  kinetics.kind === "differential"
    ? kinetics.compartments.length
    : (kinetics.absorption ? 2 : 1) + kinetics.peripherals.length;

/** Covariates that are jointly normal with one block of η: the full random effects model, in regression form. */
export interface CovariateModel {
  block: number;
  /** Standardised, one value per subject. */
  values: Expression[];
  /** The values that some subject lacks, and the most that any one lacks. */
  incomplete: number[];
  mostMissing: number;
  /** Σ ln sd² over the subject's observed covariates, which puts the OFV on their natural scale. */
  logScale: Expression;
  /** Indexes of θ: the means; each η's regression coefficients; and the covariates' Cholesky factor. */
  means: number[];
  coefficients: number[][];
  factor: number[][];
}

/** An inverse Wishart prior on one block. */
export interface WishartPrior {
  block: number;
  mode: Triangle;
  df: number;
}

/** NONMEM's NWPRI. It adds a penalty to the objective. */
export interface Prior {
  /** Groups of θ, each jointly normal. */
  theta: { members: number[]; mean: number[]; covariance: Triangle }[];
  omega: WishartPrior[];
  sigma: WishartPrior[];
}

/** Subpopulations, which the rest of the code tells apart by MIXNUM. */
export interface Mixture {
  names: string[];
  /** Sets NSPOP and each P(n), from θ and from the columns at a subject's first observation. Its variables are its own. */
  code: Statement[];
  origin: string;
}

export type Part = "pk" | "des" | "error";

export interface Model {
  theta: Theta[];
  omega: RandomEffects;
  sigma: RandomEffects;
  /** NaN where a starting value is still to be found from the data. */
  initial: Estimates;
  constants: number[];
  kinetics?: Kinetics;
  /** Code that runs before the kinetics. `pkReads` says which record's data it reads, as NONMEM's CALLFL does. */
  pk: Statement[];
  pkReads: "record" | "time" | "first";
  /** Code that sets Y: a prediction with its error, or the likelihood if F_FLAG is 1, or −2 ln of that if it is 2. */
  error: Statement[];
  errorRuns: "record" | "observation";
  /** Whether the variables YLO and YUP are the limits within which an observation is given to lie. */
  isTruncated?: boolean;
  /** Under ICALL 2, Y is shaped to give a log-normal likelihood, and is no prediction. */
  fitsLogarithms?: boolean;
  method: EstimationMethod;
  /** The standard error that the exact OFV may have, if not the default. */
  ofvError?: number;
  prior?: Prior;
  covariateModel?: CovariateModel;
  mixture?: Mixture;
  /** Makes a mixture the model of one subpopulation, counted from 0. In a fit MIXEST is 0, and idle η are left out. */
  subpopulation?: { index: number; isEstimating?: boolean; idleEtas?: number[] };
  /** The parts of the request that the code came from, for messages. */
  origin: Record<Part, string>;
}

/** Whether the method linearises the model at η = 0, and so has no modes of its own. */
export const isFirstOrder = ({ method }: Pick<Model, "method">): boolean => method === "fo" || method === "foi";

export function codeOf({ pk, kinetics, error }: Model): Statement[] {
  return [...pk, ...(kinetics?.kind === "differential" ? kinetics.equations : []), ...error];
}

/** With the code that gives a mixture's probabilities, for questions about the data that a model reads. */
export const allCodeOf = (model: Model): Statement[] => [...(model.mixture?.code ?? []), ...codeOf(model)];

export const withMixtureCode = (model: Model, change: (code: Statement[]) => Statement[]): Model =>
  model.mixture ? { ...model, mixture: { ...model.mixture, code: change(model.mixture.code) } } : model;

export function withCode(model: Model, change: (code: Statement[], part: Part) => Statement[]): Model {
  const { pk, kinetics, error } = model;
  return {
    ...model,
    pk: change(pk, "pk"),
    kinetics:
      kinetics?.kind === "differential" ? { ...kinetics, equations: change(kinetics.equations, "des") } : kinetics,
    error: change(error, "error"),
  };
}

export function blockValues(values: Triangle, { members }: Block): Triangle {
  return triangle(members.length, (i, j) => entry(values, members[i], members[j]));
}

/** The whole matrix, from the values of each block. */
export function assemble({ names, blocks }: RandomEffects, valuesOf: (block: number) => Triangle): Triangle {
  const values = triangle(names.length, () => 0);
  for (let index = 0; index < blocks.length; index++) {
    const { members, sameAs } = blocks[index];
    const own = valuesOf(sameAs ?? index);
    for (let i = 0; i < own.length; i++)
      for (let j = 0; j <= i; j++)
        values[Math.max(members[i], members[j])][Math.min(members[i], members[j])] = own[i][j];
  }
  return values;
}

export function checkCounts(thetas: number, randomEffects: number, line?: number): void {
  if (thetas > LIMITS.thetas)
    throw new InputError("limit-exceeded", `The model has over ${LIMITS.thetas} thetas`, { line });
  if (randomEffects > LIMITS.randomEffects) {
    throw new InputError("limit-exceeded", `The model has over ${LIMITS.randomEffects} etas or epsilons`, { line });
  }
}

export function checkCompartments(count: number, line?: number): void {
  if (count <= MAX_COMPARTMENTS) return;
  throw new InputError("limit-exceeded", `The model has over ${MAX_COMPARTMENTS} compartments`, { line });
}

export const isZero = (values: Triangle): boolean => values.every((row) => row.every((value) => value === 0));

function checkMatrix(given: Triangle, effects: RandomEffects, pointer: string): void {
  const size = effects.names.length;
  if (given.length !== size || given.some((row, i) => row.length !== i + 1)) {
    refuse(pointer, `Expected the ${size} rows of a lower triangle`);
  }
  const rebuilt = assemble(effects, (block) => blockValues(given, effects.blocks[block]));
  given.forEach((row, i) => {
    const j = row.findIndex((value, k) => value !== rebuilt[i][k]);
    if (j >= 0) refuse(`${pointer}/${i}/${j}`, `The model's structure makes this element ${rebuilt[i][j]}`);
  });
  for (const block of effects.blocks) {
    // Rounded estimates of a nearly singular block may miss positive definiteness by a hair.
    const values = blockValues(given, block).map((row, i) => row.with(i, row[i] * (1 + 1e-5) || 1e-300));
    if (!isPositiveDefinite(values)) refuse(`${pointer}/${block.members[0]}`, "This block is not positive definite");
  }
}

/** The model with other initial values, which must fit its structure. */
export function withInitial(model: Model, given: Partial<Estimates>, pointer: string): Model {
  const { theta, omega, sigma } = given;
  if (theta && theta.length !== model.theta.length) {
    refuse(
      `${pointer}/theta`,
      `Expected ${model.theta.length} values, for ${model.theta.map((it) => it.name).join(", ")}`,
    );
  }
  theta?.forEach((value, k) => {
    const { name, lower, upper, fixed } = model.theta[k];
    if (!fixed && (value < lower || value > upper))
      refuse(`${pointer}/theta/${k}`, `${name} must lie in [${lower}, ${upper}]`);
  });
  if (omega) checkMatrix(omega, model.omega, `${pointer}/omega`);
  if (sigma) checkMatrix(sigma, model.sigma, `${pointer}/sigma`);
  const { initial } = model;
  return {
    ...model,
    initial: { theta: theta ?? initial.theta, omega: omega ?? initial.omega, sigma: sigma ?? initial.sigma },
  };
}

/** The names of the parameters that have no value yet. */
export function lackingInitial({ theta, omega, sigma, initial }: Model): string[] {
  return [
    ...theta.filter((_, k) => Number.isNaN(initial.theta[k])).map(({ name }) => name),
    ...omega.names.filter((_, k) => Number.isNaN(initial.omega[k][k])).map((name) => `the variance of ${name}`),
    ...sigma.names.filter((_, k) => Number.isNaN(initial.sigma[k][k])).map((name) => `the ${name} error`),
  ];
}
