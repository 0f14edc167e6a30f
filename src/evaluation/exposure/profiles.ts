// Virtual subjects that are copies of the data's, with other covariates and other records.
import { type Level, labelOf } from "../../../schemas/effect.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { Dataset, EVENT_ITEMS } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import { labelIndex, numericTable } from "../../data/table.ts";
import { endpointValues } from "../../estimation/records.ts";
import type { Analysis } from "../../model/analysis.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { inputsOf } from "../../simulation/inputs.ts";
import { requireColumn } from "../strata.ts";

export type Values = Record<string, number>;

export interface Profile {
  subject: number;
  /** Replaces its covariates. */
  set?: Values;
}

/** What describes a record, and is no covariate. */
export const isRecordItem = (name: string): boolean =>
  EVENT_ITEMS.has(name) || /^(ID|TIME|TAD|DV|DVID|YTYPE|L2)$/.test(name);

export class Profiles {
  readonly dataset: Dataset;
  readonly inputs: ReturnType<typeof inputsOf>;
  private readonly columns: { name: string; values: Float64Array; isOfDoses: boolean; mirrors?: string }[];

  /** Each subject stands as at its first observation, or with `isCurrent` as at its last record. */
  constructor(
    readonly analysis: Analysis,
    readonly compiler: Compiler,
    private readonly isCurrent = false,
  ) {
    const { model, dataset } = analysis;
    const { events } = dataset;
    this.dataset = dataset;
    this.inputs = inputsOf(model, dataset, compiler);
    // A column that an effect reads keeps its missing values, so that view comes last and stands.
    const views = new Map(this.inputs.views.toSorted((a, b) => +a.covariate - +b.covariate).map((it) => [it.name, it]));
    this.columns = [...views.values()].map((view) => {
      const values = dataset.values({ ...view, at: view.at === "time" ? "record" : view.at });
      const equals = (item?: Float64Array) => item?.some(Boolean) && item.every((value, k) => value === values[k]);
      return {
        name: view.name,
        values,
        // Such as a formulation, which many files give on dose records only.
        isOfDoses: !!events && values.every((value, k) => !value || isDose(events.evid[k])),
        // A synonym in $INPUT, as in AMT=DOSE.
        mirrors: equals(events?.amount) ? "AMT" : equals(events?.time) ? "TIME" : undefined,
      };
    });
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

  /** The record that stands for a subject's state, preferably one of this endpoint. */
  recordOf(subject: number, endpoint?: number): number {
    const { dataset } = this;
    const { starts, events, observed } = dataset;
    const endpoints = endpoint === undefined ? undefined : endpointValues(dataset);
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
    const columns = new Map(this.columns.map(({ name }) => [name, new Float64Array(size)]));
    for (const name of ["ID", ...records[0].flatMap(Object.keys)])
      if (!columns.has(name)) columns.set(name, new Float64Array(size));
    const sources = profiles.map(({ subject }) => this.sourcesOf(subject, endpoint));
    for (const [name, column] of columns) {
      const { values, isOfDoses, mirrors = name } = this.columns.find((it) => it.name === name) ?? {};
      const item = mirrors in records[0][0] ? mirrors : undefined;
      profiles.forEach(({ set }, p) => {
        const { record, dose } = sources[p];
        const given = set?.[name] ?? (name === "ID" ? p + 1 : undefined);
        column.fill(given ?? values?.[record] ?? 0, p * count, (p + 1) * count);
        if (!item && !isOfDoses) return;
        records[p].forEach((items, k) => {
          const own = items.EVID === 1 ? (given ?? values?.[dose]) : values?.[record];
          column[p * count + k] = item ? items[item] : (own ?? 0);
        });
      });
    }
    const starts = Int32Array.from(range(profiles.length + 1), (p) => p * count);
    const row = (record: number) => this.dataset.table.row(sources[Math.floor(record / count)].record);
    return new Dataset({ ...numericTable(size, columns), row }, this.dataset.conventions, starts);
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
