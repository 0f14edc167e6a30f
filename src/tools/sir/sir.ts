// Iterated sampling importance resampling (Dosne, Bergstrand & Karlsson 2017, J Pharmacokinet Pharmacodyn 44:509).
//
// Every sample is weighed against the mixture of all proposals so far (Cornuet, Marin, Mira & Robert 2012, Scand J Stat
// 39:798), so that no iteration is wasted and no weight runs away. Resampling is with replacement: without it, the
// result keeps part of the proposal's shape.
import type { SirIteration } from "../../../schemas/uncertainty.ts";
import { dot, triangle } from "../../numerics/linear.ts";
import { type Position, Purpose, Random } from "../../numerics/random.ts";
import { quantile, range } from "../../numerics/statistics.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { Proposal } from "./proposal.ts";
import { DELTA_PROBABILITIES, deltasAt } from "./sampling.ts";
import { firstCovariance, isInside, logPriorOf, type Target } from "./target.ts";
import { effectiveSize, indexesAt, normalised, tempered } from "./weights.ts";

export interface SirPlan {
  schedule: number[];
  resamples: number;
  inflation?: number;
  /** How often the last iteration may be repeated for want of convergence. */
  repeats?: number;
}

/** PsN's iterations, and more of the last while they have not converged. */
export const DEFAULT_ITERATIONS = { schedule: [1000, 1000, 1000, 2000, 2000], repeats: 5 };

export interface SirSample {
  /** In the fit's coordinates. Lacking if too few samples could be evaluated. */
  points?: Float64Array[];
  deltas: number[];
  iterations: SirIteration[];
  effectiveSize: number;
  converged: boolean;
  /** The axes that were sampled. The OFV does not rise along the others. */
  axes: number[];
}

interface Sample {
  /** Along the sampled axes. */
  x: Float64Array;
  delta: number;
  logTarget: number;
  /** ln Σ (samples × density) over the proposals. */
  logMixture: number;
}

/** With fewer effective samples, the limit of a 95% interval is uncertain by over a sixth of a standard error. */
const ENOUGH = 250;

const logSum = (a: number, b: number) => Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));

/** By its own proposal alone, so that two iterations agree only if both have found the distribution. */
function iterationOf(own: Sample[], proposal: Proposal, samples: number, failed: number): SirIteration {
  const ascending = own.toSorted((a, b) => a.delta - b.delta);
  const deltas = ascending.map(({ delta }) => delta);
  const weights = normalised(Float64Array.from(ascending, ({ x, logTarget }) => logTarget - proposal.logDensity(x)));
  return {
    samples,
    failed,
    effectiveSize: effectiveSize(weights),
    lowestDelta: deltas[0],
    meanDelta: dot(deltas, weights),
    proposal: DELTA_PROBABILITIES.map((p) => quantile(deltas, p)),
    resamples: indexesAt(weights, DELTA_PROBABILITIES).map((k) => deltas[k]),
  };
}

/** Within three standard errors of the means of a χ² variable. */
function agree(a: SirIteration, b: SirIteration, df: number): boolean {
  return Math.abs(a.meanDelta - b.meanDelta) < 3 * Math.sqrt(2 * df * (1 / a.effectiveSize + 1 / b.effectiveSize));
}

export function* sir(target: Target, plan: SirPlan, position: Position): Procedure<SirSample> {
  const { candidate, fit } = target;
  const covariance = yield* firstCovariance(target);
  const axes = range(fit.point.length).filter((k) => covariance(k, k) > 0);
  const logPrior = logPriorOf(target, covariance);
  let proposal = Proposal.around(
    axes.map((k) => fit.point[k]),
    triangle(axes.length, (i, j) => (plan.inflation ?? 1) * covariance(axes[i], axes[j])),
  );
  const pointOf = (x: Float64Array) => {
    const point = fit.point.slice();
    for (let k = 0; k < x.length; k++) point[axes[k]] = x[k];
    return point;
  };
  const parts: ((x: Float64Array) => number)[] = [];
  const pool: Sample[] = [];
  const iterations: SirIteration[] = [];
  const progress = { deltas: [], iterations, axes, effectiveSize: 0, converged: false };
  let logWeights = new Float64Array();
  for (const [k, samples] of [...plan.schedule, ...Array(plan.repeats ?? 0).fill(plan.schedule.at(-1))].entries()) {
    if (k >= plan.schedule.length && progress.converged) break;
    if (k > 0)
      proposal = proposal.adapted(
        pool.map(({ x }) => x),
        tempered(logWeights, 50 + 5 * axes.length),
      );
    const current = proposal;
    const random = new Random(position, Purpose.draws).at(k);
    const drawn = range(samples)
      .map(() => current.draw(random))
      .map((x) => ({ x, point: pointOf(x) }))
      .filter(({ point }) => isInside(target, point));
    const deltas = yield* deltasAt(
      candidate,
      fit,
      drawn.map(({ point }) => point),
    );
    parts.push((x) => Math.log(samples) + current.logDensity(x));
    for (const sample of pool) sample.logMixture = logSum(sample.logMixture, parts[k](sample.x));
    const own = drawn
      .map(({ x, point }, n) => ({
        x,
        delta: deltas[n],
        logTarget: logPrior(point) - deltas[n] / 2,
        logMixture: parts.map((part) => part(x)).reduce(logSum),
      }))
      .filter(({ logTarget }) => Number.isFinite(logTarget));
    if (axes.length === 0 || own.length < 4) return { ...progress, converged: false };
    pool.push(...own);
    iterations.push(iterationOf(own, current, samples, drawn.length - own.length));
    logWeights = Float64Array.from(pool, ({ logTarget, logMixture }) => logTarget - logMixture);
    progress.effectiveSize = effectiveSize(normalised(logWeights));
    progress.converged =
      progress.effectiveSize >= ENOUGH && k > 0 && agree(iterations[k - 1], iterations[k], axes.length);
  }
  // Evenly spaced shares add less noise than independent ones.
  const offset = new Random(position, Purpose.resampling).at(0).uniform();
  const shares = range(plan.resamples).map((k) => (k + offset) / plan.resamples);
  const chosen = indexesAt(normalised(logWeights), shares).map((k) => pool[k]);
  return { ...progress, points: chosen.map(({ x }) => pointOf(x)), deltas: chosen.map(({ delta }) => delta) };
}

export function sirWarnings({ points, iterations, converged, effectiveSize }: SirSample): string[] {
  if (!points) return ["Too few of SIR's samples could be evaluated, so there are no intervals."];
  const lowest = Math.min(...iterations.map(({ lowestDelta }) => lowestDelta));
  return [
    lowest < -0.1 && `A SIR sample's OFV is ${(-lowest).toFixed(2)} below the fit's, so the fit is not at its optimum.`,
    !converged &&
      `SIR has not converged: its effective sample size is ${effectiveSize.toFixed(0)}. Take more samples, or look for a parameter that the data do not determine.`,
  ].filter((warning) => warning !== false);
}
