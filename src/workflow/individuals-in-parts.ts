// The individual estimates and tables of a fit that is too large for one lane, from tasks for a few subjects each.

import type { FitResult } from "../../schemas/fit.ts";
import { informedSubjects } from "../data/resample.ts";
import { type Individuals, NO_INDIVIDUALS } from "../estimation/diagnostics/individuals.ts";
import { membershipOf, mixtureWarnings } from "../estimation/diagnostics/membership.ts";
import { describeRecords } from "../estimation/diagnostics/records.ts";
import { summaryOf } from "../estimation/diagnostics/summary.ts";
import type { Fit } from "../estimation/estimators/result.ts";
import type { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import { subpopulationCount } from "../model/mixture.ts";
import { range, sum } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { type FitWork, fitAll } from "./fit-task.ts";
import type { Procedure } from "./procedure.ts";

/** A part's shrinkages give back the means that they were made of, and those means add up to the whole's. */
function pooled(parts: readonly FitResult[], fit: Fit, surface: LikelihoodSurface, compiler: Compiler): Individuals {
  const kept = (shrinkage?: number | null) => (1 - (shrinkage ?? 0) / 100) ** 2;
  const subpopulations = range(subpopulationCount(surface.model));
  const membership = membershipOf(surface, fit.estimates, surface.objective.current, compiler);
  const ofEtas = (value: (part: FitResult, subject: number, eta: number, k: number) => number) =>
    Float64Array.from(
      parts.flatMap((part) =>
        range(part.subjects).flatMap((own) =>
          subpopulations.flatMap((k) => fit.estimates.omega.map((_, eta) => value(part, own, eta, k))),
        ),
      ),
    );
  const weights = parts.map(
    ({ records, observations }) => records?.type.filter((type) => type === "observation").length ?? observations,
  );
  const summary = summaryOf(surface, fit, {
    membership,
    etas: ofEtas(({ etas }, subject, eta, k) => (etas?.bySubpopulation?.[k] ?? etas?.columns)?.[eta][subject] ?? 0),
    variances: ofEtas(
      (part, _, eta, k) =>
        fit.estimates.omega[eta][eta] * (1 - kept((part.subpopulations?.[k] ?? part).shrinkage?.ebv[eta])),
    ),
    meanSquare: sum(parts.map(({ shrinkage }, k) => weights[k] * kept(shrinkage?.epsilon))) / sum(weights),
  });
  return { ...summary, warnings: mixtureWarnings(surface, surface.objective.current, membership) };
}

/** `fit` is the result of `work`. */
export function* individualsInParts(
  fit: Fit,
  work: FitWork,
  surface: LikelihoodSurface,
  compiler: Compiler,
): Procedure<Individuals> {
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
  const summary = pooled(parts, fit, surface, compiler);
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
