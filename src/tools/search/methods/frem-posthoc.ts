// Selection by the intervals of a full random effects model (Amann & Wicha 2023, J Pharmacokinet Pharmacodyn 50:315).

import type { Relation } from "../../../../schemas/effect.ts";
import type { FremCovariate, Uncertainty } from "../../../../schemas/frem.ts";
import { InputError } from "../../../../schemas/input-error.ts";
import { covariatesOf, pairKey, type ResolvedEffect } from "../../../model/effects.ts";
import { etaOf } from "../../../model/individual.ts";
import { baselineWarnings, fremDesign } from "../../frem/design.ts";
import { findingsOf, fitFrem, intervalOf, sampleFrem, univariateCoefficients } from "../../frem/estimate.ts";
import { bicOf } from "../criterion.ts";
import { fitBase, fitRequired, type Method, type Search } from "../search.ts";
import { baseStates, effectsOf, openTerms } from "../space.ts";
import { etasOf } from "./individual.ts";

/** The FREM model of the candidates' covariates. With `uncertainty`, its findings say what is significant. */
export function* fremOf(search: Search, covariance: Uncertainty["covariance"] | "none", uncertainty?: Uncertainty) {
  const { cache, space, position } = search;
  const { model, dataset } = cache.workspace;
  const candidates = openTerms(space).flatMap((term) => space[term].states.flat());
  const covariates = covariatesOf(candidates).map((name): FremCovariate => {
    const form = candidates.find(({ covariate }) => covariate === name)?.form;
    return { name, categorical: form === "categorical", log: form === "power" };
  });
  const forced = effectsOf(space, baseStates(space));
  yield* fitBase(search);
  const frem = yield* cache.once(JSON.stringify([forced, covariates, covariance]), function* () {
    cache.tally.run++;
    return yield* fitFrem(cache, fremDesign(model, dataset, covariates), covariance, forced);
  });
  cache.count([true], false);
  for (const warning of baselineWarnings(frem.design, dataset)) search.warnings.add(warning);
  const { points } = uncertainty ? yield* sampleFrem(frem, uncertainty, position) : {};
  if (uncertainty && !points)
    throw new InputError("fit-failed", `The FREM model has no intervals. ${frem.fit.messages.join(" ")}`.trim());
  const draws = points && univariateCoefficients(frem, points);
  const parameters = new Set(candidates.map(({ parameter }) => parameter));
  const etaOfParameter = new Map([...parameters].map((parameter) => [parameter, etaOf(model, parameter)]));
  const findings = findingsOf(frem, draws).flatMap((finding) => {
    const { eta, variable } = finding;
    const own = { ...finding, ...frem.design.variables[variable], draws: draws?.[eta][variable] };
    const isOwn = ({ parameter, covariate }: ResolvedEffect) =>
      covariate === own.covariate && etaOfParameter.get(parameter) === frem.design.etas[eta];
    const effect = candidates.find(isOwn);
    return effect ? [{ ...own, parameter: effect.parameter, form: effect.form }] : [];
  });
  return { frem, findings };
}

/** The first form of each term that has a significant relation. */
export function significantStates({ space }: Search, findings: readonly (Relation & { significant: boolean })[]) {
  const pairs = new Set(findings.filter(({ significant }) => significant).map(pairKey));
  return baseStates(space).map(
    (state, term) => state || +space[term].states[0].some((effect) => pairs.has(pairKey(effect))),
  );
}

export const fremPosthoc: Method<"frem-posthoc"> = function* (search, uncertainty) {
  etasOf(search, "frem-posthoc");
  const { frem, findings } = yield* fremOf(search, uncertainty.covariance, uncertainty);
  const rows = findings.map(({ parameter, covariate, form, level, coefficient, draws, significant }) => {
    const interval = intervalOf(draws) ?? { lower: coefficient, upper: coefficient };
    return { parameter, covariate, form, level: level ?? null, coefficient, ...interval, significant };
  });
  const final = yield* fitRequired(
    search,
    significantStates(search, findings),
    frem.base,
    "The model of the significant effects",
  );
  return { final, ranking: yield* bicOf(search), findings: { frem: rows } };
};
