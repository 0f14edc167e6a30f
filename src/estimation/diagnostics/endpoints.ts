// Which column of the data tells kinds of observation apart, where the model does not say.
import type { Dataset } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import { FEW_VALUES } from "../../data/items.ts";
import { range } from "../../numerics/statistics.ts";

const codesOf = (dataset: Dataset, name: string): Float64Array =>
  name === "CMT" && dataset.events
    ? dataset.events.compartment
    : dataset.values({ name, covariate: dataset.labels(name) !== undefined, at: "record" });

const observedCodes = (dataset: Dataset, name: string): Float64Array =>
  codesOf(dataset, name).filter((_, record) => dataset.observed[record]);

/** Whether some subject's observations differ in a column of codes. A fraction, such as a haematocrit, is a weight. */
function splits(dataset: Dataset, name: string): boolean {
  const values = observedCodes(dataset, name);
  if (values.some((value) => value > 0 && value < 1)) return false;
  return range(dataset.subjects).some((subject) => {
    const own = values.subarray(dataset.observationStarts[subject], dataset.observationStarts[subject + 1]);
    return own.some((value) => !Object.is(value, own[0]));
  });
}

/** Whether observations that are alike in `keys` are alike in `values`. */
function implies(keys: Float64Array, values: Float64Array): boolean {
  const implied = new Map(Array.from(keys, (key, k) => [key, values[k]]));
  return keys.every((key, k) => Object.is(implied.get(key), values[k]));
}

/** For each observation, the compartment of the latest dose. */
function routesOf({ events, observed, table }: Dataset): Float64Array {
  const routes = new Float64Array(table.size);
  for (let k = 0; events && k < table.size; k++)
    routes[k] = isDose(events.evid[k]) ? events.compartment[k] : (routes[k - 1] ?? 0);
  return routes.filter((_, record) => observed[record]);
}

export function endpointColumn(dataset: Dataset): string | undefined {
  const { endpointColumn: stated, selectors = [], ofErrors = [], analytes = [] } = dataset.conventions;
  if (stated) return stated;
  const present = (...names: string[]) =>
    names.filter((name) => dataset.table.has(name) && !/^(ID|DV|TIME|TAD|MDV|EVID|AMT)$/.test(name));
  const codes = (name: string) => observedCodes(dataset, name);
  const differs = (name: string) => new Set(codes(name)).size > 1;
  // One that follows the doses only says in which of two parallel compartments the drug is.
  const isAnalyte = (own: Float64Array) =>
    own.every(Number.isInteger) && new Set(own).size <= FEW_VALUES && !implies(routesOf(dataset), own);
  const chooser =
    present(...selectors).find((name) => !ofErrors.includes(name) && splits(dataset, name)) ??
    present("CMT").find(differs) ??
    present(...analytes).find((name) => isAnalyte(codes(name)));
  const saysAsMuch = (name: string) => !!chooser && implies(codes(name), codes(chooser));
  // A DVID that the model does not read may as well number the studies.
  const counts = (name: string) =>
    !chooser || [...analytes, ...selectors].includes(name) || splits(dataset, name) || saysAsMuch(name);
  const named = present("DVID", "YTYPE");
  return (
    named.find((name) => differs(name) && counts(name)) ??
    present(...selectors).find((name) => splits(dataset, name) && saysAsMuch(name)) ??
    chooser ??
    named[0] ??
    present("CMT")[0]
  );
}

/** For each record. Labels stand as their codes. */
export function endpointValues(dataset: Dataset): Float64Array | undefined {
  const name = endpointColumn(dataset);
  return name ? codesOf(dataset, name) : undefined;
}
