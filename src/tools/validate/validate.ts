// All that a fit would refuse, at once and without fitting.

import type { Effect } from "../../../schemas/effect.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { type InputCode, InputError, type Location, within } from "../../../schemas/input-error.ts";
import type { ModelInput } from "../../../schemas/model.ts";
import {
  type Finding,
  LISTED_PROBLEMS,
  type ModelSummary,
  type ValidateRequest,
  type ValidateResult,
} from "../../../schemas/validation.ts";
import { isNull, type Report, throwFault } from "../../data/cells.ts";
import type { Conventions, Dataset } from "../../data/dataset.ts";
import { headerOf, namesOf } from "../../data/header.ts";
import type { Layout } from "../../data/nonmem-table.ts";
import { summariseData } from "../../data/summary.ts";
import { cached, MISSING_VALUE } from "../../data/table.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { startingFaults, withStartingValues } from "../../estimation/estimators/starting-values.ts";
import { compileForEstimation } from "../../estimation/likelihood/compiled.ts";
import { conventionsOf, joinData, methodOf, type ReadModel, readData, readModel } from "../../formats/analysis.ts";
import { baseOf, estimatesFor, withFit } from "../../formats/fitted-model.ts";
import { ignoredColumns } from "../../formats/ignored-columns.ts";
import { hasOccasions } from "../../formats/json/parameters.ts";
import { jsonConventions } from "../../formats/json/records.ts";
import { equationsText } from "../../formats/nonmem/export/text.ts";
import { STREAM, surveyControlStream } from "../../formats/nonmem/import.ts";
import { graphOf } from "../../model/code-graph.ts";
import { isCategorical } from "../../model/covariate-kind.ts";
import { siteOf } from "../../model/effect-site.ts";
import { resolveEffect, resolveEstimable } from "../../model/effects.ts";
import { parametersOf, varyingOf } from "../../model/individual.ts";
import { alternativesOf } from "../../model/mixture.ts";
import { codeOf, type Model } from "../../model/model.ts";
import { referencesOf, unknownNames } from "../../model/references.ts";
import { range } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";

type Request = Inline<ValidateRequest, never>;

const PREVIEW_RECORDS = 10;
/** Each record without a likelihood costs a search for the cause, so no more than these are counted. */
const UNDEFINED_RECORDS = 200;

class Findings {
  readonly listed: Finding[] = [];
  count = 0;
  private readonly places = new Map<string, Set<number | string>>();
  private isCollecting = true;

  readonly report: Report = (reason, where) =>
    this.isCollecting ? this.add("invalid-data", reason, { pointer: "/data", ...where }) : throwFault(reason, where);

  /** A cell's first fault stands for those that follow from it. */
  add(code: InputCode, reason: string, where: Location): void {
    const seen = cached(this.places, `${where.pointer} ${where.column}`, () => new Set());
    const place = where.row ?? `${where.line} ${reason}`;
    if (seen.has(place)) return;
    this.count++;
    if (seen.add(place).size <= LISTED_PROBLEMS)
      this.listed.push({ code, detail: reason, ...where, line: where.line || undefined });
  }

  take({ code, reason, location }: InputError, pointer = "/model"): void {
    this.add(code, reason, { ...location, pointer: location.pointer ?? pointer });
  }

  attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.take(error);
      return undefined;
    }
  }

  /** Columns that are read from now on are only looked at, and their faults are nobody's problem. */
  close(): void {
    this.isCollecting = false;
  }
}

/** The model, or failing that as much as tells how to read the data. */
function openModel(
  input: ModelInput | undefined,
  columns: readonly string[],
  findings: Findings,
  missingValue = MISSING_VALUE,
): { read?: ReadModel; layout?: Layout; conventions?: Conventions } {
  if (!input) return { conventions: { nonmem: false, dosing: columns.includes("TIME"), missingValue } };
  if (!("nonmem" in input)) return { conventions: { ...jsonConventions(input), missingValue } };
  const read = findings.attempt(() => readModel(input));
  if (read) return { read, layout: read.layout, conventions: conventionsOf(read, missingValue) };
  const { errors, layout, dosing } = surveyControlStream(input.nonmem);
  for (const error of errors) findings.take(error, STREAM);
  return { layout, conventions: layout && { nonmem: true, dosing, missingValue } };
}

/** Code with a fault, which is among the findings already, has no meaning to read. */
function isTraceable(model: Model): boolean {
  try {
    return !!graphOf(model);
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

function summariseModel(model: Model, isReadable: boolean): ModelSummary {
  const random = isReadable ? varyingOf(model) : [];
  return {
    method: model.method,
    thetas: model.theta.map(({ name }) => name),
    etas: model.omega.names,
    parameters: (isReadable ? parametersOf(model) : []).map((name) => ({ name, eta: random.includes(name) })),
    equations: equationsText(model),
  };
}

function nullObservations({ table, observed, conventions }: Dataset): string[] {
  if (!conventions.nonmem || !table.has("DV")) return [];
  const records = range(table.size).filter((record) => observed[record] && isNull(table.label("DV", record)));
  return records.length
    ? [
        `DV is blank in ${records.length} observations, from row ${table.row(records[0])} on. As in NONMEM, it is 0 there.`,
      ]
    : [];
}

function checkLikelihood(given: Model, dataset: Dataset, findings: Findings): void {
  const compiler = new Compiler();
  const model = withStartingValues(given, dataset, compiler);
  // This reads every column that the code uses.
  for (const own of alternativesOf(model)) compiler.compile("estimation", own, dataset, compileForEstimation);
  // Predictions from faulty data would only repeat their faults.
  if (findings.listed.some(({ row, column }) => row || column === "AMT")) return;
  let count = 0;
  for (const fault of startingFaults(model, dataset, compiler)) {
    findings.take(fault);
    if (++count === UNDEFINED_RECORDS) break;
  }
}

/** Gives the model with its own effects, if it gets that far. */
function checkTogether(
  read: ReadModel,
  dataset: Dataset,
  request: Request & { model: ModelInput },
  findings: Findings,
  warnings: string[],
): Model | undefined {
  const references = read.json
    ? read.references
    : referencesOf([{ pointer: STREAM, statements: codeOf(read.model) }], read.model);
  const unknown = unknownNames(references, dataset.table);
  for (const error of unknown) findings.take(error);
  const analysis = findings.attempt(() => joinData({ ...read, references: [], effects: [], warnings: [] }, dataset));
  if (!analysis) return undefined;
  warnings.push(...analysis.warnings);
  const resolved = (effects: readonly Effect[], pointer: string, resolve: typeof resolveEffect) =>
    effects.map((effect, k) => {
      const site = findings.attempt(() =>
        within(`${pointer}/${k}/parameter`, () => siteOf(analysis.model, effect.parameter)),
      );
      return findings.attempt(() => within(`${pointer}/${k}`, () => resolve(effect, dataset))) && site;
    });
  resolved(request.effects, "/effects", resolveEstimable);
  const effects = resolved(read.effects, "/model/effects", resolveEffect).every(Boolean) ? read.effects : [];
  const model = findings.attempt(
    () => checked(withFit(joinData({ ...read, references: [], effects }, dataset), request), new Compiler()).model,
  );
  warnings.push(...(findings.attempt(() => ignoredColumns(model ?? analysis.model, dataset)) ?? []));
  const method = request.options.method ?? model?.method ?? read.model.method;
  if (model && unknown.length === 0) findings.attempt(() => checkLikelihood({ ...model, method }, dataset, findings));
  return model;
}

export function validate(request: Request): ValidateResult {
  const { model: stated, data, fit } = request;
  const findings = new Findings();
  const input = stated && (findings.attempt(() => baseOf({ model: stated, fit })) ?? stated);
  const header = (data && findings.attempt(() => within("/data", () => headerOf(data)))) ?? [];
  const { layout, conventions, ...opened } = openModel(
    input,
    namesOf(header, data?.columns).flat(),
    findings,
    fit?.settings?.missingValue,
  );
  const source = data && conventions && findings.attempt(() => readData(data, conventions, layout, findings.report));
  const dataset = source?.dataset;
  const json = input && !("nonmem" in input) ? input : undefined;
  // Without data, one occasion stands for all.
  const listed =
    json && !dataset && hasOccasions(json) ? { ...json, occasions: { levels: [1], ...json.occasions } } : json;
  const read = opened.read ?? (listed && findings.attempt(() => readModel(listed, dataset)));
  const warnings = [
    ...(read?.warnings ?? []),
    ...(source?.warnings ?? []),
    ...(dataset ? nullObservations(dataset) : []),
  ];
  if (read) findings.attempt(() => methodOf(read.settings, request.options.method ?? fit?.method));
  if (read && input && fit && !dataset) findings.attempt(() => estimatesFor(fit, input, read));
  if (dataset) findings.attempt(() => dataset.dv);
  const model =
    (read && input && dataset && checkTogether(read, dataset, { ...request, model: input }, findings, warnings)) ??
    read?.model;
  const names = dataset?.table.names ?? [];
  const readable = model && isTraceable(model) ? model : undefined;
  findings.close();
  const summary = source
    ? summariseData({ dataset: source.dataset, source }, (name) => isCategorical(source.dataset, name, readable))
    : null;
  return {
    valid: findings.count === 0,
    problems: findings.listed.toSorted((a, b) => (a.row ?? 0) - (b.row ?? 0) || (a.line ?? 0) - (b.line ?? 0)),
    problemCount: findings.count,
    warnings: [...warnings, ...(summary?.unreadable.map(({ detail }) => detail) ?? [])],
    model: model ? summariseModel({ ...model, method: request.options.method ?? model.method }, !!readable) : null,
    data: summary,
    header,
    preview: range(Math.min(dataset?.table.size ?? 0, PREVIEW_RECORDS)).map((record) =>
      names.map((name) => dataset?.table.label(name, record) ?? ""),
    ),
  };
}
