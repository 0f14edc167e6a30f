// What an isolate of 128 MB cannot hold is refused before any work. bench/service/limits.mjs tries the rest.
import type { InlineData } from "../../../schemas/data.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import type { JobSpec } from "../../tools/index.ts";

const { deployedJobBytes, deployedTableRecords } = LIMITS;
/** A header, a title and the like. */
const OTHER_LINES = 10;

function refuse(reason: string): never {
  throw new InputError("limit-exceeded", reason, { pointer: "/data" });
}

export function isTooLongForTables(data?: InlineData): boolean {
  if (!data || "rows" in data) return (data?.rows.length ?? 0) > deployedTableRecords;
  const line = /[^\r\n]+/g;
  let lines = 0;
  while (line.test(data.text)) lines++;
  return lines > deployedTableRecords + OTHER_LINES;
}

/** `kind` is that of a job, or the name of a stateless answer. */
export function checkTablesFit(kind: string, { data, options }: { data?: InlineData; options?: { tables?: boolean } }) {
  if ((options?.tables || kind === "vpc" || kind === "outputs") && isTooLongForTables(data))
    refuse(
      `A deployed service makes tables, and so VPCs, output files and a job's estimated exposures, for up to ${deployedTableRecords} records. Send fewer subjects with the fit, or use the command line`,
    );
}

export function checkJobFits(spec: JobSpec): void {
  if (spec.kind !== "study") checkTablesFit(spec.kind, spec as Parameters<typeof checkTablesFit>[1]);
  // Its result holds the fit's tables, which a stateless answer sends without storing.
  if (spec.kind === "exposure" && spec.subjects === "estimated")
    checkTablesFit(spec.kind, { data: spec.data, options: { tables: true } });
  const text = JSON.stringify(spec);
  // V8 gives every character two bytes if one needs them.
  if (text.length * (/[\u0100-\uffff]/.test(text) ? 2 : 1) > deployedJobBytes)
    refuse(
      `A deployed job may hold ${deployedJobBytes} characters, or half as many if any is beyond Latin-1. Send data as text, without unused columns`,
    );
}
