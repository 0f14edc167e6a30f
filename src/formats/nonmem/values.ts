// The syntax that $THETA, $OMEGA and $SIGMA share: numbers, brackets, repeats and labels.
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { type ControlRecord, invalid, type Word, wordsOf } from "./records.ts";

const WORD = /[-+]?(?:\d+\.?\d*|\.\d+)(?:[ED][-+]?\d+)?|[-+]?[A-Z]\w*|\S/gi;
/** Enough for the largest block and its prior, each value with brackets and FIX. */
const MAX_WORDS = 3 * LIMITS.randomEffects ** 2;

export function numberOf({ text }: Word): number | undefined {
  if (/^[-+]?INF(INITY)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /^[-+]?\.?\d/.test(text) ? Number(text.replace(/D/i, "E")) : undefined;
}

/** A record's words in upper case, with each (…)xN written out. */
export function valueWords(record: ControlRecord): Word[] {
  const words: Word[] = [];
  const source = wordsOf(record, WORD);
  const checkLength = (length: number, line: number) => {
    if (length > MAX_WORDS) throw new InputError("limit-exceeded", `$${record.name} has too many values`, { line });
  };
  checkLength(source.length, record.line);
  for (let k = 0; k < source.length; k++) {
    const { line } = source[k];
    const text = source[k].text.toUpperCase();
    if (words.at(-1)?.text !== ")" || !/^X\d*$/.test(text) || source[k + 1]?.text === "=") {
      words.push({ text, line });
      continue;
    }
    const count = Number(text.slice(1) || source[++k]?.text);
    const group = words.slice(words.findLastIndex((word) => word.text === "("));
    if (!Number.isInteger(count) || count < 1 || group[0].text !== "(")
      invalid("A repeat has the form (value)x3", line);
    checkLength(words.length + count * group.length, line);
    for (let copy = 1; copy < count; copy++) for (const word of group) words.push(word);
  }
  return words;
}

/** Removes the first word that `isKeyword`, and the bracket after it. Gives what that held; undefined without the word. */
export function takeOption(words: Word[], isKeyword: (text: string) => boolean): Word[] | undefined {
  const at = words.findIndex(({ text }, k) => isKeyword(text) && words[k + 1]?.text !== "=");
  if (at < 0) return undefined;
  const end = words[at + 1]?.text === "(" ? words.findIndex(({ text }, k) => k > at && text === ")") : at;
  if (end < 0) invalid(`The bracket after ${words[at].text} is not closed`, words[at].line);
  return words
    .splice(at, end + 1 - at)
    .slice(2, -1)
    .filter(({ text }) => text !== ",");
}

export const takeNames = (words: Word[]): string[] =>
  takeOption(words, (text) => text === "NAMES")?.map(({ text }) => text) ?? [];
