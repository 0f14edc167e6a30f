// Columns that are the dose under another name, in another unit or per kg. They follow a new regimen.
import type { Dataset } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import { median, range } from "../../numerics/statistics.ts";

/** A column's value for an amount. `sizeOf` gives the subject's value of another column. */
export type DoseColumn = (amount: number, sizeOf: (name: string) => number) => number;

const DOSE = /^(NOM|ACT)?_?DOSE?_?([MUN]?G|[MUN]MOL)?_?(P?KG|M2)?$|^(MG|D)_?P?KG$/;
/** At 1 mg/kg the weight equals the amount, and is no dose for that. */
const SIZE = /^B?(WT|WGH?T|BW|WEIGHT|BSA)(B|BL|0)?$/;
/** Amounts are rounded to what can be given. */
const ROUNDING = 0.05;

export const mayBeDose = (name: string): boolean => DOSE.test(name) || /DOSE|^TDD$/.test(name);

/** The values alone cannot tell a dose from a covariate that doses were chosen by, so the name has a say. */
export function doseColumnOf(dataset: Dataset, name: string, values: Float64Array): DoseColumn | undefined {
  const { events, table } = dataset;
  if (!events || SIZE.test(name)) return undefined;
  const all = range(table.size).filter((k) => isDose(events.evid[k]));
  const doses = all.filter((k) => events.amount[k] > 0);
  if (doses.length && all.every((k) => values[k] === events.amount[k])) return (amount) => amount;
  if (!DOSE.test(name)) return undefined;
  const fits = [undefined, ...table.names.filter((it) => SIZE.test(it))].map((size) => {
    const sizes = size && dataset.values({ name: size, covariate: true, at: "record" });
    const scales = doses.map((k) => (values[k] * (sizes ? sizes[k] : 1)) / events.amount[k] || 0);
    const scale = median(scales);
    // Loading doses and reductions differ from the nominal dose.
    const count = scales.filter((it) => Math.abs(it / scale - 1) < ROUNDING).length;
    return { size, scale, count };
  });
  const [{ size, scale, count }] = fits.sort((a, b) => b.count - a.count);
  if (count <= (2 * doses.length) / 3) return undefined;
  return (amount, sizeOf) => (scale * amount) / (size ? sizeOf(size) : 1);
}
