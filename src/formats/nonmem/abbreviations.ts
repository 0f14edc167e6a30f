// $ABBREVIATED, and the labels that code may use in place of numbers.
import { range } from "../../numerics/statistics.ts";
import { abbreviates, type ControlRecord, invalid, unquoted, unsupported, wordsOf } from "./records.ts";

const HARMLESS = ["DERIV1", "DERIV2", "COMRES", "COMSAV", "FASTDER", "NOFASTDER", "CHECKMU", "NOCHECKMU", "DES"];
const MAX_REPLACEMENT = 100;
const MAX_LIST = 500;

export interface Abbreviations {
  /** From a name, or an element such as THETA(CL), to its text. */
  replacements: Map<string, string>;
  /** For a variable that stands for an element which a data item picks, the lines that set it. */
  selections: Map<string, string[]>;
  /** The variables and arrays of DECLARE. */
  declared: Map<string, { isInteger: boolean }>;
  /** Whether PROTECT is given. */
  isProtected: boolean;
}

/** "4, 7 TO 13 BY 3" and "10:4". */
function numbersOf(list: string, line: number): number[] {
  const numbers: number[] = [];
  for (const part of list.split(",").filter(Boolean)) {
    const match =
      /^(\d+)(?:(?:TO|:)(\d+)(?:BY(-?[1-9]\d*))?)?$/.exec(part) ?? invalid(`Cannot read "${part}" in REPLACE`, line);
    const [first, last, step] = [match[1], match[2] ?? match[1], match[3] ?? 1].map(Number);
    const count = Math.floor(Math.abs((last - first) / step)) + 1;
    if (!(numbers.length + count <= MAX_LIST)) invalid(`A list in REPLACE has over ${MAX_LIST} numbers`, line);
    const [start, stride] = step < 0 ? [Math.max(first, last), step] : [first, last < first ? -step : step];
    numbers.push(...range(count).map((k) => start + k * stride));
  }
  return numbers;
}

function addReplacement(all: Abbreviations, from: string, to: string, columns: readonly string[], line: number): void {
  const [, array, inner] = /^([A-Z]\w*)(?:\(([\w,]+)\))?$/.exec(from) ?? unsupported(`REPLACE ${from}`, line);
  const [, target, list] = /^(\w+)\((\d*(?:[,:]|TO)[^()]*)\)$/.exec(to) ?? [];
  if (!inner || !list || /^(OMEGA|SIGMA)$/.test(target)) {
    if (inner?.includes(",") || to.length > MAX_REPLACEMENT) unsupported(`REPLACE ${from}=${to}`, line);
    all.replacements.set(from, to);
    return;
  }
  const [labels, numbers] = [inner.split(","), numbersOf(list, line)];
  if (labels.length > 1) {
    if (labels.length !== numbers.length)
      invalid(`REPLACE has ${labels.length} names for ${numbers.length} numbers`, line);
    for (const [k, label] of labels.entries()) all.replacements.set(`${array}(${label})`, `${target}(${numbers[k]})`);
    return;
  }
  const item =
    columns.find((column) => column === inner) ??
    columns.find((column) => inner.startsWith(`${column}_`) || inner.endsWith(`_${column}`)) ??
    invalid(`${from} must name a data item of $INPUT`, line);
  const variable = `${array}_${inner}`;
  const choices = numbers.flatMap((index, k) =>
    index ? [`IF (INT(${item}) == ${k + 1}) ${variable} = ${target}(${index})`] : [],
  );
  all.replacements.set(from, variable);
  all.selections.set(variable, [`${variable} = 0`, ...choices]);
}

/** `labels` holds, for THETA and the like, the label of each element that has one. */
export function readAbbreviations(
  records: readonly ControlRecord[],
  columns: readonly string[],
  labels: Record<string, readonly (string | undefined)[]>,
): Abbreviations {
  const all: Abbreviations = {
    replacements: new Map(),
    selections: new Map(),
    declared: new Map(),
    isProtected: false,
  };
  for (const [array, own] of Object.entries(labels)) {
    own.forEach((label, k) => {
      if (!label || !/^[A-Z]/.test(label)) return;
      all.replacements.set(`${array}(${label})`, `${array}(${k + 1})`);
      if (array === "ETA") all.replacements.set(`MU_${label}`, `MU_${k + 1}`);
    });
  }
  for (const record of records) {
    const words = wordsOf(record, /=|"[^"]*"|'[^']*'|(?:\s?\([^()]*\)|[^\s=,])+/g);
    for (let k = 0; k < words.length; k++) {
      const { text, line } = words[k];
      if (abbreviates(text, "REPLACE")) {
        const [from, equals, to] = words
          .slice(k + 1, k + 4)
          .map((word) => unquoted(word.text).toUpperCase().replace(/\s/g, ""));
        if (equals !== "=" || !to) invalid("REPLACE needs the form NAME=TEXT", line);
        addReplacement(all, from, to, columns, line);
        k += 3;
      } else if (abbreviates(text, "DECLARE")) {
        let isInteger = false;
        for (const word of words.slice(k + 1)) {
          const name = word.text.toUpperCase().split("(")[0].trim();
          const isType = /^(INTEGER|DOWHILE)$/.test(name);
          if (!isType) all.declared.set(name, { isInteger });
          isInteger = isType;
        }
        break;
      } else if (abbreviates(text, "PROTECT")) all.isProtected = true;
      else if (!HARMLESS.some((option) => abbreviates(text, option))) unsupported(`$ABBREVIATED ${text}`, line);
      else if (words[k + 1]?.text === "=") k += 2;
    }
  }
  return all;
}
