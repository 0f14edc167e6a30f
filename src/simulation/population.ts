// Virtual subjects: the records of their arm, and covariates from a Gaussian copula.
import { InputError, refuse } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import type { Population } from "../../schemas/simulation.ts";
import { normalQuantile } from "../numerics/distributions.ts";
import { isPositiveDefinite, semidefiniteFactor, type Triangle, triangle } from "../numerics/linear.ts";
import { type Position, Purpose, Random } from "../numerics/random.ts";
import { range, sum } from "../numerics/statistics.ts";

export type Covariate = Population["covariates"][number];
export type Columns = Map<string, Float64Array>;

/** The covariate's value as a function of its latent standard normal variable. */
export function quantileFunction(covariate: Covariate): (z: number) => number {
  if ("mean" in covariate) {
    const { mean, sd, log } = covariate;
    return (z) => (log ? Math.exp(mean + sd * z) : mean + sd * z);
  }
  const { levels, probabilities } = covariate;
  const cuts = levels.map((_, k) =>
    k < levels.length - 1 ? normalQuantile(sum(probabilities.slice(0, k + 1))) : Infinity,
  );
  return (z) => levels[cuts.findIndex((cut) => z <= cut)];
}

function correlationMatrix({ covariates, correlations }: Population): Triangle {
  const names = covariates.map(({ name }) => name);
  const matrix = triangle(names.length, (i, j) => +(i === j));
  correlations.forEach(({ between, value }, k) => {
    const [j, i] = between.map((name) => names.indexOf(name)).sort((a, b) => a - b);
    if (j < 0 || i === j) refuse(`/population/correlations/${k}/between`, `Expected two of ${names.join(", ")}`);
    matrix[i][j] = value;
  });
  if (!isPositiveDefinite(matrix))
    refuse("/population/correlations", "No variables can have these correlations together");
  return matrix;
}

export class Cohort {
  readonly size: number;
  readonly starts: Int32Array;
  private readonly design: Columns;
  private readonly factor: Triangle;
  private readonly quantiles: ((z: number) => number)[];

  constructor(
    private readonly population: Population,
    readonly subjects: number,
  ) {
    const { arms, covariates } = population;
    const round = arms.flatMap(({ share, records }) => range(share).map(() => records));
    const starts = [0];
    for (let subject = 0; subject < subjects; subject++)
      starts.push(starts[subject] + round[subject % round.length].length);
    this.starts = new Int32Array(starts);
    this.size = starts[subjects];
    const names = new Set(["ID", ...arms.flatMap(({ records }) => records.flatMap(Object.keys))]);
    if (this.size > LIMITS.records || this.size * (names.size + covariates.length) > LIMITS.simulatedCells) {
      const reason = `${subjects} subjects give over ${LIMITS.records} records or ${LIMITS.simulatedCells} cells`;
      throw new InputError("limit-exceeded", reason, { pointer: "/subjects" });
    }
    covariates.forEach(({ name }, k) => {
      const isTaken = name === "DV" || names.has(name) || covariates.findIndex((other) => other.name === name) < k;
      if (isTaken) refuse(`/population/covariates/${k}/name`, `There is a column ${name} already`);
    });
    this.factor = semidefiniteFactor(correlationMatrix(population));
    this.quantiles = covariates.map(quantileFunction);
    this.design = new Map([...names].map((name) => [name, new Float64Array(this.size)]));
    for (const [name, values] of this.design) {
      for (let subject = 0; subject < subjects; subject++) {
        round[subject % round.length].forEach((record, k) => {
          values[this.starts[subject] + k] = name === "ID" ? subject + 1 : (record[name] ?? Number.NaN);
        });
      }
    }
  }

  draw(position: Position): Columns {
    const random = new Random(position, Purpose.covariates);
    const latent = new Float64Array(this.factor.length);
    const drawn = this.quantiles.map(() => new Float64Array(this.size));
    for (let subject = 0; subject < this.subjects; subject++) {
      random.at(subject).correlatedInto(latent, this.factor);
      for (let k = 0; k < drawn.length; k++) {
        const value = this.quantiles[k](latent[k]);
        for (let record = this.starts[subject]; record < this.starts[subject + 1]; record++) drawn[k][record] = value;
      }
    }
    return new Map([
      ...this.design,
      ...this.population.covariates.map(({ name }, k) => [name, drawn[k]] as const),
      ["DV", new Float64Array(this.size)],
    ]);
  }
}
