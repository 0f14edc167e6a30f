// A model's individual parameters: which they are, the η of each, and how far that η moves it at given estimates.
import type { Distribution } from "../../schemas/fit.ts";
import type { Dataset } from "../data/dataset.ts";
import { assignmentsOf, targetsOf } from "../language/syntax.ts";
import { range, sum } from "../numerics/statistics.ts";
import { graphOf } from "./code-graph.ts";
import { siteOf } from "./effect-site.ts";
import type { Model } from "./model.ts";
import { distributionOf, parametersOfEtas } from "./scales.ts";
import { isActive } from "./slots.ts";
import { ENGINE, OF_KINETICS, variablesOf } from "./variables.ts";

/** The variables on which effects are usually tried: not predictions, nor typical values or other steps on the way. */
export function parametersOf(model: Model): string[] {
  const variables = variablesOf(model);
  const ofEtas = parametersOfEtas(model);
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
  return variables.live.filter((own) => {
    if (!assigned.has(own) || variables.predicted.has(own) || /^S(\d+|C)$|\(/.test(own)) return false;
    if (ofEtas.includes(own)) return true;
    return variables.estimated.has(own) && !isStep(own);
  });
}

/** The η between subjects of the parameter that an effect names, if it has one with a variance. */
export function etaOf(model: Model, parameter: string): number | undefined {
  const { variable } = siteOf(model, parameter);
  const [code, variables] = [graphOf(model), variablesOf(model)];
  const { blocks } = model.omega;
  const etas = blocks
    .filter((block, k) => block.sameAs === undefined && !blocks.some(({ sameAs }) => sameAs === k))
    .flatMap((block) => (isActive(model, "omega", block) ? block.members : []));
  const owners = parametersOfEtas(model);
  const find = (holds: (owner: string) => boolean) => etas.find((k) => owners[k] && holds(owners[k]));
  const isPartOf = (owner: string) =>
    variables.sourcesOf(owner).includes(variable) &&
    !owners.includes(variable) &&
    !variables.readersOf(variable).includes(ENGINE);
  return (
    find((owner) => owner === variable) ??
    find((owner) => code.nodeOf(owner) === code.nodeOf(variable)) ??
    find(isPartOf)
  );
}

/** How many records are looked at for a typical one. */
const SAMPLED = 200;
const STEP = 1e-4;

/** An η's parameter, for a typical subject of the data. */
export class Variability {
  readonly distribution: Distribution;
  /** The parameter's value at this η, the others being 0. */
  readonly at: (eta: number, theta?: readonly number[]) => number;

  /** The typical subject is the record with the median typical value, of those on which the η acts. */
  constructor(model: Model, dataset: Dataset, k: number, estimates: readonly number[]) {
    const code = graphOf(model);
    const parameter = parametersOfEtas(model)[k] ?? "";
    this.distribution = distributionOf(model, parameter, k) ?? "other";
    const valueOn = code.onRecord(code.nodeOf(parameter), dataset);
    const etas = code.etas.map(() => 0);
    const on = (record: number, eta: number, theta = estimates) => valueOn(record, theta, etas.with(k, eta));
    const { size } = dataset.table;
    // The golden ratio spreads the records evenly, without falling in step with a subject's pattern of records.
    const sampled = range(Math.min(size, SAMPLED)).map((j) =>
      size <= SAMPLED ? j : Math.floor(((j * 0.6180339887) % 1) * size),
    );
    const typical = (valueOn.readsData ? sampled : [0])
      .map((record) => ({ record, value: on(record, 0) }))
      .filter(({ record, value }) => Math.abs(on(record, STEP) - value) > 0)
      .sort((a, b) => a.value - b.value);
    const { record } = typical[typical.length >> 1] ?? { record: 0 };
    this.at = (eta, theta) => on(record, eta, theta);
  }

  /** The change of η that moves the parameter as far as `shift` in its logarithm, or in its logit, to first order. */
  etaPerShift(link: (value: number) => number): number {
    return (2 * STEP) / (link(this.at(STEP)) - link(this.at(-STEP)));
  }

  /** The parameter's SD over its mean, for this variance of η. NaN where that means nothing, as around 0. */
  cv(variance: number): number {
    const sd = Math.sqrt(variance);
    if (this.distribution === "log-normal") return Math.sqrt(Math.expm1(Math.log(this.at(sd) / this.at(0)) ** 2));
    // The trapezoidal rule converges geometrically under a normal weight.
    const points = range(49).map((j) => (j - 24) / 4);
    const weights = points.map((z) => Math.exp((-z * z) / 2));
    const values = points.map((z) => this.at(z * sd));
    const moment = (f: (value: number) => number) => sum(values.map((it, j) => weights[j] * f(it))) / sum(weights);
    const mean = moment((value) => value);
    return this.at(0) ? Math.sqrt(moment((value) => (value - mean) ** 2)) / Math.abs(mean) : Number.NaN;
  }
}
