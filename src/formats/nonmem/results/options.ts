// Options as they were written. File names, formats and labels keep their case and their commas.
import { abbreviates, type ControlRecord, invalid, unquoted, wordsOf } from "../records.ts";

export interface WrittenOption {
  key: string;
  value?: string;
  line: number;
}

const WORD = /"[^"]*"|'[^']*'|[=,]|(?:\s?\([^()]*\)|[^\s=,(])+|\(/g;
const FILE_OPTIONS = ["FILE", "MSFO", "MSFILE", "PARAFILE"];

/** KEY and KEY=VALUE. The equals sign may be left out before a number or a file's name. */
export function writtenOptions(record: ControlRecord): WrittenOption[] {
  const words = wordsOf(record, WORD);
  const options: WrittenOption[] = [];
  for (let k = 0; k < words.length; k++) {
    const { text, line } = words[k];
    if (text === "," || text === "=") continue;
    const key = text.trim();
    const next = words[k + 1]?.text ?? "";
    const isFile = FILE_OPTIONS.includes(key.toUpperCase());
    if (next !== "=" && !isFile && !(/^[A-Z]/i.test(key) && /^-?\d+$/.test(next))) {
      options.push({ key, line });
      continue;
    }
    k += next === "=" ? 2 : 1;
    // A format may begin with its separator.
    const comma = words[k]?.text === "," && abbreviates(key, "FORMAT") ? words[k++].text : "";
    const value = words[k]?.text ?? invalid(`${key} lacks its value`, line);
    options.push({ key, value: comma + unquoted(value.trim()), line });
  }
  return options;
}

/** The last option that abbreviates one of `keywords`. */
export const findOption = (options: readonly WrittenOption[], ...keywords: string[]): WrittenOption | undefined =>
  options.findLast(({ key }) => keywords.some((keyword) => abbreviates(key, keyword)));

export function countOf({ key, value = "", line }: WrittenOption, least: number, most: number): number {
  const count = /^\d+$/.test(value) ? Number(value) : Number.NaN;
  return count >= least && count <= most
    ? count
    : invalid(`${key} needs a whole number from ${least} to ${most}`, line);
}
