import type { SearchEffect } from "../../../schemas/effect.ts";
import { statisticsOf } from "../../data/covariates.ts";
import { psnCentre } from "../../formats/psn/effects.ts";
import { listOf, type PsnFile } from "../../formats/psn/file.ts";
import { type FitCache, requireConverged } from "../../workflow/fit-cache.ts";
import { ask, type Procedure } from "../../workflow/procedure.ts";
import { centres } from "./tasks/weights.ts";

/** Gives the covariates that `time_varying` lists their weighted centres, which come from a fit without effects. */
export function* withWeightedCentres(
  file: PsnFile,
  cache: FitCache,
  effects: SearchEffect[],
): Procedure<SearchEffect[]> {
  const names = listOf(file.find("TIME_VARYING"));
  const weighted = effects.filter(({ covariate, form }) => names.includes(covariate) && form !== "categorical");
  if (weighted.length === 0) return effects;
  const { fit } = yield* cache.fitFirst([]);
  requireConverged(fit, "The base model");
  const relations = weighted.map(({ parameter, covariate, additive = false }) => ({ parameter, covariate, additive }));
  const [found] = yield* ask(centres, [{ effects: [], at: fit, relations }]);
  return effects.map((effect) => {
    if (!weighted.includes(effect)) return effect;
    const statistics = statisticsOf(cache.workspace.dataset, effect.covariate);
    return { ...effect, centre: psnCentre(found[weighted.indexOf(effect)], statistics) };
  });
}
