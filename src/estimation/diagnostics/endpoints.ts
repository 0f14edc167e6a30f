// Which column of the data tells kinds of observation apart, where the model does not say.
import type { Dataset } from "../../data/dataset.ts";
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

/** Whether observations that are alike in one column are alike in the other. */
function implies(dataset: Dataset, name: string, other: string): boolean {
  const [keys, values] = [name, other].map((it) => observedCodes(dataset, it));
  const implied = new Map(Array.from(keys, (key, k) => [key, values[k]]));
  return keys.every((key, k) => Object.is(implied.get(key), values[k]));
}

export function endpointColumn(dataset: Dataset): string | undefined {
  const { endpointColumn: stated, selectors = [], analytes = [] } = dataset.conventions;
  if (stated) return stated;
  const present = (...names: string[]) =>
    names.filter((name) => dataset.table.has(name) && !/^(ID|DV|TIME|TAD|MDV|EVID|AMT)$/.test(name));
  const levelsOf = (name: string) => new Set(observedCodes(dataset, name)).size;
  const differs = (name: string) => levelsOf(name) > 1;
  const coded = present(...analytes).filter((name) => levelsOf(name) <= FEW_VALUES);
  const chooser =
    present(...coded, ...selectors).find((name) => splits(dataset, name)) ?? present("CMT", ...coded).find(differs);
  // A DVID that the model does not read may as well number the studies.
  const counts = (name: string) =>
    !chooser || [...analytes, ...selectors].includes(name) || splits(dataset, name) || implies(dataset, name, chooser);
  const named = present("DVID", "YTYPE");
  return named.find((name) => differs(name) && counts(name)) ?? chooser ?? named[0] ?? present("CMT")[0];
}

/** For each record. Labels stand as their codes. */
export function endpointValues(dataset: Dataset): Float64Array | undefined {
  const name = endpointColumn(dataset);
  return name ? codesOf(dataset, name) : undefined;
}
