// Stepwise covariate modelling (Jonsson & Karlsson 1998, Pharm Res 15:1463) with PsN's rules for states and ranking.
import type { ScmCandidate, ScmRules, ScmStep } from "../../../schemas/scm.ts";
import { thetasOf } from "../../model/effect-design.ts";
import { logChiSquareTail } from "../../numerics/distributions.ts";
import { finiteOrNull, range } from "../../numerics/statistics.ts";
import { type Fitted, hasConverged, ofvOf } from "../../workflow/fit-cache.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { penaltyOf } from "./criterion.ts";
import { asIfConverged } from "./passed-over.ts";
import { type Choice, fitBase, type Ranking, type Search } from "./search.ts";
import { coefficientsOf, effectsOf, fullStates, openTerms, type States, statesOf } from "./space.ts";

type Direction = ScmStep["direction"];

interface Move {
  term: number;
  to: number;
}

const UNFIT = { logP: null, qualifies: false, rank: 0 };

/** The rank orders the candidates that qualify, lowest first. */
function judge(
  direction: Direction,
  drop: number,
  df: number,
  rules: ScmRules,
): { logP: number | null; qualifies: boolean; rank: number } {
  const sign = direction === "forward" ? 1 : -1;
  const isNested = sign * df > 0;
  const logP = isNested ? logChiSquareTail(sign * drop, sign * df) : null;
  // A change of form that costs nothing and fits better outranks every test.
  if (logP === null)
    return {
      logP,
      qualifies: drop > 0 && df <= 0,
      rank: rules.thresholds ? -drop : df < 0 ? -Infinity : -Number.MAX_VALUE,
    };
  const threshold = rules.thresholds?.[direction][sign * df];
  const level = Math.log(direction === "forward" ? rules.pForward : rules.pBackward);
  const isSignificant = threshold === undefined ? logP < level : sign * drop > threshold;
  if (direction === "backward" && drop > 0 && !rules.thresholds) return { logP, qualifies: true, rank: -Infinity };
  return { logP, qualifies: isSignificant === (direction === "forward"), rank: rules.thresholds ? -drop : sign * logP };
}

/** A search that changes one term at a time. */
export class Walk {
  readonly steps: ScmStep[] = [];
  states: States;
  /** Terms that forward steps pass over. */
  aside = new Set<number>();
  /** The term of each candidate of the last step. */
  tried: number[] = [];
  current: Fitted;
  entered: Fitted;

  private constructor(
    private readonly search: Search,
    private readonly rules: ScmRules,
    private readonly ranking: Ranking,
    private readonly first: Fitted,
  ) {
    this.states = statesOf(search.space, first.effects);
    this.current = first;
    this.entered = first;
  }

  /** With nothing included to remove, a backward search starts from the full model. */
  static *from(search: Search, given: ScmRules, start?: Fitted): Procedure<Walk> {
    const { space } = search;
    const { criterion, direction } = given;
    const rules =
      criterion?.kind === "lrt" ? { ...given, pForward: criterion.alpha, pBackward: criterion.alpha } : given;
    const isFull = direction === "backward" && space.every(({ initial, forced }) => forced || !initial);
    const first = start ?? (yield* fitBase(search, isFull ? fullStates(space) : space.map(({ initial }) => initial)));
    const alpha = direction === "forward" ? rules.pForward : rules.pBackward;
    return new Walk(search, rules, yield* penaltyOf(search, criterion ?? { kind: "lrt", alpha }), first);
  }

  get choice(): Choice {
    const { current: final, ranking, steps, rules, first } = this;
    return {
      first,
      final,
      ranking,
      findings: { steps },
      entered: rules.direction === "backward" ? final : this.entered,
    };
  }

  /** Whether the step changed the model. */
  *step(direction: Direction): Procedure<boolean> {
    const { cache, space, publish, passedOver } = this.search;
    const { current, states } = this;
    const taken = this.steps.filter((step) => step.direction === direction && step.chosen).length;
    const moves = taken < (this.rules.maxSteps ?? Infinity) ? this.moves(direction) : [];
    this.tried = moves.map(({ term }) => term);
    if (moves.length === 0) return false;
    const models = yield* cache.fit(
      moves.map(({ term, to }) => effectsOf(space, states.with(term, to))),
      current,
    );
    const judged = moves.map((move, k) => this.compare(move, models[k], direction));
    const winnerOf = (all: typeof judged) =>
      all
        .filter(({ candidate }) => candidate.qualifies)
        .sort((a, b) => (a.rank === b.rank ? ofvOf(a.model) - ofvOf(b.model) : a.rank - b.rank))
        .at(0);
    const winner = winnerOf(judged);
    for (const { move, model } of judged.filter((it) => !hasConverged(it.model))) {
      const rival = this.compare(move, asIfConverged(model), direction);
      if (winnerOf([...judged, rival]) === rival || (winner && ofvOf(rival.model) < ofvOf(winner.model)))
        passedOver?.add(model);
    }
    const candidates = judged.map(({ candidate }) => candidate);
    this.steps.push({ direction, baseOfv: ofvOf(current), candidates, chosen: winner?.change ?? null });
    publish?.({ steps: this.steps });
    if (!winner) return false;
    this.states = states.with(winner.move.term, winner.move.to);
    this.current = winner.model;
    if (direction === "forward") this.entered = winner.model;
    return true;
  }

  *run(direction: Direction): Procedure<void> {
    while (yield* this.step(direction));
  }

  private moves(direction: Direction): Move[] {
    const { space } = this.search;
    const { parallelStates, escapes } = this.rules;
    return openTerms(space).flatMap((term) => {
      const state = this.states[term];
      const isOpen = (to: number) => {
        if (direction === "forward") return !this.aside.has(term) && (parallelStates ? to > state : to === state + 1);
        return to < state && (parallelStates || to === state - 1 || (to === 0 && !escapes));
      };
      return range(space[term].states.length + 1)
        .filter(isOpen)
        .map((to) => ({ term, to }));
    });
  }

  private compare(move: Move, model: Fitted, direction: Direction) {
    const { current, rules, ranking } = this;
    const { states, name, isGroup } = this.search.space[move.term];
    const effectsIn = (state: number) => (state ? states[state - 1] : []);
    const [from, to] = [effectsIn(this.states[move.term]), effectsIn(move.to)];
    const { parameter, covariate, form } = (direction === "forward" ? to : from)[0];
    const forms = { from: from[0]?.form ?? null, to: to[0]?.form ?? null };
    const change = { parameter, covariate, form, ...(isGroup && { group: name }), ...forms };
    const df = coefficientsOf(to) - coefficientsOf(from);
    const drop = finiteOrNull(ofvOf(current) - ofvOf(model));
    let { logP, qualifies, rank } = drop === null ? UNFIT : judge(direction, drop, df, rules);
    if (rules.criterion && rules.criterion.kind !== "lrt") {
      rank = ranking.of(model);
      qualifies = rank < ranking.of(current);
    }
    const { status, ofv, onBound, messages, estimates } = model.fit;
    const coefficients = thetasOf(model.effects, estimates.theta.length).flatMap((own, k) =>
      to.includes(model.effects[k]) ? own.map((index) => estimates.theta[index]) : [],
    );
    const p = logP === null ? null : Math.exp(logP);
    const { refitted } = model;
    const candidate: ScmCandidate = {
      ...change,
      status,
      ofv,
      drop,
      df,
      p,
      logP,
      qualifies,
      coefficients,
      onBound,
      refitted,
      warnings: messages,
    };
    return { move, model, change, candidate, rank };
  }
}

export function* scm(search: Search, rules: ScmRules): Procedure<Choice> {
  const walk = yield* Walk.from(search, rules);
  if (rules.direction !== "backward") yield* walk.run("forward");
  if (rules.direction !== "forward") yield* walk.run("backward");
  return walk.choice;
}
