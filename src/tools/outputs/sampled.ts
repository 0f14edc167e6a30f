// The items of a table that come from simulations of the model: EPRED, ERES, EWRES, ECWRES, NPD and NPDE.
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { columnOf } from "../../estimation/diagnostics/records.ts";
import type { Sampling } from "../../formats/nonmem/results/table-record.ts";
import { normalCdf, normalQuantile } from "../../numerics/distributions.ts";
import { dot, type Triangle, triangle } from "../../numerics/linear.ts";
import { countWork } from "../../numerics/meter.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { clamp, mean, range } from "../../numerics/statistics.ts";
import { MAX_DECORRELATED } from "../../numerics/whitening.ts";
import { Output } from "../../prediction/evaluator.ts";
import { type Simulable, simulable } from "../../simulation/censoring.ts";
import { Simulator } from "../../simulation/observations.ts";
import { errorsOf, imputed } from "../vpc/npde.ts";
import type { Fitted, RecordValues } from "./record-values.ts";
import { markedOf, type Residuals, whitened } from "./residuals.ts";

/** Subjects are simulated a few at a time, so that about this many values of each kind are held. */
const HELD = 200_000;

/** The cost of one record's random numbers and statistics, besides its prediction. */
const WORDS_PER_DRAW = 300;

/** For each record, its values in every simulation. `y` has one more place, for the observed value. */
interface Draws {
  y: Float64Array[];
  mean: Float64Array[];
  variance: Float64Array[];
}

export class Sampled {
  private readonly columns: Map<string, Float64Array>;
  private readonly ready: Simulable;
  private readonly dv: Float64Array;

  constructor(
    private readonly fitted: Fitted,
    private readonly parts: { values: RecordValues; residuals: Residuals },
    private readonly sampling: Sampling,
    names: readonly string[],
  ) {
    const { model, dataset, compiler } = fitted;
    const { starts, subjects, table } = dataset;
    this.columns = new Map(names.map((name) => [name, new Float64Array(table.size)]));
    this.ready = simulable(model, dataset, compiler);
    this.dv = columnOf(dataset, "DV");
    for (let first = 0, end = 1; first < subjects; first = end++) {
      while (end < subjects && (starts[end + 1] - starts[first]) * sampling.samples <= HELD) end++;
      const draws = this.draw(first, end);
      for (let subject = first; subject < end; subject++) this.fill(subject, draws, starts[first]);
    }
  }

  of(name: string): Float64Array {
    return this.columns.get(name) as Float64Array;
  }

  private draw(first: number, end: number): Draws {
    const { samples, seed } = this.sampling;
    const own = this.ready.dataset.select(range(end - first).map((k) => first + k));
    const wanted = this.columns.has("EPRED") ? undefined : own.observed;
    const simulator = new Simulator(this.ready.model, own, this.fitted.compiler, wanted);
    const { evaluator } = simulator;
    const records = range(own.table.size).filter((record) => wanted?.[record] ?? true);
    if (records.length * samples > LIMITS.simulatedCells)
      throw new InputError("limit-exceeded", `A subject's records times ESAMPLE are over ${LIMITS.simulatedCells}`);
    countWork(WORDS_PER_DRAW * records.length * samples);
    const draws: Draws = { y: [], mean: [], variance: [] };
    for (const record of records) {
      draws.y[record] = new Float64Array(samples + 1);
      [draws.mean[record], draws.variance[record]] = [new Float64Array(samples), new Float64Array(samples)];
    }
    for (let replicate = 0; replicate < samples; replicate++) {
      const { values } = simulator.draw({ seed, scenario: first + 1, replicate });
      for (const record of records) {
        draws.y[record][replicate] = values[record * evaluator.width + Output.Y];
        draws.mean[record][replicate] = values[record * evaluator.width + Output.Mean];
        draws.variance[record][replicate] = values[record * evaluator.width + Output.Variance];
      }
    }
    return draws;
  }

  private fill(subject: number, draws: Draws, offset: number): void {
    const { dataset } = this.fitted;
    const { columns, dv, parts } = this;
    const put = (name: string, records: readonly number[], valuesOf: () => number[]) => {
      const column = records.length ? columns.get(name) : undefined;
      if (column) for (const [k, value] of valuesOf().entries()) column[records[k]] = value;
    };
    const expected = (record: number) => mean(draws.mean[record - offset]);
    const all = range(dataset.starts[subject + 1] - dataset.starts[subject]).map((k) => dataset.starts[subject] + k);
    put("EPRED", all, () => all.map(expected));

    const gaussian = markedOf(dataset, subject, parts.values.at(true).isGaussian);
    const residuals = () => gaussian.map((record) => dv[record] - expected(record));
    const weighted = (within: () => Triangle) =>
      whitened(
        residuals(),
        () =>
          this.withinAndBetween(
            within(),
            gaussian.map((it) => draws.mean[it - offset]),
          ),
        this.sampling.isCholesky,
      );
    const meanVariance = () =>
      triangle(gaussian.length, (i, j) => (i === j ? mean(draws.variance[gaussian[i] - offset]) : 0));
    put("ERES", gaussian, residuals);
    put("EWRES", gaussian, () => weighted(meanVariance));
    put("ECWRES", gaussian, () => weighted(() => parts.residuals.errorCovariance(parts.values.at(true))(gaussian)));

    const ranked = markedOf(dataset, subject, dataset.observed);
    const samples = this.rankedSamples(ranked, (record) => draws.y[record - offset]);
    put("NPDE", ranked, () => (ranked.length > MAX_DECORRELATED ? ranked.map(() => Number.NaN) : errorsOf(samples)));
    put("NPD", ranked, () =>
      ranked.map((record, k) => {
        if (this.sampling.isEmpirical) return errorsOf([samples[k]])[0];
        const [y, variances] = [samples[k][this.sampling.samples], draws.variance[record - offset]];
        const below = mean(draws.mean[record - offset].map((f, n) => normalCdf((y - f) / Math.sqrt(variances[n]))));
        return normalQuantile(clamp(below, 1e-15, 1 - 1e-15));
      }),
    );
  }

  private withinAndBetween(within: Triangle, means: readonly Float64Array[]): Triangle {
    const centred = means.map((values) => {
      const centre = mean(values);
      return values.map((value) => value - centre);
    });
    return triangle(means.length, (i, j) => within[i][j] + dot(centred[i], centred[j]) / (this.sampling.samples - 1));
  }

  /** Each observation's simulations and then its own value. Below a limit, both are drawn from the simulations there. */
  private rankedSamples(records: readonly number[], simulationsOf: (record: number) => Float64Array): Float64Array[] {
    const { samples, seed } = this.sampling;
    const random = new Random({ seed }, Purpose.draws);
    return records.map((record) => {
      const limit = this.ready.limits.get(record);
      const values = simulationsOf(record).fill(limit === undefined ? this.dv[record] : -Infinity, samples);
      if (limit === undefined) return values;
      // A likelihood that is 0 or 1 wherever it was tried implies no limit; then any simulation may stand for the value.
      return Number.isNaN(limit) ? values.fill(values[0], samples) : imputed(values, limit, random.at(record));
    });
  }
}
