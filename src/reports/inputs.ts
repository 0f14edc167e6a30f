// A job's model and data, read again for what its result does not hold: equations, covariates and residuals.

import { labelOf } from "../../schemas/effect.ts";
import type { ExportRequest } from "../../schemas/export.ts";
import type { FitResult, Inline } from "../../schemas/fit.ts";
import type { Section, Units } from "../../schemas/report.ts";
import { summariseData } from "../data/summary.ts";
import { reportOf } from "../estimation/diagnostics/report.ts";
import { evaluateGiven } from "../estimation/estimators/given-fit.ts";
import type { Analysis } from "../formats/analysis.ts";
import { readFitted } from "../formats/fitted-model.ts";
import { isCategorical } from "../model/covariate-kind.ts";
import { Compiler } from "../prediction/compiler.ts";
import { REQUEST_BUDGET } from "../workflow/budgets.ts";
import type { Names } from "./blocks.ts";
import { type Covariate, covariateSection, covariateSummaryOf, dataSection } from "./data.ts";

export class Inputs implements Names {
  /** With the effects and estimates of the fit, if there is one. */
  readonly analysis: Analysis;
  readonly covariates;
  readonly units: Units;
  private readonly summary;

  constructor(
    readonly request: Inline<{ options?: ExportRequest["options"] }>,
    units: Units,
    named: readonly Covariate[] = [],
  ) {
    this.analysis = readFitted(request);
    const { model, dataset } = this.analysis;
    this.summary = summariseData(this.analysis, (name) => isCategorical(dataset, name, model));
    this.covariates = covariateSummaryOf(dataset, this.summary, [...named, ...this.analysis.effects]);
    this.units = { ...this.summary.units, ...units };
  }

  readonly level = (covariate: string, value: number): string =>
    labelOf({ labels: this.analysis.dataset.labels(covariate) }, value);

  sections(): Section[] {
    const { summary, analysis, covariates, units } = this;
    return [dataSection(summary, analysis.dataset, units), covariateSection(covariates, analysis.dataset, units)];
  }

  /** The fit's tables, from one evaluation at its estimates and η. */
  tables(budget = REQUEST_BUDGET): FitResult | undefined {
    const compiler = new Compiler();
    const { surface, fit } = evaluateGiven(this.analysis, compiler, budget) ?? {};
    const options = { ...this.analysis, covariance: "none", tables: true, modeStarts: 0 } as const;
    return surface && fit && reportOf(surface, fit, options, compiler);
  }
}
