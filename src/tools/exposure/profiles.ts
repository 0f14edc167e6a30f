// Virtual subjects that are copies of the data's, with other covariates and other records.

import { type Level, labelOf } from "../../../schemas/effect.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { Dataset } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import { isRecordItem } from "../../data/items.ts";
import { informedSubjects } from "../../data/resample.ts";
import { requireColumn } from "../../data/strata.ts";
import { labelIndex, numericTable } from "../../data/table.ts";
import { endpointValues } from "../../estimation/diagnostics/endpoints.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { countWork } from "../../numerics/meter.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { inputsOf } from "../../simulation/inputs.ts";
import { type Clock, clockOf } from "./clocks.ts";
import { type DoseColumn, doseColumnOf, mayBeDose } from "./dose-columns.ts";

export type Values = Record<string, number>;

export interface Profile {
  subject: number;
  /** Replaces its covariates. */
  set?: Values;
  /** Of a mixture, from 0. */
  subpopulation?: number;
}

/** What an evaluator needs of a mixture's profiles. */
export function classesOf(profiles: readonly Profile[]): number[] | undefined {
  const classes = profiles.flatMap(({ subpopulation }) => subpopulation ?? []);
  return classes.length === profiles.length ? classes : undefined;
}

interface Column {
  values: Float64Array;
  /** Such as a formulation, which many files give on dose records only. */
  isOfDoses: boolean;
  /** These two follow a new regimen. */
  dose?: DoseColumn;
  clock?: Clock;
}

function columnOf({ events }: Dataset, values: Float64Array): Column {
  const isOnDose = (k: number) => !!events && isDose(events.evid[k]);
  const isUsed = !!events && values.some(Boolean);
  return {
    values,
    isOfDoses: isUsed && values.every((value, k) => !value || isOnDose(k)),
  };
}

/** One item of all profiles' records. Profiles share most records, and copying a number is quicker than finding it by name. */
function itemOf(records: Values[][], name: string): Float64Array {
  const count = records[0].length;
  const column = new Float64Array(records.length * count);
  records.forEach((own, p) => {
    const before = records[p - 1];
    if (before) column.copyWithin(p * count, (p - 1) * count, p * count);
    for (let k = 0; own !== before && k < count; k++) if (own[k] !== before?.[k]) column[p * count + k] = own[k][name];
  });
  return column;
}

/** The work of making a record and of reading its result, which is more than that of a closed form's prediction. */
const WORDS = { record: 200, cell: 5 };

export class Profiles {
  readonly dataset: Dataset;
  readonly inputs: ReturnType<typeof inputsOf>;
  private readonly endpoints?: Float64Array;
  private readonly columns = new Map<string, Column>();

  /** Each subject stands as at its first observation, or with `isCurrent` as at its last record. */
  constructor(
    readonly analysis: Analysis,
    readonly compiler: Compiler,
    private readonly isCurrent = false,
  ) {
    const { model, dataset } = analysis;
    this.dataset = dataset;
    this.endpoints = endpointValues(dataset);
    this.inputs = inputsOf(model, dataset, compiler);
    // A column that an effect reads keeps its missing values, so that view comes last and stands.
    for (const view of this.inputs.views.toSorted((a, b) => +a.covariate - +b.covariate)) {
      const values = dataset.values({ ...view, at: view.at === "time" ? "record" : view.at });
      this.columns.set(view.name, {
        ...columnOf(dataset, values),
        dose: doseColumnOf(dataset, view.name, values),
        clock: clockOf(dataset, view.name, values),
      });
    }
  }

  /** Whether a column is the time under another name, and so no covariate. */
  isClock(name: string): boolean {
    return this.columns.get(name)?.clock !== undefined;
  }

  /** For those of these columns that seem to be doses, but do not follow a regimen. */
  doseWarnings(names: readonly string[]): string[] {
    return [...new Set(names)]
      .filter((name) => mayBeDose(name) && !this.columns.get(name)?.dose && !this.isClock(name))
      .map(
        (name) =>
          `The model reads ${name}, which keeps the data's values whatever the regimen. If it is a dose, set it.`,
      );
  }

  /** A text column's labels stand for numbers. */
  codeOf(name: string, level: Level, pointer: string): number {
    requireColumn(this.dataset, name, pointer);
    if (typeof level === "number") return level;
    const labels = this.labelsOf(name) ?? refuse(pointer, `${name} holds numbers`);
    const code = labelIndex(labels, level);
    return code < 0 ? refuse(pointer, `Expected one of ${labels.join(", ")}`) : code;
  }

  levelOf(name: string, code: number): Level {
    return this.labelsOf(name)?.[code] ?? code;
  }

  /** A subpopulation that a user gives by its name or its number, counted from 0. */
  subpopulationOf(given: Level | undefined, pointer: string): number | undefined {
    if (given === undefined) return undefined;
    const { names } = this.analysis.model.mixture ?? refuse(pointer, "The model has no subpopulations");
    const index = names.findIndex((name, k) => given === k + 1 || String(given).toUpperCase() === name);
    return index < 0 ? refuse(pointer, `Expected one of ${names.join(", ")}`) : index;
  }

  /** Covariate values that a user sets. A level that an effect does not know would pass for its reference. */
  valuesOf(levels: Record<string, Level>, pointer: string): Values {
    const entries = Object.entries(levels).map(([name, level]) => {
      const code = this.codeOf(name, level, `${pointer}/${name}`);
      if (isRecordItem(name)) refuse(`${pointer}/${name}`, `${name} is not a covariate`);
      for (const effect of this.analysis.effects.filter(({ covariate }) => covariate === name)) {
        const known = effect.levels && [effect.centre, ...effect.levels];
        if (known && !known.includes(code))
          refuse(`${pointer}/${name}`, `Expected one of ${known.map((it) => labelOf(effect, it)).join(", ")}`);
      }
      return [name, code];
    });
    return Object.fromEntries(entries);
  }

  /** For each subject with observations, a covariate's value as it stands and then any others that it takes. */
  historiesOf(name: string): number[][] {
    const { starts, events } = this.dataset;
    const values = this.dataset.values({ name, covariate: true, at: "record" });
    const { isOfDoses } = columnOf(this.dataset, values);
    return informedSubjects(this.dataset).map((subject) => {
      const { record, dose } = this.sourcesOf(subject);
      const own = values
        .subarray(starts[subject], starts[subject + 1])
        .filter((_, k) => !isOfDoses || (events && isDose(events.evid[starts[subject] + k])));
      return [...new Set([values[isOfDoses ? dose : record], ...own])].filter((value) => !Number.isNaN(value));
    });
  }

  /** The record that stands for a subject's state, preferably one of this endpoint. */
  recordOf(subject: number, endpoint?: number): number {
    const { dataset } = this;
    const { starts, events, observed } = dataset;
    const endpoints = endpoint === undefined ? undefined : this.endpoints;
    const all = range(starts[subject + 1] - starts[subject]).map((k) => starts[subject] + k);
    const own = all.filter((k) => !(events && isDose(events.evid[k])) && (!endpoints || endpoints[k] === endpoint));
    return this.isCurrent
      ? (own.at(-1) ?? starts[subject + 1] - 1)
      : (own.find((k) => observed[k]) ?? own[0] ?? all[0]);
  }

  /** Each profile with the given records. Their items replace those of the subject's own record. */
  datasetOf(profiles: readonly Profile[], recordsOf: (profile: Profile) => Values[], endpoint?: number): Dataset {
    const records = profiles.map(recordsOf);
    const count = records[0].length;
    const size = profiles.length * count;
    countWork(size * (WORDS.record + WORDS.cell * this.columns.size));
    const sources = profiles.map(({ subject }) => this.sourcesOf(subject, endpoint));
    const columns = new Map<string, Float64Array>();
    for (const name of new Set(["ID", ...Object.keys(records[0][0]), ...this.columns.keys()])) {
      const { values, isOfDoses, dose: ofAmount, clock } = this.columns.get(name) ?? {};
      if (name in records[0][0]) {
        columns.set(name, itemOf(records, name));
        continue;
      }
      const column = new Float64Array(size);
      profiles.forEach(({ set }, p) => {
        const { record, dose } = sources[p];
        // Code may tell studies or outliers by their ID, so a copy keeps it.
        const given = name === "ID" ? (values?.[record] ?? p + 1) : set?.[name];
        const sizeOf = (size: string) =>
          set?.[size] ?? this.dataset.values({ name: size, covariate: true, at: "record" })[record];
        const amount = ofAmount?.(records[p][0].AMT, sizeOf);
        const onDose = given ?? amount ?? values?.[isOfDoses ? dose : record] ?? 0;
        const elsewhere = isOfDoses ? (given ?? values?.[record] ?? 0) : onDose;
        const ticks = given === undefined ? clock : undefined;
        column.fill(elsewhere, p * count, (p + 1) * count);
        for (let k = 0; (ticks || onDose !== elsewhere) && k < count; k++) {
          const { TIME, TAD = 0, EVID } = records[p][k];
          column[p * count + k] = ticks?.(TIME, TAD) ?? (EVID === 1 ? onDose : elsewhere);
        }
      });
      columns.set(name, column);
    }
    const starts = Int32Array.from(range(profiles.length + 1), (p) => p * count);
    const row = (record: number) => this.dataset.table.row(sources[Math.floor(record / count)].record);
    // A regimen's record at the time of a dose is its trough.
    const conventions = { ...this.dataset.conventions, dosesFirst: false };
    return new Dataset({ ...numericTable(size, columns), row }, conventions, starts);
  }

  private sourcesOf(subject: number, endpoint?: number): { record: number; dose: number } {
    const { starts, events } = this.dataset;
    const record = this.recordOf(subject, endpoint);
    const doses = range(starts[subject + 1] - starts[subject])
      .map((k) => starts[subject] + k)
      .filter((k) => events && isDose(events.evid[k]));
    return { record, dose: doses.findLast((k) => k <= record) ?? doses[0] ?? record };
  }

  private labelsOf(name: string): string[] | undefined {
    return this.analysis.effects.find((it) => it.covariate === name && it.labels)?.labels ?? this.dataset.labels(name);
  }
}
