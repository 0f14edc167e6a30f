// Why a command ends without a result: the message, and the exit code.
import { InputError } from "../../schemas/input-error.ts";
import type { Problem } from "../../schemas/problem.ts";
import { ProblemError } from "../../schemas/problem-error.ts";
import { ConnectionError } from "../client/transport.ts";

export const EXIT = { failure: 1, badInput: 2, notConverged: 3, noService: 4, interrupted: 130 } as const;

/** The file that each field of a request was read from. */
export type Sources = Partial<Record<"model" | "data" | "psnConfig", { path: string; text: string }>>;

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

/** Names the file at fault, and quotes its line. */
export function faultText(fault: Omit<NonNullable<Problem["errors"]>[number], "column">, sources: Sources): string {
  const { detail, pointer = "", line, row } = fault;
  const field = pointer.split("/")[1] as keyof Sources;
  const source = Object.hasOwn(sources, field) ? sources[field] : undefined;
  const isWholeFile = /^\/(data(\/text)?|model\/nonmem|psnConfig)$/.test(pointer);
  const place = isWholeFile || detail.startsWith(pointer) ? "" : `${pointer}: `;
  const number = isWholeFile ? (field === "data" ? row : line) : undefined;
  const quoted = number && source?.text.split(/\r\n?|\n/, number)[number - 1];
  return `${source ? `${source.path}: ` : ""}${place}${detail}${quoted ? `\n  ${number} | ${quoted.slice(0, 160)}` : ""}`;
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
