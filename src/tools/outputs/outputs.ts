// NONMEM's output files for a fit. They go with its export, so that the folder is that of a finished run.
import type { ExportResult, TableRequest } from "../../../schemas/export.ts";
import type { FitResult, Inline } from "../../../schemas/fit.ts";
import { type InputError, refuse } from "../../../schemas/input-error.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { ParameterRecords } from "../../formats/nonmem/export/parameter-records.ts";
import { Problem } from "../../formats/nonmem/records.ts";
import { resultFiles, type TextFile } from "../../formats/nonmem/results/files.ts";
import type { Run } from "../../formats/nonmem/results/run.ts";
import { readStepRecord } from "../../formats/nonmem/results/step-record.ts";
import { tableText } from "../../formats/nonmem/results/table-file.ts";
import { sourcesOf } from "../../formats/nonmem/results/table-record.ts";
import { wantedTables } from "../../formats/nonmem/results/wanted-tables.ts";
import { Compiler } from "../../prediction/compiler.ts";
import type { Fitted } from "./record-values.ts";
import { stepResultOf } from "./step.ts";
import { TableColumns } from "./table-columns.ts";

export type OutputsOf = Inline<{ tables?: TableRequest[] }> & { fit: FitResult };

const UNTIMED = "This run was not timed, so its times stand as 0.";

export class Outputs {
  /** Why a table of the stream is missing, and what the others lack. */
  readonly refusals: InputError[];
  readonly warnings: string[] = [];
  private readonly analysis: Analysis;
  private readonly fitted: Fitted;
  private readonly wanted: ReturnType<typeof wantedTables>["tables"];
  private readonly order: ParameterRecords["order"];
  /** The export, or if NONMEM cannot express the model, whatever stream it came from. */
  private readonly stream: string;
  private objectives: number[] = [];

  constructor(
    private readonly request: OutputsOf,
    exported?: ExportResult,
  ) {
    this.analysis = readFitted(request, true);
    const { model, dataset, given, etas, subpopulations } = this.analysis;
    if (request.fit.ofv !== null && given?.ofv === undefined)
      refuse(
        "/data",
        "These are not the fit's own data. To evaluate it on others, fit them with `estimate` false first",
      );
    // The rest of a fit is read by position.
    if (JSON.stringify(given?.estimates) !== JSON.stringify(request.fit.estimates))
      refuse("/model", "The model numbers its parameters otherwise than the fit does");
    this.fitted = {
      model: { ...model, initial: given?.estimates ?? model.initial },
      dataset,
      compiler: new Compiler(),
      isExported: exported !== undefined,
      subpopulations,
      etas: etas ?? new Float64Array(dataset.subjects * model.omega.names.length),
    };
    this.order = new ParameterRecords(model).order;
    ({ tables: this.wanted, refusals: this.refusals } = wantedTables(this.analysis, request));
    this.stream =
      exported?.nonmem ?? ("nonmem" in request.model ? request.model.nonmem : "$PROBLEM Fitted by Covarium");
  }

  /** The listing and its companions. */
  results(times: Pick<Run, "started" | "finished">): TextFile[] {
    const { fitted, order, stream, analysis } = this;
    const { fit } = this.request;
    const { model, dataset } = fitted;
    const read = readStepRecord(new Problem(stream), model.method, fit.status !== "evaluated");
    const record = { ...read, file: undefined, isPosthoc: true, printsEigenvalues: true };
    const result =
      fit.ofv === null
        ? fit.warnings.join("\n")
        : stepResultOf(fitted, { ...fit, ofv: fit.ofv }, { record, written: analysis.model, order });
    if (typeof result !== "string") this.objectives = result.subjects.map(({ ofv }) => ofv);
    const problem = {
      title: "Exported from Covarium",
      model: {
        ...analysis.model,
        theta: order.theta.map((k) => model.theta[k]),
        initial: { ...model.initial, theta: order.theta.map((k) => model.initial.theta[k]) },
      },
      records: dataset.table.size,
      observations: dataset.observations,
      subjects: dataset.subjects,
      isSimulated: false,
      subproblems: [[{ ...record, result }]],
    };
    return resultFiles({ ...times, stream, stem: "model", messages: [UNTIMED, ...fit.warnings], problems: [problem] });
  }

  /** After `results`. All values are computed now, and the text as it is read. */
  tables(): TextFile[] {
    const { fitted, objectives, order, wanted } = this;
    if (objectives.length === 0) return [];
    const columns = new TableColumns({ ...fitted, objectives, order }, wanted);
    for (const source of sourcesOf(wanted)) columns.of(source);
    this.warnings.push(...columns.warnings);
    function* textOf(file: string) {
      for (const [k, table] of wanted.filter((it) => it.file === file).entries())
        yield* tableText(table, columns, k > 0);
    }
    return [...new Set(wanted.map(({ file = "" }) => file))].map((file) => [file, textOf(file)]);
  }
}
