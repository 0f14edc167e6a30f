// A table, with what was learnt and left out while it was read.
import { unitOfHeader } from "../../schemas/column-name.ts";
import { type Exclusion, LISTED_ROWS } from "../../schemas/validation.ts";
import type { Sheet } from "./sheet.ts";
import type { Table } from "./table.ts";

export interface Source {
  table: Table;
  exclusions: Exclusion[];
  /** From headers such as "WT (kg)". */
  units: Record<string, string>;
  warnings: string[];
}

export function noteExclusion(exclusions: Exclusion[], reason: string, row: number): void {
  const own = exclusions.find((it) => it.reason === reason);
  if (!own) exclusions.push({ reason, count: 1, rows: [row] });
  else if (own.count++ < LISTED_ROWS) own.rows.push(row);
}

/** Sorts a sheet's lines into records and others. */
export class Selection {
  readonly exclusions: Exclusion[] = [];
  private readonly kept: Int32Array;
  private count = 0;

  constructor(private readonly sheet: Sheet) {
    this.kept = new Int32Array(sheet.size);
  }

  get lines(): Int32Array {
    return this.kept.subarray(0, this.count);
  }

  keep(line: number): void {
    this.kept[this.count++] = line;
  }

  exclude(line: number, reason: string): void {
    noteExclusion(this.exclusions, reason, this.sheet.row(line));
  }
}

export function unitsOf(header: readonly string[], names: readonly (readonly string[])[]): Source["units"] {
  return Object.fromEntries(
    names.flatMap((own, position) => {
      const unit = unitOfHeader(header[position] ?? "");
      return unit ? own.map((name) => [name, unit]) : [];
    }),
  );
}
