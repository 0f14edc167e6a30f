import { Dataset } from "./dataset.ts";

/** The same records with these columns, which are added or replace those of their names. */
export function withColumns(dataset: Dataset, columns: ReadonlyMap<string, Float64Array>): Dataset {
  if (columns.size === 0) return dataset;
  const { table, conventions, starts } = dataset;
  const changed: typeof table = {
    ...table,
    names: [...new Set([...table.names, ...columns.keys()])],
    has: (name) => columns.has(name) || table.has(name),
    numbers: (name) => columns.get(name) ?? table.numbers(name),
    label: (name, record) => (table.has(name) ? table.label(name, record) : `${columns.get(name)?.[record] ?? ""}`),
    categories: (name) => (columns.has(name) ? undefined : table.categories(name)),
  };
  return new Dataset(changed, conventions, starts);
}
