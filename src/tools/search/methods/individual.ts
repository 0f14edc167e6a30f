// Methods that choose by regressions on the subjects' estimates, and fit only what those propose.

import type { Findings } from "../../../../schemas/findings.ts";
import { InputError } from "../../../../schemas/input-error.ts";
import type { MethodName } from "../../../../schemas/methods.ts";
import { pairKey } from "../../../model/effects.ts";
import { etaOf } from "../../../model/individual.ts";
import { refuseMixture } from "../../../model/mixture.ts";
import { finiteOrNull, range } from "../../../numerics/statistics.ts";
import { startFrom } from "../../../workflow/candidate.ts";
import { type Fitted, hasConverged } from "../../../workflow/fit-cache.ts";
import { ask } from "../../../workflow/procedure.ts";
import { type Penalty, penaltyOf } from "../criterion.ts";
import { fitBase, fitRequired, type Method, ranked, type Search } from "../search.ts";
import { baseStates, coefficientsOf, effectsOf, namesOf, openTerms, statesOf } from "../space.ts";
import type { Shape } from "../tasks/regression.ts";
import { regression } from "../tasks/regression.ts";

/** Savic & Karlsson 2009, AAPS J 11:558. */
const SHRUNKEN = 30;
const SPLINES = [2, 3];

/** The η of each parameter that has a candidate effect. */
export function etasOf({ cache, space }: Search, method: MethodName): Record<string, number> {
  const { model } = cache.workspace;
  refuseMixture(model, method, "It needs one set of η for each subject; take a method that compares fits, such as scm");
  const effects = openTerms(space).flatMap((term) => space[term].states.flat());
  return Object.fromEntries(
    effects.map(({ parameter }) => {
      const eta = etaOf(model, parameter);
      if (eta !== undefined) return [parameter, eta];
      const reason = `${method} sees an effect only in the random effect of its parameter, and ${parameter} has none`;
      throw new InputError("unsupported", reason, { pointer: "/effects" });
    }),
  );
}

function* regress(search: Search, method: "gam" | "samba", model: Fitted, penalty: Penalty, splines: boolean) {
  const { space } = search;
  const open = openTerms(space);
  const terms = open.map((term): Shape[] => {
    const { states, isGroup } = space[term];
    const forms = states.map((effects) => ({ effects, cost: penalty.cost(coefficientsOf(effects)) }));
    const bends = splines && !isGroup && !states[0][0].levels;
    return [
      ...forms,
      ...(bends ? SPLINES : []).map((df) => ({ effects: states[0], spline: df, cost: penalty.cost(df) })),
    ];
  });
  const forced = effectsOf(space, baseStates(space));
  const most = terms.reduce(
    (count, shapes) => count + SPLINES.length + Math.max(...shapes.map(({ effects }) => coefficientsOf(effects))),
    1,
  );
  const [result] = yield* ask(regression, [
    {
      effects: model.effects,
      at: startFrom(model, model.effects, true),
      etaOf: etasOf(search, method),
      terms,
      corrections: range(most).map(
        (k) => (penalty.corrections[k] ?? penalty.corrections.at(-1)) - penalty.corrections[0],
      ),
      reopened: range(model.effects.length).filter((k) => !forced.includes(model.effects[k])),
      draws: method === "samba",
    },
  ]);
  const states = open.reduce((all, term, k) => all.with(term, result.forms[k] + 1), baseStates(space));
  const steps = result.steps.map(({ term, shape, score }) => {
    const own = terms[term][shape];
    return {
      term: space[open[term]].name,
      shape: own?.spline ? `spline-${own.spline}` : (own?.effects[0].form ?? "none"),
      score,
    };
  });
  return { states, steps, shrinkage: result.shrinkage, curves: result.curves };
}

/** Mandema, Verotta & Sheiner 1992, J Pharmacokinet Biopharm 20:511. */
export const gam: Method<"gam"> = function* (search, { criterion, splines }) {
  const { warnings } = search;
  etasOf(search, "gam");
  const ranking = yield* penaltyOf(search, criterion);
  const base = yield* fitBase(search);
  const { states, ...found } = yield* regress(search, "gam", base, ranking, splines);
  for (const { parameter, percent } of found.shrinkage.filter((it) => it.percent > SHRUNKEN))
    warnings.add(`The η of ${parameter} shrinks by ${percent.toFixed(0)}%, so gam may miss or invent effects on it.`);
  const bent = found.curves.filter(({ shape }) => shape.startsWith("spline")).map(pairKey);
  if (bent.length) warnings.add(`A spline describes ${bent.join(", ")} better than the form that the final model has.`);
  return {
    final: yield* fitRequired(search, states, base, "The model that gam chose"),
    ranking,
    findings: { gam: found },
  };
};

/** Prague & Lavielle 2022, CPT:PSP 11:161. */
export const samba: Method<"samba"> = function* (search, { criterion, maxIterations }) {
  const { cache, space } = search;
  etasOf(search, "samba");
  const custom = openTerms(space).find((term) => space[term].states.flat().some(({ code }) => code));
  if (custom !== undefined)
    throw new InputError("unsupported", `samba cannot regress on the custom code of ${space[custom].name}`, {
      pointer: "/effects",
    });
  const ranking = yield* penaltyOf(search, criterion);
  const visited = [yield* fitBase(search)];
  for (let [current] = visited; hasConverged(current) && visited.length <= maxIterations; ) {
    const { states } = yield* regress(search, "samba", current, ranking, false);
    [current] = yield* cache.fit([effectsOf(space, states)], current);
    if (visited.includes(current)) break;
    visited.push(current);
  }
  const iterations: Findings["iterations"] = visited.map((model) => ({
    terms: namesOf(space, statesOf(space, model.effects)),
    criterion: finiteOrNull(ranking.of(model)),
  }));
  return { final: ranked(visited, ranking)[0], ranking, findings: { iterations } };
};
