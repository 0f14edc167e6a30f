// From the draft to a job's request.
import type { Form } from "../../../schemas/effect.ts";
import type { MethodName } from "../../../schemas/methods.ts";
import type { JobInput } from "../../client/index.ts";
import { type Covariate, continuousForm, type Fields, merged, parseFields } from "../../client/requests.ts";
import { numberOf } from "../controls.tsx";
import * as draft from "./draft.ts";

/** What the service found in the model and the data. */
export interface Space {
  parameters: string[];
  covariates: Covariate[];
}

const FORWARD: MethodName[] = ["scm", "scm-plus", "linearised-scm", "stepwise", "bootstrap-scm", "forward"];
const BACKWARD: MethodName[] = [...FORWARD.slice(0, -1), "backward"];
const RANKING: MethodName[] = ["gam", "samba", "all-subsets", "wam", "genetic"];
export const TAKEN_BY = { pForward: FORWARD, pBackward: BACKWARD, criterion: RANKING };

export const pairOf = (parameter: string, { name }: Covariate): string => `${parameter}:${name}`;

export const formOf = (covariate: Covariate): Form =>
  draft.forms.value[covariate.name] ?? (covariate.levels ? "categorical" : continuousForm(covariate));

/** Ticks of parameters or covariates that are gone are not shown, and so do not count. */
export const effectsOf = (pairs: string[], { parameters, covariates }: Space) =>
  parameters.flatMap((parameter) =>
    covariates
      .filter((covariate) => pairs.includes(pairOf(parameter, covariate)))
      .map((covariate) => ({ parameter, covariate: covariate.name, form: formOf(covariate) })),
  );

function methodOf(method: MethodName): Fields {
  const { pForward, pBackward, criterion } = draft.settings;
  return {
    method,
    pForward: FORWARD.includes(method) ? numberOf(pForward.value, "p to enter") : undefined,
    pBackward: BACKWARD.includes(method) ? numberOf(pBackward.value, "p to stay") : undefined,
    criterion: RANKING.includes(method) && criterion.value ? { kind: criterion.value } : undefined,
  };
}

function searchOf(space: Space): Fields {
  const effects = effectsOf(draft.candidates.value, space);
  const methods = draft.methods.value;
  if (effects.length === 0) throw new Error("Tick at least one pair of parameter and covariate");
  if (methods.length === 0) throw new Error("Tick at least one method");
  if (methods.length === 1) return { effects, method: methodOf(methods[0]) };
  return { kind: "compare", effects, methods: Object.fromEntries(methods.map((name) => [name, methodOf(name)])) };
}

function fieldsOf(space: Space): Fields {
  const task = draft.task.value;
  if (task === "select") return searchOf(space);
  if (task === "frem") {
    const covariates = space.covariates
      .filter(({ name }) => draft.fremCovariates.value.includes(name))
      .map((it) => ({ name: it.name, categorical: formOf(it) === "categorical", log: formOf(it) === "power" }));
    if (covariates.length === 0) throw new Error("Tick at least one covariate");
    return { covariates };
  }
  const { samples, stratify, x, predictionCorrected } = draft.settings;
  const effects = effectsOf(draft.included.value, space);
  const strata = space.covariates.filter(({ name }) => name === stratify.value).map(({ name }) => name);
  const isSampled = task === "bootstrap" || task === "vpc";
  return {
    effects: effects.length ? effects : undefined,
    ...(isSampled && { samples: numberOf(samples.value, "Samples"), stratify: strata.length ? strata : undefined }),
    // The report's diagnostics are drawn from the tables.
    ...(task === "fit" && { options: { tables: true } }),
    ...(task === "vpc" && { x: x.value, predictionCorrected: predictionCorrected.value }),
  };
}

export function draftRequest(space: Space): JobInput {
  const { seed, further } = draft.settings;
  const inputs = { kind: draft.task.value, model: draft.draftModel(), data: draft.draftData() };
  const request = { ...inputs, ...fieldsOf(space), seed: numberOf(seed.value, "Seed") };
  return merged(request, parseFields(further.value.trim() || "{}", "The further fields")) as JobInput;
}
