// The comments beside a stream's parameters. PsN, Pharmpy and xpose take them for labels, each by rules of its own.
import type { Estimates } from "../../../../schemas/common.ts";
import { readParameters } from "../parameters.ts";
import type { Problem } from "../records.ts";
import { numberOf, valueWords } from "../values.ts";
import type { ValuedBlock } from "../variances.ts";

/** By index. A comment counts only if its line holds one θ, or ends one row of Ω or Σ. */
export type Comments = Record<keyof Estimates, (string | undefined)[]>;

export function commentsOf(problem: Problem): Comments {
  const { thetas, omega, sigma } = readParameters(problem);
  const recordAt = (line: number) => problem.records.findLast((record) => record.line <= line);
  const texts = (lines: number[]) =>
    lines.map((line) => {
      const record = recordAt(line);
      const text = record?.text.split("\n", line - record.line + 1)[line - record.line] ?? "";
      return lines.indexOf(line) === lines.lastIndexOf(line) ? /;\s*(\S.*)/.exec(text)?.[1].trimEnd() : undefined;
    });
  const rowLines = ({ members, line, sameAs }: ValuedBlock) => {
    const record = recordAt(line);
    if (!record || sameAs !== undefined || record.line < line) return members.map(() => line);
    const values = valueWords(record).filter((word) => numberOf(word) !== undefined);
    const isBlock = members.length > 1 || /^[^;]*BLO/i.test(record.text);
    const first = values.length - (members.length * (members.length + 1)) / 2;
    return members.map((_, i) => (isBlock ? (values[first + (i * (i + 3)) / 2]?.line ?? line) : line));
  };
  return {
    theta: texts(thetas.map(({ line }) => line)),
    omega: texts(omega.flatMap(rowLines)),
    sigma: texts(sigma.flatMap(rowLines)),
  };
}
