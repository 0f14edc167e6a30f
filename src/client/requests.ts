// Putting requests together, for the command line and the dashboard.
import type { Form } from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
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
