// What each observation says about a subject: for Jones's sample size, and for the centre of a time-varying covariate.
import type { Dataset } from "../../../data/dataset.ts";
import type { Response } from "../../../estimation/linearised/sensitivities.ts";
import { type Around, type Site, sensitivities } from "../../../estimation/linearised/sensitivities.ts";
import { subjectMeans } from "../../../model/effect-design.ts";
import { activeEtasOf } from "../../../model/slots.ts";
import { cholesky, dot, entry, matrix, semidefiniteFactor, solveInto, triangle } from "../../../numerics/linear.ts";
import { clamp, median, range, sum } from "../../../numerics/statistics.ts";
import type { Candidate } from "../../../workflow/candidate.ts";
import { surfaceTask } from "../../../workflow/workspace.ts";

/** Records below the limit under M3, like all with a likelihood of the user's, have no residual spread. */
const measuredRecords = ({ starts, observed }: Dataset, { logSd }: Response, subject: number) =>
  range(starts[subject + 1] - starts[subject])
    .map((k) => starts[subject] + k)
    .filter((record) => observed[record] && Number.isFinite(logSd[record]));

export interface EffectiveSizeWork extends Candidate {
  at: Around;
}

/** Σ 1′C⁻¹1 over the subjects' correlation matrices (Jones 2011, Stat Med 30:3050), from V = GΩG′ + R. */
export const effectiveSize = surfaceTask(
  "effective-size",
  ({ surface, dataset, compiler }, { at }: EffectiveSizeWork) => {
    const { value, etas } = sensitivities(surface.model, dataset, compiler, at, []);
    const active = activeEtasOf(surface.model);
    const q = active.length;
    const root = semidefiniteFactor(triangle(q, (i, j) => entry(at.estimates.omega, active[i], active[j])));
    const sizes = range(dataset.subjects).map((subject) => {
      // In units of the residual SD, V = I + UU′, and Woodbury's identity needs only the inverse of I + U′U.
      const rows = measuredRecords(dataset, value, subject).map((record) =>
        range(q).map(
          (b) => sum(etas.map(({ mean }, a) => mean[record] * (root[a][b] ?? 0))) / Math.exp(value.logSd[record]),
        ),
      );
      const deviations = rows.map((row) => Math.sqrt(1 + dot(row, row)));
      const columns = range(q).map((b) => rows.map((row) => row[b]));
      const inner = matrix(q, (i, j) => +(i === j) + dot(columns[i], columns[j]));
      const along = new Float64Array(columns.map((column) => dot(column, deviations)));
      const solved = along.slice();
      solveInto(solved, cholesky(inner, q) ?? inner, q);
      return dot(deviations, deviations) - dot(along, solved);
    });
    return { result: clamp(sum(sizes), Math.min(dataset.subjects, dataset.observations), dataset.observations) };
  },
);

export interface CentreWork extends Candidate {
  at: Around;
  relations: (Site & { covariate: string })[];
}

/**
 * PsN's centre of a time-varying covariate: the median of the subjects' means, with each observation weighted by what
 * it says about the parameter. A subject whose observations say nothing has its plain mean.
 */
export const centres = surfaceTask("centres", ({ surface, dataset, compiler }, { at, relations }: CentreWork) => {
  const parameters = relations.filter(
    (it, k) => relations.findIndex(({ parameter }) => parameter === it.parameter) === k,
  );
  const { value, sites } = sensitivities(surface.model, dataset, compiler, at, parameters);
  const result = relations.map(({ parameter, covariate }) => {
    const { mean } = sites[parameters.findIndex((it) => it.parameter === parameter)];
    const values = dataset.values({ name: covariate, covariate: true, at: "record" });
    const means = subjectMeans(dataset, covariate, undefined, Number.NaN).map((plain, subject) => {
      const records = measuredRecords(dataset, value, subject).filter((record) => !Number.isNaN(values[record]));
      const weights = records.map((record) => Math.abs(mean[record]) / Math.exp(value.logSd[record]));
      const own = records.map((record) => values[record]);
      return sum(weights) > 0 ? dot(weights, own) / sum(weights) : plain;
    });
    return median(means.filter((x) => !Number.isNaN(x)));
  });
  return { result };
});
