import type { ValidateResult } from "../../schemas/validation.ts";
import { countsOf, findingText, tablesOf } from "../client/validation.ts";
import { inOwnWords, ownLabels } from "../data/own-labels.ts";
import { faultText, type Sources } from "./failure.ts";
import { note, printReport } from "./terminal.ts";

export function problemsText({ problems, problemCount }: ValidateResult, sources: Sources): string {
  const unlisted = problemCount > problems.length ? [`… and ${problemCount - problems.length} more`] : [];
  return [...problems.map((it) => faultText({ ...it, detail: findingText(it) }, sources)), ...unlisted].join("\n");
}

export function printValidation(result: ValidateResult, sources: Sources): void {
  const labels = ownLabels(result.header, sources.data?.columns);
  const { valid, problemCount, data, warnings } = result;
  const say = <T>(text: T) => (typeof text === "string" ? inOwnWords(text, labels) : text);
  const tables = (data ? tablesOf(data) : []).map((it) => ({ ...it, rows: it.rows.map((row) => row.map(say)) }));
  printReport({
    title: valid ? "No problems" : `${problemCount} ${problemCount === 1 ? "problem" : "problems"}`,
    headline: data ? countsOf(data) : [],
    warnings: warnings.map(say),
    sections: [{ id: "data", title: "Data", blocks: tables }],
  });
  if (!valid) note(`\n${problemsText(result, sources)}`);
}
