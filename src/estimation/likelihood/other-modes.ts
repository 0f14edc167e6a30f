// A subject's η may have several modes. As in NONMEM, the one that counts is the best of those that a descent from the
// typical subject reaches, unless further starts are asked for.
import { logChiSquareTail } from "../../numerics/distributions.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { range } from "../../numerics/statistics.ts";
import type { ModeSearch, ModesFound } from "./estimator.ts";
import { startsBeyond } from "./kinks.ts";
import type { LastModes } from "./last-modes.ts";
import type { Marginal } from "./marginal.ts";

/** The mode of a subject that fits worse than this, or is further from linear, is sought again from η = 0. */
const DOUBTFUL = { logTail: Math.log(0.05), nonlinearity: 0.1 };
/** One that fits this badly gets random starts too, whose finds are only reported. */
const OUTLYING = { logTail: Math.log(1e-4), startsPerEta: 2 };
/** A mode beyond a kink gains at most the subject's misfit, and about this much in its log determinant. */
const BEYOND = 5;
const TOLERANCE = 1e-6;
const MARGIN = 0.01;

/** Why a subject's modes are looked at. `logTail` is that of its misfit, where that is large. */
interface Doubt {
  logTail: number;
  isDoubtful: boolean;
  isSearched: boolean;
}

export function searchModes(
  marginal: Marginal,
  subject: number,
  current: LastModes,
  search: ModeSearch,
  found: ModesFound,
): void {
  const { conditional } = marginal;
  const { q, compiled, piece } = conditional;
  const { starts, everyone, only } = search;
  if (q === 0 || compiled.atZero === "model") return;
  const count = conditional.dataset.observationsOf(subject);
  const misfit = current.misfit[subject];
  // The 95th percentile of χ² lies above that of its normal approximation.
  const logTail = !only && misfit > count + 1.645 * Math.sqrt(2 * count) ? logChiSquareTail(misfit, count) : 0;
  const isDoubtful =
    only?.has(subject) ?? (logTail < DOUBTFUL.logTail || current.nonlinearity[subject] > DOUBTFUL.nonlinearity);
  const isSearched = isDoubtful || starts > 0 || (!!everyone && q > 1);
  if (isSearched || piece)
    searchFrom(marginal, subject, current, { ...search, logTail, isDoubtful, isSearched }, found);
}

function searchFrom(
  marginal: Marginal,
  subject: number,
  current: LastModes,
  { seed, starts, beyondKinks, onlyFalls, logTail, isDoubtful, isSearched }: ModeSearch & Doubt,
  found: ModesFound,
): void {
  const { conditional, mode } = marginal;
  const { q, compiled, piece } = conditional;
  const misfit = current.misfit[subject];
  conditional.enter(subject);
  const own = current.ofv[subject] + current.lift[subject];
  let best = own;

  // Modes compete by their share of the likelihood and not by their height, so the objective has no jump where they swap.
  const descend = () => (mode.leap(TOLERANCE, false) ? marginal.value() : Number.NaN);
  const settle = () => (mode.solve(TOLERANCE, false, false) ? marginal.value() : Number.NaN);
  const keepIfBetter = (value: number) => {
    if (!(value < best - MARGIN)) return;
    best = value;
    found.better.push({ subject, state: mode.z.slice() });
  };
  const keepAsRivalOrBetter = (value: number) => {
    keepIfBetter(value);
    if (!(value > best + 10 * MARGIN && mode.stay())) return;
    const excess = marginal.evaluate() - own;
    const score = new Float64Array(compiled.isUsed.length);
    conditional.setup.scoreInto(score, 0, marginal.weights);
    for (let k = 0; k < score.length; k++) score[k] -= current.scores[subject * score.length + k];
    found.rivals.push({ subject, state: mode.z.slice(), excess, score });
  };

  if (piece) {
    current.recall(subject);
    const value = settle();
    // What is held at a kink is no mode, and gives way even to a higher OFV.
    if (!onlyFalls && value > own + MARGIN && current.hasLeftPiece(subject)) best = Infinity;
    keepIfBetter(value);
    for (const start of value < Infinity ? startsBeyond(mode, piece, beyondKinks ? misfit + BEYOND : MARGIN) : []) {
      mode.z.set(start);
      keepAsRivalOrBetter(settle());
    }
  }
  if (!isSearched) return;

  // Short steps follow the slope, where Newton's may cross a ridge into another mode's basin. With one η the two agree.
  mode.z.fill(0);
  if (q > 1 && !mode.creep(current.states.subarray(subject * q, subject * q + q))) keepAsRivalOrBetter(settle());
  if (!isDoubtful && starts === 0) return;
  // Newton's long steps get past the kinks of a lag time, at which short ones stop.
  mode.z.fill(0);
  keepAsRivalOrBetter(descend());

  const further = logTail < OUTLYING.logTail ? Math.max(OUTLYING.startsPerEta * q - starts, 0) : 0;
  if (starts + further === 0) return;
  const random = new Random({ seed }, Purpose.modes).at(subject);
  const fromRandomStart = () => {
    for (let a = 0; a < q; a++) mode.z[a] = 1.5 * random.normal();
    return descend();
  };
  for (let start = 0; start < starts; start++) keepIfBetter(fromRandomStart());
  if (range(further).some(() => fromRandomStart() < best - MARGIN)) found.remote.push(subject);
}
