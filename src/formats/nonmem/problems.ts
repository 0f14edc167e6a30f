// A stream of several problems and steps, as one stream for each. Every line keeps its number.
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { type ControlRecord, Problem } from "./records.ts";

/** Only the first problem has these, and they serve all. */
const MODEL = ["SUBROUTINES", "MODEL", "ABBREVIATED", "PK", "DES", "ERROR", "PRED", "MIX", "CONTR", "TOL"];

/** `$DATA *` says what leaving the record out does: the data are those of the problem before. */
const isAsterisk = ({ name, text }: ControlRecord) => name === "DATA" && /^\s*\*/.test(text);

/** The records of each problem, with those that it takes from earlier ones. */
export function problemsOf(stream: string): ControlRecord[][] {
  const lines = stream.split(/\r\n?|\n/);
  const problems: ControlRecord[][] = [];
  for (let first: number | undefined = 1; first; ) {
    if (problems.length === LIMITS.problems)
      throw new InputError("limit-exceeded", `The stream has over ${LIMITS.problems} problems`, { line: first });
    const problem: Problem = new Problem("\n".repeat(first - 1) + lines.slice(first - 1).join("\n"));
    const records = problem.records.filter((record) => !isAsterisk(record));
    const isInherited = ({ name }: ControlRecord) =>
      [...MODEL, "INPUT", "DATA"].includes(name) && !records.some((own) => own.name === name);
    problems.push([...(problems.at(-1)?.filter(isInherited) ?? []), ...records]);
    first = problem.next;
  }
  return problems;
}

/** Each record stands in its own line. One with line 0 comes after the others. */
export function streamOf(records: readonly ControlRecord[]): string {
  const lines: string[] = [];
  for (const { name, text, line } of records.toSorted((a, b) => (a.line || Infinity) - (b.line || Infinity) || 0)) {
    lines.length = Math.max(lines.length, line - 1);
    for (const own of `$${name}${text}`.split("\n")) lines.push(own);
  }
  return lines.join("\n");
}

/** The records of each $ESTIMATION in turn, which is the last among them. A problem without one has a single step. */
export function stepsOf(records: readonly ControlRecord[]): ControlRecord[][] {
  const steps = records.filter(({ name }) => name === "ESTIMATION");
  const upTo = ({ line }: ControlRecord) => records.filter((it) => it.name !== "ESTIMATION" || it.line <= line);
  return steps.length ? steps.map(upTo) : [[...records]];
}

export const titleOf = (records: readonly ControlRecord[]): string =>
  (records.find(({ name }) => name === "PROBLEM")?.text ?? "").split("\n", 1)[0].trim().slice(0, 160);
