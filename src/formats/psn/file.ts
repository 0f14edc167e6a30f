// The syntax of PsN's configuration files: KEY=VALUE lines, first loose and then in [sections].
import { InputError } from "../../../schemas/input-error.ts";

export interface Entry {
  /** Empty before the first section. */
  section: string;
  key: string;
  value: string;
  line: number;
}

export function reject(
  entry: Pick<Entry, "line"> | undefined,
  reason: string,
  code: InputError["code"] = "invalid-request",
): never {
  throw new InputError(code, reason, { pointer: "/psnConfig", line: entry?.line });
}

export const listOf = (entry?: Entry): string[] =>
  entry?.value
    .toUpperCase()
    .split(/[\s,]+/)
    .filter(Boolean) ?? [];

export function numberOf(entry: Entry, text = entry.value): number {
  return text !== "" && Number.isFinite(Number(text)) ? Number(text) : reject(entry, `"${text}" is not a number`);
}

export class PsnFile {
  readonly entries: Entry[] = [];

  constructor(text: string) {
    const { entries } = this;
    let section = "";
    let isContinued = false;
    for (const [index, raw] of text.split(/\r\n?|\n/).entries()) {
      const line = index + 1;
      const content = raw.split(/[;#]/, 1)[0].trim();
      if (!content) continue;
      const body = content.replace(/\\$/, "");
      const equals = body.indexOf("=");
      if (isContinued) entries[entries.length - 1].value += `\n${body}`;
      else if (/^\[.*\]$/.test(content)) section = content.slice(1, -1).trim().toLowerCase();
      else if (equals < 0) reject({ line }, "Expected KEY=VALUE or a [section]");
      else
        entries.push({
          section,
          key: body.slice(0, equals).trim().toUpperCase(),
          value: body.slice(equals + 1).trim(),
          line,
        });
      isContinued = content.endsWith("\\");
    }
  }

  section(name: string): Entry[] {
    return this.entries.filter(({ section }) => section === name);
  }

  find(key: string, section = ""): Entry | undefined {
    return this.entries.findLast((entry) => entry.section === section && entry.key === key);
  }
}
