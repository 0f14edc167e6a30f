// Stepwise covariate modelling (Jonsson & Karlsson 1998, Pharm Res 15:1463) with PsN's rules for states and ranking.
import type { ScmCandidate, ScmRules, ScmStep } from "../../schemas/scm.ts";
import { fittedRelations, type ResolvedEffect } from "../model/effects.ts";
import { logChiSquareTail } from "../numerics/distributions.ts";
import { finiteOrNull, range } from "../numerics/statistics.ts";
import { type FitBook, type Fitted, ofvOf, requireConverged } from "./fit-book.ts";
import type { Procedure } from "./procedure.ts";
import { effectsOf, type SearchSpace } from "./search-space.ts";

type Direction = ScmStep["direction"];

export interface Rules extends ScmRules {
  /** PsN compares a form only with the one before it, so a late form can escape the backward test. */
  testsRemoval: boolean;
  /** PsN's gof=ofv: the change of OFV needed for a number of coefficients, in place of p. The largest drop wins. */
  thresholds?: Record<Direction, Record<number, number | undefined>>;
}

export interface Path {
  base: Fitted;
  steps: ScmStep[];
  afterForward: Fitted;
  final: Fitted;
}

interface Move {
  pair: number;
  to: number;
}

function movesFrom(space: SearchSpace, states: readonly number[], direction: Direction, rules: Rules): Move[] {
  return space.flatMap(({ forms, forced }, pair) => {
    const state = states[pair];
    const isOpen = (to: number) => {
      if (direction === "forward") return rules.parallelStates ? to > state : to === state + 1;
      return to < state && (rules.parallelStates || to === state - 1 || (to === 0 && rules.testsRemoval));
    };
    return forced
      ? []
      : range(forms.length + 1)
          .filter(isOpen)
          .map((to) => ({ pair, to }));
  });
}

const UNFIT = { logP: null, qualifies: false, rank: 0 };

/** The rank orders the candidates that qualify, lowest first. */
function judge(
  direction: Direction,
  drop: number,
  df: number,
  rules: Rules,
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

/** Compares a candidate, in which one pair's effect goes `from` one form `to` another, with the current model. */
function compare(
  current: Fitted,
  model: Fitted,
  from: ResolvedEffect | undefined,
  to: ResolvedEffect | undefined,
  direction: Direction,
  rules: Rules,
) {
  const { parameter, covariate, form } = (direction === "forward" ? to : from) as ResolvedEffect;
  const change = { parameter, covariate, form, from: from?.form ?? null, to: to?.form ?? null };
  const df = (to?.coefficients.length ?? 0) - (from?.coefficients.length ?? 0);
  const drop = finiteOrNull(ofvOf(current) - ofvOf(model));
  const { logP, qualifies, rank } = drop === null ? UNFIT : judge(direction, drop, df, rules);
  const { status, ofv, onBound, messages, estimates } = model.fit;
  const relation = to && fittedRelations(model.effects, estimates.theta)[model.effects.indexOf(to)];
  const test = { drop, df, p: logP === null ? null : Math.exp(logP), logP, qualifies };
  const details = { coefficients: relation?.coefficients ?? [], onBound, refitted: model.refitted, messages };
  const candidate: ScmCandidate = { ...change, status, ofv, ...test, ...details };
  return { model, change, candidate, rank };
}

function* step(
  book: FitBook,
  space: SearchSpace,
  states: number[],
  current: Fitted,
  direction: Direction,
  rules: Rules,
) {
  const moves = movesFrom(space, states, direction, rules);
  const candidates = moves.map(({ pair, to }) => effectsOf(space, states.with(pair, to)));
  const models = yield* book.fit(candidates, current);
  const judged = moves.map((move, k) => {
    const { forms } = space[move.pair];
    return { move, ...compare(current, models[k], forms[states[move.pair] - 1], forms[move.to - 1], direction, rules) };
  });
  const qualified = judged.filter(({ candidate }) => candidate.qualifies);
  const [winner] = qualified.sort((a, b) => (a.rank === b.rank ? ofvOf(a.model) - ofvOf(b.model) : a.rank - b.rank));
  const log: ScmStep = {
    direction,
    baseOfv: ofvOf(current),
    candidates: judged.map(({ candidate }) => candidate),
    chosen: winner?.change ?? null,
  };
  return { log, winner };
}

export function* scm(book: FitBook, space: SearchSpace, rules: Rules): Procedure<Path> {
  // With nothing to remove, a backward search starts from the full model.
  const isFull = rules.direction === "backward" && space.every(({ initial, forced }) => forced || !initial);
  let states = space.map(({ initial, forms }) => (isFull ? forms.length : initial));
  const base = yield* book.fitFirst(effectsOf(space, states));
  requireConverged(base.fit, "The base model");
  const path: Path = { base, steps: [], afterForward: base, final: base };
  for (const direction of ["forward", "backward"] as const) {
    if (rules.direction !== "both" && rules.direction !== direction) continue;
    for (let count = 0; count < (rules.maxSteps ?? Infinity); count++) {
      const { log, winner } = yield* step(book, space, states, path.final, direction, rules);
      if (log.candidates.length) path.steps.push(log);
      if (!winner) break;
      states = states.with(winner.move.pair, winner.move.to);
      path.final = winner.model;
      if (direction === "forward") path.afterForward = winner.model;
    }
  }
  return path;
}

export const failedFits = ({ steps }: Path): number =>
  steps.flatMap(({ candidates }) => candidates).filter(({ status }) => status !== "converged").length;
