// Which subpopulation of a mixture each subject of a fit belongs to.
import type { Estimates } from "../../../schemas/common.ts";
import type { Dataset } from "../../data/dataset.ts";
import type { Model } from "../../model/model.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Proportions } from "../../prediction/proportions.ts";
import { type Evaluation, rowOf } from "../likelihood/evaluation.ts";
import { MixedEvaluation } from "../likelihood/mixed.ts";

export interface Membership {
  /** For each subject, before its observations are seen and after. */
  priors: number[][];
  probabilities: number[][];
  /** The most probable one, from 0. */
  classes: number[];
}

/** Below this difference between any subject's probabilities before and after, the data tell no subpopulations apart. */
const ALIKE = 1e-3;

export function membershipOf(
  { model, dataset }: { model: Model; dataset: Dataset },
  estimates: Estimates,
  evaluation: Evaluation,
  compiler: Compiler,
): Membership | undefined {
  if (!model.mixture) return undefined;
  const priors = new Proportions(model, dataset, compiler).at(estimates);
  const probabilities = priors.map((prior, subject) =>
    evaluation instanceof MixedEvaluation && dataset.observationsOf(subject) > 0
      ? [...rowOf(evaluation, evaluation.probabilities, subject)]
      : prior,
  );
  return { priors, probabilities, classes: probabilities.map((own) => own.indexOf(Math.max(...own))) };
}

/** What a reader of the fit must know of its subpopulations. */
export function mixtureWarnings(
  { model, dataset }: { model: Model; dataset: Dataset },
  evaluation: Evaluation,
  membership?: Membership,
): string[] {
  if (!model.mixture || !membership || !(evaluation instanceof MixedEvaluation)) return [];
  const { priors, probabilities } = membership;
  const impossible = model.mixture.names.flatMap((name, k) => {
    const subjects = range(dataset.subjects).filter((it) => evaluation.parts[k].ofv[it] === Infinity && priors[it][k]);
    const ids = subjects.slice(0, 11).map((subject, n) => (n < 10 ? dataset.id(subject) : "…"));
    return ids.length ? [`In subpopulation ${name}, ID ${ids.join(", ")} has no finite OFV, so probability 0.`] : [];
  });
  const isOpen = priors.some((own) => Math.max(...own) < 1 - ALIKE);
  const isAlike = probabilities.every((own, subject) => own.every((p, k) => Math.abs(p - priors[subject][k]) < ALIKE));
  const alike = "The subpopulations do not differ at these estimates. Start them further apart, or drop the mixture.";
  return isOpen && isAlike ? [alike, ...impossible] : impossible;
}
