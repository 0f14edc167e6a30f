// A search for the exact optimum goes in rounds. Within one the subjects' samples stand still, and between two those that
// the parameters have left behind are renewed. The first rounds make do with drafts.
import { DEFAULT_OFV_ERROR, type FitStatus } from "../../../schemas/fit.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { mean } from "../../numerics/statistics.ts";
import type { Renewal } from "../likelihood/estimator.ts";
import { DRIFT, UNANCHORED } from "./exact.ts";
import type { Steps } from "./passes.ts";
import type { LikelihoodSurface } from "./surface.ts";

/** With the point and the OFV at its start. */
export interface Round extends Pick<Search, "point" | "value"> {
  number: number;
  /** The mean drift with which the fit may end. */
  borne: number;
}

const MAX_ROUNDS = { drafts: 20, all: 60 };
/** A round whose OFV falls by more than this for each subject may have ended far from the optimum. */
const FAR = 0.3;
/** Along a flat direction, the noise of the drafts can feign such a fall. */
const DRAFT_NOISE = 2;
/** A subject's sample is renewed from this drift on, so that the mean is then well below 1. */
const STALE = 0.5;
/** A fall is believed while the error that the drift adds is less than this share of it. */
const CREDIBLE = 0.5;
/**
 * A fit of a search ends with a drift of 1, since its ΔOFV must be more exact than its OFV. A fit that stands alone bears
 * as much error again as was asked for, and one on a flat surface a little more, since further rounds would gain nothing.
 */
const BORNE = { alone: 1 / DRIFT ** 2, flat: 20, inherited: 1.5 };

const isDrafted = ({ objective }: LikelihoodSurface) => objective.current.drift.some((it) => it >= UNANCHORED);
const driftOf = ({ objective }: LikelihoodSurface) => mean(objective.current.drift);
const targetOf = ({ model }: LikelihoodSurface) => model.ofvError ?? DEFAULT_OFV_ERROR;

const isCredible = (surface: LikelihoodSurface, { value }: Search, round: Round) =>
  DRIFT * targetOf(surface) * Math.sqrt(driftOf(surface)) < CREDIBLE * (round.value - value);

/** A fit that takes over another's samples bears their drift, so that it has the same OFV at the same point. */
export function firstRound(surface: LikelihoodSurface, { point, value }: Search, isAlone = false): Round {
  const drift = driftOf(surface);
  const inherited = drift <= BORNE.alone ? BORNE.inherited * drift : 0;
  return { number: 0, point, value, borne: Math.max(isAlone && isDrafted(surface) ? BORNE.alone : 1, inherited) };
}

/** Whether further steps would only follow the samples' errors. If a draft's last one did so too, it is taken back. */
export function endsRound(
  surface: LikelihoodSurface,
  search: Search,
  before: Pick<Search, "point" | "value">,
  round?: Round,
): boolean {
  if (!round || surface.model.method !== "exact") return false;
  if (!isDrafted(surface)) return driftOf(surface) > BORNE.flat && !isCredible(surface, search, round);
  if (before.value - search.value > DRAFT_NOISE) return false;
  search.point = before.point;
  return true;
}

function* moveTo(surface: LikelihoodSurface, search: Search, point: Float64Array, renewal?: Renewal): Steps<boolean> {
  const gradient = new Float64Array(point.length);
  const value = yield* surface.sweep(point, { kind: "current", tolerance: 0, renewal }, gradient);
  if (value === Infinity) return false;
  surface.accept();
  Object.assign(search, { point, value, gradient, valueAtRestart: Infinity, failures: 0, overshot: [] });
  return true;
}

/** True if the fit is to go on, in the phase that this sets. */
export function* renew(
  surface: LikelihoodSurface,
  search: Search,
  state: { phase: string; status: FitStatus; round?: Round },
  { estimate, maxIterations }: { estimate: boolean; maxIterations: number },
): Steps<boolean> {
  const { round = firstRound(surface, search) } = state;
  const isBelieved = isCredible(surface, search, round);
  if (!(driftOf(surface) > (isBelieved ? round.borne : BORNE.flat))) return false;
  const fall = round.value - search.value;
  const isFlat = !isDrafted(surface) && !isBelieved;
  const hasIterations = search.iterations < maxIterations;
  if (isFlat && hasIterations && round.number > 1 && fall < 2 * targetOf(surface)) {
    // From fresh anchors the search has gone far for less than twice the OFV's error, so they stand at the optimum.
    state.status = (yield* moveTo(surface, search, round.point)) ? "converged" : "failed";
    return false;
  }
  const isDraft = hasIterations && round.number < MAX_ROUNDS.drafts && fall > FAR * surface.dataset.subjects;
  // Along a flat direction the few points' curvature is mostly error, and the rounds would swing to and fro.
  const renewal = { isDraft, grows: isFlat, drift: STALE };
  if (round.number === MAX_ROUNDS.all || !(yield* moveTo(surface, search, search.point, renewal))) {
    state.status = "failed";
    return false;
  }
  state.round = { ...round, number: round.number + 1, point: search.point, value: search.value };
  if (!estimate) return false;
  if (hasIterations) state.phase = "search";
  else state.status = "exhausted";
  return hasIterations;
}
