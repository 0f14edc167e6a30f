// The effects that a selection method may choose from.

import { refuse, within } from "../../../schemas/input-error.ts";
import type { CandidateEffect } from "../../../schemas/search.ts";
import { siteOf } from "../../model/effect-site.ts";
import { effectKey, pairKey, type ResolvedEffect, resolveEstimable } from "../../model/effects.ts";
import type { Workspace } from "../../workflow/workspace.ts";

/** What enters or leaves a model as one: a parameter and a covariate with the forms they may take, or a group. */
export interface Term {
  /** CL-WT, or the group's. */
  name: string;
  isGroup: boolean;
  /** In order. State 0 is no effect; state k has the effects `states[k − 1]`. */
  states: ResolvedEffect[][];
  initial: number;
  forced: boolean;
  stage: number;
}

export type SearchSpace = Term[];
/** A model, as the state of each term. */
export type States = readonly number[];

export const effectsOf = (space: SearchSpace, states: States): ResolvedEffect[] =>
  space.flatMap((term, k) => term.states[states[k] - 1] ?? []);

export function statesOf(space: SearchSpace, effects: readonly ResolvedEffect[]): number[] {
  const keys = new Set(effects.map(effectKey));
  return space.map(({ states }) => states.findIndex((own) => keys.has(effectKey(own[0]))) + 1);
}

/** The forced terms alone. */
export const baseStates = (space: SearchSpace): number[] => space.map(({ forced, initial }) => (forced ? initial : 0));

/** Every term in its last form. */
export const fullStates = (space: SearchSpace): number[] => space.map(({ states }) => states.length);

/** The forced terms, and these in their last form. */
export const statesWith = (space: SearchSpace, terms: readonly { term: number }[]): number[] =>
  space.map(({ forced, states }, k) => (forced || terms.some(({ term }) => term === k) ? states.length : 0));

/** The indexes of the terms that may enter or leave. */
export const openTerms = (space: SearchSpace): number[] => space.flatMap(({ forced }, k) => (forced ? [] : [k]));

export const namesOf = (space: SearchSpace, states: States): string[] =>
  space.flatMap(({ name, forced }, k) => (states[k] && !forced ? [name] : []));

export const coefficientsOf = (effects: readonly ResolvedEffect[]): number =>
  effects.reduce((count, { coefficients }) => count + coefficients.length, 0);

export function searchSpaceOf(
  workspace: Workspace,
  effects: readonly CandidateEffect[],
  pointerOf: (k: number) => string,
): SearchSpace {
  const { model, dataset, analysis } = workspace;
  const terms = new Map<string, Term>();
  const termOfPair = new Map<string, Term>();
  effects.forEach((effect, k) => {
    const { forced = false, included = false, group, stage = 1 } = effect;
    const fail = (reason: string) => refuse(pointerOf(k), `${effect.covariate} on ${effect.parameter} ${reason}`);
    const name = group ?? pairKey(effect);
    const term = terms.get(name) ?? { name, isGroup: group !== undefined, states: [], initial: 0, forced, stage };
    const earlier = termOfPair.get(pairKey(effect));
    if (analysis.effects.some((own) => pairKey(own) === pairKey(effect))) fail("is in the model already");
    if (earlier && (forced || earlier.forced)) fail("is forced, and can have no other form");
    if (earlier && (group || earlier.isGroup)) fail("is in a group, and can have no other form");
    if (earlier?.initial && included) fail("is included in two forms");
    if (effect.fixed && !forced) fail("is fixed, so it cannot be tested; mark it as forced");
    if (term.stage !== stage) fail(`must be in stage ${term.stage}, like the rest of ${name}`);
    if (group && term.states.length && (term.forced !== forced || !!term.initial !== (forced || included)))
      fail(`must be forced or included only if the rest of ${name} is`);
    const resolved = within(pointerOf(k), () => {
      siteOf(model, effect.parameter);
      return resolveEstimable(effect, dataset);
    });
    if (term.states.flat().some((it) => effectKey(it) === effectKey(resolved)))
      fail(`is listed twice as ${effect.form}`);
    if (group && term.states.length) term.states[0].push(resolved);
    else term.states.push([resolved]);
    if (forced || included) term.initial = term.states.length;
    terms.set(name, term);
    termOfPair.set(pairKey(effect), term);
  });
  return [...terms.values()];
}

/** As `searchSpaceOf`, with the checks that need the model compiled. */
export function checkedSpaceOf(...[workspace, effects, pointerOf]: Parameters<typeof searchSpaceOf>): SearchSpace {
  const space = searchSpaceOf(workspace, effects, pointerOf);
  const probes = [...new Map(space.flatMap(({ states }) => states[0]).map((it) => [it.parameter, it])).values()];
  checkInfluence(workspace, probes, (k) => pointerOf(effects.findIndex((it) => it.parameter === probes[k].parameter)));
  workspace.check();
  return space;
}

/** Refuses an effect on a variable that the predictions do not depend on, which would look like a negative finding. */
export function checkInfluence(
  workspace: Workspace,
  effects: readonly ResolvedEffect[],
  pointerOf: (k: number) => string,
): void {
  const unused = workspace.unusedThetas(effects);
  let next = workspace.model.theta.length;
  effects.forEach(({ parameter, coefficients }, k) => {
    if (unused.includes(next))
      refuse(pointerOf(k), `The predictions do not depend on ${siteOf(workspace.model, parameter).variable}`);
    next += coefficients.length;
  });
}
