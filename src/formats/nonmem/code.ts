// The code of $PK, $DES, $ERROR and $PRED.
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { parse } from "../../language/parser.ts";
import {
  assign,
  assignmentsOf,
  EXIT,
  namesIn,
  number,
  type Statement,
  targetsOf,
  termsOf,
} from "../../language/syntax.ts";
import { Call, decided } from "../../model/calls.ts";
import type { Part } from "../../model/model.ts";
import type { Abbreviations } from "./abbreviations.ts";
import { type ControlRecord, invalid, unsupported, type Word } from "./records.ts";
import { withoutForeignCode } from "./simulation-code.ts";
import { withoutInertLines } from "./verbatim.ts";

const REFERENCE = /"[^"]*"|'[^']*'|\b[A-Z]\w*(?: ?\( ?\w+ ?\))?/g;
/** Variables that have a meaning in NONMEM, or in PREDPP, which we do not implement. */
const RESERVED = /^(CTLO|CTUP|PRED_IGNORE_DATA)$/;
const RESERVED_IN_PK = /^(TSCALE|XSCALE|I_SS|A_U\(\d+\))$/;

export interface Code {
  statements: Statement[];
  /** CALLFL: 1 once for each subject, 0 at new times or at observations, −1 at every record, −2 at every dose too. */
  callFlag: number;
  /** Whether it had statements, for simulations only, that could not be read. */
  isCut: boolean;
  testsCall: boolean;
  /** The first line that writes to a file. */
  writes?: number;
  /** The names that verbatim lines declare, with their lines. */
  bound: Word[];
}

/** Without comments, and with a continued statement all in its first line. */
function linesOf({ text }: ControlRecord): string[] {
  const lines = text.split("\n").map((line) => line.split(";", 1)[0].trim().toUpperCase());
  for (let k = lines.length - 2; k >= 0; k--) {
    if (!lines[k].endsWith("&")) continue;
    [lines[k], lines[k + 1]] = [`${lines[k].slice(0, -1)} ${lines[k + 1]}`, ""];
  }
  return lines;
}

function callFlagOf(line: string): number | undefined {
  const flag = /^CALLFL\s*=\s*(-?\d)$/.exec(line)?.[1];
  if (flag || !/^\([A-Z -]*\)$/.test(line)) return flag ? Number(flag) : undefined;
  if (/NON|ADDITIONAL|LAGGED/.test(line)) return -2;
  return /ONCE/.test(line) ? 1 : /NEW|OBS/.test(line) ? 0 : /EVERY|EVENT/.test(line) ? -1 : undefined;
}

/** `known` holds the constants that earlier blocks have set, for the bounds of loops. */
export function readCode(
  records: readonly ControlRecord[],
  { replacements, selections }: Abbreviations,
  known = new Map<string, number>(),
): Code {
  const code: Code = { statements: [], callFlag: -1, isCut: false, testsCall: false, bound: [] };
  const selected = new Set<string>();
  let growth = 0;
  const replace = (word: string) => {
    const text = replacements.get(word.replaceAll(" ", ""));
    if (text && selections.has(text)) selected.add(text);
    growth += text?.length ?? 0;
    if (growth > LIMITS.codeCharacters)
      throw new InputError("limit-exceeded", "REPLACE makes the code too long", { line: records[0].line });
    return text;
  };
  for (const record of records) {
    const inert = withoutInertLines(linesOf(record));
    if (inert.firstWriting >= 0) code.writes ??= record.line + inert.firstWriting;
    for (const [text, k] of inert.bound) code.bound.push({ text, line: record.line + k });
    const lines = inert.lines.map((line) => {
      const flag = callFlagOf(line);
      code.callFlag = flag ?? code.callFlag;
      if (flag !== undefined) return "";
      if (replacements.size === 0) return line;
      return line.replace(REFERENCE, (word) =>
        /^['"]/.test(word) ? word : (replace(word) ?? word.replace(/\w+/g, (part) => replace(part) ?? part)),
      );
    });
    code.testsCall ||= lines.some((line) => line.includes("ICALL"));
    const readable = code.testsCall ? withoutForeignCode(lines) : lines;
    code.isCut ||= readable.some((line, k) => line !== lines[k]);
    code.statements = code.statements.concat(parse(readable.join("\n"), record.line, known));
  }
  const choices = [...selected].flatMap((variable) => selections.get(variable) ?? []);
  return { ...code, statements: [...parse(choices.join("\n"), Number.NaN), ...code.statements] };
}

function checkReserved({ pk, des, error }: Record<Part, Statement[]>, bound: readonly Word[]): void {
  const all = [...pk, ...des, ...error];
  for (const { target, line } of assignmentsOf(all)) if (RESERVED.test(target)) unsupported(target, line);
  for (const { target, line } of assignmentsOf(pk)) if (RESERVED_IN_PK.test(target)) unsupported(target, line);
  for (const it of all) if (it.kind === "assign" && it.target === EXIT) invalid("This EXIT is always taken", it.line);
  const assigned = targetsOf(all);
  for (const { text, line } of bound)
    if (assigned.has(text)) unsupported(`A verbatim declaration of ${text}, which the code sets,`, line);
}

/** Some code raises simulated values to a floor for its plots, which would distort predictions and exposures. */
function withoutClamps(statements: readonly Statement[], live: ReadonlySet<Statement>): Statement[] {
  return statements.flatMap((it): Statement[] => {
    if (it.kind === "assign") return [it];
    const testsY = termsOf(it.condition).some((term) => term.kind === "name" && term.name === "Y");
    if (testsY && !assignmentsOf([it]).some((own) => live.has(own))) return [];
    return [{ ...it, yes: withoutClamps(it.yes, live), no: withoutClamps(it.no, live) }];
  });
}

/**
 * The code as a fit runs it. The error code keeps its branches for a simulation if they are plain assignments, so
 * that they serve our simulations too.
 */
export function fittedCode(
  code: Record<Part, Code>,
  columns: readonly string[],
): Record<Part, Statement[]> & { skipsSimulation: boolean } {
  const parts = [code.pk, code.des, code.error];
  const [pk, des, error] = parts.map(({ statements }) => decided(statements, Call.estimation));
  checkReserved(
    { pk, des, error },
    parts.flatMap(({ bound }) => bound),
  );
  if (!parts.some(({ testsCall }) => testsCall)) return { pk, des, error, skipsSimulation: false };

  const live = [...pk, ...des, ...error];
  const [assignments, assigned, read] = [new Set(assignmentsOf(live)), targetsOf(live), namesIn(live)];
  const onlyAt = (icall: number, own = parts) =>
    assignmentsOf(own.flatMap(({ statements }) => decided(statements, icall))).filter((it) => !assignments.has(it));
  const isUnset = ({ target }: { target: string }) =>
    read.has(target) && !assigned.has(target) && !columns.includes(target);
  const [early] = Call.initialisation.flatMap((icall) => onlyAt(icall)).filter(isUnset);
  if (early) unsupported(`A value that ${early.target} keeps from ICALL 0 or 1`, early.line);
  // What only a simulation sets is 0 in a fit.
  const zeros = [...targetsOf(onlyAt(Call.simulation).filter(isUnset))].map((target) => assign(target, number(0)));
  const isPlain =
    !parts.some(({ isCut }) => isCut) &&
    onlyAt(Call.simulation, [code.pk, code.des]).length === 0 &&
    onlyAt(Call.simulation, [code.error]).every(({ target }) => target !== "DV" && !target.includes("("));
  const kept = isPlain
    ? withoutClamps(decided(code.error.statements, Call.estimation, Call.simulation), assignments)
    : error;
  return {
    des,
    skipsSimulation: !isPlain,
    ...(pk.length ? { pk: [...zeros, ...pk], error: kept } : { pk, error: [...zeros, ...kept] }),
  };
}
