// A study's true effects, of which one varies between the scenarios.
import type { Effect, FittedRelation } from "../../../schemas/effect.ts";
import { effectOf } from "../../../schemas/results.ts";
import type { Fields } from "../../client/requests.ts";
import { pairOf } from "../analysis/requests.ts";
import { at, listIn } from "../form/binding.ts";

/** The model's own, which every method's model has too. */
export const keptEffectsOf = (study: Fields): Effect[] => listIn<Effect>(at(study, "model/effects"));

export const trueEffectsOf = (study: Fields): Effect[] => [
  ...listIn<Effect>(study.trueEffects),
  ...listIn<FittedRelation>(at(study, "fit/relations"))
    .filter((it) => !keptEffectsOf(study).map(pairOf).includes(pairOf(it)))
    .map(effectOf),
];

/** Those of one coefficient. */
export const variableEffects = (study: Fields): Effect[] =>
  trueEffectsOf(study).filter(({ form, initial }) => form !== "custom" && [initial].flat().length === 1);

/** The fields that make a study vary this effect, at first at its own size. */
export const varying = ({ parameter, covariate, form, centre, initial }: Effect): Fields => ({
  trueEffect: { parameter, covariate, form, centre },
  effects: [initial ?? []].flat().map((value) => Number(value.toPrecision(4))),
});
