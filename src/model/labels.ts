// Comparisons such as SEX == "F", which get their meaning from the data.
import type { Level } from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { labelIndex } from "../data/table.ts";
import {
  binary,
  type Expression,
  expressionsOf,
  isLabel,
  label,
  name,
  number,
  rewritten,
  type Statement,
  termsOf,
} from "../language/syntax.ts";

export const isLevel = (column: string, level: Level): Expression =>
  binary(name(column), "==", typeof level === "number" ? number(level) : label(level));

/** Gives each label its number in the data. The parser allows a label only on the right of a comparison with a name. */
export function withLabels(statements: readonly Statement[], dataset: Dataset, warnings: string[] = []): Statement[] {
  return rewritten(statements, (term) => {
    if (term.kind !== "binary" || term.left.kind !== "name" || !isLabel(term.right)) return term;
    const { name: column, line } = term.left;
    const { label: text } = term.right;
    const labels = dataset.table.has(column) ? dataset.labels(column) : undefined;
    if (!labels)
      throw new InputError("invalid-model", `${column} is compared with "${text}", but is no column of text`, { line });
    const value = labelIndex(labels, text);
    const warning = `${column} is never "${text}"; it is ${labels.map((it) => `"${it}"`).join(", ")}.`;
    if (value < 0 && !warnings.includes(warning)) warnings.push(warning);
    return { ...term, left: { kind: "covariate", name: column }, right: { ...term.right, value } };
  });
}

export const hasLabels = (statements: readonly Statement[]): boolean =>
  expressionsOf(statements).some((expression) => termsOf(expression).some(isLabel));
