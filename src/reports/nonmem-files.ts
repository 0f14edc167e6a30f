// The folder `nonmem` of an archive: the export, and for a fit the files that NONMEM would have left beside it.
import type { ExportRequest } from "../../schemas/export.ts";
import type { FitResult, Inline } from "../../schemas/fit.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { JobStatus } from "../../schemas/job.ts";
import type { TextFile } from "../formats/nonmem/results/files.ts";
import { OutOfWork, withCeiling } from "../numerics/meter.ts";
import { exportedFiles, exportModel } from "../tools/export/export.ts";
import { Outputs } from "../tools/outputs/outputs.ts";
import type { File } from "./blocks.ts";

const TOO_LONG = "they take more work than one request may do. `covarium nmfe model.mod model.lst` writes them";

/** What cannot be written must not cost the user the rest of the archive. A note then says why it is missing. */
export function nonmemFiles(
  request: Inline<{ options?: ExportRequest["options"] }>,
  fit: FitResult | undefined,
  { created, finished = created }: JobStatus,
  budget: number,
): File[] {
  const notes: string[] = [];
  const attempt = <T>(what: string, action: () => T): T | undefined => {
    try {
      // With no budget at all, not even the data are read.
      if (budget === 0) throw new OutOfWork();
      return withCeiling(budget, action);
    } catch (error) {
      if (!(error instanceof InputError || error instanceof OutOfWork)) throw error;
      notes.push(`${what}: ${error instanceof InputError ? error.message : TOO_LONG}\n`);
      return undefined;
    }
  };
  const { model, data } = request;
  const exported = attempt("The model is not exported", () =>
    exportModel({ options: {}, ...request, effects: [] }, fit?.covariance?.kind),
  );
  const files: TextFile[] = exported ? exportedFiles(exported) : [["not-exported.txt", notes.splice(0)]];
  const outputs = fit && attempt("No output files are written", () => new Outputs({ model, data, fit }, exported));
  if (outputs) {
    const times = { started: new Date(created), finished: new Date(finished) };
    files.push(...(attempt("No output files are written", () => outputs.results(times)) ?? []));
    files.push(...(attempt("No tables are written", () => outputs.tables()) ?? []));
    notes.push(...outputs.refusals.map(({ message }) => `A table is not written: ${message}\n`));
    notes.push(...outputs.warnings.map((warning) => `${warning}\n`));
  }
  if (notes.length) files.push(["not-written.txt", notes]);
  return files.map(([name, parts]) => [`nonmem/${name}`, parts]);
}
