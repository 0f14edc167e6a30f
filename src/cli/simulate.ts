// covarium simulate, and the simulations of a predictive check. They are drawn in the command's own process.
import { once } from "node:events";
import { join } from "node:path";
import { parse } from "../../schemas/parse.ts";
import { SimulateRequest } from "../../schemas/simulation.ts";
import type { Fields } from "../client/requests.ts";
import "../engine.ts";
import { simulationsCsv, vpcSimulations } from "../reports/simulations.ts";
import { inlineOnly } from "../tools/request.ts";
import { simulatedSets } from "../tools/simulate/simulate.ts";
import { readFields } from "./inputs.ts";
import { saveFiles } from "./results-folder.ts";
import { note } from "./terminal.ts";

/** As CSV, to standard output. */
export async function simulate(fields: Fields, samples: number): Promise<void> {
  const request = inlineOnly(parse(SimulateRequest, JSON.parse(JSON.stringify(fields))), ["model"]);
  const warnings = new Set<string>();
  function* sets() {
    for (const set of simulatedSets(request, samples)) {
      for (const text of set.warnings) warnings.add(text);
      yield set;
    }
  }
  for (const part of simulationsCsv(sets())) {
    // NONMEM would take a byte order mark for data.
    if (process.stdout.write(part.replace(/^\ufeff/, ""))) continue;
    if (!(await once(process.stdout, "drain").catch(() => undefined))) break;
  }
  for (const text of warnings) note(`Warning: ${text}`);
}

export function saveSimulations(folder: string): Promise<void> {
  const [request, result] = ["request.json", "result.json"].map((name) => readFields(join(folder, name)) as never);
  return saveFiles(folder, [["tables/simulations.csv", simulationsCsv(vpcSimulations(request, result))]]);
}
