// The pages of the listing that hold a step's objective function, estimates and standard errors.
import type { Estimates } from "../../../../schemas/common.ts";
import type { Triangle } from "../../../numerics/linear.ts";
import { range } from "../../../numerics/statistics.ts";
import { exponential } from "./fortran.ts";
import { eigenvaluesOf, scaledErrors, scaledEstimates, standardErrors, unflattened } from "./parameters.ts";
import type { Step, StepResult } from "./run.ts";

const RULE = ` ${"*".repeat(120)}`;
const MARGIN = "*".repeat(20);

/** Lines of so many cells each, of which the first begins with `label`. */
export function wrapped(label: string, cells: readonly string[], count = 12): string[] {
  return range(Math.ceil(cells.length / count)).map(
    (k) => (k ? " ".repeat(label.length) : label) + cells.slice(k * count, (k + 1) * count).join(""),
  );
}

const framed = (text: string, opening = MARGIN) =>
  ` ${opening}${text.padStart(Math.floor((81 + text.length) / 2)).padEnd(80)}${MARGIN}`;

const banner = ({ method }: Step, line: string) => [
  "1",
  RULE,
  framed(""),
  framed(method.title.toUpperCase()),
  line,
  framed(""),
  RULE,
  " ",
];

const cellsOf = (values: readonly number[]) =>
  values.map((value) => (Number.isNaN(value) ? "........." : exponential(value, 2)).padStart(10));

const headings = (labels: string[]) =>
  wrapped(
    " ".repeat(9),
    labels.map((label) => label.padEnd(10)),
  );

function matrixLines(title: string, effect: "ETA" | "EPS", rows: Triangle): string[] {
  if (rows.length === 0) return [];
  const labels = rows.map((_, k) => `${k < 9 ? effect : effect.slice(0, 2)}${k + 1}`);
  return [
    "",
    "",
    ` ${`${title} MATRIX FOR RANDOM EFFECTS - ${effect === "ETA" ? "ETAS" : "EPSILONS"}  `.padEnd(54, "*")}`,
    "",
    "",
    ...headings(labels),
    " ",
    ...rows.flatMap((row, k) => [` ${labels[k]}`, ...wrapped("+      ", cellsOf(row)), " "]),
  ];
}

function valueLines(plain: Estimates, scaled: Estimates): string[] {
  const thetas = [
    "",
    "",
    " THETA - VECTOR OF FIXED EFFECTS PARAMETERS   *********",
    "",
    "",
    ...headings(plain.theta.map((_, k) => `TH${String(k + 1).padStart(2)}`)),
    " ",
    ...wrapped(" ".repeat(7), cellsOf(plain.theta)),
    " ",
  ];
  return [
    ...(plain.theta.length ? thetas : []),
    ...matrixLines("OMEGA - COV", "ETA", plain.omega),
    ...matrixLines("SIGMA - COV", "EPS", plain.sigma),
    "1",
    ...matrixLines("OMEGA - CORR", "ETA", scaled.omega),
    ...matrixLines("SIGMA - CORR", "EPS", scaled.sigma),
  ];
}

function covarianceLines(estimates: Estimates, covariance: Triangle, step: Step): string[] {
  const [plain, scaled] = [standardErrors(covariance), scaledErrors(estimates, covariance)].map((errors) =>
    unflattened(errors, estimates),
  );
  const errors = [...banner(step, framed("STANDARD ERROR OF ESTIMATE")), ...valueLines(plain, scaled)];
  if (!step.printsEigenvalues) return errors;
  const eigenvalues = eigenvaluesOf(covariance);
  return [
    ...errors,
    ...banner(step, framed("EIGENVALUES OF COR MATRIX OF ESTIMATE")),
    "",
    ...wrapped(
      " ".repeat(4),
      eigenvalues.map((_, k) => String(k + 1).padStart(10)),
    ),
    "",
    ...wrapped(" ".repeat(7), cellsOf(eigenvalues)),
    "",
  ];
}

export function estimateLines({ ofv, estimates, covariance }: StepResult, step: Step): string[] {
  return [
    ...banner(step, framed(step.method.goal, "#OBJT:".padEnd(20, "*"))),
    ` #OBJV:${"*".repeat(44)} ${ofv.toFixed(3).padStart(12)}       ${"*".repeat(50)}`,
    ...banner(step, framed("FINAL PARAMETER ESTIMATE")),
    ...valueLines(estimates, scaledEstimates(estimates)),
    ...(covariance ? covarianceLines(estimates, covariance, step) : []),
  ];
}
