// What the subjects' η show together: shrinkage and means, also within each subpopulation of a mixture.
import type { FitResult } from "../../../schemas/fit.ts";
import { informedSubjects } from "../../data/resample.ts";
import { subpopulationCount } from "../../model/mixture.ts";
import { normalCdf } from "../../numerics/distributions.ts";
import { entry } from "../../numerics/linear.ts";
import { finiteOrNull, mean, range, standardDeviation } from "../../numerics/statistics.ts";
import { MixtureEstimator } from "../estimators/mixture.ts";
import type { Fit } from "../estimators/result.ts";
import type { LikelihoodSurface } from "../estimators/surface.ts";
import type { Membership } from "./membership.ts";

export type Summary = Pick<FitResult, "shrinkage" | "etas" | "subpopulations"> &
  Pick<FitResult["diagnostics"], "etaBar">;

export interface Modes {
  /** Every η of the model and its conditional variance, in each subpopulation of each subject in turn. */
  etas: Float64Array;
  variances: Float64Array;
  /** Of the weighted residuals. */
  meanSquare: number;
  membership?: Membership;
}

/** NONMEM's ETABAR, which has the divisor N in its standard deviation. */
export function etaBarOf(etas: number[]) {
  const centre = etas.length && mean(etas);
  const se = (standardDeviation(etas) * Math.sqrt(etas.length - 1)) / etas.length || 0;
  return { mean: centre, se, p: se ? 2 * normalCdf(-Math.abs(centre) / se) : 1 };
}

/** On the SD scale, in percent: from the subjects' η, and from their conditional variances. */
export function etaShrinkageOf(etas: number[], variances: number[], omega: number) {
  const percent = (kept: number) => (etas.length ? finiteOrNull(100 * (1 - kept)) : null);
  return {
    eta: percent(standardDeviation(etas) / Math.sqrt(omega)),
    ebv: percent(Math.sqrt(Math.max(1 - mean(variances) / omega, 0))),
  };
}

/** As in NONMEM, a subject counts in its most probable subpopulation. An η counts only where it acts. */
export function summaryOf({ model, dataset, objective }: LikelihoodSurface, fit: Fit, modes: Modes): Summary {
  const { etas, variances, meanSquare, membership } = modes;
  const { estimator, compiled } = objective;
  const [count, parts] = [model.omega.names.length, subpopulationCount(model)];
  const classOf = (subject: number) => membership?.classes[subject] ?? 0;
  const placeOf = (subject: number, k: number, part = classOf(subject)) => (subject * parts + part) * count + k;
  const acts = (subject: number, k: number) =>
    !(estimator instanceof MixtureEstimator) || estimator.liveEtas[classOf(subject)].includes(k);

  const among = (subjects: number[]) => {
    const valuesOf = (values: Float64Array, k: number) =>
      subjects.filter((subject) => acts(subject, k)).map((subject) => values[placeOf(subject, k)]);
    const columns = range(count).map((k) => valuesOf(etas, k));
    const own = range(count).map((k) =>
      etaShrinkageOf(columns[k], valuesOf(variances, k), entry(fit.estimates.omega, k, k)),
    );
    const shrinkage = { eta: own.map(({ eta }) => eta), ebv: own.map(({ ebv }) => ebv) };
    const etaBar = compiled.activeEtas.map((k) => ({ name: model.omega.names[k], ...etaBarOf(columns[k]) }));
    return { shrinkage, etaBar };
  };

  const [informed, subjects] = [informedSubjects(dataset), range(dataset.subjects)];
  const columnsIn = (part?: number) => range(count).map((k) => subjects.map((it) => etas[placeOf(it, k, part)]));
  const { shrinkage, etaBar } = among(informed);
  const summary = {
    shrinkage: { ...shrinkage, epsilon: finiteOrNull(100 * (1 - Math.sqrt(meanSquare))) },
    etaBar,
    etas: { ids: subjects.map(dataset.id, dataset), columns: columnsIn() },
  };
  if (!membership) return summary;
  const { classes, priors, probabilities } = membership;
  return {
    ...summary,
    etas: { ...summary.etas, subpopulation: classes.map((k) => k + 1), bySubpopulation: range(parts).map(columnsIn) },
    subpopulations: model.mixture?.names.map((name, k) => {
      const members = informed.filter((subject) => classes[subject] === k);
      return {
        name,
        probability: mean(informed.map((subject) => priors[subject][k])),
        subjects: members.length,
        certainty: finiteOrNull(mean(members.map((subject) => probabilities[subject][k]))),
        ...among(members),
      };
    }),
  };
}
