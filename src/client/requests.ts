// Putting requests together, for the command line and the dashboard.
import type { Form } from "../../schemas/effect.ts";
import type { FitResult } from "../../schemas/fit.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { JobResults } from "../../schemas/types.ts";
import type { DataSummary } from "../../schemas/validation.ts";

/** Fields of a request, which the service will check. */
export type Fields = Record<string, unknown>;

export type Covariate = DataSummary["covariates"][number];

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const isUnset = (value: unknown): boolean =>
  value === undefined || (isFields(value) && Object.keys(value).length > 0 && Object.values(value).every(isUnset));

/** Objects are merged field by field; what `later` leaves undefined stays. */
export function merged(earlier: Fields, later: Fields): Fields {
  const changes = Object.entries(later)
    .filter(([, value]) => !isUnset(value))
    .map(([name, value]) => [name, isFields(value) && isFields(earlier[name]) ? merged(earlier[name], value) : value]);
  return { ...earlier, ...Object.fromEntries(changes) };
}

export function parseFields(text: string, name: string): Fields {
  let fields: unknown;
  try {
    fields = JSON.parse(text);
  } catch (error) {
    const [, reason, position] = /^(.*?)(?: at position (\d+).*)?$/s.exec((error as Error).message) ?? [];
    const line = position ? text.slice(0, Number(position)).split("\n").length : undefined;
    throw new InputError("invalid-request", `${name} is not valid JSON: ${reason.replace(/\s+/g, " ")}`, { line });
  }
  if (isFields(fields)) return fields;
  throw new InputError("invalid-request", `${name} must be a JSON object`);
}

/** A power function is defined only for positive values. */
export const continuousForm = ({ minimum }: Covariate): Form => (minimum > 0 ? "power" : "exponential");

/** A search's final fit, or the fit that a tool examined. Undefined if there is no single one. */
export function fitOf(result: JobResults[keyof JobResults]): FitResult | undefined {
  if ("final" in result) return result.final;
  if ("fit" in result) return result.fit;
  return "relations" in result ? result : undefined;
}

export const isUsable = ({ status }: Pick<FitResult, "status">): boolean =>
  status === "converged" || status === "evaluated";
