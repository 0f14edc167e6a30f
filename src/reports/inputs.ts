// A job's model and data, read again for what its result does not hold: equations, covariates and residuals.
import type { InlineData } from "../../schemas/data.ts";
import { labelOf } from "../../schemas/effect.ts";
import type { FitResult, PastFit } from "../../schemas/fit.ts";
import { EstimationOptions } from "../../schemas/fit.ts";
import type { ModelInput } from "../../schemas/model.ts";
import type { Section, Units } from "../../schemas/report.ts";
import { summariseData } from "../data/summary.ts";
import { type FitOutcome, Workspace } from "../estimation/workspace.ts";
import { REQUEST_BUDGET } from "../jobs/budgets.ts";
import { type Analysis, readAnalysis } from "../model/analysis.ts";
import { withoutEffects, withPastFit } from "../model/past-fit.ts";
import { Compiler } from "../prediction/compiler.ts";
import { psnMissingValue, readPsnConfig } from "../selection/psn/options.ts";
import { type Content, type Names, note, present, section } from "./blocks.ts";
import { type Covariate, covariateSection, covariateSummaryOf, dataSection } from "./data.ts";
import { formatOfv } from "./estimates.ts";
import { etaFigures, individualTable } from "./etas.ts";
import { type FitWithTables, goodnessOfFit, individualFits, individualPages, recordTable } from "./goodness-of-fit.ts";

/** A difference that only another mode of some subject's η explains. */
const OTHER_MODE = 0.05;

export interface InputRequest {
  model: ModelInput;
  data: InlineData;
  psnConfig?: string;
  options?: Partial<EstimationOptions>;
  seed?: number;
}

const hasTables = (fit?: FitResult): fit is FitWithTables => Boolean(fit?.records && fit.individuals);

export class Inputs implements Names {
  /** With the effects and estimates of the fit, if there is one. */
  readonly analysis: Analysis;
  readonly units: Units;
  private readonly summary;
  private readonly covariates;

  constructor(
    private readonly request: InputRequest,
    fit: PastFit | undefined,
    named: readonly Covariate[],
    units: Units,
  ) {
    const { model, data, psnConfig, options } = request;
    const missing = psnConfig === undefined ? undefined : psnMissingValue(readPsnConfig(psnConfig));
    const read = readAnalysis(fit ? withoutEffects(model) : model, data, missing);
    const own = fit ? withPastFit(read, model, fit) : read;
    this.analysis = { ...own, model: { ...own.model, method: options?.method ?? own.model.method } };
    this.summary = summariseData(read);
    const modelled = own.effects.map(({ covariate, form }) => ({
      name: covariate,
      categorical: form === "categorical",
    }));
    this.covariates = covariateSummaryOf(read.dataset, this.summary, [...named, ...modelled]);
    this.units = { ...this.summary.units, ...units };
  }

  readonly level = (covariate: string, value: number): string =>
    labelOf({ labels: this.analysis.dataset.labels(covariate) }, value);

  sections(): Section[] {
    return [
      dataSection(this.summary, this.analysis.dataset, this.units),
      covariateSection(this.covariates, this.units),
    ];
  }

  workspace(): Workspace {
    const { options, seed = 1 } = this.request;
    return new Workspace(
      this.analysis,
      EstimationOptions.strip().parse({ ...options, initial: undefined }),
      seed,
      new Compiler(),
    );
  }

  diagnostics(fit: FitResult, npde?: (number | null)[]): Pick<Content, "sections" | "attachments"> {
    const tables = hasTables(fit) ? fit : this.evaluated();
    if (!hasTables(tables)) {
      const reason = "The residuals could not be computed within one request. Run a fit job with options.tables.";
      return { sections: [section("diagnostics", "Diagnostics", [note(reason)])] };
    }
    const { analysis, covariates, units } = this;
    const differs = Math.abs((tables.ofv ?? 0) - (fit.ofv ?? 0)) > OTHER_MODE;
    const blocks = present([
      differs &&
        note(
          `These figures come from finding each subject's η afresh at the estimates, which gave an OFV of ${formatOfv(tables.ofv)} and not ${formatOfv(fit.ofv)}. Some subject has more than one mode.`,
        ),
      ...goodnessOfFit(tables, units),
      ...individualFits(tables, units),
      ...etaFigures(tables, analysis.dataset, covariates, units),
    ]);
    return {
      sections: [section("diagnostics", "Diagnostics", blocks)],
      attachments: () => [recordTable(tables, npde), individualTable(tables), ...individualPages(tables, units)],
    };
  }

  private evaluated(): FitResult | undefined {
    const work = { kind: "fit", effects: [], estimate: false, covariance: "none", report: { tables: true } } as const;
    const slice = this.workspace().run({ ...work, effects: [] }, REQUEST_BUDGET);
    return "result" in slice ? (slice.result as FitOutcome).report : undefined;
  }
}
