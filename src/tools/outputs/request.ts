// NONMEM's output files as users ask for them.
import type { Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import type { OutputsRequest, OutputsResult } from "../../../schemas/outputs.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { wantedTables } from "../../formats/nonmem/results/wanted-tables.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { REQUEST_BUDGET } from "../../workflow/budgets.ts";
import { exportedFiles, exportModel } from "../export/export.ts";
import { fitWithin, requestedFit } from "../fit/fit.ts";
import { Outputs, type OutputsOf } from "./outputs.ts";

/** Without a fit, the model is fitted first. `date` stands in the listing. */
export function outputFiles(request: Inline<OutputsRequest>, compiler: Compiler, date: Date): OutputsResult {
  const { model, data, tables, effects, options } = request;
  const given = request.fit as OutputsOf["fit"] | undefined;
  if (given && (effects.length || options.method || options.initial))
    refuse("/fit", "The files are those of the fit as it is. To fit another model, leave `fit` out");
  // Before a fit that would be in vain.
  for (const refusal of wantedTables(readFitted({ model, data, fit: given }, true), request).refusals) throw refusal;
  const fit = given ?? fitWithin(requestedFit(request, compiler), REQUEST_BUDGET);
  const exported = exportModel({ model, data, tables, fit, effects: [], options: {} }, fit.covariance?.kind);
  const outputs = new Outputs({ model, data, tables, fit }, exported);
  const files = [
    ...exportedFiles(exported),
    ...outputs.results({ started: date, finished: date }),
    ...outputs.tables(),
  ];
  return {
    status: fit.status,
    files: Object.fromEntries(files.map(([name, parts]) => [name, [...parts].join("")])),
    warnings: [...new Set([...fit.warnings, ...exported.warnings, ...outputs.warnings])],
  };
}
