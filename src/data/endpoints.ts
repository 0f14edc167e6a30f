// Which of a JSON model's endpoints each record belongs to.
import { throwFault } from "./cells.ts";
import { labelIndex, type Table } from "./table.ts";

export interface EndpointConventions {
  /** The column that tells a JSON model's endpoints apart. */
  endpointColumn?: string;
  endpoints?: { name: string; value: number | string }[];
}

/** Indexes of `conventions.endpoints`; −1 where none fits, and 0 throughout if the model has only one. */
export function endpointIndexes({
  table,
  conventions,
}: {
  table: Table;
  conventions: EndpointConventions;
}): Int32Array {
  const { endpointColumn: column, endpoints = [] } = conventions;
  if (!column) return new Int32Array(table.size);
  if (!table.has(column)) throwFault(`The endpoints need the column ${column}`, { pointer: "/model/endpointColumn" });
  const { codes = table.numbers(column), labels = [] } = table.categories(column) ?? {};
  const values = endpoints.map(({ value }) => (typeof value === "number" ? value : labelIndex(labels, value)));
  return Int32Array.from(codes, (code) => values.indexOf(code));
}
