// The searches that differ from scm only in the order of their steps.

import { InputError } from "../../../../schemas/input-error.ts";
import { ScmRules } from "../../../../schemas/scm.ts";
import { linearEstimates } from "../../../estimation/linearised/linearise.ts";
import { hasLikelihood } from "../../../estimation/linearised/sensitivities.ts";
import type { ResolvedEffect } from "../../../model/effects.ts";
import { refuseMixture } from "../../../model/mixture.ts";
import { scm, Walk } from "../scm.ts";
import { fitBase, fitRequired, type Method, type Search } from "../search.ts";
import { namesOf, statesOf } from "../space.ts";

export const BOTH_WAYS = ScmRules.parse({});

export const forward: Method<"forward"> = (search, rules) =>
  scm(search, { ...BOTH_WAYS, ...rules, direction: "forward" });

export const backward: Method<"backward"> = (search, rules) =>
  scm(search, { ...BOTH_WAYS, ...rules, direction: "backward" });

/**
 * After each addition, every removal is tried. What leaves may not return until the model has changed otherwise:
 * with the stricter limit for staying, it would enter and leave for ever.
 */
export const stepwise: Method<"stepwise"> = function* (search, rules) {
  const walk = yield* Walk.from(search, { ...BOTH_WAYS, ...rules });
  const barred = new Map<string, Set<number>>();
  yield* walk.run("backward");
  for (;;) {
    const before = walk.states;
    walk.aside = barred.get(before.join()) ?? new Set();
    if (!(yield* walk.step("forward"))) return { ...walk.choice, entered: undefined };
    barred.set(before.join(), walk.aside.add(walk.states.findIndex((state, k) => state !== before[k])));
    yield* walk.run("backward");
  }
};

/** Adaptive scope reduction (Svensson & Jonsson 2022, CPT:PSP 11:1210). */
export const scmPlus: Method<"scm-plus"> = function* (search, { pCutoff, reduceAfter, retest, ...rules }) {
  const walk = yield* Walk.from(search, { ...BOTH_WAYS, ...rules });
  for (let count = 1; yield* walk.step("forward"); count++) {
    if (!reduceAfter.includes(count)) continue;
    const { candidates } = walk.steps[walk.steps.length - 1];
    const stays = candidates.map(({ p, qualifies }) => qualifies || (pCutoff !== undefined && (p ?? 1) < pCutoff));
    for (const term of walk.tried) if (!walk.tried.some((other, k) => other === term && stays[k])) walk.aside.add(term);
  }
  const setAside = [...walk.aside].map((term) => search.space[term].name);
  if (retest && setAside.length) {
    walk.aside.clear();
    yield* walk.run("forward");
  }
  yield* walk.run("backward");
  return { ...walk.choice, findings: { steps: walk.steps, setAside } };
};

function sitesOf({ cache, space }: Search): ResolvedEffect[] {
  const { model } = cache.workspace;
  const unsupported = (reason: string, pointer: string) =>
    new InputError("unsupported", `linearised-scm ${reason}. Use scm`, { pointer });
  if (hasLikelihood(model))
    throw unsupported("expands predictions with a normal error, and this model gives a likelihood", "/model");
  const sites = new Map<string, ResolvedEffect>();
  for (const effect of space.flatMap(({ states }) => states.flat())) {
    const target = effect.parameter;
    if (sites.get(target)?.additive === !effect.additive)
      throw unsupported(`cannot mix additive and other effects on ${target}`, "/effects");
    sites.set(target, effect);
  }
  return [...sites.values()];
}

/** The search runs on the linearised base model. What it finds must then pass the backward test in the model itself. */
export const linearisedScm: Method<"linearised-scm"> = function* (search, given) {
  const { cache, space } = search;
  refuseMixture(cache.workspace.model, "linearised-scm", "Take scm");
  const rules = { ...BOTH_WAYS, ...given };
  const open = space.filter(({ forced }) => !forced);
  const sites = sitesOf({ ...search, space: open }).map(({ parameter, additive }) => ({ parameter, additive }));
  const base = yield* fitBase(search);
  const { estimates, etas } = base.fit;
  const transformations = [{ kind: "linearised" as const, effects: base.effects, at: { estimates, etas }, sites }];
  const fit = { ...base.fit, estimates: linearEstimates(sites, estimates.omega) };
  const linear = cache.transformed(transformations, { transformations, effects: [], fit });
  const { final, findings, entered } = yield* scm({ ...search, cache: linear, space: open }, rules);
  const states = statesOf(space, [...base.effects, ...final.effects]);
  const walk = yield* Walk.from(
    search,
    rules,
    yield* fitRequired(search, states, base, "The linearised search's choice"),
  );
  yield* walk.run("backward");
  const lost = namesOf(space, states).filter((name) => !namesOf(space, walk.states).includes(name));
  if (lost.length) search.warnings.add(`The nonlinear fits did not confirm ${lost.join(", ")}.`);
  return { ...walk.choice, entered, findings: { linearisedSteps: findings.steps, steps: walk.steps } };
};
