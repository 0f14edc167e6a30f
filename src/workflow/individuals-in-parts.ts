// The individual estimates and tables of a fit that is too large for one lane, from tasks for a few subjects each.

import type { FitResult } from "../../schemas/fit.ts";
import { informedSubjects } from "../data/resample.ts";
import { type Individuals, NO_INDIVIDUALS, summaryOf } from "../estimation/diagnostics/individuals.ts";
import { describeRecords } from "../estimation/diagnostics/records.ts";
import type { Fit } from "../estimation/estimators/fit.ts";
import type { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import { range, sum } from "../numerics/statistics.ts";
import { type FitWork, fitAll } from "./fit-task.ts";
import type { Procedure } from "./procedure.ts";

/** A part's shrinkages give back the means that they were made of, and those means add up to the whole's. */
function pooled(parts: readonly FitResult[], fit: Fit, surface: LikelihoodSurface): Individuals {
  const kept = (shrinkage?: number | null) => (1 - (shrinkage ?? 0) / 100) ** 2;
  const ofEtas = (value: (part: FitResult, subject: number, eta: number) => number) =>
    Float64Array.from(
      parts.flatMap((part) =>
        range(part.subjects).flatMap((own) => fit.estimates.omega.map((_, k) => value(part, own, k))),
      ),
    );
  const weights = parts.map(
    ({ records, observations }) => records?.type.filter((type) => type === "observation").length ?? observations,
  );
  return summaryOf(surface, fit, {
    etas: ofEtas(({ etas }, subject, k) => etas?.columns[k][subject] ?? 0),
    variances: ofEtas(({ shrinkage }, _, k) => fit.estimates.omega[k][k] * (1 - kept(shrinkage?.ebv[k]))),
    meanSquare: sum(parts.map(({ shrinkage }, k) => weights[k] * kept(shrinkage?.epsilon))) / sum(weights),
  });
}

/** `fit` is the result of `work`. */
export function* individualsInParts(fit: Fit, work: FitWork, surface: LikelihoodSurface): Procedure<Individuals> {
  if (fit.ofv === null) return NO_INDIVIDUALS;
  const { blocks, dataset } = surface;
  const subjects = work.subjects ?? range(dataset.subjects);
  // Subjects without observations cannot be fitted alone, so each part begins with one that has some.
  const firsts = informedSubjects(dataset)
    .filter((_, k) => k % blocks.size === 0)
    .with(0, 0);
  const outcomes = yield* fitAll(
    firsts.map((first, k) => {
      const end = firsts[k + 1] ?? dataset.subjects;
      const rowsOf = (all: Float64Array) =>
        all.slice((first * all.length) / dataset.subjects, (end * all.length) / dataset.subjects);
      const start = {
        estimates: fit.estimates,
        etas: rowsOf(fit.etas),
        samples: fit.samples && rowsOf(fit.samples),
        keepsModes: true,
      };
      return { ...work, subjects: subjects.slice(first, end), start, estimate: false, covariance: "none" };
    }),
  );
  const parts = outcomes.flatMap(({ report }) => (report?.etas ? [report] : []));
  if (parts.length < outcomes.length) return NO_INDIVIDUALS;
  const summary = pooled(parts, fit, surface);
  if (!work.report?.tables) return summary;
  const tables = parts.flatMap(({ records }) => records ?? []);
  const joined = (column: "pred" | "ipred" | "iwres" | "cwres") => tables.flatMap((table) => table[column]);
  const records = {
    ...describeRecords(dataset),
    type: tables.flatMap(({ type }) => type),
    pred: joined("pred"),
    ipred: joined("ipred"),
    iwres: joined("iwres"),
    cwres: joined("cwres"),
  };
  return { ...summary, individuals: parts.flatMap(({ individuals }) => individuals ?? []), records };
}
