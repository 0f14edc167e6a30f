import Papa from "papaparse";
import type { ReplicateResult, ScenarioMetrics } from "../../../schemas/study.ts";
import type { Service } from "../jobs/service.ts";

const PAGE = 1000;
const FIELDS = [
  "scenario",
  "subjects",
  "effect",
  "correlation",
  "index",
  "method",
  "status",
  "reason",
  "fits",
  "failedFits",
  "selected",
  "entered",
  "found",
  "coefficient",
  "relations",
  "predictionError",
  "structure",
];

function rowsOf({ scenario, index, methods }: ReplicateResult, scenarios: readonly ScenarioMetrics[]) {
  const { subjects, effect, correlation } = scenarios[scenario];
  return Object.entries(methods).map(([method, outcome]) => {
    const lists = outcome.status === "ok" && {
      ...outcome.parameters,
      ...outcome.relations,
      relations: Object.keys(outcome.relations).join(" "),
      selected: outcome.selected.join(" "),
      entered: outcome.entered.join(" "),
    };
    return { scenario, subjects, effect, correlation, index, method, ...outcome, ...lists };
  });
}

/** Streams page by page, so that a study of any size fits in memory. */
export function replicatesCsv(
  service: Service,
  id: string,
  scenarios: readonly ScenarioMetrics[],
): ReadableStream<Uint8Array> {
  const [{ parameters, relations }] = Object.values(scenarios[0].methods);
  const columns = [...FIELDS, ...Object.keys({ ...parameters, ...relations })];
  let offset = 0;
  return new ReadableStream({
    async pull(controller) {
      const results = (await service.replicates(id, offset, PAGE))?.results ?? [];
      if (results.length === 0) return controller.close();
      const rows = results.flatMap((result) => rowsOf(result, scenarios));
      // Posted results are users' text, which a spreadsheet must not take for a formula.
      controller.enqueue(
        new TextEncoder().encode(`${Papa.unparse(rows, { columns, header: offset === 0, escapeFormulae: true })}\r\n`),
      );
      offset += PAGE;
    },
  });
}
