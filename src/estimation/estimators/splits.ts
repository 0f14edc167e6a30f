// A mixture often settles with a subpopulation that is empty, or the same as another. These starts split it off again.
import { thetaScalesOf } from "../../model/scales.ts";
import { range, sum } from "../../numerics/statistics.ts";
import type { MixedEvaluation } from "../likelihood/mixed.ts";
import { MixtureEstimator } from "./mixture.ts";
import type { LikelihoodSurface } from "./surface.ts";

/** A subpopulation with fewer expected subjects than this is empty. */
const FEW = 2;
/** Two subpopulations are alike if the observations remove less than this share of the doubt between them. */
const ALIKE = 0.2;
const FACTOR = 3;
/** So many of a subpopulation's own θ are moved, one at a time. */
const MOVED = 3;

/** A subpopulation that adds nothing, and the one that it is to share subjects with. */
function collapseOf({ priors, probabilities, parts, subjects }: MixedEvaluation) {
  const count = parts.length;
  const total = (term: (row: number) => number) => sum(range(subjects).map((subject) => term(subject * count)));
  const sizes = range(count).map((k) => total((row) => probabilities[row + k]));
  const order = range(count).sort((a, b) => sizes[a] - sizes[b]);
  if (sizes[order[0]] < FEW) return { weak: order[0], other: order[count - 1], isEmpty: true };
  const doubt = (values: Float64Array, a: number, b: number) =>
    total((row) => (values[row + a] * values[row + b]) / (values[row + a] + values[row + b]) || 0);
  for (const [at, weak] of order.entries()) {
    const other = order.slice(at + 1).find((k) => doubt(probabilities, weak, k) > (1 - ALIKE) * doubt(priors, weak, k));
    if (other !== undefined) return { weak, other, isEmpty: false };
  }
  return undefined;
}

/** The surface must stand at the fit's best point, which is `point` but for variances that have vanished. */
export function splits(surface: LikelihoodSurface, point: Float64Array): Float64Array[] {
  const { model, objective, coordinates, reach } = surface;
  const { estimator } = objective;
  if (!(estimator instanceof MixtureEstimator) || estimator.parts.length < 2) return [];
  const collapse = collapseOf(objective.current as MixedEvaluation);
  if (!collapse) return [];
  const uses = estimator.parts.map(({ compiled }) => compiled.isUsed);
  const thetas = (test: (axis: number) => boolean) =>
    range(point.length)
      .filter((k) => reach[k] > 0 && coordinates.slotOf(k).kind === "theta" && test(k))
      .map((k) => coordinates.axes[k].slot);
  const onlyIn = (a: number, b: number) => thetas((k) => uses[a][k] && !uses[b][k]);
  const pair = [onlyIn(collapse.weak, collapse.other), onlyIn(collapse.other, collapse.weak)];
  // One of the two may be the other times a factor, and have no θ of its own.
  const [own, theirs] = pair[0].length ? pair : pair.toReversed();

  const estimates = coordinates.toEstimates(point);
  const [theta, initial] = [[...estimates.theta], model.initial.theta];
  const twins = own.length === theirs.length ? theirs : [];
  for (const [at, k] of own.entries()) theta[k] = theta[twins[at]] ?? (collapse.isEmpty ? initial[k] : theta[k]);
  for (const k of thetas((axis) => !uses.some((isUsed) => isUsed[axis]))) {
    const { lower, upper } = model.theta[k];
    theta[k] = lower >= 0 && upper <= 1 ? lower + (upper - lower) / uses.length : lower < 0 ? 0 : initial[k];
  }
  return own.slice(0, MOVED).flatMap((k, at) => {
    const adds = thetaScalesOf(model)[k] || (model.theta[k].lower < 0 && Math.abs(theta[k]) < 1 / FACTOR);
    // The side on which the user put it comes first, so that the subpopulations keep their labels.
    const sides = initial[k] < (initial[twins[at]] ?? theta[k]) ? [-1, 1] : [1, -1];
    return sides.map((side) => {
      const value = adds ? theta[k] + side * Math.log(FACTOR) : theta[k] * FACTOR ** side;
      return coordinates.toPoint({ ...estimates, theta: theta.with(k, value) });
    });
  });
}
