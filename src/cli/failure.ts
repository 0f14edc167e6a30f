// Why a command ends without a result: the message, and the exit code.
import { InputError } from "../../schemas/input-error.ts";
import type { Problem } from "../../schemas/problem.ts";
import { ProblemError } from "../../schemas/problem-error.ts";
import { isFields } from "../client/requests.ts";
import { ConnectionError } from "../client/transport.ts";
import { headerOf } from "../data/header.ts";
import { inOwnWords, ownLabels } from "../data/own-labels.ts";

export const EXIT = { failure: 1, badInput: 2, notConverged: 3, noService: 4, interrupted: 130 } as const;

interface Source {
  path: string;
  text: string;
  /** The user's mapping of a data file's columns. */
  columns?: Record<string, string>;
}

/** The file that each field of a request was read from, and the fields that the command's options have set. */
export type Sources = Partial<Record<"model" | "data" | "psnConfig", Source>> & { options?: Record<string, unknown> };

/** Those that are not named as their fields are. */
const OPTIONS: Record<string, string | undefined> = {
  x: "idv",
  stratify: "stratify-on",
  schedule: "samples",
  predictionCorrected: "predcorr",
  deltaOfv: "dofv",
  direction: "search-direction",
};
/** Fields that only hold others. */
const GROUPS = ["options", "rules", "space"];

export class Failure extends Error {
  constructor(
    message: string,
    readonly exitCode: number = EXIT.badInput,
  ) {
    super(message);
  }
}

function exitCodeOf({ code, status }: Problem): number {
  if (code === "fit-failed") return EXIT.notConverged;
  if ([401, 403, 429, 503].includes(status)) return EXIT.noService;
  return status >= 500 ? EXIT.failure : EXIT.badInput;
}

/** The option that set the field at `pointer`, with the entry of its list that is meant. */
function optionAt(pointer: string, options: Sources["options"] = {}): string | undefined {
  const [, ...path] = pointer.split("/");
  if (path[0] === "fit") return "--from";
  if (path[0] === "data" && path[1] === "columns") return "--columns";
  const holder = GROUPS.includes(path[0]) ? options[path.shift() ?? ""] : options;
  const [name, index] = path;
  const value = isFields(holder) && Object.hasOwn(holder, name) ? holder[name] : undefined;
  if (value === undefined) return undefined;
  const entry = Array.isArray(value) ? value[Number(index)] : undefined;
  if (isFields(entry) && entry.covariate) return `${entry.covariate} on ${entry.parameter}`;
  const option = `--${OPTIONS[name] ?? name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  return entry === undefined ? option : `${option} ${isFields(entry) ? entry.name : entry}`;
}

/** With the file's own headers for its columns, and options for the request's fields. */
function inUsersWords(text: string, { data }: Sources): string {
  const worded = text
    .replace(/in "columns", as in \{ "(\w+)": "([^"]*)" \}/, "with --columns $1=$2")
    .replace(/set options\.method to "([\w-]+)"/, "add --method=$1");
  try {
    return data ? inOwnWords(worded, ownLabels(headerOf(data), data.columns)) : worded;
  } catch (error) {
    if (error instanceof InputError) return worded;
    throw error;
  }
}

/** Names the file or the option at fault, and quotes the file's line. */
export function faultText(fault: Omit<NonNullable<Problem["errors"]>[number], "column">, sources: Sources): string {
  const { detail, pointer = "", line, row } = fault;
  const field = (["model", "data", "psnConfig"] as const).find((name) => name === pointer.split("/")[1]);
  const source = field && sources[field];
  const isWholeFile = /^(\/(data(\/text)?|model(\/nonmem)?|psnConfig))?$/.test(pointer);
  const place = isWholeFile ? "" : `${optionAt(pointer, sources.options) ?? pointer}: `;
  const reason = detail.replace(`${pointer || "The body"}: `, "");
  const number = isWholeFile ? (field === "data" ? row : line) : undefined;
  const quoted = number && source?.text.split(/\r\n?|\n/, number)[number - 1];
  return `${source ? `${source.path}: ` : ""}${place}${inUsersWords(reason, sources)}${quoted ? `\n  ${number} | ${quoted.slice(0, 160)}` : ""}`;
}

export function failureOf(error: unknown, sources: Sources = {}): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof InputError) return new Failure(faultText({ detail: error.message, ...error.location }, sources));
  if (error instanceof ConnectionError) return new Failure(error.message, EXIT.noService);
  if (!(error instanceof ProblemError))
    return new Failure(error instanceof Error ? error.message : `${error}`, EXIT.failure);
  const { problem } = error;
  if (problem.code === "unauthorized")
    return new Failure(
      "The service needs a valid key. Put it in COVARIUM_KEY, and name the service with --url",
      EXIT.noService,
    );
  const faults = (problem.errors ?? [problem]).map((fault) => faultText(fault, sources));
  return new Failure(faults.join("\n"), exitCodeOf(problem));
}
