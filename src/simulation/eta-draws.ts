// The η of simulated subjects. An additive η can take a rate or a volume below 0, where predictions mean nothing and
// NONMEM would stop, so such a subject is drawn again.
import type { Estimates } from "../../schemas/common.ts";
import type { Dataset } from "../data/dataset.ts";
import { graphOf, perCode } from "../model/code-graph.ts";
import type { Model } from "../model/model.ts";
import { type Role, rolesOf } from "../model/roles.ts";
import { distributionOf, parametersOfEtas, typicalThetaOf } from "../model/scales.ts";
import { semidefiniteFactor, type Triangle } from "../numerics/linear.ts";
import { Purpose, Random } from "../numerics/random.ts";
import { range } from "../numerics/statistics.ts";

const SIGNED = new Set<Role | undefined>([undefined, "baseline", "maximum", "relative-maximum", "steepness"]);
const ATTEMPTS = 100;
/** So many draws estimate the share of subjects that are drawn again. */
const PROBES = 1000;

/** The parameters that must be positive, and that their η does not keep so. */
const unboundedOf = perCode((model) => {
  const additive = parametersOfEtas(model).flatMap((parameter, k) =>
    parameter && /^(normal|proportional)$/.test(distributionOf(model, parameter, k) ?? "") ? [parameter] : [],
  );
  return [...new Set(additive)].filter((it) => !SIGNED.has(rolesOf(model)[typicalThetaOf(model, it) ?? -1]));
});

export class EtaDraws {
  private readonly factor: Triangle;
  private readonly eta: Float64Array;
  private readonly negativesOf: (subject: number, eta: Float64Array, subpopulation?: number) => string[] = () => [];

  /** The subjects' records are asked for only if some parameter may turn negative. */
  constructor(model: Model, { theta, omega }: Estimates, datasetOf: () => Dataset) {
    this.factor = semidefiniteFactor(omega);
    this.eta = new Float64Array(omega.length);
    const names = unboundedOf(model);
    if (names.length === 0) return;
    const [code, dataset] = [graphOf(model), datasetOf()];
    const readers = names.map((name) => code.onRecord(code.nodeOf(name), dataset));
    this.negativesOf = (subject, eta, subpopulation) => {
      const [first, end] = dataset.starts.subarray(subject, subject + 2);
      const [own, ends] = [[...eta], model.pkReads === "first" ? [first] : [first, end - 1]];
      const isCrossed = (valueOn: (typeof readers)[number], record: number) =>
        valueOn(record, theta, own, subpopulation) <= 0 && valueOn(record, theta, [], subpopulation) > 0;
      return names.filter((_, k) => ends.some((record) => isCrossed(readers[k], record)));
    };
  }

  /** The next draw overwrites the result. */
  draw(random: Random, subject: number, subpopulation?: number): Float64Array {
    const { eta } = this;
    let attempts = 0;
    do random.correlatedInto(eta, this.factor);
    while (this.negativesOf(subject, eta, subpopulation).length && ++attempts < ATTEMPTS);
    return eta;
  }

  static warnings(model: Model, estimates: Estimates, dataset: Dataset): string[] {
    if (unboundedOf(model).length === 0) return [];
    const { factor, eta, negativesOf } = new EtaDraws(model, estimates, () => dataset);
    const random = new Random({ seed: 1 }, Purpose.effects);
    const lost = range(PROBES)
      .map((k) => negativesOf(k % dataset.subjects, random.at(k).correlatedInto(eta, factor)))
      .filter(({ length }) => length);
    if (lost.length === 0) return [];
    const [names, percent] = [[...new Set(lost.flat())].join(" or "), (100 * lost.length) / PROBES];
    return [
      `An additive η makes ${names} negative in about ${+percent.toPrecision(2)}% of simulated subjects, which are drawn again. A log-normal η would avoid that.`,
    ];
  }
}
