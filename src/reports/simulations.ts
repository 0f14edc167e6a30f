// Simulated data sets as one CSV file: the design's records with a new DV, once for each replicate.
import { range } from "d3-array";
import { InputError, refuse } from "../../schemas/input-error.ts";
import type { JobResult } from "../../schemas/job.ts";
import type { Cell } from "../../schemas/report.ts";
import { isItemName } from "../data/items.ts";
import type { Table } from "../data/table.ts";
import { storedFit } from "../tools/fit/stored.ts";
import type { JobSpec } from "../tools/index.ts";
import { type SimulatedSet, simulatedSets } from "../tools/simulate/simulate.ts";
import { csvLines, csvOf } from "./csv.ts";

/** A service holds one request's simulations at once. */
export const MAX_SIMULATED_RECORDS = 1_000_000;

const dotted = (value: number): Cell => (Number.isFinite(value) ? value : ".");

/** Numbers lose a decimal comma. An ID is a label, and may begin with zeros. */
function cellOf(table: Table, name: string, record: number): Cell {
  const label = table.label(name, record);
  const number = name === "ID" ? Number.NaN : Number(label.replace(",", "."));
  return label === "" ? "." : Number.isNaN(number) ? label : number;
}

/** The design's columns keep their order, so that its $INPUT reads the file too. */
export function* simulationsCsv(sets: Iterable<SimulatedSet>): Generator<string> {
  let design: { table: Table; names: string[]; rows: Cell[][] } | undefined;
  for (const { replicate, dataset, etaNames, dv, ipred, etas, classes } of sets) {
    const { table, starts, subjects } = dataset;
    const isFirst = !design;
    if (design?.table !== table) {
      const own = table.names.filter((name) => table.synonyms(name)[0] === name);
      const names = own.map((name) => table.synonyms(name).find(isItemName) ?? name);
      if (!names.includes("DV")) names.push("DV");
      design = { table, names, rows: range(table.size).map((k) => names.map((name) => cellOf(table, name, k))) };
    }
    const { names, rows } = design;
    const added = ["REP", "IPRED", ...etaNames.map((name) => `ETA_${name}`), ...(classes ? ["SUBPOP"] : [])];
    if (isFirst)
      yield* csvOf([...names, ...added.map((name) => (table.has(name) ? `SIM_${name}` : name))], [], () => []);
    const [place, width] = [names.indexOf("DV"), etaNames.length];
    for (let subject = 0; subject < subjects; subject++) {
      const eta = etas.subarray(subject * width, (subject + 1) * width);
      yield csvLines(
        range(starts[subject], starts[subject + 1]).map((k) => [
          ...rows[k].with(place, dotted(dv[k])),
          replicate + 1,
          dotted(ipred[k]),
          ...eta,
          ...(classes ? [classes[subject] + 1] : []),
        ]),
      );
    }
  }
}

export interface Part {
  first: number;
  count?: number;
}

/** The data sets that a predictive check has compared with the data. They follow from its fit and seed. */
export function vpcSimulations(spec: JobSpec, result: JobResult, { first, count }: Part = { first: 0 }) {
  if (spec.kind !== "vpc") return refuse("", `Only a vpc job has simulations, and this is a ${spec.kind} job`);
  if (first >= spec.samples) refuse("/first", `The job has ${spec.samples} samples, counted from 0`);
  const { model, data, seed, samples } = spec;
  const request = { model, data, fit: storedFit(spec, result), seed, effects: [], options: {}, replicate: first };
  return simulatedSets(request, Math.min(count ?? samples, samples - first));
}

/** All work is done before the first line is sent, where a service counts it. */
export function heldAtOnce(sets: Iterable<SimulatedSet>): SimulatedSet[] {
  const held: SimulatedSet[] = [];
  for (const set of sets) {
    if (held.push(set) === 1 || held.length * set.dv.length <= MAX_SIMULATED_RECORDS) continue;
    const reason = `One answer holds ${held.length - 1} of these data sets. Ask for them in parts, with first and count`;
    throw new InputError("limit-exceeded", reason, { pointer: "/count" });
  }
  return held;
}
