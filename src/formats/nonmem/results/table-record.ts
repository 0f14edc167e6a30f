// $TABLE.
import { InputError } from "../../../../schemas/input-error.ts";
import { LIMITS } from "../../../../schemas/limits.ts";
import { abbreviates, type ControlRecord, invalid, unsupported } from "../records.ts";
import { type Field, readDescriptors, readField, readStyle, type Style } from "./fortran.ts";
import { countOf, findOption, type WrittenOption, writtenOptions } from "./options.ts";
import { builtIn, etaLabel, etasIn, LACKING, type Source, sourceOf, type Vocabulary } from "./table-items.ts";

export interface Item {
  label: string;
  source: Source;
}

/** Each holds for the later tables too, until one of them changes it. */
export interface Formats {
  style: Style;
  id?: Field;
  labels?: (Field | string)[];
  rows?: (Field | string)[];
}

export interface TableRecord {
  /** Its place among the problem's tables, from 1. */
  number: number;
  line: number;
  /** The items as they are listed, and as they are written, with those that NONMEM appends. */
  listed: Item[];
  items: Item[];
  sortedBy: Item[];
  excludedBy: Item[];
  options: WrittenOption[];
  file?: string;
  formats: Formats;
}

/** How the weighted and the simulated residuals of all tables are computed. */
export interface Sampling {
  samples: number;
  seed: number;
  /** WRESCHOL */
  isCholesky: boolean;
  /** NPDTYPE=1 */
  isEmpirical: boolean;
}

const SWITCHES = `PRINT NOPRINT NOHEADER ONEHEADER ONEHEADERALL ONEHEADERPERFILE NOTITLE NOLABEL FIRSTONLY FIRSTRECORDONLY
  FIRSTRECONLY LASTONLY FIRSTLASTONLY FORWARD NOFORWARD APPEND NOAPPEND WRESCHOL UNCONDITIONAL CONDITIONAL OMITTED`;
const VALUED =
  "FILE FORMAT LFORMAT RFORMAT IDFORMAT ESAMPLE SEED NPDTYPE RANMETHOD CLOCKSEED PARAFILE NOSUB INTERPTYPE";
/** Accepted only where they ask for nothing. */
const REFUSED = ["VARCALC", "FIXEDETAS"];
const [SWITCH_NAMES, VALUED_NAMES] = [SWITCHES, VALUED].map((names) => names.split(/\s+/));
const APPENDED = ["PRED", "RES", "WRES"];
const SAMPLES = { usual: 300, least: 10, most: 20_000 };

export const hasOption = ({ options }: TableRecord, ...names: string[]): boolean =>
  options.some(({ key }) => names.includes(key));

const nameOf = (source: Source) => ("name" in source ? source.name : `${source.kind} ${source.index}`);

class TableReader {
  private formats: Formats = { style: readStyle("s1PE11.4") };
  /** What a table has called an item serves the later tables too. */
  private readonly synonyms: Item[] = [];

  constructor(private readonly vocabulary: Vocabulary) {}

  read(record: ControlRecord, number: number): TableRecord {
    const lists: Record<string, Item[]> = { "": [], BY: [], EXCLUDE_BY: [] };
    const options: WrittenOption[] = [];
    let list = lists[""];
    for (const word of writtenOptions(record)) {
      const key = word.key.toUpperCase();
      const option = this.optionOf(word);
      if (key === "BY" || key === "EXCLUDE_BY") list = lists[key];
      else if (option) options.push({ ...word, key: option });
      else list.push(...this.itemsOf(word));
      if (list.length > LIMITS.columns)
        throw new InputError("limit-exceeded", `A table has over ${LIMITS.columns} items`, { line: word.line });
    }
    this.formats = this.formatsOf(options);
    const listed = [...lists.BY, ...lists[""]];
    const appends = findOption(options, "APPEND", "NOAPPEND")?.key !== "NOAPPEND";
    return {
      number,
      line: record.line,
      listed: lists[""],
      items: appends ? this.withAppended(listed) : listed,
      sortedBy: lists.BY,
      excludedBy: lists.EXCLUDE_BY,
      options,
      file: findOption(options, "FILE")?.value,
      formats: this.formats,
    };
  }

  private optionOf({ key, value, line }: WrittenOption): string | undefined {
    if (this.find(key)) return undefined;
    const refused = REFUSED.find((name) => abbreviates(key, name));
    if (refused && value !== "0") unsupported(`The $TABLE option ${refused}`, line);
    return refused ?? (value === undefined ? SWITCH_NAMES : VALUED_NAMES).find((name) => abbreviates(key, name));
  }

  private find(word: string): Item | undefined {
    const source = sourceOf(word, this.vocabulary);
    if (!source) return this.synonyms.find(({ label }) => label.toUpperCase() === word.toUpperCase());
    if (source.kind === "column") return { source, label: this.vocabulary.columns.get(source.name) ?? word };
    if (source.kind === "ETA" && /^ETA?\(?\d/i.test(word.replaceAll(" ", "")))
      return { source, label: etaLabel(source.index) };
    return this.synonyms.find((it) => nameOf(it.source) === nameOf(source)) ?? { source, label: word };
  }

  private itemsOf({ key, value, line }: WrittenOption): Item[] {
    const etas = etasIn(key, this.vocabulary.etas, line);
    if (etas) return etas.map((index) => ({ label: etaLabel(index), source: { kind: "ETA", index } }));
    const [right, left] = [value, key].map((word) => (word === undefined ? undefined : this.find(word)));
    const item = right ?? left;
    if (!item) {
      const lacking = [key, value ?? ""].find((word) => LACKING.test(word.toUpperCase()));
      if (lacking) unsupported(`The $TABLE item ${lacking}`, line);
      const word = `${key}${value === undefined ? "" : `=${value}`}`.slice(0, 80);
      invalid(`${word} in $TABLE is no data item, variable, item of NONMEM's or option`, line);
    }
    if (value === undefined) return [item];
    const synonym = { source: item.source, label: right ? key : value };
    if (!/^\w+$/.test(synonym.label)) invalid(`${key}=${value} in $TABLE needs a name on one side`, line);
    this.synonyms.push(synonym);
    return [synonym];
  }

  /** NONMEM moves a listed PRED, RES or WRES to the end, and repeats a listed DV unless it is the last item. */
  private withAppended(listed: Item[]): Item[] {
    const kept = listed.filter(({ source }) => source.kind !== "diagnostic" || !APPENDED.includes(source.name));
    const dv: Item = { label: this.vocabulary.columns.get("DV") ?? "DV", source: { kind: "column", name: "DV" } };
    const last = listed.at(-1);
    const appended = APPENDED.map(
      (label) => this.synonyms.find((it) => nameOf(it.source) === label) ?? { label, source: builtIn(label) as Source },
    );
    return [...kept, ...(last?.label === dv.label ? [] : [dv]), ...appended];
  }

  private formatsOf(options: readonly WrittenOption[]): Formats {
    const { formats } = this;
    const [style, id] = ["FORMAT", "IDFORMAT"].map((name) => findOption(options, name));
    const described = (name: string, earlier: Formats["rows"]) => {
      const parts = options.filter(({ key }) => key === name);
      const text = parts.map(({ value }) => value).join("");
      return !text ? earlier : /^NONE$/i.test(text) ? undefined : readDescriptors(text, parts[0].line);
    };
    return {
      style: style ? readStyle(style.value ?? "", style.line) : formats.style,
      id: id ? readField(id.value ?? "", id.line) : formats.id,
      labels: described("LFORMAT", formats.labels),
      rows: described("RFORMAT", formats.rows),
    };
  }
}

/** Each table, or why it cannot be written. Those with OMITTED are left out. */
export function readTables(records: readonly ControlRecord[], vocabulary: Vocabulary): (TableRecord | InputError)[] {
  const reader = new TableReader(vocabulary);
  return records.flatMap((record, k): (TableRecord | InputError)[] => {
    try {
      if (k >= LIMITS.tables)
        throw new InputError("limit-exceeded", `A problem has over ${LIMITS.tables} tables`, { line: record.line });
      const table = reader.read(record, k + 1);
      samplingOf([table]);
      return hasOption(table, "OMITTED") ? [] : [table];
    } catch (error) {
      if (error instanceof InputError) return k > LIMITS.tables ? [] : [error];
      throw error;
    }
  });
}

export function samplingOf(tables: readonly TableRecord[]): Sampling {
  const options = tables.flatMap((table) => table.options);
  const [samples, seed, type] = ["ESAMPLE", "SEED", "NPDTYPE"].map((name) => options.find(({ key }) => key === name));
  return {
    samples: samples ? countOf(samples, SAMPLES.least, SAMPLES.most) : SAMPLES.usual,
    seed: seed ? countOf(seed, 0, 0xffffffff) : 11456,
    isCholesky: options.some(({ key }) => key === "WRESCHOL"),
    isEmpirical: type?.value === "1",
  };
}

export const sourcesOf = (tables: readonly TableRecord[]): Source[] =>
  tables.flatMap(({ items, excludedBy }) => [...items, ...excludedBy].map(({ source }) => source));
