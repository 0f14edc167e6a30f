import type * as z from "zod";
import type { Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { effectOf } from "../../../schemas/results.ts";
import { type StudyRequest, StudySpec } from "../../../schemas/study.ts";
import { checked, requireUsable } from "../../estimation/estimators/given-fit.ts";
import { readModel } from "../../formats/analysis.ts";
import { baseOf, estimatesFor, readFitted } from "../../formats/fitted-model.ts";
import { pairKey } from "../../model/effects.ts";
import { Compiler } from "../../prediction/compiler.ts";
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

/** A fit is the truth. The model's own effects stay in it, and the others are the true effects. */
function truthOf({ fit, model, data, ...given }: Inline<StudyRequest, never>): Partial<StudyRequest> {
  if (!fit) return {};
  if (!model) refuse("/model", "A fit needs its model");
  if (given.initial || given.trueEffects?.length)
    refuse("/fit", "A fit is the truth; give it, or initial and trueEffects");
  requireUsable(fit);
  const base = baseOf({ model, fit });
  const read = data && checked(readFitted({ model, data, fit }), new Compiler());
  const { estimates } = read?.given ?? estimatesFor(fit, base, readModel(base));
  const listed = "effects" in model ? model.effects.map(pairKey) : [];
  const own = fit.relations.filter((it) => listed.includes(pairKey(it)));
  const others = fit.relations.filter((it) => !own.includes(it));
  const count = estimates.theta.length - fit.relations.flatMap(({ coefficients }) => coefficients).length;
  const { missingValue, modeStarts } = fit.settings ?? {};
  return {
    model: "nonmem" in model ? model : { ...model, effects: own.map(effectOf) },
    initial: { ...estimates, theta: [...estimates.theta.slice(0, count), ...own.flatMap((it) => it.coefficients)] },
    trueEffects: others.map(effectOf),
    missingValue: given.missingValue ?? missingValue,
    options: given.analysisModel ? given.options : { method: fit.method, modeStarts, ...given.options },
  };
}

/** A preset is only data: what a study runs is always an ordinary specification. */
export function specificationOf(request: Inline<StudyRequest, never>): StudySpec {
  const { preset, fit: _, ...given } = { ...request, ...truthOf(request) };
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
  /** The caller ran the replicates, so the job simulates nothing. */
  isPosted?: boolean;
}
