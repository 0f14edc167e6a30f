import { InputError, refuse } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { type StudyRequest, StudySpec } from "../../schemas/study.ts";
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

/** A preset is only data: what a study runs is always an ordinary specification. */
export function specificationOf({ preset, ...given }: StudyRequest): StudySpec {
  const parsed = StudySpec.safeParse({ ...(preset && PRESETS[preset]), ...given });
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
