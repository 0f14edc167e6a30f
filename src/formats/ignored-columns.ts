// Columns that dose, censor or tell endpoints apart in other programs' formats, and that the model does not read.
import { isBlank } from "../data/cells.ts";
import type { Dataset } from "../data/dataset.ts";
import { isShapedLikeDoses, probableDoseColumn, reportNoAmtColumn } from "../data/dose-columns.ts";
import { isDose } from "../data/events.ts";
import { CENSORING_COLUMNS, ENDPOINT_COLUMNS, FEW_VALUES } from "../data/items.ts";
import { targetsOf } from "../language/syntax.ts";
import type { Model } from "../model/model.ts";
import { readsOf } from "../model/reads.ts";
import { range } from "../numerics/statistics.ts";

const DURATIONS = /^(DUR|DURATION|TINF|INFDUR|INF_DUR|INFUSION_(DURATION|TIME))$/;
const [CENSORING, ENDPOINTS] = [CENSORING_COLUMNS, ENDPOINT_COLUMNS].map((names) => RegExp(`^(${names.join("|")})$`));
const ROUTES = /^(ADM|ADMID|ADMINISTRATION_ID)$/;

/** Data without AMT are refused if the model has nothing else to predict from, or a column is clearly the doses. */
function checkDoses(model: Model, dataset: Dataset, read: ReadonlySet<string>): string[] {
  const { table, events } = dataset;
  if (!model.kinetics || table.has("AMT") || events?.evid.some(isDose)) return [];
  const column = probableDoseColumn(table);
  const isUnread = column !== undefined && !read.has(column);
  const startsEmpty = ![...targetsOf(model.pk)].some((target) => target.startsWith("A_0("));
  const staysEmpty = model.kinetics.kind === "mammillary" && startsEmpty && table.has("DV");
  if (staysEmpty || (isUnread && isShapedLikeDoses(table, column)))
    reportNoAmtColumn(table, dataset.conventions, column);
  else if (isUnread && table.has("DV"))
    return [`The data have no AMT column, so no dose is given. The model does not read ${column}.`];
  return [];
}

/** Warnings that name each such column. Under a control stream NONMEM would pass over them too. */
export function ignoredColumns(model: Model, dataset: Dataset): string[] {
  const { table, events, observed, conventions } = dataset;
  const { kinetics } = model;
  const read = readsOf(model).all;
  const unread = (pattern: RegExp) =>
    table.names.filter(
      (name) => pattern.test(name) && table.synonyms(name).every((own) => !read.has(own) && pattern.test(own)),
    );
  const doses = () => range(table.size).filter((record) => events && isDose(events.evid[record]));
  const observations = () => range(table.size).filter((record) => observed[record]);
  const cell = (name: string, record: number) => {
    const text = table.label(name, record);
    return isBlank(text) ? "" : Number.isNaN(Number(text)) ? text.toUpperCase() : String(Number(text));
  };
  const isSet = (name: string, record: number) => !/^(|0|-99|N|NO|F|FALSE)$/.test(cell(name, record));
  const levels = (name: string, records: number[]) => [...new Set(records.map((k) => cell(name, k)))].filter(Boolean);
  /** Whether a column that does count tells these records apart as `name` does. */
  const isImplied = (name: string, records: number[], others: string[]) =>
    others.some((other) => {
      const implied = new Map<string, string>();
      return records.every((record) => {
        const [key, value] = [cell(other, record), cell(name, record)];
        return (implied.get(key) ?? value) === value && implied.set(key, value).size <= FEW_VALUES;
      });
    });
  const inCode = [...read].filter((name) => table.has(name) && name !== "DV" && name !== "TIME");
  const advice = (json: string) => (conventions.nonmem ? "" : ` ${json}`);

  const durations = unread(DURATIONS).flatMap((name) => {
    const first = doses().find((record) => isSet(name, record) && events?.rate[record] === 0);
    if (first === undefined) return [];
    return `The model does not read ${name}, so the dose in row ${table.row(first)} and others like it are boluses. For infusions, give RATE = AMT / ${name}.`;
  });
  const censoring = unread(CENSORING).flatMap((name) => {
    const flagged = observations().filter((record) => isSet(name, record));
    if (flagged.length === 0 || targetsOf(model.error).has("F_FLAG")) return [];
    return `The model does not read ${name}, so the ${flagged.length} observations that it flags, from row ${table.row(flagged[0])} on, count as measured.${advice(`Name it as the "flag" of "belowLimit".`)}`;
  });
  const byCmt = kinetics?.observesCmt ? ["CMT"] : [];
  const endpoints = [...unread(ENDPOINTS), ...(byCmt.length || !kinetics ? [] : unread(/^CMT$/))].flatMap((name) => {
    const records = observations();
    const found = levels(name, records);
    if (found.length < 2 || isImplied(name, records, [...byCmt, ...inCode])) return [];
    return `The model does not read ${name}, so the observations with ${name} ${found.slice(0, 5).join(", ")} are pooled as one endpoint.${advice(`List them in "endpoints", or leave the others out with MDV 1.`)}`;
  });
  const routes = unread(ROUTES).flatMap((name) => {
    const records = doses();
    if (levels(name, records).length < 2 || isImplied(name, records, ["CMT", "RATE", ...inCode])) return [];
    return `The model does not read ${name}, so all doses take one route. Give their compartments in CMT.`;
  });
  return [...checkDoses(model, dataset, read), ...durations, ...censoring, ...endpoints, ...routes];
}
