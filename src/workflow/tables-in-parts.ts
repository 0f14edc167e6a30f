// The tables of a fit that is too large for one lane, from a task for each block of its subjects.
import { describeRecords } from "../estimation/diagnostics/records.ts";
import type { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import { range } from "../numerics/statistics.ts";
import { type FitOutcome, type FitWork, fitAll } from "./fit-task.ts";
import type { Procedure } from "./procedure.ts";

/** `fit` is the outcome of `work`, but for the tables. */
export function* withTablesInParts(
  fit: FitOutcome,
  work: FitWork,
  { blocks, dataset }: LikelihoodSurface,
): Procedure<FitOutcome> {
  if (!fit.report || fit.ofv === null) return fit;
  const width = fit.etas.length / dataset.subjects;
  const subjects = work.subjects ?? range(dataset.subjects);
  const parts = yield* fitAll(
    range(blocks.count).map((block) => {
      const [first, end] = blocks.subjectsOf([block, block + 1]);
      const start = { estimates: fit.estimates, etas: fit.etas.slice(first * width, end * width), keepsModes: true };
      return { ...work, subjects: subjects.slice(first, end), start, estimate: false, covariance: "none" };
    }),
  );
  const tables = parts.flatMap(({ report }) => report?.records ?? []);
  if (tables.length < parts.length) return fit;
  const joined = (column: "pred" | "ipred" | "iwres" | "cwres") => tables.flatMap((table) => table[column]);
  const records = {
    ...describeRecords(dataset),
    type: tables.flatMap(({ type }) => type),
    pred: joined("pred"),
    ipred: joined("ipred"),
    iwres: joined("iwres"),
    cwres: joined("cwres"),
  };
  const individuals = parts.flatMap(({ report }) => report?.individuals ?? []);
  return { ...fit, report: { ...fit.report, individuals, records } };
}
