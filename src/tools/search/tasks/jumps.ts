// Reversible-jump sampling of models and their parameters, with Green's automatic proposals (2003, Highly Structured
// Stochastic Systems, ch. 6).
//
// The full model's quadratic approximation gives every submodel a normal posterior and a weight. The chain's state is
// a submodel and a standard normal vector, which that posterior maps to parameters. Both move by kernels that are
// reversible under the approximation, so a move is accepted by how much the true objective departs from it.
import { identifiedAxes } from "../../../estimation/covariance/covariance.ts";
import type { Start } from "../../../estimation/estimators/fit.ts";
import { cholesky, dot, matrix, solveInto, times } from "../../../numerics/linear.ts";
import { type Position, Random } from "../../../numerics/random.ts";
import { range, sum } from "../../../numerics/statistics.ts";
import type { Candidate } from "../../../workflow/candidate.ts";
import { type OnSurface, surfaceTask } from "../../../workflow/workspace.ts";
import { objectiveAround } from "../../fit/evaluations.ts";
import { axesOf, measureAt } from "./curvature.ts";

export interface JumpWork extends Candidate {
  /** The full model's fit. The coefficients' initial values must be 0. */
  at: Start;
  /** With the precision of each coefficient's normal prior. The other parameters' prior is flat. */
  terms: { thetas: number[]; precisions: number[] }[];
  logOdds: number;
  position: Position;
  purpose: number;
  chain: number;
  iterations: number;
}

export interface Chain {
  /** How often each model, as a 0 or 1 for each term, was the state after the first tenth of the iterations. */
  visits: Record<string, number>;
  accepted: number;
}

export interface ChainState extends Chain {
  iteration: number;
  included: boolean[];
  white: Float64Array;
  departure: number;
}

/** The correlation of the normal vector from one proposal to the next. */
const PERSISTENCE = 0.8;
const TERMS_PER_FLIP = 3;
const FLIPS_PER_TERM_AT_START = 10;

class Approximation {
  readonly centre: ReturnType<typeof measureAt>;
  private readonly common: number[];
  private readonly terms: number[][];
  private readonly precisions: Float64Array;
  private readonly held: Float64Array;
  private readonly pull: Float64Array;

  constructor(
    private readonly task: OnSurface,
    private readonly work: JumpWork,
  ) {
    const { surface } = task;
    this.centre = measureAt(surface, surface.coordinates.toPoint(work.at.estimates), work.at);
    const { point, gradient, hessian } = this.centre;
    const units = surface.coordinates.slopes(point);
    this.terms = work.terms.map(({ thetas }) => axesOf(surface.coordinates, thetas));
    const tested = this.terms.flat();
    this.common = identifiedAxes(surface, point).filter((k) => !tested.includes(k));
    const precisions = work.terms.flatMap((term) => term.precisions);
    this.precisions = point.map((_, k) => (precisions[tested.indexOf(k)] ?? 0) * units[k] ** 2);
    this.held = point.map((x, k) => (this.common.includes(k) || tested.includes(k) ? 0 : x));
    const moving = point.map((x, k) => x - this.held[k]);
    this.pull = times(hessian, moving).map((x, k) => (x - gradient[k]) / 2);
  }

  submodel(included: boolean[]) {
    const { hessian, point } = this.centre;
    const chosen = this.terms.filter((_, t) => included[t]);
    const axes = this.common.concat(...chosen);
    const count = axes.length;
    const precision = (i: number, j: number) =>
      hessian[axes[i] * point.length + axes[j]] / 2 + (i === j ? this.precisions[axes[i]] : 0);
    const factor = cholesky(matrix(count, precision), count) ?? new Float64Array(count * count).fill(Number.NaN);
    const pull = new Float64Array(axes.map((k) => this.pull[k]));
    const mean = pull.slice();
    solveInto(mean, factor, count);
    const occam = axes.map((k, a) => Math.log(Math.sqrt(this.precisions[k] || 1) / factor[a * count + a]));
    this.task.budget.spend(count ** 3);
    return {
      included,
      axes,
      factor,
      mean,
      logWeight: dot(pull, mean) / 2 + sum(occam) + chosen.length * this.work.logOdds,
    };
  }

  pointOf({ axes, factor, mean }: Submodel, white: Float64Array): Float64Array {
    const count = axes.length;
    const point = this.held.slice();
    const offset = new Float64Array(count);
    for (let i = count - 1; i >= 0; i--) {
      let rest = white[axes[i]];
      for (let k = i + 1; k < count; k++) rest -= factor[k * count + i] * offset[k];
      offset[i] = rest / factor[i * count + i];
      point[axes[i]] = mean[i] + offset[i];
    }
    return point;
  }

  ofvAt(at: Float64Array): number {
    const { point, value, gradient, hessian } = this.centre;
    const step = at.map((x, k) => x - point[k]);
    return value + dot(step, gradient) + dot(step, times(hessian, step)) / 2;
  }

  /** Metropolis steps that each add or remove a random term. */
  wander(from: Submodel, flips: number, random: Random): Submodel {
    return range(flips).reduce((current) => {
      const term = Math.floor(random.uniform() * (this.terms.length + 1));
      if (term === this.terms.length) return current;
      const next = this.submodel(current.included.with(term, !current.included[term]));
      return Math.log(random.uniform()) < next.logWeight - current.logWeight ? next : current;
    }, from);
  }
}
type Submodel = ReturnType<Approximation["submodel"]>;

export const jumps = surfaceTask("jumps", (task, work: JumpWork, from?: ChainState) => {
  const { lower, upper } = task.surface;
  const { terms, iterations } = work;
  const approximation = new Approximation(task, work);
  const { point } = approximation.centre;
  const ofvAt = objectiveAround(task, { point, etas: work.at.etas as Float64Array, samples: work.at.samples });
  const random = new Random(work.position, work.purpose);
  const state: ChainState = from ?? {
    visits: {},
    accepted: 0,
    iteration: 0,
    included: terms.map(() => true),
    white: new Float64Array(point.length),
    departure: Infinity,
  };
  const step = () => {
    random.at(work.chain * iterations + state.iteration);
    const flips = Math.ceil(terms.length * (state.iteration ? 1 / TERMS_PER_FLIP : FLIPS_PER_TERM_AT_START));
    const model = approximation.wander(approximation.submodel(state.included), flips, random);
    const white = state.white.map((z) => PERSISTENCE * z + Math.sqrt(1 - PERSISTENCE ** 2) * random.normal());
    const next = approximation.pointOf(model, white);
    const isInside = next.every((x, k) => lower[k] <= x && x <= upper[k]);
    const departure = isInside ? ofvAt(next) - approximation.ofvAt(next) : Infinity;
    if (2 * Math.log(random.uniform()) < state.departure - departure)
      Object.assign(state, { included: model.included, white, departure, accepted: state.accepted + 1 });
    const key = state.included.map(Number).join("");
    if (++state.iteration > iterations / 10) state.visits[key] = (state.visits[key] ?? 0) + 1;
    return state.iteration === iterations ? { visits: state.visits, accepted: state.accepted } : undefined;
  };
  return task.budget.repeat(step, () => state);
});
