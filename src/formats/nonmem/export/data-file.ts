// The data as NONMEM must see them: every value written out, since it neither carries one forward nor reads text.
import { InputError } from "../../../../schemas/input-error.ts";
import { type Dataset, type View, viewKey } from "../../../data/dataset.ts";
import { isDose, zeroIfBlank } from "../../../data/events.ts";
import { cached, MISSING_VALUE } from "../../../data/table.ts";
import type { Model } from "../../../model/model.ts";
import { etaColumn } from "../etas.ts";
import type { Namer } from "./plain-code.ts";
import { numberText } from "./print.ts";
import { troughTimes } from "./troughs.ts";

/** NM-TRAN acts on columns with these names. */
const ITEMS = /^(AMT|RATE|II|ADDL|SS|P?CMT|CALL|CONT|DATE|DAT[123]|L1|DROP|SKIP|XVID\d)$/;

/** A name that NM-TRAN takes for a data item, and has no other use for. */
const LABEL =
  /^(?!(?:[AFTY]|PRED|W?RES|CWRES|NPDE|ETA?\d+|ETAS_\d+|THETA|ETA|EPS|ERR|NEWIND|ICALL|IREP|T?STATE)$)[A-Z]\w{0,19}$/;

const areSame = (a: Float64Array, b: Float64Array) => a.every((value, k) => Object.is(value + 0, b[k] + 0));

export function idsOf(dataset: Dataset): { ids: Float64Array; isRenumbered: boolean } {
  const own = Array.from({ length: dataset.subjects }, (_, subject) => Number(dataset.id(subject)));
  const isRenumbered = own.some((id) => !Number.isInteger(id) || Math.abs(id) >= 1e14);
  const ids = new Float64Array(dataset.table.size);
  own.forEach((id, subject) => {
    ids.fill(isRenumbered ? subject + 1 : id, dataset.starts[subject], dataset.starts[subject + 1]);
  });
  return { ids, isRenumbered };
}

export class DataFile {
  readonly columns = new Map<string, Float64Array>();
  /** What a reviewer must know of the columns. */
  readonly notes: string[] = [];
  private readonly names = new Map<string, string>();

  constructor(
    private readonly dataset: Dataset,
    model: Model,
    private readonly fresh: Namer,
  ) {
    const { columns } = this;
    const { kinetics } = model;
    const { events, table, observed } = dataset;
    const plain = (name: string) => dataset.values({ name, covariate: false, at: "record" });
    const { ids, isRenumbered } = idsOf(dataset);
    columns.set("ID", ids);
    if (isRenumbered) this.notes.push("ID numbers the subjects from 1, in the order of the original data.");
    if (events) {
      const ofDoses = (values: Float64Array) => values.map((value, k) => (isDose(events.evid[k]) ? value : 0));
      const { amount: AMT, rate: RATE, interval: II, additional: ADDL, steadyState: SS, compartment } = events;
      const time = troughTimes(dataset, events, model);
      if (!areSame(time, events.time))
        this.notes.push("A trough at the very time of an additional dose is moved just before it.");
      columns.set("TIME", time).set("EVID", new Float64Array(events.evid));
      for (const [name, values] of Object.entries({ AMT, RATE, II, ADDL, SS, CMT: compartment })) {
        const own = name === "CMT" && kinetics?.observesCmt ? values : ofDoses(values);
        if (name === "AMT" || own.some(Boolean)) columns.set(name, own);
      }
    }
    columns.set("DV", table.has("DV") ? plain("DV") : new Float64Array(table.size).fill(Number.NaN));
    columns.set(
      "MDV",
      Float64Array.from(observed, (is) => 1 - is),
    );
    if (kinetics?.observesCmt && table.has("PCMT")) columns.set("PCMT", zeroIfBlank(table, "PCMT"));
    if (table.has("L2")) columns.set("L2", plain("L2"));
  }

  /** The name under which the file holds these values: their own, unless that stands for others. */
  nameOf(view: View): string {
    return cached(this.names, viewKey(view), () => {
      const values = this.dataset.values(view);
      const held = this.columns.get(view.name);
      const isFree = held ? areSame(held, values) : !ITEMS.test(view.name);
      const name = isFree ? view.name : this.fresh(`${view.name}_`);
      const labels = view.covariate ? this.dataset.labels(view.name) : undefined;
      if (labels) this.notes.push(`${name}: ${labels.map((label, code) => `${code} = ${label}`).join(", ")}`);
      if (!isFree) this.notes.push(`${name} is ${view.name} as the model reads it.`);
      this.columns.set(name, values);
      return name;
    });
  }

  /** Adds the columns that the model does not read, so that a colleague can try them as covariates. */
  addOthers(variables: ReadonlySet<string>): void {
    const { dataset } = this;
    for (const name of dataset.table.names) {
      if (this.columns.has(name) || variables.has(name) || ITEMS.test(name) || !LABEL.test(name)) continue;
      try {
        this.nameOf({ name, covariate: dataset.labels(name) !== undefined, at: "record" });
      } catch (error) {
        // Such as a column of remarks.
        if (!(error instanceof InputError)) throw error;
      }
    }
  }

  /** Whether a table can list the column. An item of the doses that is 0 throughout is added for that. */
  offers(name: string): boolean {
    if (!this.columns.has(name) && /^(RATE|II|ADDL|SS|CMT)$/.test(name))
      this.columns.set(name, new Float64Array(this.dataset.table.size));
    return this.columns.has(name);
  }

  /** Adds the subjects' η, in this order, as columns, and returns them as the table that $ETAS reads. */
  addEtas(etas: Float64Array, order: readonly number[]): string {
    const { starts, table, subjects } = this.dataset;
    const columns = order.map(() => new Float64Array(table.size));
    for (const [k, column] of columns.entries()) this.columns.set(etaColumn(k), column);
    const rows = Array.from({ length: subjects }, (_, subject) => {
      const own = order.map((eta, k) => (columns[k][starts[subject]] = etas[subject * order.length + eta]));
      return [subject + 1, this.columns.get("ID")?.[starts[subject]], ...own.map(numberText)].join(" ");
    });
    this.notes.push("The columns ETAS_n repeat etas.phi, where the search for each subject's ETA starts.");
    return ["TABLE NO.     1", `SUBJECT_NO ID ${order.map((_, k) => `ETA(${k + 1})`).join(" ")}`, ...rows, ""].join(
      "\n ",
    );
  }

  hasMissing(name: string): boolean {
    return this.columns.get(name)?.includes(Number.NaN) ?? false;
  }

  text(): string {
    const columns = [...this.columns].map(([name, values]) => ({
      values,
      missing: name === "DV" ? "." : String(MISSING_VALUE),
    }));
    const lines = Array.from({ length: this.dataset.table.size }, (_, record) =>
      columns
        .map(({ values, missing }) => (Number.isNaN(values[record]) ? missing : numberText(values[record])))
        .join(),
    );
    return `${[...this.columns.keys()]}\n${lines.join("\n")}\n`;
  }
}
