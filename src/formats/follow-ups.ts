// What a later request takes from a search or a frem run, for the command and the dashboard.
import type { Effect, Relation } from "../../schemas/effect.ts";
import type { FitResult } from "../../schemas/fit.ts";
import type { FremRequest } from "../../schemas/frem.ts";
import type { JobRequest, JobResult } from "../../schemas/job.ts";
import { effectOf } from "../../schemas/results.ts";
import type { ScmResult } from "../../schemas/scm.ts";
import type { CandidateEffect } from "../../schemas/search.ts";
import { psnRules, readPsnConfig } from "./psn/options.ts";

type Search = Extract<JobRequest, { kind: "scm" | "select" | "compare" }>;

export const isSearch = (request: { kind?: unknown }): request is Search =>
  ["scm", "select", "compare"].includes(request.kind as string);

/** A configuration's relations are known only with the data. The steps list those that were tried, and their order. */
function triedIn({ base, linearisedSteps = [], steps }: ScmResult) {
  const own = ({ parameter, covariate, form }: Relation) => ({ parameter, covariate, form });
  const tried: (Relation & { included?: boolean })[] = base.relations.map((it) => ({ ...own(it), included: true }));
  const placeOf = ({ parameter, covariate }: Relation, form: Relation["form"]) =>
    tried.findIndex((it) => it.parameter === parameter && it.covariate === covariate && it.form === form);
  for (const { direction, candidates } of [...linearisedSteps, ...steps])
    for (const change of candidates) {
      if (placeOf(change, change.form) < 0) tried.push(own(change));
      const earlier = direction === "backward" && change.to;
      if (earlier && placeOf(change, earlier) < 0)
        tried.splice(placeOf(change, change.form), 0, { ...own(change), form: earlier });
    }
  return tried;
}

function statedIn(request: Search, result: JobResult) {
  const { effects: candidates } = request;
  if (request.kind === "compare") return { candidates, methods: request.methods };
  if (request.kind === "select") {
    const settings = typeof request.method === "string" ? { method: request.method } : request.method;
    return { candidates, methods: { [settings.method]: settings } };
  }
  if (request.psnConfig === undefined || !("steps" in result))
    return { candidates, methods: { scm: { method: "scm", ...request.rules } } };
  const { method, direction, ...rules } = psnRules(readPsnConfig(request.psnConfig));
  const settings = { method, direction: method === "scm" ? direction : undefined, ...rules };
  return { candidates: triedIn(result), methods: { [method]: settings } };
}

const isAmong = (effects: Relation[]) => (effect: Relation) =>
  effects.some(
    (it) => `${it.parameter} ${it.covariate}`.toUpperCase() === `${effect.parameter} ${effect.covariate}`.toUpperCase(),
  );

/** The search as a study's `candidates` and `methods`. What the search took from its model or fit, it did not test. */
export function searchOf(request: Search, result: JobResult) {
  const { candidates = [], methods } = statedIn(request, result);
  const { model, fit } = request;
  const isListed = isAmong(model && "effects" in model ? model.effects : []);
  const fitted = fit && "relations" in fit ? fit.relations : [];
  const all: CandidateEffect[] = [
    ...fitted.map((it) => ({ ...effectOf(it), forced: true })),
    ...candidates.filter((it) => !isAmong(fitted)(it)),
  ];
  return { candidates: all.filter((it) => !isListed(it)), methods };
}

/** The first effect of one coefficient that the search chose. A forced one would always be found. */
export function firstSelected(candidates: CandidateEffect[], { relations }: FitResult): Effect | undefined {
  const isTested = isAmong(candidates.filter((it) => !it.forced));
  const selected = relations.find((it) => isTested(it) && it.coefficients.length === 1 && it.form !== "custom");
  return selected && effectOf(selected);
}

/** Half, once and twice the data's subjects. */
export const sizesAround = (subjects: number): number[] => [
  ...new Set([0.5, 1, 2].map((factor) => Math.max(2, Math.round(factor * subjects)))),
];

/** A frem run has no final fit, so its forest plot starts from its request. */
export function fremForestOf({ model, data, fit, options, seed, covariates, covariance, uncertainty }: FremRequest) {
  const own = { ...options, covariance: covariance === "r" || covariance === "s" ? covariance : undefined };
  return { kind: "forest", model, data, fit, options: own, seed, frem: covariates, uncertainty };
}
