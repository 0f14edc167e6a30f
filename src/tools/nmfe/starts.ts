// Where a problem starts if its stream says so: $MSFI for the parameters, $ETAS and $PHIS for the subjects.
import * as z from "zod";
import { Estimates } from "../../../schemas/common.ts";
import type { Dataset } from "../../data/dataset.ts";
import { cached } from "../../data/table.ts";
import { abbreviates, type ControlRecord, invalid, Problem, unquoted, wordsOf } from "../../formats/nonmem/records.ts";
import { findOption, writtenOptions } from "../../formats/nonmem/results/options.ts";
import { columnIn, readResultTables } from "../../formats/nonmem/results/read.ts";
import { range } from "../../numerics/statistics.ts";

/** One column for each η, and a row for each ID. */
export interface SubjectValues {
  ids: string[];
  columns: number[][];
}

const FORMAT = "Covarium model specification 1";

/** What MSFO writes. NONMEM's own file is binary, and no other program reads it. */
const Specification = z.object({
  format: z.literal(FORMAT),
  records: z.array(z.object({ name: z.string().regex(/^(THETA|OMEGA|SIGMA|PRIOR)[A-Z]*$/), text: z.string() })),
  estimates: Estimates,
  etas: z.object({ ids: z.array(z.string()), columns: z.array(z.array(z.number())) }).optional(),
});
export type Specification = z.infer<typeof Specification>;

export const isParameterRecord = ({ name }: { name: string }): boolean => /^(THETA|OMEGA|SIGMA|PRIOR)/.test(name);

export function specificationText(
  records: readonly ControlRecord[],
  fit: Pick<Specification, "estimates" | "etas">,
): string {
  const own = records.filter(isParameterRecord).map(({ name, text }) => ({ name, text }));
  return `${JSON.stringify({ format: FORMAT, records: own, estimates: fit.estimates, etas: fit.etas })}\n`;
}

export const isSpecificationRecord = ({ name }: ControlRecord): boolean => abbreviates(name, "MSFI");

export function readSpecification(record: ControlRecord, read: (path: string) => string): Specification {
  const [word] = wordsOf(record, /"[^"]*"|'[^']*'|[^\s,=]+/g);
  const path = unquoted(word?.text ?? invalid("$MSFI needs the name of its file", record.line));
  const text = read(path);
  const parsed =
    text.startsWith(`{"format":"${FORMAT}"`) && text.endsWith("}\n") && Specification.safeParse(JSON.parse(text)).data;
  return (
    parsed ||
    invalid(`${path} was not written by Covarium's MSFO. Give the parameters in $THETA, $OMEGA and $SIGMA`, record.line)
  );
}

/** In the order of the subjects, with NaN for one that has no row. An ID that returns takes its next row. */
export function bySubject({ ids, columns }: SubjectValues, dataset: Dataset, count: number): Float64Array {
  const rows = new Map<string, number[]>();
  for (const [row, id] of ids.entries()) cached(rows, String(Number(id)), (): number[] => []).push(row);
  const places = range(dataset.subjects).map((subject) => rows.get(String(Number(dataset.id(subject))))?.shift() ?? -1);
  return new Float64Array(dataset.subjects * count).map(
    (_, k) => columns[k % count]?.[places[Math.floor(k / count)]] ?? Number.NaN,
  );
}

export const subjectStartsOf = (records: readonly ControlRecord[]): ControlRecord | undefined =>
  records.findLast(({ name }) => name === "ETAS" || name === "PHIS");

/** The file that the first problem's $ETAS or $PHIS names. */
export function subjectStartsPathOf(stream: string): string | undefined {
  const record = subjectStartsOf(new Problem(stream).records);
  return record && findOption(writtenOptions(record), "FILE")?.value;
}

/** The values of $ETAS or $PHIS, and whether they are φ = μ + η. */
export function readSubjectStarts(
  record: ControlRecord,
  dataset: Dataset,
  count: number,
  read: (path: string) => string,
) {
  const options = writtenOptions(record);
  const [file, number] = ["FILE", "TBLN"].map((name) => findOption(options, name)?.value);
  if (!file) {
    const given = wordsOf(record, /[^\s,]+/g).map(({ text }) => Number(text.replace(/D/i, "E")));
    if (given.some(Number.isNaN)) invalid(`$${record.name} takes numbers, or FILE=`, record.line);
    const values = new Float64Array(dataset.subjects * count).map((_, k) => given[k % count] ?? Number.NaN);
    return { values, arePhis: record.name === "PHIS" };
  }
  const tables = readResultTables(read(file));
  const table =
    (number ? tables.find((it) => it.number === Number(number)) : tables[0]) ??
    invalid(`${file} has no table ${number ?? ""}`, record.line);
  const arePhis = table.labels.includes("PHI(1)");
  const columns = range(count).map((k) => columnIn(table, `${arePhis ? "PHI" : "ETA"}(${k + 1})`) ?? []);
  const ids = columnIn(table, "ID")?.map(String);
  if (!ids || columns[0]?.length === 0) invalid(`${file} needs the columns ID and ETA(1) or PHI(1)`, record.line);
  return { values: bySubject({ ids, columns }, dataset, count), arePhis };
}
