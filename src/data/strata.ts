import { InputError, refuse } from "../../schemas/input-error.ts";
import { range } from "../numerics/statistics.ts";
import { isBlank } from "./cells.ts";
import type { Dataset } from "./dataset.ts";

export const MAX_STRATA = 200;

export interface Stratum {
  label: string;
  /** The stratum's records, as positions in the list that was split. */
  members: number[];
}

export function requireColumn({ table }: Dataset, name: string, pointer: string): void {
  if (!table.has(name)) refuse(pointer, `The data have no column ${name}`);
}

/** A column's cells, which may be text. As with covariates, a blank takes the subject's value above it, else below. */
function labelsOf({ table, starts, subjects }: Dataset, name: string): string[] {
  return range(subjects).flatMap((subject) => {
    const cells = range(starts[subject + 1] - starts[subject]).map((k) => table.label(name, starts[subject] + k));
    let known = cells.find((cell) => !isBlank(cell)) ?? "missing";
    return cells.map((cell) => {
      if (!isBlank(cell)) known = cell;
      const number = Number(known.replace(",", "."));
      return Number.isNaN(number) ? known : String(number);
    });
  });
}

/** Splits records by their values in some columns. */
export function strataOf(dataset: Dataset, records: readonly number[], columns: readonly string[]): Stratum[] {
  for (const name of columns) requireColumn(dataset, name, "/stratify");
  const labels = columns.map((name) => labelsOf(dataset, name));
  const groups = new Map<string, number[]>();
  records.forEach((record, position) => {
    const label = columns.map((name, k) => `${name} = ${labels[k][record]}`).join(", ");
    if (!groups.get(label)?.push(position)) groups.set(label, [position]);
  });
  if (groups.size > MAX_STRATA) {
    const reason = `These columns give ${groups.size} strata; the limit is ${MAX_STRATA}`;
    throw new InputError("limit-exceeded", reason, { pointer: "/stratify" });
  }
  const { compare } = new Intl.Collator("en", { numeric: true });
  return [...groups].map(([label, members]) => ({ label, members })).sort((a, b) => compare(a.label, b.label));
}
