// A control stream cut into its $ records.
import { InputError } from "../../../schemas/input-error.ts";

export interface ControlRecord {
  /** The full name, without the $. */
  name: string;
  /** What follows the name, comments included. */
  text: string;
  line: number;
}

export interface Word {
  text: string;
  line: number;
}

const READ =
  "PROBLEM INPUT DATA SUBROUTINES MODEL ABBREVIATED PK DES ERROR PRED THETA OMEGA SIGMA ESTIMATION COVARIANCE";
/** These only ask for output or memory, or for a simulation that the simulate call replaces. */
const PASSED_OVER = "TABLE SCATTERPLOT SIZES SIMULATION WARNINGS TOL";
const KNOWN = `${READ} ${PASSED_OVER}`.split(" ");
const ALIASES: Record<string, string> = {
  ESTM: "ESTIMATION",
  ESTIMATE: "ESTIMATION",
  COVR: "COVARIANCE",
  SUBS: "SUBROUTINES",
  SIML: "SIMULATION",
  SIMULATE: "SIMULATION",
  THTA: "THETA",
  INPT: "INPUT",
  INFILE: "DATA",
  SCATTERS: "SCATTERPLOT",
};

export function invalid(reason: string, line?: number): never {
  throw new InputError("invalid-model", reason, { line });
}

export function unsupported(what: string, line?: number, remedy = ""): never {
  throw new InputError("unsupported", `${what} is not supported${remedy && `; ${remedy}`}`, { line });
}

/** NONMEM takes any start of a keyword from three letters on. */
export function abbreviates(word: string, keyword: string, least = 3): boolean {
  return word.length >= Math.min(least, keyword.length) && keyword.startsWith(word.toUpperCase());
}

export const unquoted = (text: string): string => text.replace(/^(['"])(.*)\1$/, "$2");

export function splitRecords(stream: string): { records: ControlRecord[]; laterProblem?: number } {
  const records: ControlRecord[] = [];
  const lines = stream.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
  for (const [index, text] of lines.entries()) {
    const line = index + 1;
    const start = /^\s*\$([A-Za-z]*)(.*)$/s.exec(text);
    const current = records.at(-1);
    if (!start) {
      if (current) current.text += `\n${text}`;
      continue;
    }
    const word = start[1].toUpperCase();
    const name = ALIASES[word] ?? KNOWN.find((known) => abbreviates(word, known)) ?? unsupported(`$${word}`, line);
    if (name === "PROBLEM" && records.some((record) => record.name === name)) return { records, laterProblem: line };
    records.push({ name, text: start[2], line });
  }
  return { records };
}

/** The matches of a global `pattern` outside comments. */
export function wordsOf(record: ControlRecord, pattern: RegExp): Word[] {
  return record.text.split("\n").flatMap((text, index) => {
    const words = text.split(";", 1)[0].match(pattern) ?? [];
    return words.map((word) => ({ text: word, line: record.line + index }));
  });
}

export interface Option {
  key: string;
  value?: string;
  line: number;
}

/** KEY and KEY=VALUE, in upper case. */
export function optionsOf(record: ControlRecord): Option[] {
  const words = wordsOf(record, /=|[^\s,=]+/g);
  const options: Option[] = [];
  for (let k = 0; k < words.length; k++) {
    const option: Option = { key: words[k].text.toUpperCase(), line: words[k].line };
    if (words[k + 1]?.text === "=") {
      k += 2;
      option.value = words[k]?.text.toUpperCase() ?? invalid(`${option.key} lacks its value`, option.line);
    }
    options.push(option);
  }
  return options;
}
