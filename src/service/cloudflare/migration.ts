// Brings a job that an earlier release stored up to the current format. Format 1 is that of release 0.1.0.
import type { SqlStore } from "./sql-store.ts";

export const FORMAT = 2;

type Fields = Record<string, unknown>;
type Change = (fields: Fields) => void;

/** The objects at a path such as `steps/*`, where a star stands for every item or field. */
function objectsAt(value: unknown, [step, ...rest]: string[]): Fields[] {
  if (typeof value !== "object" || value === null) return [];
  if (!step) return [value as Fields];
  return (step === "*" ? Object.values(value) : [(value as Fields)[step]]).flatMap((inner) => objectsAt(inner, rest));
}

const rename =
  (from: string, to: string): Change =>
  (fields) => {
    fields[to] = fields[from];
    delete fields[from];
  };

function flattenUncertainty(fields: Fields): void {
  if (!fields.uncertainty) return;
  const { method, samples, ...rest } = fields.uncertainty as Fields;
  Object.assign(fields, { uncertainty: method, schedule: samples, ...rest });
}

/** Of `finalModel`, only the coefficients' bounds are not in `final` already. */
function mergeFinalModel(fields: Fields): void {
  const effects = objectsAt(fields, ["finalModel", "effects", "*"]);
  const relations = objectsAt(fields, ["final", "relations", "*"]);
  for (const [k, { lower, upper }] of effects.entries())
    Object.assign(relations.at(k - effects.length) ?? {}, { lower, upper });
  delete fields.finalModel;
}

const SELECTION: [string, Change][] = [
  ["", mergeFinalModel],
  ["settings", flattenUncertainty],
  ["models/*", rename("effects", "effectIndexes")],
  ["rivals/*", rename("effects", "effectIndexes")],
  ["searches/*/steps/*/candidates/*", rename("messages", "warnings")],
  ["searches/*/linearisedSteps/*/candidates/*", rename("messages", "warnings")],
];

/** The kinds of job, a path that begins with the stored part, and the change to each object there. */
const FROM_FORMAT_1: [string, string, Change][] = [
  ["bootstrap sir profile vpc forest", "*", rename("level", "confidence")],
  ["exposure", "*", rename("level", "coverage")],
  ["sir", "spec", rename("samples", "schedule")],
  ["bootstrap", "result", rename("samples", "runs")],
  ["bootstrap", "result/deltaOfv", rename("samples", "quantiles")],
  ["frem", "spec", flattenUncertainty],
  ["scm select compare", "*/steps/*/candidates/*", rename("messages", "warnings")],
  ["scm", "result", mergeFinalModel],
  ["select", "spec/method", flattenUncertainty],
  ["compare", "spec/methods/*", flattenUncertainty],
  ["study", "*/study/methods/*", flattenUncertainty],
  ...SELECTION.flatMap(([path, change]): [string, string, Change][] => [
    ["select", `result/${path}`, change],
    ["compare", `result/methods/*/${path}`, change],
  ]),
];

/** The caller saves the job's record with no await in between, so that all of it commits together. */
export function migrateFormat1(store: SqlStore, kind: string): void {
  const changes = FROM_FORMAT_1.filter(([kinds]) => kinds.split(" ").includes(kind));
  for (const part of changes.length ? ["spec", "result", "partial"] : []) {
    if (!store.has(part)) continue;
    const value = JSON.parse(store.get(part) ?? "");
    for (const [, path, change] of changes) objectsAt({ [part]: value }, path.split("/")).forEach(change);
    store.put(part, JSON.stringify(value));
  }
}
