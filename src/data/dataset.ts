import { InputError, within } from "../../schemas/input-error.ts";
import { type Events, readEvents, zeroIfBlank, zeroIfNull } from "./events.ts";
import { isBlank, selectRecords, type Table } from "./table.ts";

/** A column as some code sees it. */
export interface View {
  name: string;
  /** Missing values stay missing, also under a control stream. */
  covariate: boolean;
  /** Which record gives the value: its own, the first at its time, the subject's first, or its first observation. */
  at: "record" | "time" | "first" | "baseline";
}

export interface Conventions {
  /** NONMEM's rules: a dot or an empty cell is 0, and an ID that returns is a new subject. */
  nonmem: boolean;
  /** Whether records are events of a kinetic model. */
  dosing: boolean;
  missingValue: number;
}

export const MISSING_VALUE = -99;
const EVENT_ITEMS = new Set(["AMT", "RATE", "II", "ADDL", "SS", "CMT", "EVID", "MDV"]);

export const viewKey = ({ name, covariate, at }: View): string => `${name} ${at}${covariate ? " covariate" : ""}`;

export class Dataset {
  /** The first record of each subject, and then the number of records. */
  readonly starts: Int32Array;
  readonly subjects: number;
  readonly events?: Events;
  /** Marks the records that enter the likelihood. */
  readonly observed: Uint8Array;
  /** Like `starts`, counting only those records. */
  readonly observationStarts: Int32Array;
  readonly warnings: string[] = [];
  private readonly views = new Map<string, { values: Float64Array; varies: boolean }>();
  private measured?: Float64Array;

  constructor(
    readonly table: Table,
    readonly conventions: Conventions,
    starts?: Int32Array,
  ) {
    if (table.size === 0) throw new InputError("invalid-data", "The data have no records");
    this.starts = starts ?? this.findSubjects();
    this.subjects = this.starts.length - 1;
    if (conventions.dosing) this.events = readEvents(table, this.starts, conventions.nonmem);
    const evid = this.events?.evid ?? zeroIfBlank(table, "EVID");
    const mdv = zeroIfBlank(table, "MDV");
    this.observed = new Uint8Array(table.size);
    this.observationStarts = new Int32Array(this.subjects + 1);
    for (let subject = 0, count = 0; subject < this.subjects; subject++) {
      for (let k = this.starts[subject]; k < this.starts[subject + 1]; k++) {
        this.observed[k] = +(evid[k] === 0 && mdv[k] === 0);
        count += this.observed[k];
      }
      this.observationStarts[subject + 1] = count;
    }
  }

  /** The data of these subjects, in this order. One that is listed twice counts as two. */
  select(subjects: readonly number[]): Dataset {
    const records: number[] = [];
    const starts = new Int32Array(subjects.length + 1);
    subjects.forEach((subject, position) => {
      for (let k = this.starts[subject]; k < this.starts[subject + 1]; k++) records.push(k);
      starts[position + 1] = records.length;
    });
    return new Dataset(selectRecords(this.table, new Int32Array(records)), this.conventions, starts);
  }

  get observations(): number {
    return this.observationStarts[this.subjects];
  }

  observationsOf(subject: number): number {
    return this.observationStarts[subject + 1] - this.observationStarts[subject];
  }

  /** DV of each observation. */
  get dv(): Float64Array {
    if (this.measured) return this.measured;
    const fail = (reason: string, row?: number): never => {
      throw new InputError("invalid-data", reason, { pointer: "/data", row, column: row ? "DV" : undefined });
    };
    if (!this.table.has("DV")) fail("The data have no DV column");
    if (this.observations === 0) fail("The data have no observations");
    const values = this.values({ name: "DV", covariate: false, at: "record" });
    const measured = new Float64Array(this.observations);
    for (let k = 0, count = 0; k < values.length; k++) {
      if (!this.observed[k]) continue;
      if (Number.isNaN(values[k]))
        fail("An observation lacks its DV; give it MDV 1 to leave it out", this.table.row(k));
      measured[count++] = values[k];
    }
    this.measured = measured;
    return measured;
  }

  id(subject: number): string {
    const label = this.table.label("ID", this.starts[subject]);
    return /^\d*\.\d+(e[-+]?\d+)?$/i.test(label) ? String(Number(label)) : label;
  }

  /** The subject's first observation, or its first record if it has none. */
  baseline(subject: number): number {
    const first = this.starts[subject];
    return this.observationsOf(subject) ? this.observed.indexOf(1, first) : first;
  }

  values(view: View): Float64Array {
    return this.column(view).values;
  }

  /** Whether the value changes within any subject. */
  varies(view: View): boolean {
    return this.column(view).varies;
  }

  private column(view: View) {
    const key = viewKey(view);
    let column = this.views.get(key);
    if (column) return column;
    const values = this.read(view);
    const time = view.at === "time" ? this.events?.time : undefined;
    let varies = false;
    for (let subject = 0; subject < this.subjects; subject++) {
      const first = this.starts[subject];
      const end = this.starts[subject + 1];
      if (view.at === "first") values.fill(values[first], first, end);
      if (view.at === "baseline") values.fill(values[this.baseline(subject)], first, end);
      for (let k = first + 1; k < end; k++) {
        if (time && time[k] === time[k - 1]) values[k] = values[k - 1];
        varies ||= !Object.is(values[k], values[first]);
      }
    }
    column = { values, varies };
    this.views.set(key, column);
    return column;
  }

  private read({ name, covariate }: View): Float64Array {
    const { table, conventions } = this;
    if (name === "EVID" && this.events) return new Float64Array(this.events.evid);
    if (name === "MDV" && !table.has(name)) return Float64Array.from(this.observed, (observed) => 1 - observed);
    return within("/data", () => {
      if (!covariate && EVENT_ITEMS.has(name)) return zeroIfBlank(table, name);
      if (!covariate && conventions.nonmem) return zeroIfNull(table, name);
      const values = table.numbers(name).slice();
      return name === "DV" || name === "TIME" ? values : this.completed(values);
    });
  }

  /** People write a covariate once per subject, or when it changes. A blank takes the value above it, else the first below. */
  private completed(values: Float64Array): Float64Array {
    for (let subject = 0; subject < this.subjects; subject++) {
      const end = this.starts[subject + 1];
      let known = this.starts[subject];
      while (known < end - 1 && Number.isNaN(values[known])) known++;
      for (let k = this.starts[subject], value = values[known]; k < end; k++) {
        if (!Number.isNaN(values[k])) value = values[k];
        values[k] = value === this.conventions.missingValue ? Number.NaN : value;
      }
    }
    return values;
  }

  private findSubjects(): Int32Array {
    const { table } = this;
    if (!table.has("ID")) throw new InputError("invalid-data", "The data have no ID column");
    const starts: number[] = [];
    const seen = new Set<string | number>();
    let previous: { label: string; id: string | number } | undefined;
    for (let k = 0; k < table.size; k++) {
      const label = table.label("ID", k);
      if (label === previous?.label) continue;
      const where = { row: table.row(k), column: "ID" };
      if (isBlank(label)) throw new InputError("invalid-data", "The ID is missing", where);
      const id = Number.isNaN(Number(label)) ? label : Number(label);
      if (id !== previous?.id) {
        if (seen.has(id)) {
          const reason = `ID ${label} returns after other subjects`;
          if (!this.conventions.nonmem) throw new InputError("invalid-data", `${reason}; sort by ID and TIME`, where);
          if (this.warnings.length === 0)
            this.warnings.push(`${reason} in row ${where.row} and counts as a new subject.`);
        }
        seen.add(id);
        starts.push(k);
      }
      previous = { label, id };
    }
    return new Int32Array([...starts, table.size]);
  }
}
