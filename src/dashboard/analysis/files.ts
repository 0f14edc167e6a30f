// What dropped files do to the draft.
import { LIMITS } from "../../../schemas/limits.ts";
import { obviousSheet, sheetsOf } from "../../client/files.ts";
import { type Fields, parseFields } from "../../client/requests.ts";
import type { Sheet } from "../../client/workbook.ts";
import { isJsonText, isModelText } from "../../formats/model-file.ts";
import { analysis, openRequest } from "../drafts.ts";
import { at, fieldsIn } from "../form/binding.ts";
import { withKind } from "./requests.ts";

export interface Dropped {
  name: string;
  sheets: Sheet[];
}

function roleOf({ name, sheets }: Dropped): "model" | "PsN configuration" | "data file" {
  const head = sheets[0].text.slice(0, LIMITS.codeCharacters);
  if (/\.(mod|ctl|json)$/i.test(name) || isModelText(head)) return "model";
  return /\.scm$/i.test(name) || /^\s*\[test_relations\]/im.test(head) ? "PsN configuration" : "data file";
}

/** A mended file keeps the mapping, as far as it still has those headers. */
export function withText(data: unknown, text: string): Fields {
  const { columns, categories } = fieldsIn(data);
  const kept = Object.entries(fieldsIn(columns)).filter(([, header]) => text.includes(`${header}`));
  return { text, columns: kept.length ? Object.fromEntries(kept) : undefined, categories };
}

/** By a field that only they have, for a request without a `kind`. */
const KINDS = { methods: "compare", method: "select", psnConfig: "scm", rules: "scm", covariates: "frem" };

/** Nothing that was set for the earlier model is added to this one. */
function withModelFile(request: Fields, { name, sheets: [{ text }] }: Dropped): Fields {
  const fields = isJsonText(text) ? parseFields(text, name) : { nonmem: text };
  if (!fields.model && !fields.kind) {
    // A control stream names its columns by position.
    const data = fields.nonmem && request.data ? { ...request.data, columns: undefined } : request.data;
    const kind =
      request.kind === "develop" || request.kind === "scm" || request.kind === "compare" ? "fit" : request.kind;
    return withKind({ model: fields, data }, `${kind}`);
  }
  const kind = Object.entries(KINDS).find(([field]) => field in fields)?.[1] ?? "fit";
  // An id names data that this service may not have.
  const { id, ...reading } = fieldsIn(fields.data);
  const hasOwn = fields.kind === "study" || (fields.data && !(id && request.data));
  return { kind, ...fields, data: hasOwn ? fields.data : request.data && { ...request.data, ...reading } };
}

/** Takes a data file, a model or request, a PsN configuration, or one of each. Gives the page that then shows them. */
export function take(files: Dropped[]): string {
  const [model, config, table] = (["model", "PsN configuration", "data file"] as const).map((role) => {
    const own = files.filter((file) => roleOf(file) === role);
    if (own.length > 1) throw new Error(`Give one ${role} at a time: ${own.map(({ name }) => name).join(" or ")}`);
    return own.at(0);
  });
  let [request, about, sheets] = [analysis.request.value, analysis.about.value, analysis.sheets.value];
  if (model) {
    const { data } = request;
    const { label = model.name, ...own } = withModelFile(request, model);
    request = own;
    const isOtherData = ["text", "rows"].some((it) => at(data, it) !== at(request.data, it));
    if (isOtherData) [about, sheets] = [{}, []];
    about = { ...(!table && about), label: `${label}`.slice(0, 200) };
  }
  if (config) {
    const { method: _, effects, ...search } = withKind(request, "select");
    request = { ...search, kind: "scm", psnConfig: config.sheets[0].text };
  }
  if (table) {
    const earlier = sheets.find(({ text }) => text === at(request.data, "text"))?.name;
    const sheet = table.sheets.find(({ name }) => name === earlier) ?? obviousSheet(table.sheets);
    const { id: _, ...reading } = fieldsIn(request.data);
    request = { ...request, data: sheet ? withText(reading, sheet.text) : undefined };
    [about, sheets] = [{ ...about, dataName: table.name, dataFrom: undefined }, table.sheets];
  }
  const path = openRequest(request, about);
  if (request.kind !== "study") analysis.sheets.value = sheets;
  return path;
}

export async function read(file: File): Promise<Dropped> {
  if (file.size > LIMITS.bodyBytes) throw new Error(`${file.name} is larger than ${LIMITS.bodyBytes / 1e6} MB`);
  return { name: file.name, sheets: await sheetsOf(file.name, new Uint8Array(await file.arrayBuffer())) };
}
