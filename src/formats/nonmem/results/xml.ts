// The .xml file, which repeats the listing's results for programs.
import type { Triangle } from "../../../numerics/linear.ts";
import { terminationLines } from "./listing.ts";
import { eigenvaluesOf, labelOf, placesOf, scaledOf, standardErrors, unflattened } from "./parameters.ts";
import { TERMINATION_CODES } from "./raw-files.ts";
import { type PlacedStep, placedSteps, type Run, type StepResult, VERSION } from "./run.ts";

/** XML has no way to write most control characters. */
const escaped = (text: string | number) =>
  String(text)
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .replace(/[&<>'"]/g, (letter) => `&#${letter.charCodeAt(0)};`);

function element(name: string, content: string | number | string[], attributes: Record<string, string | number> = {}) {
  const listed = Object.entries(attributes).map(([key, value]) => ` nm:${key}='${escaped(value)}'`);
  const inner = Array.isArray(content) ? `\n${content.join("")}` : escaped(content);
  return `<nm:${name}${listed.join("")}>${inner}</nm:${name}>\n`;
}

const vector = (name: string, values: readonly number[]) =>
  element(
    name,
    values.map((value, k) => element("val", value, { name: k + 1 })),
  );

function lowerTriangle(name: string, rows: Triangle, labels?: string[]): string {
  const labelAt = (k: number) => labels?.[k] ?? k + 1;
  const cellsOf = (row: number[]) => row.map((value, j) => element("col", value, { cname: labelAt(j) }));
  return element(
    name,
    rows.map((row, i) => element("row", cellsOf(row), { rname: labelAt(i) })),
  );
}

function covarianceElements({ covariance, estimates }: StepResult, step: PlacedStep): string[] {
  if (!covariance) return step.asksCovariance ? [element("covariance_status", "", { error: 1 })] : [];
  const errors = unflattened(
    standardErrors(covariance).map((error) => error || 1e10),
    estimates,
  );
  const labels = placesOf(estimates).map(labelOf);
  return [
    element("covariance_status", "", { error: 0 }),
    vector("thetase", errors.theta),
    lowerTriangle("omegase", errors.omega),
    lowerTriangle("sigmase", errors.sigma),
    lowerTriangle("covariance", covariance, labels),
    lowerTriangle("correlation", scaledOf(covariance), labels),
    ...(step.printsEigenvalues ? [vector("eigenvalues", eigenvaluesOf(covariance))] : []),
  ];
}

function estimation(step: PlacedStep, index: number): string {
  const { result, method } = step;
  const opening = [
    element("table_series", step.table),
    element("estimation_method", method.code),
    element("estimation_title", method.title),
  ];
  const results =
    typeof result === "string"
      ? [element("termination_information", result)]
      : [
          element("termination_status", TERMINATION_CODES[result.status]),
          element("termination_information", terminationLines(result, step).join("\n")),
          element("final_objective_function_text", method.goal),
          element("final_objective_function", result.ofv),
          vector("theta", result.estimates.theta),
          lowerTriangle("omega", result.estimates.omega),
          lowerTriangle("sigma", result.estimates.sigma),
          ...covarianceElements(result, step),
        ];
  return element("estimation", [...opening, ...results], { number: index + 1, type: 0 });
}

export function xmlText(run: Run): string {
  const problems = placedSteps(run).flatMap((subproblems, k) => {
    const { title, isSimulated } = run.problems[k];
    return subproblems.map((steps, n) =>
      element("problem", [element("problem_title", title), ...steps.map(estimation)], {
        number: k + 1,
        subproblem: isSimulated ? n + 1 : 0,
      }),
    );
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>\n',
    '<nm:output xmlns:nm="http://namespaces.oreilly.com/xmlnut/address">\n',
    element("start_datetime", run.started.toISOString()),
    element("control_stream", run.stream),
    element("nmtran", run.messages.join("\n")),
    element("nonmem", [element("program_information", "Written by Covarium, not by NONMEM"), ...problems], {
      version: VERSION,
    }),
    element("stop_datetime", run.finished.toISOString()),
    "</nm:output>\n",
  ].join("");
}
