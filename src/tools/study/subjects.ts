// Where a study's subjects come from: a population that is described, or the user's own data, drawn with replacement.

import type { InlineData } from "../../../schemas/data.ts";
import { type Effect, labelOf } from "../../../schemas/effect.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import type { Population } from "../../../schemas/simulation.ts";
import type { StudySpec } from "../../../schemas/study.ts";
import { Dataset } from "../../data/dataset.ts";
import { informedSubjects, resample } from "../../data/resample.ts";
import { type Analysis, joinData, readAnalysis, readModel } from "../../formats/analysis.ts";
import { scalesOf } from "../../model/effect-design.ts";
import { resolveEffect } from "../../model/effects.ts";
import { withInitial } from "../../model/model.ts";
import { type Position, Random } from "../../numerics/random.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { datasetOf, requireValues } from "../../simulation/observations.ts";
import { Cohort, quantileFunction } from "../../simulation/population.ts";
import { Stream } from "../search/search.ts";
import { censorOf } from "./censoring.ts";

/** Subjects without observations yet, under the true model without the true effects. */
export interface Sample {
  truth: Analysis;
  /** The same with these values of DV, under the analysis model. */
  observe(dv: Float64Array): Analysis;
}

/** The sample under the analysis model, with no record below a limit. */
export const measured = ({ truth, observe }: Sample): Analysis =>
  observe(new Float64Array(truth.dataset.table.size).fill(1e30));

export interface Subjects {
  /** Roughly, for each subject. */
  records: number;
  draw(count: number, correlation: number, position: Position): Sample;
  /** A true effect with the centre and levels that it has in every sample, and a second value of its covariate. */
  settle(effect: Effect, pointer: string): { effect: Effect; contrast: [centre: number, other: number] };
}

/** Reading a model reports faults under /model. */
function asAnalysisModel<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError)
      error.location.pointer = error.location.pointer?.replace(/^\/model/, "/analysisModel");
    throw error;
  }
}

function described({ model, analysisModel, trueEffect, correlate }: StudySpec, population: Population): Subjects {
  const truth = readModel(model);
  const analysis = analysisModel ? asAnalysisModel(() => readModel(analysisModel)) : truth;
  const covariateOf = (name: string, pointer: string) =>
    population.covariates.find((it) => it.name === name) ?? refuse(pointer, `The population has no covariate ${name}`);
  if (correlate) covariateOf(correlate, "/correlate");
  const cohorts = new Map<string, Cohort>();
  const cohortOf = (count: number, value: number) => {
    const varied = correlate ? [{ between: [trueEffect.covariate, correlate] as [string, string], value }] : [];
    const key = `${count} ${value}`;
    const cohort =
      cohorts.get(key) ?? new Cohort({ ...population, correlations: [...population.correlations, ...varied] }, count);
    // A replicate needs two: its own, and that of its fresh subjects.
    if (!cohorts.has(key) && cohorts.size === 2) cohorts.clear();
    cohorts.set(key, cohort);
    return cohort;
  };
  return {
    records: Math.max(...population.arms.map((arm) => arm.records.length)),
    draw(count, correlation, position) {
      const cohort = cohortOf(count, correlation);
      const columns = cohort.draw(position);
      return {
        truth: joinData(truth, datasetOf(columns, truth, cohort.starts)),
        observe: (dv) => joinData(analysis, datasetOf(new Map(columns).set("DV", dv), analysis, cohort.starts)),
      };
    },
    settle(effect, pointer) {
      const covariate = covariateOf(effect.covariate, `${pointer}/covariate`);
      const { form, centre } = effect;
      if (typeof centre === "string") refuse(`${pointer}/centre`, "A population's levels are numbers");
      if ("mean" in covariate) {
        if (form === "categorical") refuse(`${pointer}/form`, `${covariate.name} is continuous`);
        const [median, above] = [0, 1].map(quantileFunction(covariate));
        const own = centre ?? median;
        return { effect: { ...effect, centre: own }, contrast: [own, own + above - median] };
      }
      const reference = centre ?? covariate.levels[0];
      const others = covariate.levels.filter((level) => level !== reference).sort((a, b) => a - b);
      const levels = form === "categorical" ? (effect.levels ?? others) : undefined;
      return { effect: { ...effect, centre: reference, levels }, contrast: [reference, others[0]] };
    },
  };
}

function withDv({ table, conventions, starts }: Dataset, dv: Float64Array): Dataset {
  const has = (name: string) => name === "DV" || table.has(name);
  const numbers = (name: string) => (name === "DV" ? dv : table.numbers(name));
  return new Dataset({ ...table, has, numbers }, conventions, starts);
}

/** Each subject keeps its doses, times and covariates, and so the covariates keep their joint distribution. */
function resampled(spec: StudySpec, data: InlineData, compiler: Compiler): Subjects {
  const { model, analysisModel, correlations, missingValue, initial } = spec;
  if (correlations.some(Boolean)) refuse("/correlations", "Covariates that come from data keep their own correlations");
  const truth = readAnalysis(model, data, missingValue);
  const analysis = analysisModel ? asAnalysisModel(() => readAnalysis(analysisModel, data, missingValue)) : truth;
  const { dataset } = truth;
  const informed = informedSubjects(dataset);
  if (informed.length < 2) refuse("/data", "A study needs the observation records of at least two subjects");
  if (String(analysis.dataset.starts) !== String(dataset.starts))
    refuse("/analysisModel", "It must keep the same records as `model`");
  const records = dataset.table.size / dataset.subjects;
  const valued = initial ? withInitial(truth.model, initial, "/initial") : truth.model;
  requireValues(valued);
  const censor = censorOf(valued, dataset, compiler) ?? ((simulated) => simulated);
  return {
    records,
    draw(count, _, position) {
      if (count * records > LIMITS.records)
        throw new InputError("limit-exceeded", `${count} subjects give over ${LIMITS.records} records`, {
          pointer: "/subjects",
        });
      const chosen = resample(informed, new Random(position, Stream.subjects).at(0), count);
      const observe = (dv: Float64Array) => ({
        ...analysis,
        dataset: censor(withDv(analysis.dataset.select(chosen), dv)),
      });
      return { truth: { ...truth, dataset: dataset.select(chosen) }, observe };
    },
    settle(effect) {
      const resolved = resolveEffect(effect, dataset);
      const { centre, levels, labels } = resolved;
      const portable = (level: number) => (labels ? labelOf(resolved, level) : level);
      const other = levels?.[0] ?? centre + scalesOf({ ...resolved, form: "linear" }, dataset)[0];
      return {
        effect: { ...effect, centre: portable(centre), levels: levels?.map(portable) },
        contrast: [centre, other],
      };
    },
  };
}

export function subjectsOf(spec: StudySpec, compiler: Compiler): Subjects {
  const { population, data } = spec;
  if (population && !data) return described(spec, population);
  if (population || !data) refuse("/population", "Give either population or data");
  return "id" in data ? refuse("/data/id", "No data set has this id") : resampled(spec, data, compiler);
}
