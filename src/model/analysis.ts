// A request's model and data, read together: a control stream says how its data are read, and effects need centres.
import type { InlineData } from "../../schemas/data.ts";
import type { Effect } from "../../schemas/effect.ts";
import { refuse, within } from "../../schemas/input-error.ts";
import type { ModelInput } from "../../schemas/model.ts";
import { Dataset, MISSING_VALUE } from "../data/dataset.ts";
import { type Layout, nonmemTable } from "../data/nonmem-table.ts";
import { rowTable, textTable } from "../data/table.ts";
import { pairKey, type ResolvedEffect, resolveEffect, siteOf, withEffects } from "./effects.ts";
import { lowerJson } from "./json.ts";
import type { Model } from "./model.ts";
import type { Settings } from "./nonmem/estimation.ts";
import { importControlStream, STREAM } from "./nonmem/import.ts";

export interface ReadModel {
  model: Model;
  /** The JSON model's own effects, still to be added. */
  effects: Effect[];
  layout?: Layout;
  settings: Settings;
  warnings: string[];
}

export interface Analysis {
  model: Model;
  /** The effects that are part of `model`. */
  effects: ResolvedEffect[];
  dataset: Dataset;
  settings: Settings;
  warnings: string[];
}

export function readModel(input: ModelInput): ReadModel {
  if ("nonmem" in input) return { ...within(STREAM, () => importControlStream(input.nonmem)), effects: [] };
  const model = within("/model", () => lowerJson(input));
  const settings: Settings = { method: input.method, estimate: true, covariance: "sandwich", modeStarts: 0 };
  return { model, effects: input.effects, settings, warnings: [] };
}

/** Resolves a list of effects that are to stand in one model. */
export function resolveAll(
  effects: readonly Effect[],
  model: Model,
  dataset: Dataset,
  pointer: string,
  resolve = resolveEffect,
): ResolvedEffect[] {
  return effects.map((effect, k) => {
    if (effects.findIndex((other) => pairKey(other) === pairKey(effect)) < k) {
      refuse(`${pointer}/${k}`, `${effect.covariate} acts on ${effect.parameter} twice`);
    }
    within(`${pointer}/${k}/parameter`, () => siteOf(model, effect.parameter));
    return within(`${pointer}/${k}`, () => resolve(effect, dataset));
  });
}

export function joinData({ model, effects, settings, warnings }: ReadModel, dataset: Dataset): Analysis {
  const resolved = resolveAll(effects, model, dataset, "/model/effects");
  return {
    model: withEffects(model, resolved),
    effects: resolved,
    dataset,
    settings,
    warnings: [...warnings, ...dataset.warnings],
  };
}

export const conventionsOf = ({ model, layout }: ReadModel, missingValue = MISSING_VALUE) => ({
  nonmem: layout !== undefined,
  dosing: model.kinetics !== undefined,
  missingValue,
});

export function readAnalysis(input: ModelInput, data: InlineData, missingValue?: number): Analysis {
  const read = readModel(input);
  const { layout } = read;
  const { dataset, warnings } = within("/data", () => {
    const { table, warnings } = layout
      ? nonmemTable(data, layout)
      : { table: "text" in data ? textTable(data.text) : rowTable(data.rows), warnings: [] };
    return { dataset: new Dataset(table, conventionsOf(read, missingValue)), warnings };
  });
  return joinData({ ...read, warnings: [...read.warnings, ...warnings] }, dataset);
}
