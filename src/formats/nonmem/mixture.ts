// $MIX, and the data items that $CONTR hands to it.
import { InputError } from "../../../schemas/input-error.ts";
import { MAX_SUBPOPULATIONS } from "../../../schemas/model.ts";
import { constantOf } from "../../language/constants.ts";
import { assignmentsOf, EXIT, type Expression, inputsOf, rewritten, targetsOf } from "../../language/syntax.ts";
import { Call, decided } from "../../model/calls.ts";
import type { Mixture } from "../../model/model.ts";
import { range } from "../../numerics/statistics.ts";
import type { Abbreviations } from "./abbreviations.ts";
import { readCode } from "./code.ts";
import { invalid, type Problem, unsupported } from "./records.ts";

/** In their order, with 0 where a place is left empty. */
function listedItems(problem: Problem, columns: readonly string[]): string[] {
  return problem.all("CONTR").flatMap(({ text, line }) => {
    const list =
      /^\s*DATA\s*=?\s*\(([^()]*)\)\s*$/.exec(text.replace(/;.*/g, "").toUpperCase())?.[1] ??
      invalid("$CONTR takes a list of items, as in DATA=(WT,SEX)", line);
    const items = list.split(/[\s,]+/).filter(Boolean);
    const unknown = items.find((item) => item !== "0" && !columns.includes(item));
    return unknown ? invalid(`$CONTR lists ${unknown}, which is not in $INPUT`, line) : items;
  });
}

export function readMixture(
  problem: Problem,
  abbreviations: Abbreviations,
  columns: readonly string[],
): Omit<Mixture, "origin"> | undefined {
  const records = problem.all("MIX");
  const items = listedItems(problem, columns);
  if (records.length === 0) return undefined;
  const [{ line }] = records;
  // WT, WT(1) and DATA(1,k) all stand for the value on the subject's first observation.
  const plain = (term: Expression): Expression => {
    if (term.kind !== "call") return term;
    if (/^(ETA|EPS|ERR|A)$/.test(term.name) && !columns.includes(term.name))
      invalid(`$MIX cannot read ${term.name}`, term.line);
    const [observation, place] = term.args.map((it) => (it.kind === "number" ? it.value : Number.NaN));
    const item = term.name === "DATA" ? items[place - 1] : items.find((it) => it === term.name);
    if (!item) return term;
    if (observation !== 1) unsupported(`In $MIX, ${item} on another observation than the first`, term.line);
    return { kind: "name", name: item, line: term.line };
  };
  const code = rewritten(decided(readCode(records, abbreviations).statements, Call.estimation), plain);
  const assigned = targetsOf(code);
  if (assigned.has(EXIT)) unsupported("EXIT in $MIX", line);
  if (!assigned.has("NSPOP")) invalid("$MIX must set NSPOP", line);
  const unset = [...inputsOf(code)].find((it) => !assigned.has(it) && !columns.includes(it));
  if (unset) invalid(`$MIX reads ${unset}, which is not in $INPUT and which it does not set`, line);
  const highest = Math.max(0, ...[...assigned].map((target) => Number(/^P\((\d+)\)$/.exec(target)?.[1] ?? 0)));
  const counts = assignmentsOf(code).filter(({ target }) => target === "NSPOP");
  const count = Math.max(...counts.map(({ value }) => constantOf(value, new Map()) ?? highest));
  if (count > MAX_SUBPOPULATIONS)
    throw new InputError("limit-exceeded", `The model has over ${MAX_SUBPOPULATIONS} subpopulations`, { line });
  if (!Number.isInteger(count) || count < 1) invalid("NSPOP must be a whole number, and at least 1", counts[0].line);
  const lacking = range(count).find((k) => !assigned.has(`P(${k + 1})`));
  if (lacking !== undefined) invalid(`$MIX never sets P(${lacking + 1})`, line);
  return { names: range(count).map((k) => String(k + 1)), code };
}
