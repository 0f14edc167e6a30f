// A request's model and data, read together: a control stream says how its data are read, and effects need centres.

import type { Estimates } from "../../schemas/common.ts";
import type { InlineData } from "../../schemas/data.ts";
import type { Effect } from "../../schemas/effect.ts";
import type { FittedModel } from "../../schemas/fit.ts";
import { InputError, refuse, within } from "../../schemas/input-error.ts";
import type { EstimationMethod, JsonModel, ModelInput } from "../../schemas/model.ts";
import { type Report, throwFault } from "../data/cells.ts";
import { type Conventions, Dataset } from "../data/dataset.ts";
import { namedTable } from "../data/named-table.ts";
import { type Layout, nonmemTable } from "../data/nonmem-table.ts";
import type { Source } from "../data/source.ts";
import { cached, MISSING_VALUE, namingCause } from "../data/table.ts";
import { type Statement, targetsOf } from "../language/syntax.ts";
import { uncensored } from "../model/calls.ts";
import { analyteColumnsOf, choosingOnlyErrors } from "../model/choosers.ts";
import { perCode } from "../model/code-graph.ts";
import { checkSuperposition, missingCodeWarnings } from "../model/data-checks.ts";
import { siteOf } from "../model/effect-site.ts";
import { pairKey, type ResolvedEffect, resolveEffect, withEffects } from "../model/effects.ts";
import { hasLabels, withLabels } from "../model/labels.ts";
import { allCodeOf, type Model, withCode, withMixtureCode } from "../model/model.ts";
import { type Reference, referencesOf, unknownNames } from "../model/references.ts";
import { selectorsOf } from "../model/selectors.ts";
import { ignoredColumns } from "./ignored-columns.ts";
import { lowerJson } from "./json/lower.ts";
import { hasOccasions } from "./json/parameters.ts";
import { checkRecords, jsonConventions, occasionsOf } from "./json/records.ts";
import type { Settings } from "./nonmem/estimation.ts";
import { etasIn } from "./nonmem/etas.ts";
import { importControlStream, STREAM } from "./nonmem/import.ts";
import { tableWarnings } from "./nonmem/results/vocabulary.ts";

export interface ReadModel extends Pick<Analysis, "model" | "written"> {
  /** The JSON model's own effects, still to be added. */
  effects: Effect[];
  json?: JsonModel;
  layout?: Layout;
  /** The columns that a JSON model's code reads, with their places in the request. */
  references: Reference[];
  settings: Settings;
  warnings: string[];
}

export interface Analysis {
  model: Model;
  /** The model before data and effects have shaped it, by which a fit is recognised. */
  written: Model;
  /** Where the search for each subject's η starts: every η of the model, for each subject in turn. */
  etas?: Float64Array;
  /** With those of a mixture's fit: each subject's subpopulation, from 0, and its η in one after the other. */
  subpopulations?: { classes: number[]; etas: Float64Array };
  /** A fit that was passed in, its estimates in this model's order, and its OFV if that must hold here. */
  given?: { fit: FittedModel; estimates: Estimates; ofv?: number; samples?: Float64Array };
  /** The effects that are part of `model`. */
  effects: ResolvedEffect[];
  dataset: Dataset;
  /** What a file had besides its records. */
  source?: Omit<Source, "table" | "warnings">;
  settings: Settings;
  warnings: string[];
}

const readings = new WeakMap<ModelInput, ReadModel>();

/**
 * A JSON model that does not list its occasions takes them from `dataset`. A caller who freezes an input has it read
 * only once, and so keeps all that has been found out about its code.
 */
export function readModel(input: ModelInput, dataset?: Dataset): ReadModel {
  const isKept = Object.isFrozen(input) && ("nonmem" in input || !hasOccasions(input));
  return isKept ? cached(readings, input, () => readAfresh(input)) : readAfresh(input, dataset);
}

function readAfresh(input: ModelInput, dataset?: Dataset): ReadModel {
  if ("nonmem" in input) {
    const stream = within(STREAM, () => importControlStream(input.nonmem));
    const warnings = [...stream.warnings, ...tableWarnings(input.nonmem, stream)];
    return { ...stream, written: stream.model, effects: [], references: [], warnings };
  }
  const { model, pieces, amounts } = within("/model", () => lowerJson(input, occasionsOf(input, dataset)));
  const settings: Settings = { method: model.method, estimate: true, covariance: "sandwich", modeStarts: 0 };
  return {
    model,
    written: hasOccasions(input) ? lowerJson(input, [1]).model : model,
    json: input,
    effects: input.effects,
    references: referencesOf(pieces, model, amounts),
    settings,
    warnings: [],
  };
}

/** Resolves a list of effects that are to stand in one model, beside those that it has. */
export function resolveAll(
  effects: readonly Effect[],
  { model, dataset, effects: present }: Pick<Analysis, "model" | "dataset" | "effects">,
  pointer: string,
  resolve = resolveEffect,
): ResolvedEffect[] {
  return effects.map((effect, k) => {
    const isSame = (other: Effect | ResolvedEffect) => pairKey(other) === pairKey(effect);
    const acts = `${effect.covariate} acts on ${effect.parameter}`;
    if (present.some(isSame)) refuse(`${pointer}/${k}`, `${acts} already, in the model or the fit`);
    if (effects.findIndex(isSame) < k) refuse(`${pointer}/${k}`, `${acts} twice`);
    within(`${pointer}/${k}/parameter`, () => siteOf(model, effect.parameter));
    return within(`${pointer}/${k}`, () => resolve(effect, dataset));
  });
}

/** The model with a request's effects. `start` sets its values, whose θ may stop before the coefficients or include them. */
export function withRequestedEffects(
  analysis: Analysis,
  { effects, options }: { effects: Effect[]; options: { initial?: Partial<Estimates> } },
  start: (model: Model) => Model,
): Model {
  const { model } = analysis;
  const added = resolveAll(effects, analysis, "/effects");
  const hasCoefficients = (options.initial?.theta?.length ?? 0) > model.theta.length;
  return hasCoefficients ? start(withEffects(model, added)) : withEffects(start(model), added);
}

const isLabelled = perCode((model) => hasLabels(allCodeOf(model)));

export function joinData(
  { model: read, written, effects: listed, json, references, settings, warnings: own }: ReadModel,
  dataset: Dataset,
): Analysis {
  const warnings = [...own, ...dataset.warnings];
  for (const error of unknownNames(references, dataset.table)) throw error;
  if (json) checkRecords(json, dataset, read);
  const measured = dataset.table.has("DV") ? read : uncensored(read);
  const labelled = (code: Statement[], pointer = "/model") =>
    within(pointer, () => withLabels(code, dataset, warnings));
  const model = isLabelled(read)
    ? withMixtureCode(
        withCode(measured, (code, part) => labelled(code, read.origin[part])),
        (code) => labelled(code, read.mixture?.origin),
      )
    : measured;
  if (!json) warnings.push(...missingCodeWarnings(model, dataset));
  warnings.push(...checkSuperposition(model, dataset));
  const effects = resolveAll(listed, { model, dataset, effects: [] }, "/model/effects");
  const etas = settings.hasEtas ? etasIn(dataset, model.omega.names.length) : undefined;
  return { model: withEffects(model, effects), written, etas, effects, dataset, settings, warnings };
}

const ofErrorCode = perCode((model) => {
  const selectors = selectorsOf(model.error);
  return {
    optionalDv: targetsOf(model.error).has("F_FLAG"),
    selectors,
    ofErrors: choosingOnlyErrors(model, selectors),
    analytes: analyteColumnsOf(model),
  };
});

export function conventionsOf({ model, json }: ReadModel, missingValue = MISSING_VALUE): Conventions {
  if (json) return { ...jsonConventions(json), missingValue };
  return {
    nonmem: true,
    dosing: model.kinetics !== undefined,
    dosesFirst: true,
    ...ofErrorCode(model),
    missingValue,
  };
}

export function readData(
  data: InlineData,
  conventions: Conventions,
  layout?: Layout,
  report: Report = throwFault,
): Omit<Source, "table"> & { dataset: Dataset } {
  return within("/data", () => {
    const { table, ...rest } = layout ? nonmemTable(data, layout, report) : namedTable(data, report);
    return { ...rest, dataset: namingCause(table, () => new Dataset(table, conventions)) };
  });
}

export function readAnalysis(input: ModelInput, data: InlineData, missingValue = MISSING_VALUE): Analysis {
  const stream = "nonmem" in input ? readModel(input) : undefined;
  const conventions = stream
    ? conventionsOf(stream, missingValue)
    : { ...jsonConventions(input as JsonModel), missingValue };
  const { dataset, warnings, ...source } = readData(data, conventions, stream?.layout);
  const read = stream ?? readModel(input, dataset);
  const analysis = joinData({ ...read, warnings: [...read.warnings, ...warnings] }, dataset);
  return { ...analysis, warnings: [...analysis.warnings, ...ignoredColumns(analysis.model, dataset)], source };
}

const NEAREST: Partial<Record<EstimationMethod, string>> = {
  focei: "FOCE with interaction",
  laplace: "Laplace's method",
  exact: "the exact likelihood",
};

/** The method of a fit. One that we lack is never replaced unless the request says by which. */
export function methodOf({ method, foreign }: Settings, asked?: EstimationMethod): EstimationMethod {
  if (asked || !foreign) return asked ?? method;
  const reason = `${foreign.name} is not supported. To refit the model by ${NEAREST[method]}, set options.method to "${method}"`;
  throw new InputError("unsupported", reason, { pointer: STREAM, line: foreign.line });
}
