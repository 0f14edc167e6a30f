// The tables of a request: its own, or else those of its control stream, or else a usual one.
import type { TableRequest } from "../../../../schemas/export.ts";
import { InputError } from "../../../../schemas/input-error.ts";
import type { ModelInput } from "../../../../schemas/model.ts";
import type { Analysis } from "../../analysis.ts";
import { importControlStream, STREAM } from "../import.ts";
import { Problem } from "../records.ts";
import { readTables, type TableRecord } from "./table-record.ts";
import { streamVocabulary, vocabularyOf } from "./vocabulary.ts";

/** An export and its results share a folder with the tables. */
const TAKEN = /^(model\.(mod|lst|ext|phi|phm|cov|cor|coi|shk|grd|xml)|data\.csv|etas\.phi|FCON|not-.*\.txt)$/i;

/** A plain name, whatever folder the stream has put before it. */
function fileOf({ file, number }: TableRecord): string {
  const name = (file?.split(/[\\/]/).at(-1) ?? "").replace(/[^\w.-]|^[.-]/g, "_").slice(0, 100);
  return !name ? `model.tab${number}` : TAKEN.test(name) ? `table-${name}` : name;
}

function usualTable({ model, dataset, effects }: Analysis, variables: ReadonlySet<string>): TableRequest {
  const columns = ["ID", "TIME", "AMT", ...effects.map(({ covariate }) => covariate)];
  const items = [
    ...columns.filter((name) => dataset.table.has(name)),
    ...["EVID", "MDV", "DV", "PRED", "RES", "WRES", "CWRES", "IWRES"],
    ...["IPRED", "MIXEST", ...model.omega.names].filter((name) => variables.has(name)),
  ];
  return { file: "sdtab", items: [...new Set(items), "ETAS(1:LAST)"], options: [] };
}

/** Of a stream's tables, those that cannot be written are in `refusals`. One that the request lists is refused. */
export function wantedTables(analysis: Analysis, request: { model: ModelInput; tables?: TableRequest[] }) {
  const { model, dataset } = analysis;
  const stream = "nonmem" in request.model ? request.model.nonmem : undefined;
  const problem = new Problem(stream ?? "");
  const own = stream
    ? streamVocabulary(problem, { ...importControlStream(stream), model })
    : vocabularyOf(model, dataset.table.names);
  const vocabulary = { ...own, replacements: new Map(own.replacements) };
  const asked = request.tables ?? (stream ? undefined : [usualTable(analysis, own.variables)]);
  if (asked && !own.variables.has("IWRES") && !own.columns.has("IWRES"))
    vocabulary.replacements.set("IWRES", "CIWRESI");
  const records = asked?.map(({ items, options, file }) => {
    const words = [...items, "NOPRINT", "NOAPPEND", "ONEHEADER", `FILE=${file}`, ...options];
    return { name: "TABLE", text: ` ${words.join(" ")}`, line: 0 };
  });
  const [tables, refusals]: [TableRecord[], InputError[]] = [[], []];
  for (const [k, table] of readTables(records ?? problem.all("TABLE"), vocabulary).entries()) {
    if (!(table instanceof InputError)) tables.push({ ...table, file: fileOf(table) });
    else if (request.tables) throw new InputError(table.code, table.reason, { pointer: `/tables/${k}` });
    else refusals.push(new InputError(table.code, table.reason, { ...table.location, pointer: STREAM }));
  }
  return { tables, refusals };
}
