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
  "PROBLEM INPUT DATA SUBROUTINES MODEL ABBREVIATED PK DES ERROR PRED MIX CONTR THETA OMEGA SIGMA ESTIMATION COVARIANCE";
const PRIORS = "PRIOR THETAP THETAPV OMEGAP OMEGAPD SIGMAP SIGMAPD";
/** These change no estimate: they ask for output, memory, accuracy, starting points or a further step. */
const PASSED_OVER = "TABLE SCATTERPLOT SIZES SIMULATION WARNINGS TOL ETAS PHIS DEFAULT FORMAT NONPARAMETRIC";
const KNOWN = `${READ} ${PRIORS} ${PASSED_OVER}`.split(" ");
const ALIASES: Record<string, string | undefined> = {
  ESTM: "ESTIMATION",
  ESTIMATE: "ESTIMATION",
  COVR: "COVARIANCE",
  SUBS: "SUBROUTINES",
  SIML: "SIMULATION",
  SIMULATE: "SIMULATION",
  THTA: "THETA",
  THETAS: "THETA",
  OMEGAS: "OMEGA",
  SIGMAS: "SIGMA",
  MIXTURE: "MIX",
  INPT: "INPUT",
  INFILE: "DATA",
  TABLES: "TABLE",
  SCATTERS: "SCATTERPLOT",
  SCATTERPLOTS: "SCATTERPLOT",
};

export function invalid(reason: string, line?: number): never {
  throw new InputError("invalid-model", reason, { line });
}

export function unsupported(what: string, line?: number, remedy = ""): never {
  throw new InputError("unsupported", `${what.slice(0, 200)} is not supported${remedy && `; ${remedy}`}`, { line });
}

/** NONMEM takes any start of a keyword from three letters on. */
export function abbreviates(word: string, keyword: string, least = 3): boolean {
  return word.length >= Math.min(least, keyword.length) && keyword.startsWith(word.toUpperCase());
}

export const unquoted = (text: string): string => text.replace(/^(['"])(.*)\1$/, "$2");

/** The records of the first problem. */
export class Problem {
  readonly records: ControlRecord[] = [];
  /** The line of the second $PROBLEM. */
  readonly next?: number;

  constructor(stream: string) {
    let isOpen = false;
    for (const [index, text] of stream.split(/\r\n?|\n/).entries()) {
      const start = /^\s*\$([A-Za-z]*)(.*)$/s.exec(text);
      const current = this.records.at(-1);
      if (!start) {
        if (current) current.text += `\n${text}`;
        continue;
      }
      const word = start[1].toUpperCase();
      const name = ALIASES[word] ?? KNOWN.find((known) => abbreviates(word, known)) ?? word;
      if (name === "PROBLEM" && isOpen) {
        this.next = index + 1;
        break;
      }
      isOpen ||= name === "PROBLEM";
      this.records.push({ name, text: start[2], line: index + 1 });
    }
  }

  all(name: string): ControlRecord[] {
    return this.records.filter((record) => record.name === name);
  }

  one(name: string): ControlRecord {
    return this.all(name)[0] ?? invalid(`The control stream has no $${name}`);
  }
}

export function checkKnown({ name, line }: ControlRecord): void {
  const remedy = "that file holds the parameters, so give them in $THETA, $OMEGA and $SIGMA";
  if (!KNOWN.includes(name)) unsupported(`$${name}`, line, name.startsWith("MSF") ? remedy : "");
}

/** The matches of a global `pattern` outside comments. */
export function wordsOf(record: ControlRecord, pattern: RegExp): Word[] {
  return record.text.split("\n").flatMap((text, index) => {
    const words = text.split(";", 1)[0].trimEnd().replace(/&$/, "").match(pattern) ?? [];
    return words.map((word) => ({ text: word, line: record.line + index }));
  });
}

export interface Option {
  key: string;
  value?: string;
  line: number;
}

/** KEY and KEY=VALUE, in upper case. The equals sign may be left out before a number, or where `takesValue` says. */
export function optionsOf(record: ControlRecord, takesValue = (_key: string) => false): Option[] {
  const words = wordsOf(record, /=|(?:\([^()]*\)|[^\s,=])+/g);
  const options: Option[] = [];
  for (let k = 0; k < words.length; k++) {
    const option: Option = { key: words[k].text.toUpperCase(), line: words[k].line };
    const hasSign = words[k + 1]?.text === "=";
    if (hasSign || takesValue(option.key) || /^-?[\d.]+$/.test(words[k + 1]?.text)) {
      k += hasSign ? 2 : 1;
      option.value = words[k]?.text.toUpperCase() ?? invalid(`${option.key} lacks its value`, option.line);
    }
    options.push(option);
  }
  return options;
}
