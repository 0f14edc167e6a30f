// $ABBREVIATED, and the code of $PK, $ERROR and $PRED.
import { parse } from "../../language/parser.ts";
import { assignmentsOf, type Expression, type Statement, termsOf } from "../../language/syntax.ts";
import type { Model } from "../model.ts";
import { abbreviates, type ControlRecord, invalid, unsupported, wordsOf } from "./records.ts";

const HARMLESS = ["DERIV2", "COMRES", "COMSAV", "FASTDER", "NOFASTDER", "CHECKMU", "NOCHECKMU"];
/** Variables that PREDPP gives a meaning that we do not. */
const RESERVED = /^(MTIME\(\d+\)|MTDIFF|TSCALE|XSCALE|F0|FO|S0|YLO|YUP|I_SS)$/;
const REFERENCE = /[A-Za-z]\w*(?:\(\w+\))?/g;

export function readReplacements(records: readonly ControlRecord[]): Map<string, string> {
  const replacements = new Map<string, string>();
  for (const record of records) {
    const words = wordsOf(record, /=|[^\s=]+/g);
    for (let k = 0; k < words.length; k++) {
      const { text, line } = words[k];
      if (abbreviates(text, "REPLACE")) {
        const [from, equals, to] = words
          .slice(k + 1, k + 4)
          .map((word) => word.text.toUpperCase().replace(/['"]/g, ""));
        if (equals !== "=" || !to) invalid("REPLACE needs the form NAME=TEXT", line);
        if (from.match(REFERENCE)?.[0] !== from || /[,:]/.test(to) || to.length > 100)
          unsupported(`REPLACE ${from}=${to}`, line);
        replacements.set(from, to);
        k += 3;
      } else if (!HARMLESS.some((option) => abbreviates(text, option))) unsupported(`$ABBREVIATED ${text}`, line);
      else if (words[k + 1]?.text === "=") k += 2;
    }
  }
  return replacements;
}

/** The statements of a record, and how often NONMEM would call them. */
export function readCode(
  record: ControlRecord,
  replacements: ReadonlyMap<string, string>,
): { statements: Statement[]; reads: Model["pkReads"] } {
  let reads: Model["pkReads"] = "record";
  const replace = (word: string) => replacements.get(word.toUpperCase());
  const lines = record.text.split("\n").map((text) => {
    const code = text.split(";", 1)[0].trim().toUpperCase();
    const flag = /^CALLFL\s*=\s*(-?\d)$/.exec(code)?.[1];
    if (flag === "1" || /^\(\s*ONCE.*\)$/.test(code)) reads = "first";
    else if (flag === "0" || /^\(\s*NEW.*\)$/.test(code)) reads = "time";
    else if (!flag && !/^\(\s*(ONLY|OBS|EVERY|NON-EVENT)[A-Z -]*\)$/.test(code)) {
      return code.replace(REFERENCE, (word) => replace(word) ?? word.replace(/\w+/g, (part) => replace(part) ?? part));
    }
    return "";
  });
  const statements = parse(lines.join("\n"), record.line);
  const reserved = assignmentsOf(statements).find(({ target }) => RESERVED.test(target));
  if (reserved) unsupported(reserved.target, reserved.line);
  return { statements, reads };
}

/** The variable that each element of `array` first enters. */
export function firstTargets(statements: readonly Statement[], array: string): Map<number, string> {
  const targets = new Map<number, string>();
  const indexOf = (term: Expression) =>
    term.kind === "call" && term.name === array && term.args[0].kind === "number" ? term.args[0].value - 1 : -1;
  for (const { target, value } of assignmentsOf(statements)) {
    for (const index of termsOf(value).map(indexOf)) if (!targets.has(index)) targets.set(index, target);
  }
  return targets;
}
