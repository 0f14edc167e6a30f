// The .ext, .phi, .phm, .cov, .cor, .coi, .shk and .grd files. Each holds a table for each step of estimation.
import { entry, type Triangle } from "../../../numerics/linear.ts";
import { formatted, labelLine, lineOf, type Style } from "./fortran.ts";
import {
  eigenvaluesOf,
  flattened,
  labelOf,
  placesOf,
  precisionOf,
  scaledErrors,
  scaledEstimates,
  scaledOf,
  standardErrors,
} from "./parameters.ts";
import type { PlacedStep, Shrinkage, StepResult } from "./run.ts";

/** Whole numbers or a name, the values in the step's format, and an objective function with all its digits. */
type Row = { keys: (number | string)[]; values: number[]; objective?: number };
type RawTable = { labels: string[]; rows: Row[] } | undefined;

/** The number of the row of final estimates. The other rows of results count down from it. */
const FINAL = -1_000_000_000;
const NOT_ESTIMATED = 1e10;
export const TERMINATION_CODES = { converged: 0, evaluated: 0, exhausted: 131, failed: 134 } as const;

export const allDigits = (value: number): string => value.toPrecision(17).toUpperCase();

const numbered = (name: string, count: number) => Array.from({ length: count }, (_, k) => `${name}(${k + 1})`);
const objectiveLabel = ({ method }: PlacedStep) => (method.code === "saem" ? "SAEMOBJ" : "OBJ");

function ext(result: StepResult, step: PlacedStep): RawTable {
  const { estimates, covariance, status } = result;
  const final = flattened(estimates);
  const errors = (values: number[]) => values.map((value) => (Number.isNaN(value) ? NOT_ESTIMATED : value));
  const eigenvalues = covariance && step.printsEigenvalues ? eigenvaluesOf(covariance) : undefined;
  const ends = eigenvalues && [eigenvalues[0], eigenvalues[eigenvalues.length - 1]];
  const results = [
    final,
    covariance && errors(standardErrors(covariance)),
    eigenvalues,
    ends && [ends[1] / ends[0], ...ends],
    flattened(scaledEstimates(estimates)),
    covariance && errors(scaledErrors(estimates, covariance)),
    result.isEstimated.map((isEstimated) => +!isEstimated),
    status === "evaluated" ? undefined : [TERMINATION_CODES[status]],
  ];
  const rows = results.flatMap((values, n) =>
    values ? [{ keys: [FINAL - n], values: final.map((_, k) => values[k] ?? 0), objective: n ? 0 : result.ofv }] : [],
  );
  const iterations = result.history.iterations.map((it) => ({
    keys: [it.iteration],
    values: flattened(it.estimates),
    objective: it.ofv,
  }));
  return {
    labels: ["ITERATION", ...placesOf(estimates).map(labelOf), objectiveLabel(step)],
    rows: [...iterations, ...rows],
  };
}

function phiLabels({ subjects }: StepResult, step: PlacedStep): string[] {
  const [location, spread] = step.method.phases ? ["PHI", "PHC"] : ["ETA", "ETC"];
  const omega = subjects[0].covariance;
  const pairs = omega.flatMap((row, i) => row.map((_, j) => `${spread}(${i + 1},${j + 1})`));
  return ["SUBJECT_NO", "ID", ...numbered(location, omega.length), ...pairs, objectiveLabel(step)];
}

function phi(result: StepResult, step: PlacedStep): RawTable {
  return {
    labels: phiLabels(result, step),
    rows: result.subjects.map((it, k) => ({
      keys: [k + 1, it.id],
      values: [...it.location, ...it.covariance.flat()],
      objective: it.ofv,
    })),
  };
}

/** Of a mixture: the .phi file with a row for each subpopulation of a subject. */
function phm(result: StepResult, step: PlacedStep): RawTable {
  if (!result.subjects[0].subpopulations) return undefined;
  const rows = result.subjects.flatMap(({ id, subpopulations = [] }, subject) =>
    subpopulations.map((it, k) => ({
      keys: [subject + 1, id, k + 1],
      values: [it.probability, ...it.location, ...it.covariance.flat()],
      objective: Math.min(it.ofv, NOT_ESTIMATED),
    })),
  );
  return { labels: phiLabels(result, step).toSpliced(2, 0, "SUBPOP", "PMIX"), rows };
}

const square =
  (matrixOf: (covariance: Triangle) => Triangle | undefined) =>
  ({ covariance, estimates }: StepResult): RawTable => {
    const values = covariance && matrixOf(covariance);
    const labels = placesOf(estimates).map(labelOf);
    const rowsOf = (own: Triangle) =>
      labels.map((label, i) => ({ keys: [label], values: labels.map((_, j) => entry(own, i, j)) }));
    return values && { labels: ["NAME", ...labels], rows: rowsOf(values) };
  };

/** The rows of the .shk file, by type from 1. An effect without variance has shrunk completely. */
export function shrinkageRows({ means, eta, ebv, epsilon, subjects }: Shrinkage): number[][] {
  const deviations = [eta, epsilon, ebv].map((values) => values.map((value) => value ?? 100));
  const [etaVariance, epsilonVariance, ebvVariance] = deviations.map((values) =>
    values.map((value) => 100 * (1 - (1 - value / 100) ** 2)),
  );
  const tests = (["mean", "se", "p"] as const).map((field) => means.map((it) => it[field]));
  return [...tests, ...deviations, eta.map(() => subjects), etaVariance, ebvVariance, epsilonVariance];
}

function shk({ shrinkage }: StepResult): RawTable {
  if (!shrinkage) return undefined;
  const labels = numbered("ETA", Math.max(shrinkage[0].eta.length, shrinkage[0].epsilon.length));
  return {
    labels: ["TYPE", "SUBPOP", ...labels],
    rows: shrinkage.flatMap((own, subpopulation) =>
      shrinkageRows(own).map((row, k) => ({
        keys: [k + 1, subpopulation + 1],
        values: labels.map((_, n) => row[n] ?? 0),
      })),
    ),
  };
}

function grd({ history, status }: StepResult): RawTable {
  const rows = history.iterations.flatMap(({ iteration, gradient }) =>
    gradient?.length ? [{ keys: [iteration], values: gradient }] : [],
  );
  if (status === "evaluated" || rows.length === 0) return undefined;
  return { labels: ["ITERATION", ...numbered("GRD", rows[0].values.length)], rows };
}

const TABLES = { ext, phi, phm, cov: square((it) => it), cor: square(scaledOf), coi: square(precisionOf), shk, grd };

export const RAW_EXTENSIONS = Object.keys(TABLES);

function rowText({ keys, values, objective }: Row, style: Style): string {
  const { field } = style;
  const padded = (text: string, width: number) => (field.width ? text.padStart(width) : text);
  const cells = [
    ...keys.map((key) => (typeof key === "string" ? key : padded(String(key), 12)).padEnd(field.width)),
    ...values.map((value) => formatted(value, field)),
    ...(objective === undefined ? [] : [padded(allDigits(objective), 21)]),
  ];
  return lineOf(cells, style);
}

function titleOf({ table, method, problem, subproblem }: PlacedStep, extension: string): string {
  const goal = extension === "ext" ? `Goal Function=${method.goal}: ` : "";
  const place = `Problem=${problem} Subproblem=${subproblem} Superproblem1=0 Iteration1=0 Superproblem2=0 Iteration2=0`;
  return `TABLE NO.${String(table).padStart(6)}: ${method.title}: ${goal}${place}`;
}

/** By name, the parts of each file that has any. */
export function rawFiles(steps: readonly PlacedStep[], stem: string): Map<string, string[]> {
  const files = new Map<string, string[]>();
  for (const step of steps) {
    if (typeof step.result === "string") continue;
    for (const [extension, tableOf] of Object.entries(TABLES)) {
      const table = tableOf(step.result, step);
      if (!table) continue;
      const lines = [
        ...(step.hasTitle ? [titleOf(step, extension)] : []),
        ...(step.hasLabels ? [labelLine(table.labels, step.style)] : []),
        ...table.rows.map((row) => rowText(row, step.style)),
      ];
      const name = (extension === "ext" && step.file) || `${stem}.${extension}`;
      const text = `${lines.join("\n")}\n`;
      if (!files.get(name)?.push(text)) files.set(name, [text]);
    }
  }
  return files;
}
