import type * as z from "zod";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { type StudyRequest, StudySpec } from "../../../schemas/study.ts";
import { pairKey } from "../../model/effects.ts";
import { PRESETS } from "./presets.ts";

export interface Scenario {
  subjects: number;
  effect: number;
  correlation: number;
}

export function scenariosOf({ subjects, effects, correlations }: StudySpec): Scenario[] {
  return subjects.flatMap((count) =>
    effects.flatMap((effect) => correlations.map((correlation) => ({ subjects: count, effect, correlation }))),
  );
}

/** What a fitted model's effects say about the effect that is to vary. */
function variedOf(
  trueEffects: NonNullable<z.input<typeof StudySpec>["trueEffects"]>,
  stated?: StudyRequest["trueEffect"],
) {
  const own = trueEffects.find((effect) =>
    stated ? pairKey(effect) === pairKey(stated) : [effect.initial].flat().length === 1 && effect.form !== "custom",
  );
  if (own?.initial === undefined) return {};
  const { parameter, covariate, form, centre, initial } = own;
  return { trueEffect: { parameter, covariate, form, centre }, effects: [initial].flat() };
}

/** A preset is only data: what a study runs is always an ordinary specification. */
export function specificationOf({ preset, ...given }: StudyRequest): StudySpec {
  const merged = { ...(preset && PRESETS[preset]), ...(given.data && { population: undefined }), ...given };
  const { methods, trueEffects = [] } = merged;
  const parsed = StudySpec.safeParse({
    ...variedOf(trueEffects, merged.trueEffect),
    ...merged,
    methods: Array.isArray(methods) ? Object.fromEntries(methods.map((method) => [method, { method }])) : methods,
  });
  if (!parsed.success)
    refuse(
      `/${parsed.error.issues[0].path.join("/")}`,
      `A study without a preset needs ${parsed.error.issues[0].path.join("/")}`,
    );
  const { subjects, effects, correlations, replicates } = parsed.data;
  const scenarios = subjects.length * effects.length * correlations.length;
  if (scenarios > LIMITS.scenarios || scenarios * replicates > LIMITS.replicates) {
    const reason = `A study may have ${LIMITS.scenarios} scenarios and ${LIMITS.replicates} replicates in all`;
    throw new InputError("limit-exceeded", reason, { pointer: "/replicates" });
  }
  return parsed.data;
}

export interface StudyJob {
  kind: "study";
  study: StudySpec;
  hash: string;
  chunkSize?: number;
}
