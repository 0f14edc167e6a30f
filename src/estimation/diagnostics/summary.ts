// What the subjects' η show together: shrinkage and means, also within each subpopulation of a mixture.
import type { FitResult } from "../../../schemas/fit.ts";
import { informedSubjects } from "../../data/resample.ts";
import { subpopulationCount } from "../../model/mixture.ts";
import { normalCdf } from "../../numerics/distributions.ts";
import { entry } from "../../numerics/linear.ts";
import { finiteOrNull, mean, range, standardDeviation } from "../../numerics/statistics.ts";
import type { Fit } from "../estimators/fit.ts";
import { MixtureEstimator } from "../estimators/mixture.ts";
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
    const perEta = (values: Float64Array, kept: (own: number[], omega: number) => number) =>
      range(count).map((k) => {
        const own = valuesOf(values, k);
        return own.length ? finiteOrNull(100 * (1 - kept(own, entry(fit.estimates.omega, k, k)))) : null;
      });
    const shrinkage = {
      eta: perEta(etas, (own, omega) => standardDeviation(own) / Math.sqrt(omega)),
      ebv: perEta(variances, (own, omega) => Math.sqrt(Math.max(1 - mean(own) / omega, 0))),
    };
    const etaBar = compiled.activeEtas.map((k) => {
      const own = valuesOf(etas, k);
      const centre = own.length && mean(own);
      // NONMEM's ETABAR has the divisor N in its standard deviation.
      const se = (standardDeviation(own) * Math.sqrt(own.length - 1)) / own.length || 0;
      return { name: model.omega.names[k], mean: centre, se, p: se ? 2 * normalCdf(-Math.abs(centre) / se) : 1 };
    });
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
