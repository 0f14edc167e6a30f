// The values of a problem's tables. Each is computed once, and only if a table lists it.
import { InputError } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { cached, MISSING_VALUE } from "../../data/table.ts";
import type { TableValues } from "../../formats/nonmem/results/table-file.ts";
import type { Diagnostic, Source } from "../../formats/nonmem/results/table-items.ts";
import { samplingOf, sourcesOf, type TableRecord } from "../../formats/nonmem/results/table-record.ts";
import { range } from "../../numerics/statistics.ts";
import { MAX_DECORRELATED } from "../../numerics/whitening.ts";
import { asEstimated, type Fitted, idColumn, RecordValues } from "./record-values.ts";
import { MAX_WEIGHTED, Residuals } from "./residuals.ts";
import { Sampled } from "./sampled.ts";

export interface Tabled extends Fitted {
  /** Each subject's part of the objective function. A problem that only simulates has none. */
  objectives?: readonly number[];
  /** Variables whose values a simulation has set. */
  simulated?: ReadonlyMap<string, Float64Array>;
  /** The model's indexes of the η and the ε, in the order in which the tables number them. */
  order?: { omega: readonly number[]; sigma: readonly number[] };
}

function dataColumn(dataset: Dataset, name: string): Float64Array {
  if (name === "TIME" && dataset.events) return dataset.events.time;
  const values = dataset.values({ name, covariate: dataset.labels(name) !== undefined, at: "record" });
  return values.map((value) => (Number.isNaN(value) ? (name === "DV" ? 0 : MISSING_VALUE) : value));
}

export class TableColumns implements TableValues {
  readonly starts: Int32Array;
  readonly warnings = new Set<string>();
  private readonly sources: Source[];
  private readonly known = new Map<string, Float64Array>();
  private made?: { values: RecordValues; residuals: Residuals };
  private sampled?: Sampled | InputError;

  constructor(
    private readonly tabled: Tabled,
    private readonly tables: readonly TableRecord[],
  ) {
    this.starts = tabled.dataset.starts;
    this.sources = sourcesOf(tables);
  }

  of(source: Source): Float64Array {
    return cached(this.known, JSON.stringify(source), () => this.compute(source));
  }

  private namesOf(kind: "variable" | "sampled"): string[] {
    return [...new Set(this.sources.flatMap((source) => (source.kind === kind ? [source.name] : [])))];
  }

  private get parts(): { values: RecordValues; residuals: Residuals } {
    if (this.made) return this.made;
    const { tabled } = this;
    const variables = this.namesOf("variable").filter((name) => !tabled.simulated?.has(name));
    const values = new RecordValues(tabled, variables);
    this.made = { values, residuals: new Residuals(tabled, values, samplingOf(this.tables).isCholesky) };
    return this.made;
  }

  private bySubject(read: (subject: number) => number): Float64Array {
    const { starts, subjects, table } = this.tabled.dataset;
    const values = new Float64Array(table.size);
    for (const subject of range(subjects)) values.fill(read(subject), starts[subject], starts[subject + 1]);
    return values;
  }

  private compute(source: Source): Float64Array {
    const { dataset, model, etas, objectives, simulated, order } = this.tabled;
    const indexOf = (kind: "omega" | "sigma", index: number) => order?.[kind][index] ?? index;
    // As in NONMEM, a problem that only simulates has no weighted residuals.
    const isWeighted = source.kind === "sampled" || (source.kind === "diagnostic" && source.part === "weighted");
    if (isWeighted && !objectives) return new Float64Array(dataset.table.size);
    if (isWeighted) this.noteLargeSubjects();
    switch (source.kind) {
      case "column":
        return source.name === "ID" ? idColumn(this.tabled) : dataColumn(dataset, source.name);
      case "variable":
        return simulated?.get(source.name) ?? this.parts.values.at(true).variable(source.name);
      case "objective":
        return this.bySubject((subject) => objectives?.[subject] ?? 0);
      case "ETA":
        return this.bySubject((subject) => etas[subject * model.omega.names.length + indexOf("omega", source.index)]);
      case "G":
        return this.parts.values.at(true).slopes().g[indexOf("omega", source.index)];
      case "H":
        return this.parts.values.at(true).h[indexOf("sigma", source.index)];
      case "diagnostic":
        return this.residualsFor(source).of(source);
      case "sampled":
        return this.sampledColumn(source.name);
    }
  }

  private residualsFor({ part }: Diagnostic): Residuals {
    if (!this.tabled.model.fitsLogarithms || part !== "weighted") return this.parts.residuals;
    const fitted = asEstimated(this.tabled);
    return new Residuals(fitted, new RecordValues(fitted, []), samplingOf(this.tables).isCholesky);
  }

  private noteLargeSubjects(): void {
    const { dataset } = this.tabled;
    if (range(dataset.subjects).some((subject) => dataset.observationsOf(subject) > MAX_DECORRELATED))
      this.warnings.add(
        `A subject with over ${MAX_DECORRELATED} observations has its residuals weighted as with WRESCHOL, and no NPDE. With over ${MAX_WEIGHTED} they are not weighted.`,
      );
  }

  /** A model that cannot be simulated must not cost the user the rest of the table. */
  private sampledColumn(name: string): Float64Array {
    const names = this.namesOf("sampled");
    try {
      this.sampled ??= new Sampled(this.tabled, this.parts, samplingOf(this.tables), names);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.sampled = error;
      this.warnings.add(`The tables have NaN for ${names.join(", ")}. ${error.message}`);
    }
    if (this.sampled instanceof Sampled) return this.sampled.of(name);
    return new Float64Array(this.tabled.dataset.observed).map((isObserved) => (isObserved ? Number.NaN : 0));
  }
}
