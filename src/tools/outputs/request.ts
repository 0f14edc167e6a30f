// NONMEM's output files as users ask for them.
import type { Estimates } from "../../../schemas/common.ts";
import type { FitResult, Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import type { OutputsRequest, OutputsResult } from "../../../schemas/outputs.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { sourcesOf } from "../../formats/nonmem/results/table-record.ts";
import { wantedTables } from "../../formats/nonmem/results/wanted-tables.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { REQUEST_BUDGET } from "../../workflow/budgets.ts";
import { exportedFiles, exportModel } from "../export/export.ts";
import { fitWithin, requestedFit } from "../fit/fit.ts";
import { Outputs, type OutputsOf } from "./outputs.ts";

const shapeOf = ({ theta, omega, sigma }: Estimates) =>
  `${theta.length} ${[omega, sigma].map((rows) => rows.map((row) => row.length).join(" "))}`;

/** The files take more of a fit than other tools do, and its parts must agree. */
function checkWhole({ estimates, theta, covariance, history, shrinkage }: FitResult): void {
  const { names = [], matrix = [] } = covariance ?? {};
  const faults = {
    theta: theta.length !== estimates.theta.length,
    covariance: matrix.length !== names.length || matrix.some((row, k) => row.length !== k + 1),
    history: history?.iterations.some((it) => shapeOf(it.estimates) !== shapeOf(estimates)),
    shrinkage: shrinkage && [shrinkage.eta, shrinkage.ebv].some(({ length }) => length !== estimates.omega.length),
  };
  for (const [field, isFaulty] of Object.entries(faults))
    if (isFaulty) refuse(`/fit/${field}`, "This does not suit the fit's estimates. Send the fit as it was returned");
}

/** Without a fit, the model is fitted first. `date` stands in the listing. */
export function outputFiles(request: Inline<OutputsRequest>, compiler: Compiler, date: Date): OutputsResult {
  const { model, data, tables, effects, options } = request;
  const given = request.fit as OutputsOf["fit"] | undefined;
  if (given && (effects.length || options.method || options.initial))
    refuse("/fit", "The files are those of the fit as it is. To fit another model, leave `fit` out");
  // Before a fit that would be in vain.
  const analysis = readFitted({ model, data, fit: given }, true);
  const wanted = wantedTables(analysis, request);
  for (const refusal of wanted.refusals) throw refusal;
  if (analysis.dataset.table.size * sourcesOf(wanted.tables).length > LIMITS.tableCells) {
    const reason = `The tables have over ${LIMITS.tableCells} cells. A job's archive holds larger ones`;
    throw new InputError("limit-exceeded", reason, { pointer: "/tables" });
  }
  if (given) checkWhole(given);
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
