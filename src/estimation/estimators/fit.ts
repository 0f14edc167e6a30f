// One fit, as a sequence of short steps between which it can stop and hand over its state.

import type { Estimates } from "../../../schemas/common.ts";
import type { CovarianceKind, FitStatus } from "../../../schemas/fit.ts";
import { dot, inverse, times } from "../../numerics/linear.ts";
import { workDone } from "../../numerics/meter.ts";
import { iterate, type Search, startSearch } from "../../numerics/quasi-newton.ts";
import { sum } from "../../numerics/statistics.ts";
import { movesOf } from "../covariance/covariance.ts";
import type { ModesFound, Rival } from "../likelihood/estimator.ts";
import { EXACT } from "../likelihood/mode.ts";
import type { Individual } from "../likelihood/objective.ts";
import { type Iterate, withIterate } from "./history.ts";
import { addSums, runSteps, type Steps } from "./passes.ts";
import { endsRound, firstRound, type Round, renew } from "./renewal.ts";
import { isHopeless, type Restart, restartsAround, retryAround } from "./restarts.ts";
import { type Fit, resultOf, type Standing } from "./result.ts";
import type { LikelihoodSurface } from "./surface.ts";

export interface FitSettings {
  estimate: boolean;
  covariance: CovarianceKind;
  seed: number;
  retries: number;
  maxIterations: number;
  modeStarts: number;
  /** Whether the fit is asked for by itself, and not as one of the models that a search compares. */
  isAlone?: boolean;
  keepsPath?: boolean;
}

export interface Start extends Individual {
  estimates: Estimates;
  /** Leaves vanished variances where they are, so that the fit cannot end above this point. */
  exact?: boolean;
  /** The η are those of a finished fit, so no other modes are looked for. */
  keepsModes?: boolean;
  /** The η come from a model with other kinetics, so the fit looks for other optima as a cold one does. */
  isRough?: boolean;
  /** Another optimum of an approximation, from which the fit starts too. */
  rival?: Estimates;
}

interface Attempt {
  status: FitStatus;
  search: Search;
  /** The estimator's, at the search's point. */
  states: Float64Array;
  remote: number[];
  hasRestarts?: boolean;
}

export interface FitState extends Standing {
  states?: Float64Array;
  best?: Attempt;
  /** The subjects whose rival modes were tried. */
  rivals?: number[];
  /** The restart in hand, those to come, and the kinds of all so far. */
  restart?: Restart;
  restarts?: Restart[];
  tried?: string[];
  evaluations: number;
  modeSearches: number;
  round?: Round;
  /** Over so many blocks of subjects, `changes` has been summed. */
  blocksDone: number;
}

const START_TOLERANCE = { warm: 1e-6, cold: 1e-4 };
/** After the first few searches a mode changes only for a lower OFV, so that none goes to and fro across a kink. */
const MODE_SEARCHES = { free: 4, most: 12 };
const COLD_RIVALS = 3;
const MAX_RESTARTS = 16;
/** A converged attempt is preferred to an unconverged one that is at most this much lower, as in PsN. */
export const ACCEPTED_DIFFERENCE = 0.5;
const SAME_OPTIMUM = 1e-3;

const merit = ({ status, search }: Attempt) => search.value + (status === "converged" ? 0 : ACCEPTED_DIFFERENCE);

export class Fitter {
  private readonly state: FitState;

  constructor(
    private readonly surface: LikelihoodSurface,
    private readonly start: Start,
    private readonly settings: FitSettings,
    state?: FitState,
  ) {
    this.state = state ?? {
      phase: "start",
      status: "exhausted",
      attempts: 0,
      iterations: 0,
      evaluations: 0,
      modeSearches: 0,
      blocksDone: 0,
      restarts: start.rival && [{ kind: "rival", point: surface.coordinates.toPoint(start.rival) }],
    };
    if (settings.estimate && this.isCold) surface.limitLogarithms();
    if (state?.search && state.states) runSteps(surface, this.returnTo(state.search, state.states));
    surface.objective.evaluations = this.state.evaluations;
  }

  private get isCold(): boolean {
    return !this.start.etas || !!this.start.isRough;
  }

  /** Takes steps until the fit is done, and then returns true, or until `budget` is spent. */
  run(budget: number): boolean {
    const { state } = this;
    const limit = workDone() + budget;
    do runSteps(this.surface, this.step(1));
    while (state.phase !== "done" && workDone() < limit);
    return state.phase === "done";
  }

  /** The whole fit, for a caller that runs its passes. */
  *steps(): Steps<void> {
    while (this.state.phase !== "done") yield* this.step(Infinity);
  }

  checkpoint(): FitState {
    const { current, evaluations } = this.surface.objective;
    return { ...this.state, states: current.statesWith(), evaluations };
  }

  /** Before the end, this is where the fit stands, as `exhausted`. */
  result(): Fit {
    const { state, surface } = this;
    if (state.best && !(state.search && state.search.value <= state.best.search.value))
      runSteps(surface, this.returnTo(state.best.search, state.best.states));
    return resultOf(surface, { ...state, path: this.pathSoFar() }, this.start.estimates, this.settings);
  }

  private *step(blocks: number): Steps<void> {
    const { phase, search } = this.state;
    if (phase === "done") return;
    if (phase === "start" || !search) yield* this.begin();
    else if (phase === "search") yield* this.descend(search);
    else if (phase === "modes") yield* this.checkModes(search);
    else yield* this.differentiate(search, blocks);
    this.state.path = this.pathSoFar();
  }

  private pathSoFar(): Iterate[] | undefined {
    const { path, iterations, search } = this.state;
    const isKept = this.settings.keepsPath && this.settings.estimate && search;
    return isKept ? withIterate(path ?? [], iterations, search, this.surface) : path;
  }

  private *returnTo(search: Search, states: Float64Array): Steps<void> {
    yield* this.surface.sweep(search.point, { kind: "restore", values: states }, search.gradient.slice());
    this.surface.accept();
    this.state.search = search;
  }

  /** The first retry starts beside the lowest point so far, later ones ever further from the start. */
  private startingPoint(): Float64Array {
    const { state, settings, surface } = this;
    const { coordinates } = surface;
    if (state.restart) return state.restart.point;
    const given = coordinates.toPoint(this.start.estimates);
    if (state.attempts === 1) return settings.estimate && !this.start.exact ? coordinates.lifted(given) : given;
    const centre = state.attempts === 2 && state.best ? state.best.search.point : given;
    return retryAround(surface, centre, settings.seed, state.attempts - 1);
  }

  private *begin(): Steps<void> {
    const { state, surface, settings } = this;
    state.attempts++;
    const point = this.startingPoint();
    const gradient = new Float64Array(point.length);
    const hessian = new Float64Array(point.length ** 2);
    const tolerance = !settings.estimate ? EXACT : this.start.etas ? START_TOLERANCE.warm : START_TOLERANCE.cold;
    const { etas: values, samples } = this.start;
    const origin = { kind: "start", tolerance, values, samples, isDraft: settings.estimate } as const;
    const value = yield* surface.sweep(point, origin, gradient, hessian);
    state.search = undefined;
    if (value === Infinity) return yield* this.conclude("failed");
    surface.accept();
    state.search = startSearch(point, value, gradient, hessian);
    state.round = firstRound(surface, state.search, settings.isAlone);
    state.phase = settings.estimate ? "search" : "modes";
    state.status = settings.estimate ? "exhausted" : "evaluated";
    if (state.restart?.kind !== "spread") return;
    // Subjects that begin on the wrong side of a sample would widen the residual error again.
    const { better } = yield* this.otherModes(state.search);
    if (better.length) yield* this.adopt(state.search, better);
  }

  private *descend(search: Search): Steps<void> {
    const { restart, best } = this.state;
    const before = { ...search };
    const progress = yield* iterate(search, this.surface);
    this.state.iterations++;
    if (restart && best && isHopeless(restart, search, before.value - search.value, best.search)) {
      this.state.search = undefined;
      return yield* this.conclude("failed");
    }
    const goesOn = progress === "running" && !endsRound(this.surface, search, before, this.state.round);
    if (goesOn && search.iterations < this.settings.maxIterations) return;
    this.state.status = progress === "converged" ? progress : progress === "stalled" ? "failed" : "exhausted";
    this.state.phase = "modes";
  }

  /** Evaluates again where the search stands, with the modes as exact as they can be. */
  private *polish(search: Search): Steps<void> {
    const { surface } = this;
    const gradient = new Float64Array(search.point.length);
    const value = yield* surface.sweep(search.point, { kind: "current", tolerance: EXACT }, gradient);
    if (value === Infinity) return;
    surface.accept();
    Object.assign(search, { value, gradient });
  }

  private *otherModes({ point }: Search): Steps<ModesFound> {
    const { coordinates, blocks } = this.surface;
    const { seed, modeStarts: starts } = this.settings;
    const isOver = this.start.keepsModes || this.state.modeSearches++ >= MODE_SEARCHES.most;
    if (isOver) return { better: [], rivals: [], remote: [] };
    // The modes of a warm start were searched in the fit that they come from.
    const search = {
      seed,
      starts,
      everyone: !this.start.etas,
      beyondKinks: this.settings.estimate,
      onlyFalls: this.state.modeSearches > MODE_SEARCHES.free,
    };
    const parts = yield {
      kind: "modes",
      parameters: coordinates.toVector(point),
      ...search,
      blocks: [0, blocks.count],
    };
    const found = parts.flatMap((part) => part.found ?? []);
    return {
      better: found.flatMap((it) => it.better),
      rivals: found.flatMap((it) => it.rivals),
      remote: found.flatMap((it) => it.remote),
    };
  }

  /** Goes on from the same point with other modes. */
  private *adopt(search: Search, changes: ModesFound["better"]): Steps<void> {
    yield* this.returnTo(search, this.surface.objective.current.statesWith(changes));
    yield* this.polish(search);
    Object.assign(search, { valueAtRestart: Infinity, failures: 0 });
    if (this.settings.estimate) this.state.phase = "search";
  }

  private *checkModes(search: Search): Steps<void> {
    const { state, settings } = this;
    if (!this.start.keepsModes && (yield* renew(this.surface, search, state, settings))) return;
    const { better, rivals, remote } = yield* this.otherModes(search);
    if (better.length) yield* this.adopt(search, better);
    if (better.length && settings.estimate) return;
    const { rivals: tried = [] } = state;
    const isOpen = state.status === "converged" && tried.length < (this.isCold ? COLD_RIVALS : 1);
    const rival =
      isOpen &&
      this.promising(
        search,
        rivals.filter(({ subject }) => !tried.includes(subject)),
      );
    if (!rival) return yield* this.conclude(state.status, remote);
    this.keep(state.status, remote);
    state.rivals = [...tried, rival.subject];
    state.modeSearches = 0;
    yield* this.adopt({ ...search, hessian: search.hessian.slice() }, [rival]);
  }

  /** A worse mode may be the better one once the parameters have moved to suit it. This is the likeliest such rival. */
  private promising({ point, hessian }: Search, rivals: readonly Rival[]): Rival | undefined {
    const variance = rivals.length ? inverse(hessian, point.length) : undefined;
    if (!variance) return undefined;
    const slopes = this.surface.coordinates.slopes(point);
    const hope = ({ score, excess }: Rival) => {
      const pull = score.map((it, k) => it * slopes[k]);
      // The fall that a Newton step would bring, doubled because the Hessian is rough, less what the swap costs.
      return dot(pull, times(variance, pull)) - excess;
    };
    return rivals.filter((it) => hope(it) > 0).sort((a, b) => hope(b) - hope(a))[0];
  }

  /** Remembers where the search stands, if that is the best so far. */
  private keep(status: FitStatus, remote: number[]): Attempt | undefined {
    const { state } = this;
    const { search } = state;
    const own = search && { status, search, remote, states: this.surface.objective.current.statesWith() };
    const ofv = search && search.value - sum(this.surface.objective.current.lift);
    if (own && ofv !== undefined && status === "converged")
      state.optima = [...(state.optima ?? []), { ofv, point: search.point }];
    // A rival has samples of its own, so it must be lower by more than their error could make it.
    const error = state.restart?.kind === "rival" ? Math.sqrt(sum(this.surface.objective.current.errorVariance)) : 0;
    if (own && !(state.best && merit(state.best) < merit(own) + SAME_OPTIMUM + 2 * error)) state.best = own;
    return own;
  }

  /** Ends an attempt, and starts another or settles on the best. */
  private *conclude(status: FitStatus, remote: number[] = []): Steps<void> {
    const { state, settings } = this;
    let standing = this.keep(status, remote);
    const { best } = state;
    Object.assign(state, { status: best?.status ?? status, modeSearches: 0, restart: undefined, phase: "start" });
    const mayRetry = settings.estimate && settings.retries > 0 && state.status !== "exhausted";
    if (mayRetry && state.attempts <= settings.retries && state.status === "failed") return;
    if (mayRetry && best && !best.hasRestarts) {
      if (best !== standing) yield* this.returnTo(best.search, best.states);
      standing = Object.assign(best, { hasRestarts: true });
      state.tried ??= [];
      const restarts = restartsAround(this.surface, best.search, this.isCold, {
        tried: state.tried,
        optima: state.optima ?? [],
      });
      // A point that lies on a plateau, or where it started, is no optimum to report.
      if (restarts.some(({ kind }) => kind === "plateau" || kind === "data"))
        state.optima = state.optima?.filter(({ point }) => point.some((x, k) => x !== best.search.point[k]));
      state.restarts = [...restarts, ...(state.restarts ?? [])];
    }
    if (mayRetry && state.attempts <= MAX_RESTARTS) state.restart = state.restarts?.shift();
    if (state.restart) return;
    if (best && best !== standing) yield* this.returnTo(best.search, best.states);
    state.best = undefined;
    state.remote = best?.remote;
    if (best?.status === "converged" && this.isCold) yield* this.preferGiven(best.search);
    const isGood = state.status === "converged" || state.status === "evaluated";
    state.phase = isGood && (settings.covariance === "sandwich" || settings.covariance === "r") ? "covariance" : "done";
  }

  /** Lifting a tiny variance is our own doing, so where it has gained nothing, the fit ends at the initial values. */
  private *preferGiven(search: Search): Steps<void> {
    const { surface } = this;
    const point = surface.coordinates.toPoint(this.start.estimates);
    if (surface.coordinates.lifted(point).every((x, k) => x === point[k])) return;
    const gradient = new Float64Array(point.length);
    const value = yield* surface.sweep(point, { kind: "current", tolerance: EXACT }, gradient);
    if (!(Math.abs(value - search.value) < SAME_OPTIMUM)) return;
    surface.accept();
    Object.assign(search, { point, value, gradient, hessian: surface.curvature(point) });
  }

  private *differentiate(search: Search, most: number): Steps<void> {
    const { state } = this;
    const { coordinates, blocks } = this.surface;
    const moved = movesOf(this.surface, search).map((point) => coordinates.toVector(point));
    const end = Math.min(state.blocksDone + most, blocks.count);
    const parameters = coordinates.toVector(search.point);
    const parts = yield { kind: "hessian", parameters, moved, blocks: [state.blocksDone, end] };
    state.changes ??= new Float64Array((moved.length + search.point.length) * search.point.length);
    addSums(state.changes, parts);
    if (!parts.every(({ isSound }) => isSound)) state.changes.fill(Number.NaN);
    state.blocksDone = end;
    if (end === blocks.count) state.phase = "done";
  }
}
