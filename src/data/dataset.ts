import { isBlank, quoted, throwFault } from "./cells.ts";
import { checkAmounts, isPositive, probableDoseColumn, reportNoAmtColumn } from "./dose-columns.ts";
import { type EndpointConventions, endpointIndexes } from "./endpoints.ts";
import {
  type Events,
  readEvents,
  readItem,
  selectEvents,
  undosedRecords,
  withModelledDurations,
  zeroIfBlank,
} from "./events.ts";
import { EVENT_ITEMS } from "./items.ts";
import { cached, gather, selectRecords, type Table } from "./table.ts";

export { MISSING_VALUE } from "./table.ts";

/** A column, with the rules by which a part of the model's code reads it. */
export interface View {
  name: string;
  /** Missing values stay missing, also under a control stream. */
  covariate: boolean;
  /** Which record gives the value: its own, the first at its time, the subject's first, or its first observation. */
  at: "record" | "time" | "first" | "baseline";
}

export interface Conventions extends EndpointConventions {
  /** NONMEM's rules: a dot or an empty cell is 0, and an ID that returns is a new subject. */
  nonmem: boolean;
  /** Whether records are events of a kinetic model. */
  dosing: boolean;
  /** Whether an unlagged additional dose at a record's very time comes before that record, as it does in NONMEM. */
  dosesFirst?: boolean;
  /** Whether doses into the first compartment take the model's duration although they have no RATE. */
  zeroOrder?: boolean;
  /** Whether the first endpoint's observations of 0 are left out while no dose has had time to act. */
  ignoreZerosBeforeDose?: boolean;
  /** Whether some observations may have a likelihood that needs no DV. The engine then checks each. */
  optionalDv?: boolean;
  /** Columns in which a blank is 0, as it is in the event items. */
  flags?: string[];
  /** Names by which a control stream chooses its prediction. */
  selectors?: string[];
  /** Those of them that choose only the residual error. */
  ofErrors?: string[];
  /** Columns by which it chooses among compartments. */
  analytes?: string[];
  missingValue: number;
}

/** The data set that a selection was taken from, which has read and checked every cell already. */
interface Parent {
  dataset: Dataset;
  records: Int32Array;
}

export const viewKey = ({ name, covariate, at }: View): string => `${name} ${at}${covariate ? " covariate" : ""}`;

export class Dataset {
  /** The first record of each subject, and then the number of records. */
  readonly starts: Int32Array;
  readonly subjects: number;
  readonly events?: Events;
  /** Marks the records that enter the likelihood. */
  readonly observed: Uint8Array;
  /** Like `starts`, but counting only the records that enter the likelihood. */
  readonly observationStarts: Int32Array;
  readonly warnings: string[] = [];
  private readonly views = new Map<string, { values: Float64Array; varies: boolean }>();
  private measured?: Float64Array;
  private doseColumn?: string;

  constructor(
    readonly table: Table,
    readonly conventions: Conventions,
    starts?: Int32Array,
    private readonly parent?: Parent,
  ) {
    if (table.size === 0) throwFault("The data have no records", {});
    this.starts = starts ?? this.findSubjects();
    this.subjects = this.starts.length - 1;
    if (parent?.dataset.events) this.events = selectEvents(parent.dataset.events, parent.records);
    else if (conventions.dosing) {
      const events = readEvents(table, this.starts, conventions.nonmem);
      this.events = conventions.zeroOrder ? withModelledDurations(events) : events;
      checkAmounts(table, events, conventions);
    }
    // EVID is an item of PREDPP: under $PRED it is a column like any other.
    const evid = this.events?.evid ?? (conventions.nonmem ? undefined : zeroIfBlank(table, "EVID"));
    const mdv = table.has("MDV") ? zeroIfBlank(table, "MDV") : undefined;
    const zeros = conventions.ignoreZerosBeforeDose ? this.zerosBeforeDose() : undefined;
    this.observed = new Uint8Array(table.size);
    this.observationStarts = new Int32Array(this.subjects + 1);
    for (let subject = 0, count = 0; subject < this.subjects; subject++) {
      for (let k = this.starts[subject]; k < this.starts[subject + 1]; k++) {
        this.observed[k] = +!(evid?.[k] || mdv?.[k] || zeros?.[k]);
        count += this.observed[k];
      }
      this.observationStarts[subject + 1] = count;
    }
  }

  /** The data of these subjects, in this order. One that is listed twice counts as two. */
  select(subjects: readonly number[]): Dataset {
    const starts = new Int32Array(subjects.length + 1);
    subjects.forEach((subject, k) => {
      starts[k + 1] = starts[k] + this.starts[subject + 1] - this.starts[subject];
    });
    const records = new Int32Array(starts[subjects.length]);
    subjects.forEach((subject, k) => {
      for (let at = starts[k], record = this.starts[subject]; at < starts[k + 1]; at++) records[at] = record++;
    });
    return new Dataset(selectRecords(this.table, records), this.conventions, starts, { dataset: this, records });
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
    if (!this.table.has("DV")) throwFault("The data have no DV column", {});
    if (this.observations === 0) throwFault("The data have no observations", {});
    const values = this.values({ name: "DV", covariate: false, at: "record" });
    const measured = new Float64Array(this.observations);
    for (let k = 0, count = 0; k < values.length; k++) {
      if (!this.observed[k]) continue;
      if (Number.isNaN(values[k]) && !this.conventions.optionalDv) this.lacksDv(k);
      measured[count++] = values[k];
    }
    this.measured = measured;
    return measured;
  }

  lacksDv(record: number): void {
    // Without AMT, every dose record passes for an observation.
    this.doseColumn ??= (this.events && probableDoseColumn(this.table)) ?? "";
    if (this.doseColumn && isPositive(this.table, this.doseColumn, record)) {
      reportNoAmtColumn(this.table, this.conventions, this.doseColumn);
      return;
    }
    const where = { row: this.table.row(record), column: "DV" };
    this.table.report("An observation lacks its DV; give it MDV 1 to leave it out", where);
  }

  /** If the column holds text: the label of each value that a covariate view of it gives. */
  labels(name: string): string[] | undefined {
    return this.parent ? this.parent.dataset.labels(name) : this.table.categories(name)?.labels;
  }

  /** Frees the cached values of a column that the model does not use. */
  release(name: string): void {
    for (const key of this.views.keys()) if (key.startsWith(`${name} `)) this.views.delete(key);
    this.table.release(name);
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
    return cached(this.views, viewKey(view), () => {
      const { parent, starts } = this;
      const values = parent ? gather(parent.dataset.values(view), parent.records) : this.placed(this.read(view), view);
      let varies = false;
      for (let subject = 0; subject < this.subjects && !varies; subject++) {
        const first = values[starts[subject]];
        for (let k = starts[subject] + 1; k < starts[subject + 1]; k++) varies ||= !Object.is(values[k], first);
      }
      return { values, varies };
    });
  }

  private placed(own: Float64Array, { at }: View): Float64Array {
    if (at === "record") return own;
    const values = own.slice();
    const time = this.events?.time;
    for (let subject = 0; subject < this.subjects; subject++) {
      const first = this.starts[subject];
      const end = this.starts[subject + 1];
      if (at !== "time") values.fill(values[at === "first" ? first : this.baseline(subject)], first, end);
      else for (let k = first + 1; time && k < end; k++) if (time[k] === time[k - 1]) values[k] = values[k - 1];
    }
    return values;
  }

  private zerosBeforeDose(): Uint8Array | undefined {
    const { table, events, starts } = this;
    if (!events || !table.has("DV")) return undefined;
    const [dv, endpoints] = [table.numbers("DV"), endpointIndexes(this)];
    return undosedRecords(events, starts).map((is, k) => +(is && dv[k] === 0 && endpoints[k] === 0));
  }

  private read({ name, covariate }: View): Float64Array {
    const { table, conventions, events } = this;
    if (name === "EVID" && events) return new Float64Array(events.evid);
    if (name === "RATE" && events && !covariate) return events.rate;
    if (name === "MDV" && !table.has(name)) return Float64Array.from(this.observed, (observed) => 1 - observed);
    if (!covariate && (EVENT_ITEMS.has(name) || conventions.flags?.includes(name))) return zeroIfBlank(table, name);
    if (name === "DV" || name === "TIME" || (!covariate && conventions.nonmem))
      return readItem(table, name, conventions.nonmem && !covariate);
    return this.completed((covariate && table.categories(name)?.codes) || table.numbers(name));
  }

  /** People write a covariate once per subject, or when it changes. A blank takes the value above it, else the first below. */
  private completed(given: Float64Array): Float64Array {
    const { missingValue } = this.conventions;
    if (!given.includes(Number.NaN) && !given.includes(missingValue)) return given;
    const values = given.slice();
    for (let subject = 0; subject < this.subjects; subject++) {
      const end = this.starts[subject + 1];
      let known = this.starts[subject];
      while (known < end - 1 && Number.isNaN(values[known])) known++;
      for (let k = this.starts[subject], value = values[known]; k < end; k++) {
        if (!Number.isNaN(values[k])) value = values[k];
        values[k] = value === missingValue ? Number.NaN : value;
      }
    }
    return values;
  }

  private findSubjects(): Int32Array {
    const { table } = this;
    if (!table.has("ID")) throwFault(`The data have no ID column; name it in "columns", as in { "ID": "Subject" }`, {});
    const starts: number[] = [];
    const seen = new Set<string | number>();
    let previous: { label: string; id: string | number } | undefined;
    for (let k = 0; k < table.size; k++) {
      const label = table.label("ID", k);
      if (label === previous?.label) continue;
      const where = { row: table.row(k), column: "ID" };
      if (isBlank(label)) {
        table.report("The ID is missing", where);
        if (previous) continue;
      }
      const id = Number.isNaN(Number(label)) ? label : Number(label);
      if (id !== previous?.id) {
        if (seen.has(id)) {
          const reason = `ID ${label} returns after other subjects`;
          if (!this.conventions.nonmem) table.report(`${reason}; sort by ID and TIME`, where);
          else if (this.warnings.length === 0)
            this.warnings.push(`${reason} in row ${where.row} and counts as a new subject.`);
        }
        seen.add(id);
        starts.push(k);
      }
      previous = { label, id };
    }
    const { label = "", id } = previous ?? {};
    const isFooter =
      typeof id === "string" &&
      starts.at(-1) === table.size - 1 &&
      seen.size > 1 &&
      [...seen].every((own) => own === id || typeof own === "number");
    if (isFooter)
      table.report(`${quoted(label)} is no ID like the others; remove totals and notes`, {
        row: table.row(table.size - 1),
        column: "ID",
      });
    return new Int32Array(starts.concat(table.size));
  }
}
