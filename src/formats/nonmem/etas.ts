// $ETAS names a file, which a request cannot hold. So an export repeats its values in columns of the data.
import type { Dataset } from "../../data/dataset.ts";
import { range } from "../../numerics/statistics.ts";

export const etaColumn = (index: number): string => `ETAS_${index + 1}`;

/** From each subject's first record. */
export function etasIn(dataset: Dataset, count: number): Float64Array {
  const columns = range(count)
    .map(etaColumn)
    .map((name) => (dataset.table.has(name) ? dataset.values({ name, covariate: false, at: "record" }) : undefined));
  return new Float64Array(dataset.subjects * count).map(
    (_, k) => columns[k % count]?.[dataset.starts[Math.floor(k / count)]] ?? 0,
  );
}
