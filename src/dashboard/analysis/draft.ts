// The analysis being put together. It lives only in this tab's memory, and outlasts visits to other pages.
import { batch, signal } from "@preact/signals";
import type { Form } from "../../../schemas/effect.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import type { MethodName } from "../../../schemas/methods.ts";
import { obviousSheet, sheetsOf } from "../../client/files.ts";
import type { Data, Model } from "../../client/index.ts";
import { parseFields } from "../../client/requests.ts";
import type { Sheet } from "../../client/workbook.ts";
import { isJsonText, isModelText } from "../../formats/model-file.ts";
import { chosenModel } from "./model-choices.ts";

export const file = signal<{ name: string; sheets: Sheet[] } | undefined>(undefined);
export const sheetName = signal("");
/** The header under which each data item stands, where that is not its own name. */
export const columns = signal<Record<string, string>>({});

export const modelMode = signal<"choices" | "text">("choices");
export const modelText = signal("");

export const task = signal<"fit" | "select" | "frem" | "bootstrap" | "sir" | "profile" | "vpc" | "forest">("fit");
/** Pairs, as PARAMETER:COVARIATE. */
export const included = signal<string[]>([]);
export const candidates = signal<string[]>([]);
export const forms = signal<Record<string, Form>>({});
export const fremCovariates = signal<string[]>([]);
export const methods = signal<MethodName[]>(["scm"]);
export const settings = {
  pForward: signal("0.05"),
  pBackward: signal("0.01"),
  criterion: signal<"" | "aic" | "aicc" | "bic">(""),
  samples: signal("1000"),
  stratify: signal(""),
  x: signal<"TIME" | "TAD" | "PRED">("TIME"),
  predictionCorrected: signal(false),
  seed: signal("1"),
  label: signal(""),
  further: signal(""),
};

export const sheet = (): Sheet | undefined => file.value?.sheets.find(({ name }) => name === sheetName.value);

export const usesControlStream = (): boolean => modelMode.value === "text" && !isJsonText(modelText.value);

export function draftData(): Data | undefined {
  const text = sheet()?.text;
  // A control stream names its columns by position.
  const mapped = usesControlStream() ? [] : Object.entries(columns.value).filter(([, header]) => header);
  return text === undefined ? undefined : { text, columns: mapped.length ? Object.fromEntries(mapped) : undefined };
}

/** Throws if what was typed is no model at all. */
export function draftModel(): Model {
  if (modelMode.value === "choices") return chosenModel();
  if (usesControlStream()) return { nonmem: modelText.value };
  const fields = parseFields(modelText.value, "The model");
  return (fields.model ?? fields) as Model;
}

export function attemptModel(): { model?: Model; error?: unknown } {
  try {
    return { model: draftModel() };
  } catch (error) {
    return { error };
  }
}

/** The model and the data that the draft held when each job was started from it. */
const sources = new Map<string, unknown[]>();
const source = () => [sheet(), columns.value, JSON.stringify(attemptModel().model)];

export const noteJob = (id: string): void => void sources.set(id, source());
export const isSourceOf = (id: string): boolean => source().every((part, k) => part === sources.get(id)?.[k]);

export function setData(name: string, sheets: Sheet[], chosen?: Sheet): void {
  batch(() => {
    file.value = { name, sheets };
    sheetName.value = (sheets.length === 1 ? sheets[0] : chosen)?.name ?? "";
    columns.value = {};
  });
}

export function setModelText(text: string): void {
  batch(() => {
    modelMode.value = "text";
    modelText.value = text;
  });
}

/** Takes a data file, a model, or one of each. */
export async function takeFiles(files: File[]): Promise<void> {
  const read = await Promise.all(
    files.map(async (own) => {
      if (own.size > LIMITS.bodyBytes) throw new Error(`${own.name} is larger than ${LIMITS.bodyBytes / 1e6} MB`);
      const sheets = await sheetsOf(own.name, new Uint8Array(await own.arrayBuffer()));
      const head = sheets[0].text.slice(0, LIMITS.codeCharacters);
      const isModel = /\.(mod|ctl|json)$/i.test(own.name) || isModelText(head);
      return { name: own.name, sheets, isModel };
    }),
  );
  const [models, tables] = [true, false].map((isModel) => read.filter((it) => it.isModel === isModel));
  if (models.length > 1 || tables.length > 1) throw new Error("Give at most one data file and one model");
  if (models.length) setModelText(models[0].sheets[0].text);
  if (tables.length) setData(tables[0].name, tables[0].sheets, obviousSheet(tables[0].sheets));
}
