// A frem request, from its inputs to its result.

import type { Inline } from "../../../schemas/fit.ts";
import type { FremRequest, FremResult } from "../../../schemas/frem.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { assignmentsOf, termsOf } from "../../language/syntax.ts";
import { covariatesOf } from "../../model/effects.ts";
import { etaLabelsOf, Variability } from "../../model/individual.ts";
import { blockFactor } from "../../model/slots.ts";
import { dot, type Triangle, triangle } from "../../numerics/linear.ts";
import { mean } from "../../numerics/statistics.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import { FitCache, ofvOf } from "../../workflow/fit-cache.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import type { Job, Procedure } from "../../workflow/procedure.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { rowsOf } from "../sir/sampling.ts";
import { searched } from "../sir/searched.ts";
import { sirWarnings } from "../sir/sir.ts";
import { baselineWarnings, type DescribedVariable, fremDesign } from "./design.ts";
import {
  type FremFit,
  type FremSample,
  findingsOf,
  fitFrem,
  intervalOf,
  sampleFrem,
  univariateCoefficients,
} from "./estimate.ts";
import { unexplainedBy } from "./subsets.ts";

/** The Ω block of the parameters and then the covariates, in natural units, at a vector of parameters. */
export function jointOmega(
  { model, covariateModel, coordinates, design }: Omit<FremFit, "base" | "fit" | "subjects">,
  vector: Float64Array,
): Triangle {
  const { coefficients, factor, block } = covariateModel;
  const own = blockFactor(model, coordinates.slots, vector, "omega", block);
  const explained = (p: number, j: number) => {
    let total = 0;
    for (let i = j; i < factor.length; i++) total += vector[coefficients[p][i]] * vector[factor[i][j]];
    return total;
  };
  const rows = [
    ...own.map((row, p) => [...factor.map((_, j) => explained(p, j)), ...row]),
    ...factor.map((row, k) => row.map((index) => vector[index] * design.variables[k].sd)),
  ];
  return triangle(rows.length, (i, j) =>
    rows[i].length < rows[j].length ? dot(rows[i], rows[j]) : dot(rows[j], rows[i]),
  );
}

function unexplainedOf(frem: FremFit, parameters: string[], vectors?: Float64Array[]): FremResult["unexplained"] {
  const { variables } = frem.design;
  const all = variables.map((_, k) => parameters.length + k);
  const names = covariatesOf(variables);
  const conditions = [
    { given: "none", known: [] },
    ...names.map((given) => ({ given, known: all.filter((_, k) => variables[k].covariate === given) })),
    { given: "all", known: all },
  ];
  const unexplained = conditions.map(({ known }) => unexplainedBy(parameters.length, known));
  const deviations = (vector: Float64Array) => {
    const omega = jointOmega(frem, vector);
    return unexplained.map((of) => of(omega));
  };
  const estimates = deviations(frem.coordinates.toVector(frem.fit.point));
  const draws = vectors?.map(deviations);
  return parameters.flatMap((parameter, p) =>
    conditions.map(({ given }, c) => ({
      parameter,
      given,
      sd: estimates[c][p],
      interval: intervalOf(draws?.map((draw) => draw[c][p])),
    })),
  );
}

const labelOf = ({ covariate, level }: DescribedVariable) => ({ covariate, level: level ?? null });

function warningsOf({ model, analysis, dataset }: Workspace, frem: FremFit, { sir }: FremSample): string[] {
  const terms = assignmentsOf([...model.pk, ...model.error]).flatMap(({ value }) => termsOf(value));
  const used = new Set(terms.flatMap((term) => ("name" in term ? [term.name] : [])));
  const twice = covariatesOf(frem.design.variables).filter((name) => used.has(name));
  const warnings = twice.map(
    (name) => `${name} is in the model already, so its coefficients show only what that leaves unexplained.`,
  );
  return [
    ...analysis.warnings,
    ...warnings,
    ...baselineWarnings(frem.design, dataset),
    ...(sir ? sirWarnings(sir) : []),
    ...frem.fit.messages,
  ];
}

function* fremAnalysis(workspace: Workspace, request: FremRequest): Procedure<FremResult> {
  workspace.check();
  const design = fremDesign(workspace.model, workspace.dataset, request.covariates, request.parameters);
  const frem = yield* fitFrem(new FitCache(workspace), design, request.covariance);
  const sample = yield* sampleFrem(frem, request, request);
  const { fit, covariateModel, coordinates } = frem;
  const { theta } = fit.estimates;
  const labels = etaLabelsOf(workspace.model);
  const parameters = design.etas.map((eta) => labels[eta]);
  const draws = sample.points && univariateCoefficients(frem, sample.points);
  const points = sample.points && rowsOf(sample.points, fit.point.length);
  const vectors = points?.map((point) => coordinates.toVector(point));
  const findings = findingsOf(frem, draws);
  const ratiosOf = design.etas.map((eta) => {
    const variability = new Variability(workspace.model, workspace.dataset, eta, theta);
    return { fitted: variability.ratioAt(), drawn: vectors?.map((vector) => variability.ratioAt(vector)) ?? [] };
  });
  const natural = ({ log }: DescribedVariable, value: number) => (log ? Math.exp(value) : value);

  const coefficients = findings.map(({ eta, variable: k, coefficient }) => {
    const variable = design.variables[k];
    const index = covariateModel.coefficients[eta][k];
    const effects = variable.extremes.map((value) => {
      const { fitted, drawn } = ratiosOf[eta];
      const [from, to] = [variable.reference - variable.mean, value - variable.mean];
      const ratios = draws?.[eta][k].map((b, n) => drawn[n](b * from, b * to));
      return {
        value: natural(variable, value),
        ratio: ratios ? mean(ratios) : fitted(coefficient * from, coefficient * to),
        interval: intervalOf(ratios),
      };
    });
    return {
      parameter: parameters[eta],
      ...labelOf(variable),
      univariate: coefficient,
      multivariate: theta[index] / variable.sd,
      univariateInterval: intervalOf(draws?.[eta][k]),
      multivariateInterval: intervalOf(vectors?.map((vector) => vector[index] / variable.sd)),
      effects,
    };
  });
  const selected = findings.filter(({ significant }) => significant);
  return {
    status: fit.status,
    ofv: ofvOf(frem),
    baseOfv: ofvOf(frem.base),
    estimates: { ...fit.estimates, theta: theta.slice(0, workspace.model.theta.length) },
    parameters,
    variables: design.variables.map((variable, k) => {
      const { log, sd, missing, reference } = variable;
      return {
        ...labelOf(variable),
        labels: workspace.dataset.labels(variable.covariate),
        log,
        mean: variable.mean + sd * theta[covariateModel.means[k]],
        sd,
        reference: natural(variable, reference),
        missing,
      };
    }),
    omega: jointOmega(frem, coordinates.toVector(fit.point)),
    coefficients,
    unexplained: unexplainedOf(frem, parameters, vectors),
    posthoc: draws
      ? selected.map(({ eta, variable, size, largest }) => ({
          parameter: parameters[eta],
          ...labelOf(design.variables[variable]),
          size,
          largest,
        }))
      : null,
    sir: sample.sir?.iterations,
    effectiveSize: sample.sir?.effectiveSize,
    onBound: fit.onBound,
    warnings: warningsOf(workspace, frem, sample),
  };
}

export function openFrem(request: Inline<FremRequest>): Job<FremResult, Workspace> {
  const context = new Workspace(readFitted(request, true), request.options, request.seed, sharedCompiler);
  return {
    context,
    tasks: [fitTask, searched],
    *plan() {
      checked(context.analysis, context.compiler, true);
      return yield* fremAnalysis(context, request);
    },
  };
}
