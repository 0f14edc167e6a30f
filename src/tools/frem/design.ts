// Which η and covariates enter a FREM model, and how the covariates are coded: PsN's rules.

import type { FremCovariate } from "../../../schemas/frem.ts";
import { InputError, refuse, within } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { baselineValues, bySubject, levelsByFrequency } from "../../data/covariates.ts";
import type { Dataset } from "../../data/dataset.ts";
import { isCategorical } from "../../model/covariate-kind.ts";
import { covariatesOf } from "../../model/effects.ts";
import type { FremDesign, FremVariable } from "../../model/frem.ts";
import { etaLabelsOf } from "../../model/individual.ts";
import { refuseMixture } from "../../model/mixture.ts";
import type { Model } from "../../model/model.ts";
import { scaleThetaOf } from "../../model/scales.ts";
import { isActive } from "../../model/slots.ts";
import { dot, semidefiniteFactor, triangle } from "../../numerics/linear.ts";
import { covariateExtremes, mean, range, sorted, standardDeviation } from "../../numerics/statistics.ts";

/** On the scale of the model, so as logarithms for a logged covariate. */
export interface DescribedVariable extends FremVariable {
  missing: number;
  /** The mean, or the commoner of two values. */
  reference: number;
  /** The 5th and 95th percentiles, or the other of two values. */
  extremes: number[];
  /**
   * How far the extremes lie from the reference, on average. Measured from one to the other instead, a continuous
   * covariate would span 3.3 SD against a binary one's 2, and outrank a binary covariate that it merely mirrors.
   */
  reach: number;
}

export interface DescribedDesign extends FremDesign {
  variables: DescribedVariable[];
}

/** The least share of a variable's spread that the others must leave unexplained. */
const INDEPENDENT = 1e-4;

type Coding = Pick<FremVariable, "level" | "log">;

/** A covariate's value on the scale of one of its variables. */
export function codedValue({ level, log }: Coding, value: number): number {
  if (level !== undefined && !Number.isNaN(value)) return +(value === level);
  return log ? Math.log(value) : value;
}

function describe(covariate: string, values: number[], coding: Coding): DescribedVariable {
  const known = sorted(values.filter((value) => !Number.isNaN(value)));
  const last = known.length - 1;
  if (!(known[0] < known[last]))
    throw new InputError("invalid-request", `${covariate} does not differ between subjects`);
  const missing = values.length - known.length;
  const own = {
    covariate,
    ...coding,
    mean: mean(known),
    sd: standardDeviation(known),
    missing,
    incomplete: missing > 0,
  };
  if (known.every((value) => value === known[0] || value === known[last])) {
    const [reference, other] = known[last >> 1] === known[0] ? [known[0], known[last]] : [known[last], known[0]];
    return { ...own, reference, extremes: [other], reach: known[last] - known[0] };
  }
  const extremes = covariateExtremes(known);
  return { ...own, reference: own.mean, extremes, reach: (extremes[1] - extremes[0]) / 2 };
}

function variablesOf({ name, log, ...stated }: FremCovariate, dataset: Dataset, model: Model) {
  const raw = baselineValues(dataset, name);
  const categorical =
    dataset.labels(name) !== undefined || (stated.categorical ?? (!log && isCategorical(dataset, name, model)));
  if (log && categorical) throw new InputError("invalid-request", "A categorical covariate cannot be logged");
  if (log && raw.some((value) => value <= 0))
    throw new InputError("invalid-request", `${name} is not always positive, so it has no logarithm`);
  const levels = categorical ? levelsByFrequency(name, [raw.filter((value) => !Number.isNaN(value))]) : [];
  const codings: Coding[] = levels.length > 2 ? levels.slice(1).map((level) => ({ level, log })) : [{ log }];
  return codings.map((coding) => {
    const values = raw.map((value) => codedValue(coding, value));
    return { values, variable: describe(name, values, coding) };
  });
}

function etasOf(model: Model, parameters: readonly string[] | undefined): number[] {
  const { names, blocks } = model.omega;
  const labels = parameters ? etaLabelsOf(model) : names;
  const isNamed = (eta: number, name: string) => labels[eta] === name || names[eta] === name;
  const isShared = (index: number) => blocks.some(({ sameAs }) => sameAs === index);
  const isScaled = (members: number[]) => members.length === 1 && scaleThetaOf(model, members[0]) !== undefined;
  const open = blocks.filter(
    (block, k) =>
      (!block.fixed || isScaled(block.members)) &&
      block.sameAs === undefined &&
      !isShared(k) &&
      isActive(model, "omega", block),
  );
  const eligible = open.flatMap(({ members }) => members);
  if (eligible.length === 0) refuse("/model", "frem needs an estimated random effect between subjects");
  parameters?.forEach((name, k) => {
    if (!eligible.some((eta) => isNamed(eta, name)))
      refuse(`/parameters/${k}`, `Expected one of ${eligible.map((eta) => labels[eta]).join(", ")}`);
  });
  // An η that is correlated with a chosen one has to join the block too.
  const chosen = open.filter(
    ({ members }) => !parameters || members.some((eta) => parameters.some((name) => isNamed(eta, name))),
  );
  return chosen.flatMap(({ members }) => members).sort((a, b) => a - b);
}

export function fremDesign(
  model: Model,
  dataset: Dataset,
  covariates: readonly FremCovariate[],
  parameters?: readonly string[],
): DescribedDesign {
  refuseMixture(model, "frem", "Take full-model, or a search such as scm");
  const coded = covariates.flatMap((covariate, k) =>
    within(`/covariates/${k}`, () => variablesOf(covariate, dataset, model)),
  );
  if (coded.length > LIMITS.fremCovariates) {
    throw new InputError("limit-exceeded", `With their levels, there are over ${LIMITS.fremCovariates} covariates`, {
      pointer: "/covariates",
    });
  }
  const standard = coded.map(({ values, variable }) =>
    values.map((value) => (value - variable.mean) / variable.sd || 0),
  );
  const factor = semidefiniteFactor(
    triangle(coded.length, (i, j) => dot(standard[i], standard[j]) / standard[i].length),
  );
  const dependent = factor.findIndex((row, k) => row[k] < INDEPENDENT);
  if (dependent >= 0)
    refuse("/covariates", `${coded[dependent].variable.covariate} follows exactly from the covariates before it`);
  const mostMissing = range(dataset.subjects).reduce(
    (most, subject) => Math.max(most, coded.filter(({ values }) => Number.isNaN(values[subject])).length),
    0,
  );
  return { etas: etasOf(model, parameters), variables: coded.map(({ variable }) => variable), factor, mostMissing };
}

/** A FREM model has one value of a covariate for each subject, and says so of those that have more. */
export function baselineWarnings({ variables }: FremDesign, dataset: Dataset): string[] {
  return covariatesOf(variables).flatMap((name) => {
    if (!dataset.varies({ name, covariate: true, at: "record" })) return [];
    const count = bySubject(dataset, name).filter((own) => own.some((value) => value !== own[0])).length;
    return count
      ? `${name} varies in time within ${count} of the subjects. frem takes each one's first value, that of its first observation.`
      : [];
  });
}
