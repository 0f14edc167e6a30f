// What the command and the dashboard must know of a model's file before they send it.
import { Problem, unquoted, wordsOf } from "./nonmem/records.ts";

export const isJsonText = (text: string): boolean => /^\s*\{/.test(text);

/** A JSON model, or a control stream. */
export const isModelText = (text: string): boolean =>
  isJsonText(text) || new Problem(text).records.some(({ name }) => /^(PROBLEM|INPUT|DATA|PK|PRED|THETA)$/.test(name));

/** The file that a control stream's $DATA names. The engine ignores it, so its callers look the file up. */
export function dataPathOf(stream: string): string | undefined {
  const [path] = new Problem(stream).all("DATA").flatMap((record) => wordsOf(record, /"[^"]*"|'[^']*'|[^\s,]+/g));
  // Streams written on Windows have backslashes.
  return path && unquoted(path.text).replaceAll("\\", "/");
}
