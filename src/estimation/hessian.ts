// Differences of the subjects' scores, from which the Hessian is made.
//
// A subject sees the parameters only through the outputs of its setup. Parameters that move those along one line, as a
// typical value and all its covariates' coefficients do, share one search for the mode.
import type { Range } from "./evaluation.ts";
import { EXACT, type Objective } from "./objective.ts";

/** A step as short as those of the covariance step leaves the predicted modes within this decrement. */
const TOLERANCE = 1e-13;
/** A change is not scaled up from one that is more than this much smaller. */
const MAX_RATIO = 30;

interface Measured {
  /** Of the setup's weighted outputs, and of the objective's weights on them. */
  move: Float64Array;
  change: Float64Array;
}

/** The multiple of `known` that `move` is; NaN if there is none. */
function ratioOf(move: Float64Array, known: Float64Array): number {
  let ratio: number | undefined;
  for (let k = 0; k < move.length; k++) {
    if (known[k] === 0 && move[k] === 0) continue;
    ratio ??= move[k] / known[k];
    if (!(Math.abs(ratio) < MAX_RATIO && Math.abs(move[k] - ratio * known[k]) <= 1e-4 * Math.abs(move[k])))
      return Number.NaN;
  }
  return ratio ?? 0;
}

/** Adds a row for each of `moved`. False if some subject has no finite value at one of them. */
export function addScoreChanges(
  rows: Float64Array,
  objective: Objective,
  parameters: Float64Array,
  moved: readonly Float64Array[],
  [first, end]: Range,
): boolean {
  const { conditional, marginal, trial, free } = objective;
  const { setup, compiled } = conditional;
  const { givenCount } = compiled.full;
  const constants = compiled.directions - conditional.q;
  const score = new Float64Array(free);
  const weights = marginal.weights.slice();
  // The offset, which comes last, has the weight 1 whatever it is.
  const outputs = () =>
    weights.subarray(0, -1).map((_, k) => setup.values[k < constants ? k : k - constants + givenCount]);
  for (let subject = first; subject < end; subject++) {
    if (objective.dataset.observationsOf(subject) === 0) continue;
    setup.setParameters(parameters);
    conditional.enter(subject);
    objective.current.anchors.recall(subject);
    if (!objective.mode.solve(EXACT, true, true)) return false;
    trial.keep(subject, marginal.evaluate(), marginal);
    const [base, centre] = [marginal.weights.slice(), outputs()];
    const known: Measured[] = [];
    for (const [row, vector] of moved.entries()) {
      setup.setParameters(vector);
      setup.enter(subject);
      const move = outputs().map((value, k) => value - centre[k]);
      let line = known.find((it) => !Number.isNaN(ratioOf(move, it.move)));
      if (!line) {
        conditional.enter(subject);
        if (!objective.follow(trial, subject, TOLERANCE) || !Number.isFinite(marginal.evaluate())) return false;
        line = { move, change: marginal.weights.map((weight, k) => weight - base[k]) };
        known.push(line);
      }
      const ratio = ratioOf(move, line.move);
      for (let k = 0; k < weights.length; k++) weights[k] = base[k] + ratio * line.change[k];
      setup.scoreInto(score, 0, weights);
      for (let k = 0; k < free; k++) rows[row * free + k] += score[k] - trial.scores[subject * free + k];
    }
  }
  return true;
}
