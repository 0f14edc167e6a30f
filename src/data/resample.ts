// Samples of a data set's subjects.
import type { Random } from "../numerics/random.ts";
import { range } from "../numerics/statistics.ts";
import type { Dataset } from "./dataset.ts";

/** The subjects that have an observation. The others add nothing to a fit. */
export const informedSubjects = (dataset: Dataset): number[] =>
  range(dataset.subjects).filter((subject) => dataset.observationsOf(subject) > 0);

/** Draws with replacement. */
export const resample = (subjects: readonly number[], random: Random, count = subjects.length): number[] =>
  range(count).map(() => subjects[Math.floor(random.uniform() * subjects.length)]);

/** The rows of these subjects, from an array with a row for each subject of the data. */
export function subjectRows(values: Float64Array, dataset: Dataset, subjects: readonly number[]): Float64Array {
  const width = values.length / dataset.subjects;
  return new Float64Array(subjects.length * width).map(
    (_, k) => values[subjects[Math.floor(k / width)] * width + (k % width)],
  );
}
