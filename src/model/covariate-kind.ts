// Whether a column of the data is categorical, where the user has not said.
import { LIMITS } from "../../schemas/limits.ts";
import { bySubject } from "../data/covariates.ts";
import type { Dataset } from "../data/dataset.ts";
import { MISSING_VALUE } from "../data/table.ts";
import { reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { sum } from "../numerics/statistics.ts";
import { COMPARISONS, graphOf, perCode } from "./code-graph.ts";
import type { Model } from "./model.ts";
import { variablesOf } from "./variables.ts";

/** A column of whole numbers with more values than this is taken to be continuous. */
const FEW_LEVELS = 6;

/** For each column that matters to the predictions, the operations that the code does on it. */
const usesOf = perCode((model) => {
  const code = graphOf(model);
  const roots = variablesOf(model).live.map((it) => code.nodeOf(it));
  const uses = new Map<string, Set<Op>>();
  const holders = new Map([...code.columns].map(([node, { name }]) => [node, [name]]));
  for (const node of reachable(roots)) {
    const { op, operands } = node;
    const names = [...new Set(operands.flatMap((it) => holders.get(it) ?? []))];
    // Replacing a missing value hands the column on, and says nothing about its other values.
    if (op === Op.Select) holders.set(node, names);
    else if (op !== Op.Missing && !(op === Op.Equal && operands.some(({ value }) => value === MISSING_VALUE)))
      for (const name of names) uses.set(name, (uses.get(name) ?? new Set()).add(op));
  }
  return uses;
});

/**
 * Text and two values are. Beyond that the model decides: a column that it only tests for equality is, and one that it
 * computes with is not. Any other is if it has a few whole numbers, which subjects share.
 */
export function isCategorical(dataset: Dataset, name: string, model?: Model): boolean {
  if (dataset.labels(name)) return true;
  const subjects = bySubject(dataset, name);
  const levels = new Set<number>();
  if (subjects.some((own) => own.some((value) => levels.add(value).size > LIMITS.levels))) return false;
  if (levels.size <= 2) return true;
  const uses = [...((model && usesOf(model).get(name)) ?? [])];
  if (uses.length && uses.every((op) => op === Op.Equal)) return true;
  if (uses.some((op) => !COMPARISONS.has(op))) return false;
  const isShared = sum(subjects.map((own) => new Set(own).size)) > levels.size;
  return isShared && levels.size <= FEW_LEVELS && [...levels].every(Number.isInteger);
}
