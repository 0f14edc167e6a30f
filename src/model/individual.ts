// A model's individual parameters: which they are, the η of each, and how far that η moves it at given estimates.

import type { Distribution } from "../../schemas/fit.ts";
import type { Dataset } from "../data/dataset.ts";
import { Op } from "../language/operations.ts";
import { assignmentsOf, targetsOf } from "../language/syntax.ts";
import { range, sorted, sum } from "../numerics/statistics.ts";
import { graphOf } from "./code-graph.ts";
import { siteOf } from "./effect-site.ts";
import { subpopulationCount } from "./mixture.ts";
import type { Model } from "./model.ts";
import { distributionOf, LINKS, type Link, parametersOfEtas, variedBy } from "./scales.ts";
import { isActive } from "./slots.ts";
import { ENGINE, OF_KINETICS, variablesOf } from "./variables.ts";

/** The variables on which effects are usually tried: not predictions, nor typical values or other steps on the way. */
export function parametersOf(model: Model): string[] {
  const variables = variablesOf(model);
  const ofEtas = varyingOf(model);
  const assignments = assignmentsOf([...model.pk, ...model.error]);
  const isStep = (own: string) => {
    const [reader, ...others] = variables.readersOf(own);
    if (others.length || reader === ENGINE || variables.predicted.has(reader)) return false;
    // ALAG1 = LAG hands a parameter to the kinetics, and Q = TVQ makes one.
    const isMadeOf = ({ target, value }: (typeof assignments)[number]) => {
      const inner = value.kind === "call" ? value.args[0] : value;
      return target === reader && inner.kind === "name" && inner.name === own;
    };
    return ofEtas.includes(reader) || (!OF_KINETICS.test(reader) && assignments.some(isMadeOf));
  };
  const assigned = targetsOf(assignments);
  const code = graphOf(model);
  const prediction = code.meanOf("Y");
  return variables.live.filter((own) => {
    if (!assigned.has(own) || variables.predicted.has(own) || /^S(\d+|C)$|\(/.test(own)) return false;
    if (ofEtas.includes(own)) return true;
    return variables.estimated.has(own) && !isStep(own) && code.nodeOf(own) !== prediction;
  });
}

/**
 * The parameters that a reader looks for first: not the factors that they are made of, nor the rate constants that are
 * their quotients.
 */
export function mainParametersOf(model: Model): string[] {
  const [code, variables, all] = [graphOf(model), variablesOf(model), parametersOf(model)];
  const ofEtas = varyingOf(model);
  const nodes = new Set(all.map((it) => code.nodeOf(it)));
  const isQuotient = (own: string) => {
    const { op, operands } = code.nodeOf(own);
    return op === Op.Divide && nodes.has(operands[1]) && !ofEtas.includes(own);
  };
  const isUse = (reader: string) =>
    reader === ENGINE || OF_KINETICS.test(reader) || variables.predicted.has(reader) || isQuotient(reader);
  return all.filter((own) => !isQuotient(own) && (ofEtas.includes(own) || variables.readersOf(own).some(isUse)));
}

/** The η that have a variance, and do not stand for occasions. */
function subjectEtasOf(model: Model): number[] {
  const { blocks } = model.omega;
  return blocks
    .filter((block, k) => block.sameAs === undefined && !blocks.some(({ sameAs }) => sameAs === k))
    .flatMap((block) => (isActive(model, "omega", block) ? block.members : []));
}

/** The parameters that have an η between subjects. */
export const varyingOf = (model: Model): string[] =>
  subjectEtasOf(model).flatMap((k) => parametersOfEtas(model)[k] ?? []);

/** For each η, its parameter if that has no other η between subjects, and else the η's own name. */
export function etaLabelsOf(model: Model): string[] {
  const [owners, etas] = [parametersOfEtas(model), subjectEtasOf(model)];
  return model.omega.names.map((own, k) => {
    const isOnly = etas.includes(k) && etas.every((other) => other === k || owners[other] !== owners[k]);
    return (isOnly && owners[k]) || own;
  });
}

/** The η between subjects of the parameter that an effect names, if it has one with a variance. */
export function etaOf(model: Model, parameter: string): number | undefined {
  const { variable } = siteOf(model, parameter);
  const [code, variables, etas] = [graphOf(model), variablesOf(model), subjectEtasOf(model)];
  const owners = parametersOfEtas(model);
  const find = (holds: (owner: string) => boolean) => etas.find((k) => owners[k] && holds(owners[k]));
  const isPartOf = (owner: string) =>
    variables.sourcesOf(owner).includes(variable) &&
    !owners.includes(variable) &&
    !variables.readersOf(variable).includes(ENGINE);
  const inherited = etas.filter((k) => distributionOf(model, variable, k));
  return (
    find((owner) => owner === variable) ??
    find((owner) => code.nodeOf(owner) === code.nodeOf(variable)) ??
    find(isPartOf) ??
    // CL = CLI·(WT/70)^0.75 has the η of CLI, if it has no other.
    (inherited.length === 1 ? inherited[0] : undefined)
  );
}

/** How many records are looked at for a typical one. */
const SAMPLED = 100;
const STEP = 1e-4;

export const logNormalCv = (logVariance: number): number => Math.sqrt(Math.expm1(logVariance));

type Place = { record: number; subpopulation: number };

/** An η's parameter, for a typical subject of the data. */
export class Variability {
  readonly parameter: string;
  readonly distribution: Distribution;
  /** The parameter's value at this η, the others being 0. */
  readonly at: (eta: number, theta?: ArrayLike<number>) => number;
  private readonly isPrediction: boolean;

  /** The typical subject is the record with the median typical value, of those on which the η acts. */
  constructor(
    model: Model,
    dataset: Dataset,
    k: number,
    private readonly estimates: ArrayLike<number>,
  ) {
    const code = graphOf(model);
    const parameter = parametersOfEtas(model)[k] ?? "";
    this.parameter = parameter;
    this.isPrediction = variablesOf(model).predicted.has(parameter);
    this.distribution = distributionOf(model, parameter, k) ?? "other";
    const valueOn = code.onRecord(variedBy(code, parameter, k), dataset);
    const etas = code.etas.map(() => 0);
    const on = ({ record, subpopulation }: Place, eta: number, theta = estimates) => {
      etas[k] = eta;
      return valueOn(record, theta, etas, subpopulation);
    };
    const { size } = dataset.table;
    const places: Place[] = [];
    const values: number[] = [];
    for (let j = 0; j < (valueOn.readsData ? Math.min(size, SAMPLED) : 1); j++) {
      // The golden ratio spreads the records evenly, without falling in step with a subject's pattern of records.
      const record = size <= SAMPLED ? j : Math.floor(((j * 0.6180339887) % 1) * size);
      for (let subpopulation = 0; subpopulation < subpopulationCount(model); subpopulation++) {
        const place = { record, subpopulation };
        const value = on(place, 0);
        if (!(Math.abs(on(place, STEP) - value) > 0)) continue;
        places.push(place);
        values.push(value);
      }
    }
    const ascending = sorted(values);
    const middle = values.length >> 1;
    const tied = places.filter((_, j) => values[j] === ascending[middle]);
    const place = tied[middle - ascending.indexOf(ascending[middle])] ?? { record: 0, subpopulation: 0 };
    this.at = (eta, theta) => on(place, eta, theta);
  }

  /** How far this η moves the parameter on the scale of `link`. */
  shift(link: Link, eta: number): number {
    return LINKS[link](this.at(eta)) - LINKS[link](this.at(0));
  }

  /** The change of η that moves the parameter by 1 on that scale, to first order. */
  etaPerShift(link: Link): number {
    return (2 * STEP) / (this.shift(link, STEP) - this.shift(link, -STEP));
  }

  /** The parameter at the second η over that at the first. */
  ratioAt(theta = this.estimates): (from: number, to: number) => number {
    if (this.distribution !== "log-normal") return (from, to) => this.at(to, theta) / this.at(from, theta);
    const slope = Math.log(this.at(1, theta) / this.at(0, theta));
    return (from, to) => Math.exp(slope * (to - from));
  }

  /** The parameter's SD over its mean, for this variance of η. NaN where that means nothing, as around 0 or along a curve. */
  cv(variance: number): number {
    const sd = Math.sqrt(variance);
    if (this.distribution === "log-normal") return logNormalCv(Math.log(this.at(sd) / this.at(0)) ** 2);
    if (this.isPrediction && this.distribution !== "proportional") return Number.NaN;
    // The trapezoidal rule converges geometrically under a normal weight.
    const points = range(49).map((j) => (j - 24) / 4);
    const weights = points.map((z) => Math.exp((-z * z) / 2));
    const values = points.map((z) => this.at(z * sd));
    const moment = (f: (value: number) => number) => sum(values.map((it, j) => weights[j] * f(it))) / sum(weights);
    const mean = moment((value) => value);
    return this.at(0) ? Math.sqrt(moment((value) => (value - mean) ** 2)) / Math.abs(mean) : Number.NaN;
  }
}
