import type { Model } from "./types.ts";

export const isJsonText = (text: string): boolean => /^\s*\{/.test(text);

/** A JSON model, or a control stream. */
export const isModelText = (text: string): boolean =>
  isJsonText(text) || /^[ \t]*\$(PROB|INP|DAT|INF|SUB|PK|PRED|THE)/im.test(text);

/** The file that a control stream's $DATA names. The service ignores it, so its callers look the file up. */
export function dataPathOf(model: Model): string | undefined {
  if (!("nonmem" in model)) return undefined;
  const code = model.nonmem.replace(/;.*/g, "");
  const [, , quoted, bare] = /^[ \t]*\$(?:DATA?|INF\w*)[\s,]+(?:(["'])(.*?)\1|([^\s,]+))/im.exec(code) ?? [];
  // Streams written on Windows.
  return (quoted ?? bare)?.replaceAll("\\", "/");
}
