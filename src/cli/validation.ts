import type { ValidateResult } from "../../schemas/validation.ts";
import { countsOf, findingText, tablesOf } from "../client/validation.ts";
import { faultText, inUsersWords, type Sources } from "./failure.ts";
import { note, printReport } from "./terminal.ts";

export function problemsText({ problems, problemCount }: ValidateResult, sources: Sources): string {
  const unlisted = problemCount > problems.length ? [`… and ${problemCount - problems.length} more`] : [];
  return [...problems.map((it) => faultText({ ...it, detail: findingText(it) }, sources)), ...unlisted].join("\n");
}

export function printValidation(result: ValidateResult, sources: Sources): void {
  const { valid, problemCount, data, warnings } = result;
  printReport({
    title: valid ? "No problems" : `${problemCount} ${problemCount === 1 ? "problem" : "problems"}`,
    headline: data ? countsOf(data) : [],
    warnings: warnings.map((text) => inUsersWords(text, sources)),
    sections: [{ id: "data", title: "Data", blocks: data ? tablesOf(data) : [] }],
  });
  if (!valid) note(`\n${problemsText(result, sources)}`);
}
