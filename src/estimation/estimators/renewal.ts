// A search for the exact optimum goes in rounds. Within one the subjects' samples stand still, and between two those that
// the parameters have left behind are renewed. The first rounds make do with drafts.
import { DEFAULT_OFV_ERROR, type FitStatus } from "../../../schemas/fit.ts";
import type { Search } from "../../numerics/quasi-newton.ts";
import { mean } from "../../numerics/statistics.ts";
import { DRIFT, UNANCHORED } from "./exact.ts";
import type { Steps } from "./passes.ts";
import type { LikelihoodSurface } from "./surface.ts";

export interface Round {
  number: number;
  /** The OFV at its start. */
  value: number;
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
/** Where it is not believed the surface is flat, and this drift is borne, since further rounds would gain nothing. */
const FLAT = 20;

const isDrafted = ({ objective }: LikelihoodSurface) => objective.current.drift.some((it) => it >= UNANCHORED);

const driftOf = ({ objective }: LikelihoodSurface) => mean(objective.current.drift);

function isCredible(surface: LikelihoodSurface, { value }: Search, round: Round): boolean {
  const error = DRIFT * (surface.model.ofvError ?? DEFAULT_OFV_ERROR) * Math.sqrt(driftOf(surface));
  return error < CREDIBLE * (round.value - value);
}

/** Whether further steps would only follow the samples' errors. If the last one did so too, it is taken back. */
export function endsRound(
  surface: LikelihoodSurface,
  search: Search,
  before: Pick<Search, "point" | "value">,
  round?: Round,
): boolean {
  if (!round || surface.model.method !== "exact") return false;
  if (!isDrafted(surface)) return driftOf(surface) > FLAT && !isCredible(surface, search, round);
  if (before.value - search.value > DRAFT_NOISE) return false;
  search.point = before.point;
  return true;
}

/** True if the fit is to go on, in the phase that this sets. */
export function* renew(
  surface: LikelihoodSurface,
  search: Search,
  state: { phase: string; status: FitStatus; round?: Round },
  { estimate, maxIterations }: { estimate: boolean; maxIterations: number },
): Steps<boolean> {
  const { round = { number: 0, value: search.value } } = state;
  const isBelieved = isCredible(surface, search, round);
  if (!(driftOf(surface) > (isBelieved ? 1 : FLAT))) return false;
  const isDraft =
    search.iterations < maxIterations &&
    round.number < MAX_ROUNDS.drafts &&
    round.value - search.value > FAR * surface.dataset.subjects;
  // Along a flat direction the few points' curvature is mostly error, and the rounds would swing to and fro.
  const grows = !isDrafted(surface) && !isBelieved;
  const gradient = new Float64Array(search.point.length);
  const origin = { kind: "current", tolerance: 0, renewal: { isDraft, grows, drift: STALE } } as const;
  const value = round.number < MAX_ROUNDS.all ? yield* surface.sweep(search.point, origin, gradient) : Infinity;
  if (value === Infinity) {
    state.status = "failed";
    return false;
  }
  surface.accept();
  Object.assign(search, { value, gradient, valueAtRestart: Infinity, failures: 0, overshot: [] });
  state.round = { number: round.number + 1, value };
  if (!estimate) return false;
  if (search.iterations < maxIterations) state.phase = "search";
  else state.status = "exhausted";
  return state.phase === "search";
}
