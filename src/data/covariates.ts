// Summaries of a covariate over subjects, as PsN's scm defines them.
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { mean, median } from "../numerics/statistics.ts";
import type { Dataset } from "./dataset.ts";
import { cached } from "./table.ts";

export interface ContinuousSummary {
  /** The median of the subjects' medians. */
  median: number;
  /** The mean of the subjects' means. */
  mean: number;
  minimum: number;
  maximum: number;
}

function requireColumn(dataset: Dataset, name: string): void {
  if (!dataset.table.has(name)) throw new InputError("invalid-request", `The data have no column ${name}`);
  const item = dataset.table.synonyms(name).find((own) => own === "DV" || own === "AMT");
  if (item) throw new InputError("invalid-request", `${name} is the data item ${item}, and not a covariate`);
}

/** Each subject's values that are not missing, or only its first if the column is constant within subjects. */
export function bySubject(dataset: Dataset, name: string): number[][] {
  requireColumn(dataset, name);
  const view = { name, covariate: true, at: "record" } as const;
  const values = dataset.values(view);
  const varies = dataset.varies(view);
  const subjects: number[][] = [];
  for (let subject = 0; subject < dataset.subjects; subject++) {
    const first = dataset.starts[subject];
    const own = Number.isNaN(values[first]) ? [] : [values[first]];
    for (let k = first + 1; varies && k < dataset.starts[subject + 1]; k++)
      if (!Number.isNaN(values[k])) own.push(values[k]);
    if (own.length) subjects.push(own);
  }
  if (subjects.length === 0) throw new InputError("invalid-request", `${name} is missing for every subject`);
  return subjects;
}

export function summariseSubjects(subjects: readonly number[][]): ContinuousSummary {
  let minimum = Infinity;
  let maximum = -Infinity;
  for (const own of subjects) {
    for (const value of own) {
      minimum = Math.min(minimum, value);
      maximum = Math.max(maximum, value);
    }
  }
  const medians = subjects.map((own) => (own.length === 1 ? own[0] : median(own)));
  return { median: median(medians), mean: mean(subjects.map(mean)), minimum, maximum };
}

const summaries = new WeakMap<Dataset, Map<string, ContinuousSummary>>();

export function summariseContinuous(dataset: Dataset, name: string): ContinuousSummary {
  const known = cached(summaries, dataset, () => new Map<string, ContinuousSummary>());
  return cached(known, name, () => summariseSubjects(bySubject(dataset, name)));
}

/** A covariate's statistics, under the names that PsN's configuration gives them. */
export function statisticsOf(dataset: Dataset, name: string): Record<string, number> {
  return Object.fromEntries(
    Object.entries(summariseContinuous(dataset, name)).map(([key, value]) => [key.toUpperCase(), value]),
  );
}

/** Levels with the number of subjects that ever have them, the commonest first and ties in ascending order. */
export function countLevels(name: string, subjects: readonly Iterable<number>[]): [level: number, subjects: number][] {
  const counts = new Map<number, number>();
  for (const own of subjects) for (const level of new Set(own)) counts.set(level, (counts.get(level) ?? 0) + 1);
  if (counts.size > LIMITS.levels) {
    throw new InputError("limit-exceeded", `${name} has ${counts.size} levels; the limit is ${LIMITS.levels}`);
  }
  return [...counts].sort(([a, m], [b, n]) => n - m || a - b);
}

export const levelsByFrequency = (name: string, subjects: readonly Iterable<number>[]): number[] =>
  countLevels(name, subjects).map(([level]) => level);

export const levelsOf = (dataset: Dataset, name: string): number[] => levelsByFrequency(name, bySubject(dataset, name));

/** The value at the first observation of each subject that has one; NaN if missing. */
export function baselineValues(dataset: Dataset, name: string): number[] {
  requireColumn(dataset, name);
  const values = dataset.values({ name, covariate: true, at: "baseline" });
  const baselines: number[] = [];
  for (let subject = 0; subject < dataset.subjects; subject++) {
    if (dataset.observationsOf(subject)) baselines.push(values[dataset.starts[subject]]);
  }
  return baselines;
}
