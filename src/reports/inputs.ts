// A job's model and data, read again for what its result does not hold: equations, covariates and residuals.

import { labelOf } from "../../schemas/effect.ts";
import type { ExportRequest } from "../../schemas/export.ts";
import type { FitResult, Inline } from "../../schemas/fit.ts";
import type { Units } from "../../schemas/report.ts";
import { reportOf } from "../estimation/diagnostics/report.ts";
import { evaluateGiven } from "../estimation/estimators/given-fit.ts";
import type { Analysis } from "../formats/analysis.ts";
import { readFitted } from "../formats/fitted-model.ts";
import { Compiler } from "../prediction/compiler.ts";
import { REQUEST_BUDGET } from "../workflow/budgets.ts";
import type { Names } from "./blocks.ts";
import { type Covariate, DescribedData } from "./data.ts";

export class Inputs extends DescribedData implements Names {
  /** With the effects and estimates of the fit, if there is one. */
  readonly analysis: Analysis;
  readonly compiler = new Compiler();

  constructor(
    readonly request: Inline<{ options?: ExportRequest["options"] }>,
    units: Units,
    named: readonly Covariate[] = [],
  ) {
    const analysis = readFitted(request);
    super(analysis, request.data, units, named);
    this.analysis = analysis;
  }

  readonly level = (covariate: string, value: number): string =>
    labelOf({ labels: this.analysis.dataset.labels(covariate) }, value);

  /** The fit's tables, from one evaluation at its estimates and η. */
  tables(budget = REQUEST_BUDGET): FitResult | undefined {
    const { compiler } = this;
    const { surface, fit } = evaluateGiven(this.analysis, compiler, budget) ?? {};
    const options = { ...this.analysis, covariance: "none", tables: true, modeStarts: 0 } as const;
    return surface && fit && reportOf(surface, fit, options, compiler);
  }
}
