// What every selection method is given and returns, and the running of one over the stages of a space.
import type { Findings } from "../../../schemas/findings.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { MethodName, SettingsOf } from "../../../schemas/methods.ts";
import { canVanish } from "../../model/effect-design.ts";
import { effectKey } from "../../model/effects.ts";
import type { Position } from "../../numerics/random.ts";
import type { Parent } from "../../workflow/candidate.ts";
import { type FitCache, type Fitted, requireConverged } from "../../workflow/fit-cache.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import type { Landscape } from "./landscape.ts";
import { baseStates, effectsOf, fullStates, type SearchSpace, type States, statesOf } from "./space.ts";

/** The random streams of selection and of studies, beside those of `Purpose`. */
export const Stream = { folds: 10, genetic: 11, bootstrap: 12, jumps: 13, subjects: 14 } as const;

export interface Search {
  cache: FitCache;
  space: SearchSpace;
  /** With the terms of every stage, if `space` is that of one. */
  whole?: SearchSpace;
  position: Position;
  warnings: Set<string>;
  /** The failed candidates that lay below the winner of their step. */
  passedOver?: Set<Fitted>;
  /** Takes the findings so far. */
  publish?(findings: Findings): void;
}

/** Lower is better, and a model that has not converged is at ∞. */
export interface Ranking {
  label: string;
  of(model: Fitted): number;
}

export interface Choice {
  final: Fitted;
  ranking: Ranking;
  findings: Findings;
  /** The model that a stepwise search starts from. */
  first?: Fitted;
  /** The model before a backward phase. */
  entered?: Fitted;
}

export type Method<Name extends MethodName> = (search: Search, settings: SettingsOf<Name>) => Procedure<Choice>;

/** The model with the forced terms. */
export function* fitBase({ cache, space }: Search, states = baseStates(space)): Procedure<Fitted> {
  const base = yield* cache.fitFirst(effectsOf(space, states));
  requireConverged(base.fit, "The base model");
  return base;
}

/** A model that must converge, since the method can go no further without it. */
export function* fitRequired(
  { cache, space }: Search,
  states: States,
  parent: Parent,
  what: string,
): Procedure<Fitted> {
  const [model] = yield* cache.fit([effectsOf(space, states)], parent);
  requireConverged(model.fit, what);
  return model;
}

export function* fitFull(search: Search): Procedure<Fitted> {
  return yield* fitRequired(search, fullStates(search.space), yield* fitBase(search), "The full model");
}

export function* landscapeOf(search: Search, scoreOf: Ranking["of"]): Procedure<Landscape<Fitted>> {
  const { cache, space } = search;
  const base = yield* fitBase(search);
  return {
    founder: { genes: baseStates(space), model: base, score: scoreOf(base) },
    sizes: space.map(({ forced, states }) => (forced ? 1 : states.length + 1)),
    *assess(genomes, parents) {
      const candidates = genomes.map((genes) => effectsOf(space, genes));
      const models = yield* cache.fit(candidates, parents, true);
      return models.map((model, k) => ({ genes: genomes[k], model, score: scoreOf(model) }));
    },
  };
}

export const ranked = (models: Iterable<Fitted>, { of }: Ranking): Fitted[] =>
  [...models]
    .map((model) => ({ model, score: of(model) }))
    .sort((a, b) => a.score - b.score || 0)
    .map(({ model }) => model);

/** For the methods that work on the full model, in which a coefficient of 0 must stand for an effect left out. */
export function requireNested({ space, warnings }: Search, method: MethodName): void {
  const manifold = space.find(({ states }) => states.length > 1);
  if (manifold)
    warnings.add(`${method} tries only the last form of a pair that has several, such as ${manifold.name}.`);
  const barred = space.find(({ states, forced }) => !forced && !states[states.length - 1].every(canVanish));
  if (barred) {
    const reason = `${method} needs effects that vanish with coefficients of 0, which custom code or the bounds of ${barred.name} rule out`;
    throw new InputError("unsupported", reason, { pointer: "/effects" });
  }
}

export interface Verdict extends Omit<Choice, "findings"> {
  searches: ({ stage: number } & Findings)[];
}

/** Each stage sees the terms that earlier stages chose as forced, and no term of a later stage unless that is forced. */
export function* inStages(search: Search, method: (search: Search) => Procedure<Choice>): Procedure<Verdict> {
  const stages = [...new Set(search.space.flatMap(({ stage, forced }) => (forced ? [] : [stage])))].sort();
  const searches: Verdict["searches"] = [];
  let space = search.space;
  let choice: Choice | undefined;
  let first: Fitted | undefined;
  for (const stage of stages.length ? stages : [1]) {
    const publish = (findings: Findings) =>
      search.publish?.({ ...findings, steps: [...searches, findings].flatMap(({ steps }) => steps ?? []) });
    choice = yield* method({
      ...search,
      publish,
      whole: search.space,
      space: space.filter((it) => it.forced || it.stage === stage),
    });
    first ??= choice.first;
    searches.push({ stage, ...choice.findings });
    const chosen = new Map(choice.final.effects.map((effect) => [effectKey(effect), effect]));
    const states = statesOf(space, choice.final.effects);
    space = space.flatMap((term, k) => {
      if (term.forced || term.stage !== stage) return [term];
      const own = term.states[states[k] - 1]?.map((effect) => chosen.get(effectKey(effect)) ?? effect);
      return own ? [{ ...term, states: [own], initial: 1, forced: true }] : [];
    });
  }
  return { ...(choice as Choice), first, searches };
}
