// Under M3 a column may flag the records below the limit. In a replicate it has to follow the simulated values.
import type { Dataset } from "../../data/dataset.ts";
import { isRecordItem } from "../../data/items.ts";
import { withColumns } from "../../data/with-columns.ts";
import { endpointValues } from "../../estimation/diagnostics/endpoints.ts";
import { hasLikelihood } from "../../estimation/linearised/sensitivities.ts";
import type { Model } from "../../model/model.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { simulable } from "../../simulation/censoring.ts";
import { inputsOf } from "../../simulation/inputs.ts";
import { endpointsOf, observedRecords, singleLimitOf } from "../vpc/observed.ts";

export type Censor = (simulated: Dataset) => Dataset;

/**
 * A record below its endpoint's limit gets the flags and the DV of one that was so in the original data, and any other
 * the flags of one that was not. Undefined unless columns flag the records, and each endpoint has a single limit.
 */
export function censorOf(model: Model, original: Dataset, compiler: Compiler): Censor | undefined {
  if (!hasLikelihood(model)) return undefined;
  const { ofFlag } = inputsOf(model, original, compiler);
  const flags = ofFlag.filter((name) => !isRecordItem(name));
  if (flags.length === 0 || ofFlag.includes("DV")) return undefined;
  const { limits } = simulable(model, original, compiler);
  const records = observedRecords(original);
  const examples = new Map<number | null, { limit: number; below: number; above: number }>();
  for (const [endpoint, members] of endpointsOf(original)) {
    const own = members.map((k) => records[k]);
    const [below, above] = [true, false].map((isBelow) => own.find((record) => limits.has(record) === isBelow));
    if (below === undefined) continue;
    const limit = singleLimitOf(own.flatMap((record) => limits.get(record) ?? []));
    if (limit === undefined || above === undefined) return undefined;
    examples.set(endpoint, { limit, below, above });
  }
  const valuesOf = (dataset: Dataset, name: string) => dataset.values({ name, covariate: false, at: "record" });
  return (simulated) => {
    const [dv, endpoints] = [valuesOf(simulated, "DV"), endpointValues(simulated)];
    return [...flags, "DV"].reduce((dataset, name) => {
      if (!original.table.has(name) || !dataset.table.has(name)) return dataset;
      const given = valuesOf(original, name);
      const values = valuesOf(simulated, name).map((value, record) => {
        const example = simulated.observed[record] && examples.get(endpoints ? endpoints[record] || 0 : null);
        if (!example) return value;
        return dv[record] < example.limit ? given[example.below] : name === "DV" ? value : given[example.above];
      });
      return withColumns(dataset, new Map([[name, values]]));
    }, simulated);
  };
}
