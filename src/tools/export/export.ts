// An export as users ask for it.
import type { ExportRequest, ExportResult } from "../../../schemas/export.ts";
import type { CovarianceKind, Inline } from "../../../schemas/fit.ts";
import { withModes } from "../../estimation/diagnostics/individuals.ts";
import { checked, evaluateGiven, SAME_OFV } from "../../estimation/estimators/given-fit.ts";
import { checkStartingValues, withStartingValues } from "../../estimation/estimators/starting-values.ts";
import { type Analysis, methodOf, withRequestedEffects } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { commentsOf } from "../../formats/nonmem/export/comments.ts";
import { exportAnalysis } from "../../formats/nonmem/export/control-stream.ts";
import { Problem } from "../../formats/nonmem/records.ts";
import type { TextFile } from "../../formats/nonmem/results/files.ts";
import { wantedTables } from "../../formats/nonmem/results/wanted-tables.ts";
import { isFirstOrder, type Model, withInitial } from "../../model/model.ts";
import { Compiler } from "../../prediction/compiler.ts";

/** The η need a file of their own, so they are left out if a search for the modes from 0 gives the same OFV. */
function neededEtas(analysis: Analysis, compiler: Compiler): Float64Array | undefined {
  const { etas, given, model } = analysis;
  if (!etas || isFirstOrder(model)) return undefined;
  // An exact OFV says nothing of the modes: fresh samples would cost as much as the fit, and differ by their error.
  const atModes = withModes(model);
  const ofvFrom = (own?: Float64Array) =>
    evaluateGiven({ ...analysis, model: atModes, given: undefined, etas: own }, compiler)?.fit.ofv ?? Number.NaN;
  const known = atModes === model ? given?.ofv : undefined;
  return Math.abs(ofvFrom() - (known ?? ofvFrom(etas))) <= SAME_OFV ? undefined : etas;
}

export const exportedFiles = ({ nonmem, data, phi }: ExportResult): TextFile[] =>
  Object.entries({ "model.mod": nonmem, "data.csv": data, "etas.phi": phi }).flatMap(([name, text]): TextFile[] =>
    text ? [[name, [text]]] : [],
  );

/** `covariance` is the step that a fit has had, if that is known. */
export function exportModel(request: Inline<ExportRequest>, covariance?: CovarianceKind): ExportResult {
  const { options } = request;
  const compiler = new Compiler();
  const analysis = checked(readFitted(request, true), compiler, true);
  const { dataset, settings, given } = analysis;
  const start = (base: Model) =>
    withStartingValues(
      withInitial(base, options.initial ?? given?.estimates ?? {}, "/options/initial"),
      dataset,
      compiler,
    );
  const model = withRequestedEffects(analysis, request, start);
  // A reviewer should not be the one to find that it cannot run.
  if (settings.estimate && dataset.table.has("DV")) checkStartingValues(model, dataset, compiler);
  const exported = { ...analysis, model: { ...model, method: methodOf(settings, options.method) } };
  const estimate = settings.estimate || given !== undefined;
  const own = { ...settings, estimate, covariance: covariance ?? settings.covariance };
  const { tables } = wantedTables(exported, request);
  const comments = "nonmem" in request.model ? commentsOf(new Problem(request.model.nonmem)) : undefined;
  return exportAnalysis({ ...exported, etas: neededEtas(exported, compiler), settings: own }, { tables, comments });
}
