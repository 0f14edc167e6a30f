// A mixture of subpopulations, around any estimator. Each subpopulation has its own, and so its own mode or sample.
import type { Dataset } from "../../data/dataset.ts";
import { subpopulationCount } from "../../model/mixture.ts";
import type { Model } from "../../model/model.ts";
import { activeEtasOf, toEstimates } from "../../model/slots.ts";
import { entry, matrix } from "../../numerics/linear.ts";
import { countWork } from "../../numerics/meter.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Proportions } from "../../prediction/proportions.ts";
import { liveEtasOf } from "../../prediction/split.ts";
import type { Estimator, ModeSearch, ModesFound, Renewal, Sampling, ScoreChanges } from "../likelihood/estimator.ts";
import { rowOf } from "../likelihood/evaluation.ts";
import { MixedEvaluation, mixedOfv } from "../likelihood/mixed.ts";
import { UNANCHORED } from "./exact.ts";

/** A subpopulation that is less probable than this for a subject adds nothing to its curvature. */
const NEGLIGIBLE = 1e-10;
/** The information on a probability grows without limit as that falls to 0, where a search could then not leave. */
const RARE = 1e-3;

export class MixtureEstimator implements Estimator<MixedEvaluation> {
  readonly compiled: Estimator["compiled"];
  /** For each subpopulation, the η that act in it. */
  readonly liveEtas: number[][];
  readonly parts: Estimator[];
  /** For each part, where its η stand among all that have a variance. */
  private readonly places: number[][];
  private readonly proportions: Proportions;
  private parameters: Float64Array = new Float64Array();
  /** Of the subject last evaluated: each part's OFV, and its likelihood over the mixture's. */
  private readonly ofvs: Float64Array;
  private readonly ratios: Float64Array;
  private likeliest = 0;
  private readonly weights: Float64Array;

  constructor(
    private readonly model: Model,
    dataset: Dataset,
    compiler: Compiler,
    estimatorOf: (model: Model) => Estimator,
  ) {
    const count = subpopulationCount(model);
    const estimating = (index: number, idleEtas: number[] = []): Model => ({
      ...model,
      subpopulation: { index, isEstimating: true, idleEtas },
    });
    this.liveEtas = range(count).map((k) => compiler.compile("live", estimating(k), dataset, liveEtasOf).product);
    // A block of η that has no part in a subpopulation integrates to 1 there.
    this.parts = this.liveEtas.map((live, k) => {
      const idle = model.omega.blocks.filter(({ members }) => !members.some((eta) => live.includes(eta)));
      const idleEtas = idle.flatMap(({ members }) => members);
      return estimatorOf(estimating(k, idleEtas));
    });
    this.proportions = new Proportions(model, dataset, compiler);
    const all = this.parts.map(({ compiled }) => compiled);
    const activeEtas = activeEtasOf(model);
    this.compiled = {
      slots: all[0].slots,
      activeEtas,
      isUsed: this.proportions.compiled.setup.isUsed.map((is, k) => is || all.some(({ isUsed }) => isUsed[k])),
      noise: Math.max(...all.map(({ noise }) => noise)),
    };
    this.places = all.map((own) => own.activeEtas.map((eta) => activeEtas.indexOf(eta)));
    [this.ofvs, this.ratios, this.weights] = range(3).map(() => new Float64Array(count));
  }

  get work(): number {
    let work = this.proportions.setup.work;
    for (const part of this.parts) work += part.work;
    return work;
  }

  get conditional() {
    return this.parts[this.likeliest].conditional;
  }

  get variance(): Float64Array {
    return this.varianceIn(this.likeliest);
  }

  within(subpopulation: number) {
    const part = this.parts[subpopulation];
    return {
      variance: this.varianceIn(subpopulation),
      // A sampler has to measure it first.
      get conditional() {
        return part.conditional;
      },
    };
  }

  /** The conditional variance of all η, of the subject last evaluated. Those that do not act keep their Ω. */
  private varianceIn(subpopulation: number): Float64Array {
    const { slots, activeEtas } = this.compiled;
    const { omega } = toEstimates(this.model, slots, this.parameters);
    const [places, { variance }] = [this.places[subpopulation], this.parts[subpopulation]];
    return matrix(activeEtas.length, (i, j) => {
      const [a, b] = [places.indexOf(i), places.indexOf(j)];
      const isKnown = a >= 0 && b >= 0 && this.ofvs[subpopulation] < Infinity;
      return isKnown ? variance[a * places.length + b] : entry(omega, activeEtas[i], activeEtas[j]);
    });
  }

  newEvaluation(): MixedEvaluation {
    return new MixedEvaluation(
      this.parts.map((part) => part.newEvaluation()),
      this.compiled,
    );
  }

  setParameters(parameters: Float64Array): void {
    this.parameters = parameters;
    this.proportions.setup.setParameters(parameters);
    for (const part of this.parts) part.setParameters(parameters);
  }

  /** `eta` has a part for each subpopulation, or one for all. */
  start(subject: number, into: MixedEvaluation, tolerance: number, eta?: Float64Array, sampling: Sampling = {}) {
    const q = this.compiled.activeEtas.length;
    return this.evaluate(subject, into, (part, k) => {
      const own = eta && Float64Array.from(this.places[k], (a) => eta[(eta.length > q ? k * q : 0) + a]);
      const state = sampling.state && into.stateIn(sampling.state, k);
      return part.start(subject, into.parts[k], tolerance, own, { ...sampling, state });
    });
  }

  follow(subject: number, into: MixedEvaluation, tolerance: number, from: MixedEvaluation, renewal?: Renewal) {
    return this.evaluate(subject, into, (part, k) =>
      from.parts[k].ofv[subject] < Infinity
        ? part.follow(subject, into.parts[k], tolerance, from.parts[k], renewal)
        : part.start(subject, into.parts[k], tolerance),
    );
  }

  restore(subject: number, into: MixedEvaluation, state: Float64Array): boolean {
    return this.evaluate(subject, into, (part, k) => {
      const own = into.stateIn(state, k);
      return !!own && part.restore(subject, into.parts[k], own);
    });
  }

  /** What the subject would tell if its subpopulation were known, averaged over that. */
  addInformation(total: Float64Array): void {
    const { setup } = this.proportions;
    const free = this.compiled.isUsed.length;
    const [own, slope] = [new Float64Array(total.length), new Float64Array(free)];
    this.parts.forEach((part, k) => {
      const probability = setup.values[k] * this.ratios[k];
      own.fill(0);
      if (probability > NEGLIGIBLE) part.addInformation(own);
      setup.scoreInto(slope, 0, this.weights.fill(0).fill(1, k, k + 1));
      const weight = 2 / Math.max(setup.values[k], RARE);
      for (let i = 0; i < free; i++)
        for (let j = 0; j <= i; j++)
          total[i * free + j] += probability * own[i * free + j] + weight * slope[i] * slope[j];
      countWork(2 * total.length);
    });
  }

  review(subject: number, current: MixedEvaluation, search: ModeSearch, found: ModesFound): void {
    const row = rowOf(current, current.states, subject).slice();
    const rivals: ModesFound["rivals"] = [];
    const likeliest = current.likeliest(subject);
    let isBetter = false;
    this.parts.forEach((part, k) => {
      if (current.parts[k].ofv[subject] === Infinity) return;
      const own: ModesFound = { better: [], rivals: [], remote: [] };
      part.review(subject, current.parts[k], search, own);
      for (const { state } of own.better) current.putState(row, k, state);
      isBetter ||= own.better.length > 0;
      if (k !== likeliest) return;
      found.remote.push(...own.remote);
      rivals.push(...own.rivals);
    });
    if (isBetter) found.better.push({ subject, state: row });
    for (const rival of rivals) {
      const state = row.slice();
      current.putState(state, likeliest, rival.state);
      found.rivals.push({ ...rival, state });
    }
  }

  /** Each part gives the change of its score, and that of its OFV follows by the trapezoidal rule. */
  scoreChanges(
    parameters: Float64Array,
    moved: readonly Float64Array[],
    current: MixedEvaluation,
    scratch: MixedEvaluation,
  ): ScoreChanges {
    const { parts, proportions, ofvs, ratios } = this;
    const { setup } = proportions;
    const free = this.compiled.isUsed.length;
    const slots = this.compiled.slots.flatMap((slot, k) => (slot.free ? [k] : []));
    const steps = moved.map((own) => slots.map((k) => own[k] - parameters[k]));
    const sources = parts.map((part, k) => part.scoreChanges(parameters, moved, current.parts[k], scratch.parts[k]));
    const changes = parts.map(() => new Float64Array(moved.length * free));
    const scores = parts.map(() => new Float64Array(free));
    const score = new Float64Array(free);
    const bases = parts.map(() => new Float64Array(free));
    const mix = (subject: number, at: Float64Array, own: Float64Array[], into: Float64Array) => {
      setup.setParameters(at);
      if (!proportions.enter(subject)) return false;
      mixedOfv(ofvs, setup.values, ratios);
      this.scoreInto(into, (k) => own[k]);
      return true;
    };
    const addInto = (rows: Float64Array, subject: number, base: Float64Array) => {
      const isSound = sources.every((source, k) => {
        changes[k].fill(0);
        const own = current.parts[k];
        ofvs[k] = own.ofv[subject] + own.lift[subject];
        bases[k].set(rowOf(own, own.scores, subject));
        return (
          current.probabilities[subject * parts.length + k] <= NEGLIGIBLE ||
          source.addInto(changes[k], subject, bases[k])
        );
      });
      countWork(4 * parts.length * rows.length);
      return (
        isSound &&
        mix(subject, parameters, bases, base) &&
        moved.every((at, row) => {
          current.parts.forEach((own, k) => {
            ofvs[k] = own.ofv[subject] + own.lift[subject];
            for (let i = 0; i < free; i++) {
              const [before, change] = [bases[k][i], changes[k][row * free + i]];
              scores[k][i] = before + change;
              ofvs[k] += (before + change / 2) * steps[row][i];
            }
          });
          if (!mix(subject, at, scores, score)) return false;
          for (let i = 0; i < free; i++) rows[row * free + i] += score[i] - base[i];
          return true;
        })
      );
    };
    return { addInto };
  }

  /** The parts' scores, weighted by their probabilities given the data, less 2 Σ (Lₖ/L) ∇Pₖ. */
  private scoreInto(score: Float64Array, scoreOf: (part: number) => Float64Array): void {
    const { ratios, weights } = this;
    const { setup } = this.proportions;
    for (let k = 0; k < ratios.length; k++) weights[k] = -2 * ratios[k];
    setup.scoreInto(score, 0, weights);
    for (let k = 0; k < ratios.length; k++) {
      const [probability, own] = [setup.values[k] * ratios[k], scoreOf(k)];
      if (probability > 0) for (let i = 0; i < score.length; i++) score[i] += probability * own[i];
    }
  }

  /** Where `evaluatePart` is false, the subject's observations are impossible in that subpopulation. */
  private evaluate(subject: number, into: MixedEvaluation, evaluatePart: (part: Estimator, k: number) => boolean) {
    const { parts, proportions, ofvs, ratios } = this;
    const priors = proportions.setup.values;
    if (!proportions.enter(subject)) return false;
    let isLifted = false;
    for (let k = 0; k < parts.length; k++) {
      const own = into.parts[k];
      if (!evaluatePart(parts[k], k)) {
        for (const values of own.partsOf([subject, subject + 1])) values.fill(0);
        own.ofv[subject] = Infinity;
      }
      ofvs[k] = own.ofv[subject];
      isLifted ||= own.lift[subject] !== 0;
    }
    const ofv = mixedOfv(ofvs, priors, ratios);
    if (!Number.isFinite(ofv)) return false;
    for (let k = 0; k < parts.length; k++) ofvs[k] += into.parts[k].lift[subject];
    into.ofv[subject] = ofv;
    into.lift[subject] = isLifted ? mixedOfv(ofvs, priors, ratios) - ofv : 0;
    this.scoreInto(rowOf(into, into.scores, subject), (k) => rowOf(into, into.parts[k].scores, subject));
    this.gather(subject, into);
    return true;
  }

  /** Fills the rest of the subject's rows from the parts'. */
  private gather(subject: number, into: MixedEvaluation): void {
    const { parts } = into;
    const q = this.compiled.activeEtas.length;
    const states = rowOf(into, into.states, subject);
    let error = 0;
    let drift = 0;
    for (let k = 0; k < parts.length; k++) {
      const [own, places, row] = [parts[k], this.places[k], subject * parts.length + k];
      const probability = this.proportions.setup.values[k] * this.ratios[k];
      into.priors[row] = this.proportions.setup.values[k];
      into.probabilities[row] = probability;
      // The parts sum over the same lattice, so their errors may well have one sign.
      error += probability * Math.sqrt(own.errorVariance[subject]);
      drift += (own.drift[subject] < UNANCHORED ? probability ** 2 : 1) * own.drift[subject];
      into.putState(states, k, own.ofv[subject] < Infinity ? rowOf(own, own.states, subject) : undefined);
      for (let a = 0; a < places.length; a++) {
        into.etas[row * q + places[a]] = own.etas[subject * places.length + a];
        into.variances[row * q + places[a]] = own.variances[subject * places.length + a];
      }
    }
    into.errorVariance[subject] = error * error;
    into.drift[subject] = drift;
    this.likeliest = into.likeliest(subject);
    const { squares, gaussian, misfit } = parts[this.likeliest];
    into.squares[subject] = squares[subject];
    into.gaussian[subject] = gaussian[subject];
    into.misfit[subject] = misfit[subject];
  }
}
