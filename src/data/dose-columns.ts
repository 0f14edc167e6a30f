// Doses that a file means but does not state in AMT.
import { isBlank } from "./cells.ts";
import { type Events, isDose } from "./events.ts";
import { isItem } from "./items.ts";
import { MISSING_VALUE, type Table } from "./table.ts";

/** Whether a control stream reads the data, which decides the remedy. */
type Dialect = { nonmem: boolean };

const DOSE_NAME = /DOS(E|IS)|^DOS$|AMT|AMOUNT/;

export const isPositive = (table: Table, column: string, record: number): boolean =>
  Number(table.label(column, record).replace(",", ".")) > 0;

/** Whether the column holds a positive number on some records, and only on records without a measured DV. */
export function isShapedLikeDoses(table: Table, name: string): boolean {
  let isMeasured = false;
  let isDosed = false;
  for (let record = 0; record < table.size; record++) {
    const [measured, dosed] = [isPositive(table, "DV", record), isPositive(table, name, record)];
    if (measured && dosed) return false;
    isMeasured ||= measured;
    isDosed ||= dosed;
  }
  return isMeasured && isDosed;
}

/** In data without AMT, the column that most probably holds the doses: by its name, else by where it has values. */
export function probableDoseColumn(table: Table): string | undefined {
  if (table.has("AMT")) return undefined;
  const others = table.names.filter((name) => !isItem(table, name));
  const shaped = others.filter((name) => isShapedLikeDoses(table, name));
  return [...shaped, ...others].find((name) => DOSE_NAME.test(name)) ?? shaped[0];
}

/** One fault for the whole column, in place of one for each dose record. */
export function reportNoAmtColumn(table: Table, { nonmem }: Dialect, probable?: string): void {
  const remedy = nonmem
    ? `write ${probable ?? "DOSE"}=AMT in $INPUT`
    : `name it in "columns", as in { "AMT": "${probable ?? "Dose"}" }`;
  const reason = `The data have no AMT column. If ${probable ?? "another column"} holds the doses, ${remedy}`;
  table.report(reason, { column: "AMT" });
}

/** A stated 0 is a placebo, but a blank amount is not a dose of 0. */
export function checkAmounts(table: Table, events: Events, conventions: Dialect): void {
  const { evid, amount, rate, interval, additional, steadyState } = events;
  const hasDosingItems = (k: number) => amount[k] === 0 && (rate[k] !== 0 || additional[k] > 0);
  // Without EVID, a dose that has lost its amount shows by its RATE or ADDL, unless those are written on every row.
  const wasDose = (k: number) =>
    !table.has("EVID") && isBlank(table.label("DV", k)) && !hasDosingItems(k - 1) && !hasDosingItems(k + 1);
  for (let record = 0; record < table.size; record++) {
    if (amount[record] !== 0 || !(isDose(evid[record]) || (hasDosingItems(record) && wasDose(record)))) continue;
    // A constant infusion at steady state has a rate and no amount.
    if (steadyState[record] > 0 && interval[record] === 0) continue;
    if (!table.has("AMT")) {
      reportNoAmtColumn(table, conventions, probableDoseColumn(table));
      return;
    }
    const given = table.numbers("AMT")[record];
    if (Number.isNaN(given) || given === MISSING_VALUE)
      table.report("A dose record lacks its AMT; write 0 for a placebo", { row: table.row(record), column: "AMT" });
  }
}
