import { ExportRequest } from "../../schemas/export.ts";
import { ValidateRequest } from "../../schemas/validation.ts";
import { exportModel } from "../../src/tools/export/export.ts";
import { validate } from "../../src/tools/validate/validate.ts";
import { example, ofvAt } from "../support.ts";

export const exported = (request) => exportModel(ExportRequest.parse(request) as never);
export const validated = (request) => validate(ValidateRequest.parse(request) as never);

export function reimportedOfv(request) {
  const { nonmem, data } = exported(request);
  return ofvAt({ nonmem }, { text: data });
}

export const oralStream = example("oral.mod");
/** Six subjects. */
export const oralData = { text: example("oral.csv").split("\n").slice(0, 37).join("\n") };
export const changed = (from, to) => ({ nonmem: oralStream.replace(from, to) });

/** Subjects from 1, each with the records that `recordsOf` gives. */
export const rowsOf = (subjects, recordsOf) =>
  Array.from({ length: subjects }, (_, k) => recordsOf(k + 1).map((record) => ({ ID: k + 1, ...record }))).flat();

/** Between 0.6 and 1.4, in no order. */
export const scatter = (a, b) => 1 + 0.4 * Math.sin(7 * a + 13 * b * b);
