// The effects that a selection method may choose from.
import type { SearchEffect } from "../../schemas/effect.ts";
import { refuse, within } from "../../schemas/input-error.ts";
import type { Workspace } from "../estimation/workspace.ts";
import { effectKey, pairKey, type ResolvedEffect, resolveEstimable, siteOf } from "../model/effects.ts";

/** A parameter and a covariate, with the forms that their relation may take. */
export interface Pair {
  /** In order. State 0 is no relation; state k is `forms[k − 1]`. */
  forms: ResolvedEffect[];
  initial: number;
  forced: boolean;
}

export type SearchSpace = Pair[];

/** The effects of a model, from the state of each pair. */
export const effectsOf = (space: SearchSpace, states: readonly number[]): ResolvedEffect[] =>
  space.flatMap(({ forms }, k) => forms[states[k] - 1] ?? []);

export function searchSpaceOf(
  { model, dataset, analysis }: Workspace,
  effects: readonly SearchEffect[],
  pointerOf: (k: number) => string,
): SearchSpace {
  const pairs = new Map<string, Pair>();
  effects.forEach((effect, k) => {
    const { forced = false, included = false } = effect;
    const fail = (reason: string) => refuse(pointerOf(k), `${effect.covariate} on ${effect.parameter} ${reason}`);
    const pair = pairs.get(pairKey(effect)) ?? { forms: [], initial: 0, forced };
    if (analysis.effects.some((own) => pairKey(own) === pairKey(effect))) fail("is in the model already");

    if (pair.forms.length && (forced || pair.forced)) fail("is forced, and can have no other form");
    if (pair.initial && included) fail("is included in two forms");
    if (effect.fixed && !forced) fail("is fixed, so it cannot be tested; mark it as forced");
    within(pointerOf(k), () => {
      siteOf(model, effect.parameter);
      pair.forms.push(resolveEstimable(effect, dataset));
    });
    if (new Set(pair.forms.map(effectKey)).size < pair.forms.length) fail(`is listed twice as ${effect.form}`);
    if (forced || included) pair.initial = pair.forms.length;
    pairs.set(pairKey(effect), pair);
  });
  return [...pairs.values()];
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
      refuse(
        pointerOf(k),
        `The predictions do not depend on ${siteOf(workspace.model, parameter).target} after its last assignment`,
      );
    next += coefficients.length;
  });
}
