// A subject's η may have several modes. As in NONMEM, the one that counts is the best of those that a descent from the
// typical subject reaches, unless further starts are asked for.
import { logChiSquareTail } from "../../numerics/distributions.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { range } from "../../numerics/statistics.ts";
import type { Range } from "./evaluation.ts";
import type { Objective } from "./objective.ts";

/** Subjects past either limit are descended to again. */
const DOUBTFUL = { logTail: Math.log(0.05), nonlinearity: 0.1 };
/** One that fits this badly gets random starts too, whose finds are only reported. */
const OUTLYING = { logTail: Math.log(1e-4), startsPerEta: 2 };
const TOLERANCE = 1e-6;
const MARGIN = 0.01;

/** A mode that is worse than the current one here, but might not be at other parameters. */
export interface Rival {
  subject: number;
  z: Float64Array;
  /** How the objective and its score would change. */
  excess: number;
  score: Float64Array;
}

export interface ModeSearch {
  seed: number;
  /** Random starts for every subject. */
  starts: number;
  /** Whether subjects that raise no doubt get the short steps too. */
  everyone?: boolean;
}

export interface ModesFound {
  better: Pick<Rival, "subject" | "z">[];
  rivals: Rival[];
  /** The subjects that have a better mode still, out of the way. */
  remote: number[];
}

/** With every subject's z, if any is better than its current one. */
export type OtherModes = ModesFound & { modes?: Float64Array };

export function modesWith({ current }: Objective, changes: ModesFound["better"]): Float64Array {
  const modes = current.lastModes.extract("z");
  for (const { subject, z } of changes) modes.set(z, subject * z.length);
  return modes;
}

export function joinModes(objective: Objective, parts: readonly ModesFound[]): OtherModes {
  const better = parts.flatMap((it) => it.better);
  const modes = better.length ? modesWith(objective, better) : undefined;
  return { better, modes, rivals: parts.flatMap((it) => it.rivals), remote: parts.flatMap((it) => it.remote) };
}

export const otherModes = (objective: Objective, parameters: Float64Array, seed: number, starts: number): OtherModes =>
  joinModes(objective, [searchModes(objective, parameters, { seed, starts }, [0, objective.dataset.subjects])]);

function logTailOf({ dataset, current }: Objective, subject: number): number {
  const count = dataset.observationsOf(subject);
  return count > 0 && current.misfit[subject] > count + 2 ? logChiSquareTail(current.misfit[subject], count) : 0;
}

/** Whether only a few subjects fit very badly, so that their modes are more likely at fault than the parameters. */
export function hasFewOutliers(objective: Objective): boolean {
  const { subjects } = objective.dataset;
  const tails = range(subjects).map((subject) => logTailOf(objective, subject));
  const share = ({ logTail }: { logTail: number }) => tails.filter((it) => it < logTail).length / subjects;
  return share(OUTLYING) > 0 && share(OUTLYING) < 0.05 && share(DOUBTFUL) < 0.2;
}

function rivalOf(objective: Objective, subject: number): Rival[] {
  const { mode, marginal, current, free } = objective;
  if (!mode.stay()) return [];
  const excess = marginal.evaluate() - current.ofv[subject] - current.lift[subject];
  const score = new Float64Array(free);
  objective.conditional.setup.scoreInto(score, 0, marginal.weights);
  return [{ subject, z: mode.z.slice(), excess, score: score.map((it, k) => it - current.scores[subject * free + k]) }];
}

export function searchModes(
  objective: Objective,
  parameters: Float64Array,
  { seed, starts, everyone }: ModeSearch,
  [first, end]: Range,
): ModesFound {
  const { conditional, mode, marginal, dataset, current } = objective;
  const { q } = conditional;
  const found: ModesFound = { better: [], rivals: [], remote: [] };
  if (q === 0 || objective.compiled.atZero === "model") return found;
  const random = new Random({ seed }, Purpose.modes);
  const known = new Float64Array(q);
  const draw = () => {
    for (let a = 0; a < q; a++) mode.z[a] = 1.5 * random.normal();
  };
  // Modes compete by their share of the likelihood and not by their height, so the objective has no jump where they swap.
  const reached = () => (mode.solve(TOLERANCE, false, false) ? marginal.value() : Number.NaN);
  conditional.setup.setParameters(parameters);
  for (let subject = first; subject < end; subject++) {
    const logTail = logTailOf(objective, subject);
    const isDoubtful = logTail < DOUBTFUL.logTail || current.nonlinearity[subject] > DOUBTFUL.nonlinearity;
    if (dataset.observationsOf(subject) === 0 || !(isDoubtful || starts > 0 || (everyone && q > 1))) continue;
    conditional.enter(subject);
    random.at(subject);
    current.lastModes.recall(subject);
    known.set(mode.z);
    let best = current.ofv[subject] + current.lift[subject];
    // Newton's steps get past the kinks of a lag time, and short ones stay in their valley. One η has no valleys.
    for (let start = q > 1 ? -2 : -1; start < starts; start++) {
      if (start === -1 && !isDoubtful && starts === 0) continue;
      if (start < 0) mode.z.fill(0);
      else draw();
      if (start === -2 && mode.creep(known)) continue;
      const value = reached();
      if (start < 0 && value > best + 10 * MARGIN) found.rivals.push(...rivalOf(objective, subject));
      if (!(value < best - MARGIN)) continue;
      best = value;
      found.better.push({ subject, z: mode.z.slice() });
    }
    for (let start = starts; logTail < OUTLYING.logTail && start < OUTLYING.startsPerEta * q; start++) {
      draw();
      if (!(reached() < best - MARGIN)) continue;
      found.remote.push(subject);
      break;
    }
  }
  return found;
}
