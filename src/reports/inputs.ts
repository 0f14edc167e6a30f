// A job's model and data, read again for what its result does not hold: equations, covariates and residuals.
import type { InlineData } from "../../schemas/data.ts";
import { labelOf } from "../../schemas/effect.ts";
import { EstimationOptions, type PastFit } from "../../schemas/fit.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { ModelInput } from "../../schemas/model.ts";
import type { Section, Units } from "../../schemas/report.ts";
import { summariseData } from "../data/summary.ts";
import { type Analysis, readAnalysis } from "../formats/analysis.ts";
import { withoutEffects, withPastFit } from "../formats/fitted-model.ts";
import { exportAnalysis } from "../formats/nonmem/export/control-stream.ts";
import { psnMissingValue, readPsnConfig } from "../formats/psn/options.ts";
import { Compiler } from "../prediction/compiler.ts";
import { Workspace } from "../workflow/workspace.ts";
import type { File, Names } from "./blocks.ts";
import { type Covariate, covariateSection, covariateSummaryOf, dataSection } from "./data.ts";

interface Request {
  model: ModelInput;
  data: InlineData;
  psnConfig?: string;
  options?: Partial<EstimationOptions>;
  seed?: number;
}

export class Inputs implements Names {
  /** With the effects and estimates of the fit, if there is one. */
  readonly analysis: Analysis;
  readonly covariates;
  readonly units: Units;
  private readonly read: Analysis;
  private readonly summary;

  constructor(
    private readonly request: Request,
    units: Units,
    private readonly fit?: PastFit,
    named: readonly Covariate[] = [],
  ) {
    const { model, data, psnConfig } = request;
    const missing = psnConfig === undefined ? undefined : psnMissingValue(readPsnConfig(psnConfig));
    this.read = readAnalysis(fit ? withoutEffects(model) : model, data, missing);
    this.analysis = this.fitted(false);
    this.summary = summariseData(this.read);
    this.covariates = covariateSummaryOf(this.read.dataset, this.summary, [...named, ...this.analysis.effects]);
    this.units = { ...this.summary.units, ...units };
  }

  readonly level = (covariate: string, value: number): string =>
    labelOf({ labels: this.read.dataset.labels(covariate) }, value);

  sections(): Section[] {
    const { summary, read, covariates, units } = this;
    return [dataSection(summary, read.dataset, units), covariateSection(covariates, read.dataset, units)];
  }

  /** A model that NONMEM cannot express must not cost the user the rest of the archive. */
  exported(): File[] {
    try {
      const analysis = this.fitted(true);
      const { nonmem, data } = exportAnalysis({ ...analysis, model: this.workspaceOf(analysis).model });
      return [
        ["nonmem/model.mod", [nonmem]],
        ["nonmem/data.csv", [data]],
      ];
    } catch (error) {
      if (error instanceof InputError) return [["nonmem/not-exported.txt", [`${error.message}\n`]]];
      throw error;
    }
  }

  private fitted(isBounded: boolean): Analysis {
    return this.fit ? withPastFit(this.read, this.request.model, this.fit, isBounded) : this.read;
  }

  workspaceOf(analysis: Analysis): Workspace {
    const { options, seed = 1 } = this.request;
    const own = EstimationOptions.strip().parse({ ...options, initial: this.fit ? undefined : options?.initial });
    return new Workspace(analysis, own, seed, new Compiler());
  }
}
