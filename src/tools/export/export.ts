// An export as users ask for it.
import type { InlineData } from "../../../schemas/data.ts";
import type { ExportRequest, ExportResult } from "../../../schemas/export.ts";
import { checkStartingValues, withStartingValues } from "../../estimation/estimators/starting-values.ts";
import { methodOf, resolveAll } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { exportAnalysis } from "../../formats/nonmem/export/control-stream.ts";
import { withEffects } from "../../model/effects.ts";
import { type Model, withInitial } from "../../model/model.ts";
import { Compiler } from "../../prediction/compiler.ts";

export function exportModel(request: ExportRequest & { data: InlineData }): ExportResult {
  const { effects, options, fit } = request;
  const analysis = readFitted(request, true);
  const { dataset, settings } = analysis;
  const compiler = new Compiler();
  const extend = (base: Model) => withEffects(base, resolveAll(effects, base, dataset, "/effects"));
  const start = (base: Model) =>
    withStartingValues(withInitial(base, options.initial ?? {}, "/options/initial"), dataset, compiler);
  // The given θ may stop before the effects' coefficients, or include them.
  const hasCoefficients = (options.initial?.theta?.length ?? 0) > analysis.model.theta.length;
  const model = hasCoefficients ? start(extend(analysis.model)) : extend(start(analysis.model));
  // A reviewer should not be the one to find that it cannot run.
  if (settings.estimate && dataset.table.has("DV")) checkStartingValues(model, dataset, compiler);
  const method = methodOf(settings, options.method ?? fit?.method);
  return exportAnalysis({
    ...analysis,
    model: { ...model, method },
    settings: { ...settings, estimate: settings.estimate || fit !== undefined },
  });
}
