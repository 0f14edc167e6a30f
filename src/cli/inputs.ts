// From the files that a command names to the fields of a request.
import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { getSystemErrorMap } from "node:util";
import type { FitResult } from "../../schemas/fit.ts";
import type { FremRequest } from "../../schemas/frem.ts";
import { finalFitOf, finalModelOf, isUsable } from "../../schemas/results.ts";
import { decodeText } from "../../schemas/text.ts";
import { obviousSheet, sheetsOf } from "../client/files.ts";
import type { JobResult, Report } from "../client/index.ts";
import { type Fields, isFields, parseFields } from "../client/requests.ts";
import { firstSelected, fremForestOf, isSearch, searchOf, sizesAround } from "../formats/follow-ups.ts";
import { dataPathOf, isJsonText, isModelText } from "../formats/model-file.ts";
import { PsnFile } from "../formats/psn/file.ts";
import { EXIT, Failure, failureOf, type Sources } from "./failure.ts";

export function readBytes(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    const { errno = 0, code, message } = error as NodeJS.ErrnoException;
    const reason = code === "EISDIR" ? "it is a folder" : (getSystemErrorMap().get(errno)?.[1] ?? message);
    throw new Failure(`Cannot read ${path}: ${reason}`);
  }
}

export const readText = (path: string): string => decodeText(path, readBytes(path));

export const readFields = (path: string): Fields => parseFields(readText(path), path);

const besides = (file: string, path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));

async function readData(path: string, wanted?: string): Promise<string> {
  const sheets = await sheetsOf(path, readBytes(path));
  const sheet = wanted === undefined ? obviousSheet(sheets) : sheets.find(({ name }) => name === wanted);
  if (sheet) return sheet.text;
  throw new Failure(`Choose a sheet of ${path} with --sheet: ${sheets.map(({ name }) => name).join(", ")}`);
}

export interface DataOptions {
  from?: string;
  sheet?: string;
  columns?: Record<string, string>;
  set?: Fields;
}

export interface Inputs {
  fields: Fields;
  sources: Sources;
}

export async function readDataFile(path: string, { sheet, columns }: DataOptions): Promise<Inputs> {
  const text = await readData(path, sheet);
  return { fields: { data: { text, columns } }, sources: { data: { path, text, columns } } };
}

export function isDataFile(path: string): boolean {
  if (/\.(json|mod|ctl)$/i.test(path)) return false;
  const text = new TextDecoder().decode(readBytes(path));
  return /\.xls.?$/i.test(path) || !(isJsonText(text) || isModelText(text));
}

/** The model's file holds a control stream, a JSON model, or a whole request. */
async function readFiles(
  modelPath: string,
  dataPath: string | undefined,
  options: DataOptions,
  kind?: string,
): Promise<Inputs> {
  const text = readText(modelPath);
  const isJson = /\.json$/i.test(modelPath) || isJsonText(text);
  if (!isJson && !isModelText(text)) throw new Failure(`${modelPath} is neither a control stream nor a JSON model`);
  const content = isJson ? parseFields(text, modelPath) : { nonmem: text };
  const fields: Fields = ["model", "kind", "preset", "candidates"].some((name) => name in content)
    ? content
    : { model: content };
  const sources: Sources = { model: { path: modelPath, text: isJson ? "" : text } };
  if (
    dataPath === undefined &&
    (fields.data || fields.population || options.set?.population || (kind ?? fields.kind) === "study")
  )
    return { fields, sources };

  const stream = isFields(fields.model) && fields.model.nonmem;
  const named = typeof stream === "string" ? dataPathOf(stream) : undefined;
  const path = dataPath ?? (named && besides(modelPath, named));
  if (!path) throw new Failure(`${modelPath} has no $DATA record, so name the data file after it`);
  if (!dataPath && !existsSync(path))
    throw new Failure(`${modelPath}: $DATA names ${path}, which does not exist. Name the data file after the model`);
  const data = await readDataFile(path, options);
  return { fields: { ...fields, ...data.fields }, sources: { ...sources, ...data.sources } };
}

/** A PsN configuration names its model, and perhaps its folder, before its first section. */
export function readPsnConfig(path: string) {
  const text = readText(path);
  try {
    const config = new PsnFile(text);
    const file = (key: string) => {
      const name = config.find(key)?.value;
      return name ? besides(path, name.replaceAll("\\", "/")) : undefined;
    };
    return { text, model: file("MODEL"), directory: file("DIRECTORY") };
  } catch (error) {
    throw failureOf(error, { psnConfig: { path, text } });
  }
}

export const readReport = (folder: string) => readFields(join(folder, "report.json")) as Report;

/** The first effect that the search selected varies, unless another is named. */
function studyOf(search: Parameters<typeof searchOf>[0], result: JobResult, fit: FitResult, named: unknown): Fields {
  const { candidates, methods } = searchOf(search, result);
  const selected = firstSelected(candidates, fit);
  if (!named && !selected)
    throw new Failure(
      `The search selected no effect with one coefficient. Name one with --set '{"trueEffect": …}' and --effects`,
    );
  const { parameter, covariate, form, centre } = selected ?? {};
  return {
    candidates,
    methods,
    trueEffect: named ?? { parameter, covariate, form, centre },
    subjects: sizesAround(fit.subjects),
    replicates: 100,
    options: { ...search.options, initial: undefined },
  };
}

/** With --from, an earlier run gives its fit and, from its folder, the model and data that no file gives. */
export async function readInputs(
  modelPath: string | undefined,
  dataPath: string | undefined,
  options: DataOptions,
  kind?: string,
): Promise<Inputs> {
  const { from } = options;
  const { fields, sources }: Inputs = modelPath
    ? await readFiles(modelPath, dataPath, options, kind)
    : { fields: {}, sources: {} };
  const isFile = /\.json$/i.test(from ?? "");
  if (!fields.model && (from ? isFile : !modelPath && kind !== "study"))
    throw new Failure("Name a model, or a folder of results with --from");
  if (!from) return { fields, sources };
  const result = readFields(isFile ? from : join(from, "result.json")) as JobResult;
  const request = () => readFields(join(from, "request.json"));
  if (kind === "forest" && !isFile && "baseOfv" in result) {
    if (!isUsable(result)) throw new Failure(`The FREM model in ${from} did not converge`, EXIT.notConverged);
    return { fields: { ...fremForestOf(request() as FremRequest), ...fields }, sources };
  }
  let fit = finalFitOf(result);
  if (fit && !fit.identity && !isFile)
    fit = (await import("../tools/fit/stored.ts")).storedFit(request() as never, result);
  if (!fit?.estimates) throw new Failure(`${from} holds no final fit`);
  if (!isUsable(fit)) throw new Failure(`The fit in ${from} did not converge`, EXIT.notConverged);
  const { data, ...rest } = fields.model ? fields : request();
  const model = finalModelOf(rest, result);
  const search = kind === "study" && !isFile ? request() : {};
  const design = isSearch(search) && studyOf(search, result, fit, fields.trueEffect ?? options.set?.trueEffect);
  return {
    fields: { model, ...design, ...(!fields.population && { data }), ...fields, fit: { ...fit, records: undefined } },
    sources,
  };
}
