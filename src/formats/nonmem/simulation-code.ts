// Code that NONMEM runs only in a simulation, or before or after a problem, and which a fit therefore never meets.
import { InputError } from "../../../schemas/input-error.ts";
import { parse, parseExpression } from "../../language/parser.ts";
import { Call, holdsAt } from "../../model/calls.ts";

const BRANCH = /^(ELSE\s*)?IF\s*(\(.*\))\s*THEN$/;

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function holdsInFit(condition: string): boolean | undefined {
  const parsed = condition.includes("ICALL") ? attempt(() => parseExpression(condition)) : undefined;
  return parsed && holdsAt(parsed, Call.estimation);
}

/** The bracket after the IF of a statement on one line. */
export function conditionOf(line: string): string {
  if (!/^IF\s*\(/.test(line)) return "";
  const start = line.indexOf("(");
  for (let at = start, depth = 0; at < line.length; at++) {
    depth += +(line[at] === "(") - +(line[at] === ")");
    if (depth === 0) return line.slice(start, at + 1);
  }
  return "";
}

/** Blanks the statements that we cannot read, such as CALL RANDOM, in branches that ICALL rules out for a fit. */
export function withoutForeignCode(lines: readonly string[]): string[] {
  /** For each open IF: whether a fit passes over its present branch, and over all later ones. */
  const open: { isDead: boolean; isSettled: boolean }[] = [];
  return lines.map((line) => {
    const branch = BRANCH.exec(line);
    if (branch && !branch[1]) open.push({ isDead: false, isSettled: open.at(-1)?.isDead ?? false });
    const block = open.at(-1);
    if (block && (branch || line === "ELSE")) {
      const holds = branch ? holdsInFit(branch[2]) : true;
      block.isDead = block.isSettled || holds === false;
      block.isSettled ||= holds === true;
      return line;
    }
    if (/^END\s*IF$/.test(line)) {
      open.pop();
      return line;
    }
    // PASS lets code change the data before the fit.
    const isDead = (block?.isDead || holdsInFit(conditionOf(line)) === false) && !/\bCALL\s*PASS\b/.test(line);
    return isDead && !attempt(() => parse(line)) ? "" : line;
  });
}
